"""What a model said about a set of cases, beside what happened."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bedside import v1

SEX_NAMES: dict[int, str] = {v1.SEX_FEMALE: "female", v1.SEX_MALE: "male"}

type Floats = NDArray[np.floating]
type Rows = NDArray[np.intp]
"""The numbers of some rows, such as a batch's."""


class Case(NamedTuple):
    """One prediction's patient, and what the results can be broken down by."""

    patient: str
    age: float | None = None
    sex: str = ""
    language: str = ""
    codes: int = 0
    unknown_codes: int = 0
    day: date | None = None
    """The day on which the prediction would have been made."""


@dataclass(frozen=True)
class Scores:
    """One part of the answer. Each array is [cases, labels]."""

    labels: Sequence[str]
    probability: Floats
    observed: NDArray[np.bool_]
    weight: Floats
    """Zero where there is nothing to score; above one where a case stands in for censored ones."""
    exclusive: bool
    """The labels are alternatives, as departments are, and not separate outcomes."""
    calibrated: bool = True
    """False where the numbers only rank, or only mark a verdict."""
    silence: str = ""
    """The alternative that stands for no finding. It is given with no probability, so none is judged."""

    def rows(self, rows: Sequence[int]) -> Self:
        return replace(
            self, probability=self.probability[rows], observed=self.observed[rows], weight=self.weight[rows]
        )


@dataclass(frozen=True)
class Predictions:
    cases: list[Case]
    scores: dict[str, Scores]
    excluded: Counter[str] = field(default_factory=Counter)
    """How many records gave no case, by cause."""

    @property
    def patients(self) -> int:
        return len({case.patient for case in self.cases})

    @property
    def patients_with_outcome(self) -> int:
        marked = [(each.observed & (each.weight > 0)).any(1) for each in self.scores.values()]
        return len({self.cases[row].patient for row in np.flatnonzero(np.any(marked, axis=0))})

    def rows(self, rows: Sequence[int]) -> Self:
        scores = {head: each.rows(rows) for head, each in self.scores.items()}
        return replace(self, cases=[self.cases[row] for row in rows], scores=scores)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        def join(head: str) -> Scores:
            each = [part.scores[head] for part in parts]
            return replace(
                each[0],
                probability=np.concatenate([scores.probability for scores in each]),
                observed=np.concatenate([scores.observed for scores in each]),
                weight=np.concatenate([scores.weight for scores in each]),
            )

        cases = [case for part in parts for case in part.cases]
        excluded = sum((part.excluded for part in parts), Counter[str]())
        return cls(cases, {head: join(head) for head in parts[0].scores}, excluded)
