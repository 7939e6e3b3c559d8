"""Finds plain phrases, with alternatives and gaps, in a text in time linear in its length."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice

from ahocorasick_rs import AhoCorasick, Implementation

GAP = "..."
MAX_GAP_WORDS = 6
MAX_PHRASE_LENGTH = 1000
MAX_WORDINGS = 5000

type Span = tuple[int, int]
"""From the space before some words to the space after them, in the result of `spaced`."""
type Match = tuple[Span, ...]
"""Where a phrase lies: one span for each stretch between its gaps."""
type Phrase = tuple[frozenset[str], ...]
"""The wordings of each stretch between a phrase's gaps."""

# Each traditional character that the built-in rules need, with its simplified form.
_SIMPLIFIED = """
乾干 亂乱 佈布 來来 侷局 個个 側侧 備备 傢家 傳传 傷伤 儘尽 兒儿 內内 兩两 凍冻 別别 則则 剋克 剛刚 剝剥
劇剧 劑剂 勁劲 動动 區区 卻却 厭厌 厲厉 問问 喎㖞 喚唤 喪丧 喫吃 單单 嗆呛 嘔呕 噁恶 噴喷 嚥咽 嚨咙 嚴严
圍围 團团 埰采 塊块 塗涂 墜坠 壓压 夾夹 婦妇 嬰婴 學学 宮宫 寀采 寶宝 尋寻 對对 導导 層层 島岛 帶带 幹干
幾几 廁厕 弔吊 強强 彆别 後后 從从 復复 徵征 悶闷 惡恶 態态 慾欲 應应 懞蒙 懷怀 戰战 採采 損损 搖摇 摺折
擊击 擋挡 敗败 敵敌 斷断 於于 昇升 時时 暈晕 暢畅 暫暂 曬晒 書书 會会 朮术 東东 條条 極极 榦干 槍枪 樓楼
樣样 橋桥 殘残 殭僵 殺杀 氣气 沒没 洩泄 淚泪 減减 渾浑 湧涌 溫温 溼湿 滯滞 滲渗 滾滚 滿满 潔洁 濕湿 濛蒙
濺溅 瀕濒 瀦潴 灘滩 無无 熱热 燒烧 燙烫 爛烂 狀状 現现 產产 異异 疊叠 痠酸 瘋疯 療疗 癇痫 癢痒 癥症 癱瘫
癲癫 發发 盡尽 盤盘 睏困 矇蒙 礙碍 禍祸 積积 穩稳 窩窝 箇个 糰团 紅红 紐纽 細细 紺绀 結结 絞绞 經经 綜综
綠绿 網网 綵彩 綿绵 緊紧 緣缘 緩缓 緻致 縮缩 續续 纍累 纔才 義义 聲声 聽听 脈脉 脣唇 脫脱 脹胀 腦脑 腫肿
腳脚 腸肠 膚肤 膠胶 膿脓 臉脸 臍脐 臟脏 臥卧 臨临 舊旧 華华 葯药 蒼苍 蕁荨 藥药 蘋苹 處处 虛虚 蝦虾 蟄蛰
術术 衚胡 裡里 複复 見见 規规 視视 覺觉 觸触 託托 記记 訴诉 診诊 話话 誌志 認认 誘诱 語语 誤误 說说 調调
講讲 識识 譫谵 變变 貨货 貫贯 費费 車车 軟软 輕轻 轉转 辦办 農农 這这 週周 進进 過过 適适 遲迟 遺遗 還还
邊边 醣糖 醬酱 釦扣 鈍钝 鈣钙 銳锐 鋸锯 鐵铁 長长 門门 開开 間间 閤合 闆板 闌阑 陞升 陰阴 陳陈 陽阳 隨随
險险 隻只 雙双 離离 難难 電电 靜静 頂顶 項项 預预 頜颌 頭头 頸颈 顆颗 題题 額额 顫颤 顯显 顱颅 風风 飽饱
餘余 餬糊 馬马 驚惊 驟骤 髒脏 體体 髮发 鬍胡 鮮鲜 鳴鸣 鹼碱 鹽盐 麵面 麼么 黃黄 點点 黴霉 齒齿 齣出 著着
"""
# One character for one, so that positions hold. Invisible characters become apostrophes, which are dropped.
_FOLD = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "’‘ʼ`´\u00ad\u200b\u200c\u200d\u2060\ufeff"), ord("'")),
    **{ord(pair[0]): ord(pair[1]) for pair in f"{_SIMPLIFIED} İi –- —- ℃c ℉f".split()},
}
# A word, a whole number, a Chinese character or a mark. A line break matters only after a form's "no".
_WORD = r"[a-z]+(?:'[a-z]+)*|\d+|[^\W_]|[.,;:!?。、/]|(?<= )-|(?:(?<=\bno)|(?<=\bno )|(?<=[无否]))[\r\n]"
_WORDS = re.compile(rf"({_WORD})(?:(?<=\d)\.\d+)?")
_SYNTAX = re.compile(r"(\{\w+\}|[(){}|])")
_PAUSE = re.compile(r"[.,;!?。]")


def spaced(text: str) -> str:
    """The text in lower case and simplified characters, with one space around each word."""
    words = " ".join(["", *_WORDS.findall(_fold(text)), ""])
    return words.replace("'", "").replace("\r", ".").replace("\n", ".")


def original_span(text: str, words: str, span: Span) -> Span:
    """Where a span of `words`, which is `spaced(text)`, lies in `text`."""
    first, last = words.count(" ", 0, span[0]), words.count(" ", 0, span[1])
    found = list(islice(_WORDS.finditer(_fold(text)), first, last))
    return found[0].start(), found[-1].end()


def _fold(text: str) -> str:
    return text.translate(_FOLD).lower()


class PhraseParser:
    """Reads phrases: `(a|b)` is either, `{name}` a word list, `#` a digit, `...` a few other words."""

    def __init__(self) -> None:
        self._lists: dict[str, list[str]] = {}

    def define(self, name: str, alternatives: str) -> None:
        if f"{{{name}}}" in self._lists:
            raise ValueError("this word list is built in; choose another name")
        self._lists[f"{{{name}}}"] = self._wordings(alternatives)

    def parse(self, phrase: str) -> Phrase:
        sources = phrase.split(GAP)
        stretches = tuple(frozenset(self._wordings(source, gapped=len(sources) > 1)) for source in sources)
        if any("" in wordings for wordings in stretches):
            raise ValueError(f"a phrase needs words, on both sides of any {GAP}")
        return stretches

    def _wordings(self, source: str, *, gapped: bool = False) -> list[str]:
        if len(source) > MAX_PHRASE_LENGTH:
            raise ValueError(f"a phrase is over {MAX_PHRASE_LENGTH} characters; split it")
        outer: list[tuple[list[str], list[str]]] = []
        finished: list[str] = []
        current = [""]
        for item in filter(str.strip, _SYNTAX.split(source)):
            if item == "(":
                outer.append((finished, current))
                finished, current = [], [""]
            elif item == "|":
                finished, current = finished + current, [""]
            elif item == ")" and outer:
                inner = finished + current
                finished, current = outer.pop()
                current = _product(current, inner)
            else:
                current = _product(current, self._literal(item))
        if outer:
            raise ValueError(f"a ( is not closed; close it, before any {GAP}")
        if finished and gapped:
            raise ValueError(f"| beside {GAP} is ambiguous; put the alternatives in brackets")
        return finished + current

    def _literal(self, item: str) -> list[str]:
        if item in self._lists:
            return self._lists[item]
        if item[0] in "){}":
            raise ValueError(f"{item} is a stray bracket or an unknown word list; remove or define it")
        if symbol := re.search(r"[*+\\^$\[\]]", item):
            raise ValueError(f"{symbol[0]} has no meaning in a phrase; use words, (a|b) and {GAP}")
        if "#" not in item:
            return [spaced(f" {item}")[:-1]]
        texts = [" "]
        for part in re.split("(#)", item):
            texts = _product(texts, list("0123456789") if part == "#" else [part])
        return [spaced(text)[:-1] for text in texts]


def _product(starts: list[str], ends: list[str]) -> list[str]:
    if len(starts) * len(ends) > MAX_WORDINGS:
        raise ValueError(f"a phrase has over {MAX_WORDINGS} wordings; split it, or use {GAP}")
    return [start + end for start in starts for end in ends]


class PhraseFinder:
    """Finds many named groups of phrases in one pass."""

    def __init__(self, groups: Mapping[str, Iterable[Phrase]]) -> None:
        ids: dict[frozenset[str], int] = {}
        self._opened_by: dict[int, list[tuple[str, list[int]]]] = defaultdict(list)
        for name, phrases in groups.items():
            for phrase in phrases:
                first, *rest = (ids.setdefault(stretch, len(ids)) for stretch in phrase)
                self._opened_by[first].append((name, rest))
        self._stretch_of = [number for stretch, number in ids.items() for _ in stretch]
        self._automaton = AhoCorasick(
            [f"{wording} " for stretch in ids for wording in stretch],
            store_patterns=False,
            implementation=Implementation.ContiguousNFA,
        )

    def find(self, words: str) -> dict[str, list[Match]]:
        """The matches of each group that has any, in text that `spaced` has prepared."""
        spans: dict[int, list[Span]] = {}
        for wording, start, end in self._automaton.find_matches_as_indexes(words, overlapping=True):
            spans.setdefault(self._stretch_of[wording], []).append((start, end - 1))
        for places in spans.values():
            places.sort()
        found: dict[str, list[Match]] = {}
        for first, places in spans.items():
            for name, rest in self._opened_by.get(first, ()):
                if rest and rest[0] not in spans:
                    continue
                matches: list[Match] = [(place,) for place in places]
                for stretch in rest:
                    matches = _continued(words, matches, spans.get(stretch, []))
                if matches:
                    found.setdefault(name, []).extend(matches)
        return found


def _continued(words: str, matches: list[Match], places: list[Span]) -> list[Match]:
    """Each match joined to the next place, if only a short gap with no pause lies between."""
    joined = []
    for match in matches:
        end = match[-1][1]
        index = bisect_left(places, (end, 0))
        if index < len(places):
            gap = words[end : min(places[index][0], end + 30 * MAX_GAP_WORDS)]
            if gap.count(" ") <= MAX_GAP_WORDS and not _PAUSE.search(gap):
                joined.append((*match, places[index]))
    return joined
