"""A user's data as every question sees it: records that belong to patients, split by patient."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple

from bedside.errors import InvalidInput
from bedside.tables import column_key
from bedside_runtime.history import MIN_PATIENTS as MIN_PATIENTS

type Part = Literal["train", "valid", "test"]

_PART_SPELLINGS: dict[str, Part] = {
    **dict.fromkeys(["train", "training", "训练", "训练集"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev", "tuning", "验证", "验证集"], "valid"),
    **dict.fromkeys(["test", "testing", "heldout", "holdout", "测试", "测试集"], "test"),
}
_LINES_SHOWN = 5


class Record[T](NamedTuple):
    """A complaint, a note or a whole history."""

    patient: str
    """The patient's id or, without one, what duplicates share, such as the text: see `Dataset.stand_in`."""
    value: T
    day: date | None = None
    """When the record begins."""
    split: str = ""
    """The part that the user's split column gives it."""


@dataclass
class Dataset[T]:
    records: list[Record[T]] = field(default_factory=list)
    problems: Counter[str] = field(default_factory=Counter)
    """How many rows were left out or read in part, by cause."""
    places: dict[str, list[str]] = field(default_factory=dict)
    """Where the first rows with each problem are."""
    synthetic: bool = False
    unnamed: dict[str, list[int]] = field(default_factory=dict)
    """The lines of the rows without a patient id, by the key that stands in for one. No output shows the key."""

    def stand_in(self, key: str, line: int) -> str:
        """The `Record.patient` of a row without an id."""
        self.unnamed.setdefault(key, []).append(line)
        return key

    def note(self, problem: str, place: str) -> None:
        self.problems[problem] += 1
        if len(places := self.places.setdefault(problem, [])) < _LINES_SHOWN:
            places.append(place)

    def describe_problems(self) -> list[str]:
        return [
            f"{count:,} × {problem}"
            + (f" ({'; '.join(self.places[problem])})" if problem in self.places else "")
            for problem, count in self.problems.most_common()
        ]


class Parts[T](NamedTuple):
    train: list[Record[T]]
    valid: list[Record[T]]
    test: list[Record[T]]


def bucket(patient: str) -> int:
    """From 0 to 99. It follows from the id alone, so adding data moves nobody."""
    return int.from_bytes(hashlib.sha256(b"split" + patient.encode()).digest()[:4], "big") % 100


def default_part(patient: str) -> Part:
    place = bucket(patient)
    return "train" if place < 70 else "valid" if place < 85 else "test"


def split[T](records: Sequence[Record[T]], test_after: date | None = None) -> Parts[T]:
    """By the split column if there is one, else by date if asked, else 70 : 15 : 15."""
    if any(record.split for record in records):
        if test_after:
            raise InvalidInput("--test-after: the data has a split column; use one or the other")
        part_of = _by_column(records)
    elif test_after:
        part_of = _by_date(records, test_after)
    else:
        part_of = {record.patient: default_part(record.patient) for record in records}
    if "valid" not in part_of.values():
        part_of |= {p: "valid" for p, part in part_of.items() if part == "train" and bucket(p) >= 85}
    parts = Parts[T]([], [], [])
    for record in records:
        getattr(parts, part_of[record.patient]).append(record)
    return parts


def has_own_split[T](records: Sequence[Record[T]], test_after: date | None) -> bool:
    return bool(test_after) or any(record.split for record in records)


def describe_split[T](records: Sequence[Record[T]], test_after: date | None) -> str:
    if test_after:
        return f"The test patients are those first seen after {test_after}."
    if has_own_split(records, None):
        return "The data's own split column names the test patients."
    return "The test patients were drawn at random, by a hash of their id."


def count_patients[T](records: Sequence[Record[T]]) -> int:
    return len({record.patient for record in records})


def _by_column[T](records: Sequence[Record[T]]) -> dict[str, Part]:
    part_of: dict[str, Part] = {}
    for record in records:
        if (part := _PART_SPELLINGS.get(column_key(record.split))) is None:
            raise InvalidInput.at("split", "every row must say train, valid or test")
        if part_of.setdefault(record.patient, part) != part:
            raise InvalidInput.at("split", "a patient's rows are in two parts; keep each patient in one")
    return part_of


def _by_date[T](records: Sequence[Record[T]], test_after: date) -> dict[str, Part]:
    """The test patients are those first seen after the date, so no patient is on both sides."""
    part_of: dict[str, Part] = {}
    for record in records:
        if record.day is None:
            raise InvalidInput("--test-after: some records have no date; add dates or use a split column")
        if record.day <= test_after or record.patient not in part_of:
            part_of[record.patient] = "train" if record.day <= test_after else "test"
    return part_of
