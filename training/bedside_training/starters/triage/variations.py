"""The ways in which real people vary a complaint."""

import random
import re

from bedside import v1
from bedside_runtime.ages import stated_age_in_days
from bedside_runtime.questions.triage.complaint import Complaint, language_of
from bedside_training.questions.triage.examples import Example, shares
from bedside_training.questions.triage.labels import in_ranges, known_limits
from bedside_training.starters.triage.asides import among_asides

_CHILDRENS_AILMENTS = "A08-A09 B34 J00-J06 J09-J22 J40 J45 K29-K30 K52 K59 R05-R06 R10-R11 R19 R50 R53"
_CHILD_AGE = 14
_SHORT = {"en": 60, "zh": 16}
_CHINESE_AGE_GROUPS = (
    (1, "婴儿"),
    (4, "幼儿"),
    (13, "儿童"),
    (18, "青少年"),
    (40, "青年"),
    (60, "中年"),
    (999, "老年"),
)
_RECENT = {
    "en": (" x2d", " since this morning", " since last night", " today", " for 2 hours"),
    "zh": ("2天", "一天", "3小时", "半天", "，怎么办"),
}
_LASTING = {
    "en": (" x2d", " for 3 days", " since last week", " for a month", " for 2 years", " on and off"),
    "zh": (
        "3天",
        "一周",
        "两个月",
        "半年",
        "1年余",
        "多年",
        "，想检查一下",
        "，挂什么科",
        "怎么办",
        "，反复发作",
    ),
}
_ASIDE_SHARE = 0.15


def varied(example: Example, chance: random.Random) -> Example:
    """With a fitting age and sex, in their fields or in the text, and sometimes a duration, typo or aside."""
    text, language = example.complaint.text, language_of(example.complaint.text) or "en"
    if stated_age_in_days(text) is not None:
        return example._replace(complaint=Complaint(_retyped(text, chance)))
    labels, short = dict(example.labels), len(text) < _SHORT[language]
    departments, disease = list(labels["department"]), next(iter(labels.get("disease", ())), "")
    limits = {**known_limits("department", departments[0]), **known_limits("disease", disease)}
    if short and in_ranges(disease, _CHILDRENS_AILMENTS) and chance.random() < 0.3:
        departments = ["pediatrics", *departments]
        labels["department"] = shares(departments)
    if "pediatrics" in departments:
        age = chance.uniform(0, min(limits.get("max_age", _CHILD_AGE), _CHILD_AGE))
    else:
        # Specialists see children too, so that youth alone does not mean pediatrics.
        youngest = 2 if short and not limits and not in_ranges(disease, _CHILDRENS_AILMENTS) else 18
        age = chance.uniform(youngest, max(youngest, min(limits.get("max_age", 85), 85)))
    female = limits["sex"] == "female" if "sex" in limits else chance.random() < 0.5
    if short and chance.random() < 0.4:
        text += chance.choice(
            (_LASTING if "routine" in labels.get("urgency", ["routine"]) else _RECENT)[language]
        )
    text = _retyped(text, chance)
    if (form := chance.random()) < 0.25:
        return example._replace(complaint=Complaint(text))
    if form < 0.6:
        return Example(Complaint(text, age, v1.SEX_FEMALE if female else v1.SEX_MALE), labels)
    introduce = _in_chinese if language == "zh" else _in_english
    return Example(Complaint(introduce(text, age, female, chance)), labels)


def _in_chinese(text: str, age: float, female: bool, chance: random.Random) -> str:
    sex, years = "女" if female else "男", f"{int(age)}岁" if age >= 1 else f"{int(age * 12) + 1}个月大"
    group = next(name for end, name in _CHINESE_AGE_GROUPS if age < end)
    return chance.choice(
        [
            f"{sex}，{years}，{text}",
            f"{group}{sex}性，{text}",
            f"{text}（{sex}，{years}）",
            f"{text}，{group}，{sex}",
            f"年龄：{group}，性别：{sex}，主诉：{text}",
        ]
    )


def _in_english(text: str, age: float, female: bool, chance: random.Random) -> str:
    sex, years = (
        "female" if female else "male",
        f"{int(age)} year" if age >= 1 else f"{int(age * 12) + 1} month",
    )
    return chance.choice([f"{years} old {sex}, {text}", f"Hello doctor, {years} old {sex} here. {text}"])


def _retyped(text: str, chance: random.Random) -> str:
    text = _with_typo(text, chance)
    return among_asides(text, chance) if chance.random() < _ASIDE_SHARE else text


def _with_typo(text: str, chance: random.Random) -> str:
    words = list(re.finditer(r"[a-z]{5,}", text))
    if not words or chance.random() > 0.3:
        return text
    word = chance.choice(words)
    at = chance.randrange(word.start() + 1, word.end() - 1)
    slip = chance.choice([text[at + 1], text[at + 1] + text[at], text[at] * 2 + text[at + 1]])
    return text[:at] + slip + text[at + 2 :]
