"""What patients say around a complaint. It teaches the model which words to pass over."""

import random
from collections.abc import Iterator, Sequence
from functools import cache

from bedside_runtime.questions.triage.complaint import Complaint, language_of
from bedside_training.datasets import Record
from bedside_training.questions.triage.examples import Example
from bedside_training.questions.triage.scope import own_lines
from bedside_training.starters.triage.tables import HERE


def among_asides(text: str, chance: random.Random, counts: Sequence[int] = (1, 1, 1, 2, 2, 3, 4, 8)) -> str:
    language = language_of(text) or "en"
    sentences = chance.sample(_asides(language), chance.choice(counts))
    sentences.insert(chance.randint(0, len(sentences)), _closed(text))
    return ("" if language == "zh" else " ").join(sentences)


def asides_alone(chance: random.Random) -> Iterator[Record[Example]]:
    """With no complaint in them there is nothing to answer."""
    for aside in [*_asides("en"), *_asides("zh")]:
        for text in (aside, among_asides(aside, chance, range(1, 10))):
            yield Record(aside, Example(Complaint(text), {"scope": {"not_medical": 1.0}}), split="train")


@cache
def _asides(language: str) -> list[str]:
    lines = [*(HERE / "asides.txt").read_text(encoding="utf-8").splitlines(), *own_lines("not_medical.txt")]
    return [_closed(line) for line in lines if language_of(line) == language]


def _closed(text: str) -> str:
    return text + ("" if not text[-1].isalnum() else "。" if language_of(text) == "zh" else ".")
