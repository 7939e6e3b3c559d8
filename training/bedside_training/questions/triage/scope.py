"""Text that triage must decline: model-written examples, and generated gibberish."""

import random
import string
from collections.abc import Callable
from pathlib import Path

from bedside import v1
from bedside_runtime.questions.triage.complaint import Complaint, language_of
from bedside_training.datasets import Record
from bedside_training.questions.triage.examples import Example

_GIBBERISH_COUNT = 400
_KEYBOARD = ("qwertyuiop", "asdfghjkl;", "zxcvbnm,./", "1234567890")


def out_of_scope(most: int, languages: list[str], seed: int) -> list[Record[Example]]:
    """Up to `most` examples in the scripts that reach the model, with every age and sex."""
    chance = random.Random(seed)
    texts = [
        *((text, "not_medical") for text in own_lines("not_medical.txt")),
        *((_gibberish(chance), "not_medical") for _ in range(_GIBBERISH_COUNT)),
        *((text, "other_language") for text in own_lines("other_languages.txt")),
    ]
    texts = [(text, scope) for text, scope in texts if language_of(text) in languages]
    records = []
    for text, scope in chance.sample(texts, min(most, len(texts))):
        age = chance.choice([None, chance.uniform(0, 90)])
        sex = chance.choice([v1.SEX_UNSPECIFIED, v1.SEX_UNSPECIFIED, v1.SEX_FEMALE, v1.SEX_MALE])
        records.append(Record(text, Example(Complaint(text, age, sex), {"scope": {scope: 1.0}})))
    return records


def own_lines(name: str) -> list[str]:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()


def _gibberish(chance: random.Random) -> str:
    def keys_in_a_row() -> str:
        start = chance.randrange(7)
        return chance.choice(_KEYBOARD)[start : start + chance.randint(3, 9)]

    def mashed(keys: str) -> str:
        return "".join(chance.choices(keys, k=chance.randint(3, 12)))

    def han() -> str:
        """Random characters among the 3,755 commonest, which fill these rows of GB 2312."""
        return bytes([chance.randint(0xB0, 0xD6), chance.randint(0xA1, 0xFE)]).decode("gb2312")

    word: Callable[[], str] = chance.choice(
        [
            keys_in_a_row,
            lambda: mashed(chance.choice(_KEYBOARD)),
            lambda: mashed(string.ascii_lowercase),
            lambda: mashed(string.ascii_letters + string.digits + string.punctuation),
            lambda: mashed(string.ascii_lowercase)[: chance.randint(1, 3)] * chance.randint(3, 6),
            lambda: "".join(han() for _ in range(chance.randint(3, 8))),
        ]
    )
    return " ".join(word() for _ in range(chance.randint(1, 4)))
