"""Cases: a history up to an index date, and which targets came after it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bedside.errors import InvalidInput
from bedside_runtime.history import Timeline, Visit
from bedside_runtime.questions.comorbidity.study import Study
from bedside_training.evaluation.predictions import Floats
from bedside_training.risks import still_followed

_INDEXES_PER_HORIZON = 2
_MAX_WEIGHT = 20


class Sample(NamedTuple):
    patient: str
    past: Timeline
    future: Sequence[Visit]
    """The visits within the horizon. They are for pre-training, and never an input to a prediction."""
    onsets: dict[int, int]
    """By target, the days until it was first recorded, if that was within the horizon."""
    followed: int
    """The days until the end of the record, or until death."""
    died: bool


@dataclass(frozen=True)
class Cases:
    samples: list[Sample]
    observed: NDArray[np.bool_]
    weight: Floats
    """[cases, targets]; zero where the target was present already or follow-up was too short."""

    def __len__(self) -> int:
        return len(self.samples)

    def where(self, wanted: Iterable[bool]) -> Cases:
        rows = np.flatnonzero(list(wanted))
        return Cases([self.samples[row] for row in rows], self.observed[rows], self.weight[rows])

    def patients(self, cells: NDArray[np.bool_]) -> list[int]:
        """For each target, how many patients have such a cell among those that count."""
        counted = (cells & (self.weight > 0)).T
        return [len({self.samples[row].patient for row in np.flatnonzero(column)}) for column in counted]


def samples_of(patient: str, whole: Timeline, study: Study) -> Iterator[Sample]:
    """Whether a day is an index date depends on nothing after it."""
    if not study.horizon_days:
        for past, visit in whole.steps():
            yield Sample(patient, past, [visit], dict.fromkeys(study.present(visit.diagnoses), 0), 0, False)
        return
    if not whole.dated:
        raise InvalidInput("the model's horizon is in days, and some histories have no dates; add them")
    onsets: dict[int, int] = {}
    for event in sorted(whole.diagnoses, key=lambda event: -event.day):
        onsets |= dict.fromkeys(study.targets_of(event.term), event.day)
    end = whole.now if whole.death is None else whole.death
    for day in _index_days(whole, study):
        if whole.death is None or day < whole.death:
            until = day + study.horizon_days
            future = [visit for visit in whole.visits if day < visit.start <= until]
            within = {at: onset - day for at, onset in onsets.items() if day < onset <= min(until, end)}
            yield Sample(patient, whole.as_of(day), future, within, end - day, whole.death is not None)


def _index_days(whole: Timeline, study: Study) -> list[int]:
    """The day on which the trigger is established, and the ends of visits, well apart."""
    established = study.trigger_days(whole)[study.k - 1 : study.k]
    days: list[int] = []
    for day in sorted({*established, *(visit.last_day for visit in whole.visits)}):
        if not days or day in established or (day - days[-1]) * _INDEXES_PER_HORIZON >= study.horizon_days:
            days.append(day)
    return days


def labelled(samples: list[Sample], study: Study, excluded: Counter[str] | None = None) -> Cases:
    """A case that was followed long enough stands in for those like it that were not.

    Death without the target counts as not getting it.
    """
    shape = (len(samples), len(study.targets))
    followed = np.array([sample.followed for sample in samples], int)
    died = np.array([sample.died for sample in samples], bool)
    observed, at_risk = np.zeros(shape, bool), np.ones(shape, bool)
    settled = np.repeat(np.minimum(followed, study.horizon_days)[:, None], shape[1], axis=1)
    for row, sample in enumerate(samples):
        diagnoses = sample.past.diagnoses
        at_risk[row, list(study.present(diagnoses) | study.hidden(diagnoses))] = False
        observed[row, list(sample.onsets)] = True
        settled[row, list(sample.onsets)] = list(sample.onsets.values())
    known = observed | (died | (followed >= study.horizon_days))[:, None]
    weight = (at_risk & known) / np.maximum(still_followed(followed, died, settled), 1 / _MAX_WEIGHT)
    if excluded is not None:
        excluded += {"an index date with no target left": int((~at_risk.any(1)).sum())}
        excluded += {"an index date with too short a follow-up": int((at_risk.any(1) & ~weight.any(1)).sum())}
    return Cases(samples, observed & at_risk, weight).where(weight.any(1))
