"""Index dates, and what followed each of them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from bedside.errors import InvalidInput
from bedside_runtime.abstain import Abstain
from bedside_runtime.history import MIN_PATIENTS, Timeline
from bedside_runtime.questions.complications.config import ComplicationsConfig
from bedside_runtime.questions.complications.lexicon import Lexicon
from bedside_training.evaluation.predictions import Floats
from bedside_training.questions.histories import History
from bedside_training.recipe import Records
from bedside_training.risks import still_followed

MAX_INDEX_DATES = 30
_SOONEST, _LATEST = 365, 730
"""Days from one index date to the next."""


@dataclass(frozen=True)
class Samples:
    """Times are days from the index date. Without dates, the next visit is day one and ends the follow-up."""

    config: ComplicationsConfig
    patients: list[str]
    pasts: list[Timeline]
    onset: Floats
    """[samples, outcomes]: zero or less if already present, and infinite if never recorded."""
    followed: Floats
    died: NDArray[np.bool_]
    """Whether death ended the follow-up."""
    excluded: Counter[str]

    def __len__(self) -> int:
        return len(self.patients)

    def only(self, rows: NDArray[np.intp]) -> Samples:
        patients, pasts = [self.patients[row] for row in rows], [self.pasts[row] for row in rows]
        arrays = self.onset[rows], self.followed[rows], self.died[rows]
        return Samples(self.config, patients, pasts, *arrays, Counter())

    @property
    def spans(self) -> NDArray[np.int64]:
        return np.maximum(self.config.horizons, 1)

    def longest_pasts(self) -> list[Timeline]:
        """One for each patient."""
        return list(dict(zip(self.patients, self.pasts, strict=True)).values())

    def count(self, rows: NDArray[np.bool_]) -> int:
        """Of distinct patients."""
        return len({self.patients[row] for row in np.flatnonzero(rows)})

    def cases(self) -> list[int]:
        """How many patients get each outcome within the longest horizon."""
        return [self.count((onset > 0) & (onset <= self.spans[-1])) for onset in self.onset.T]

    def reach(self) -> tuple[int, ...]:
        """A horizon is estimable if enough patients got the outcome, and enough were followed that far."""
        return tuple(
            sum(self.count((onset > 0) & (self.followed >= span)) >= MIN_PATIENTS for span in self.spans)
            if cases >= MIN_PATIENTS
            else 0
            for onset, cases in zip(self.onset.T, self.cases(), strict=True)
        )

    def targets(self) -> tuple[NDArray[np.bool_], Floats]:
        """What was observed and its weight, as [samples, each outcome's horizons].

        Those whose fate is known stand in for those lost before the horizon, by the inverse of their
        chance of staying that long. Death before the outcome is a known "no".
        """
        onset, followed = self.onset[:, :, None], self.followed[:, None, None]
        observed = (onset > 0) & (onset <= self.spans)
        known = (onset > 0) & (observed | self.died[:, None, None] | (followed >= self.spans))
        settled = np.minimum(np.minimum(onset, followed), self.spans)
        weight = known / still_followed(self.followed, self.died, settled)
        weight *= self.spans <= self.followed.max(initial=0)
        weight *= np.arange(len(self.spans)) < np.array(self.config.reach)[:, None]
        shape = (len(self), self.onset.shape[1] * len(self.spans))
        return observed.reshape(shape), weight.reshape(shape)


def samples_of(records: Records[History], lexicon: Lexicon) -> Samples:
    """The index dates at which the model would answer."""
    config = lexicon.config
    patients: list[str] = []
    pasts, onsets, followed, died = [], [], [], []
    excluded = Counter[str]()
    for record in records:
        whole = record.value.read_with(config.mapping)
        if config.dated and not whole.dated:
            raise InvalidInput(
                "the model's horizons are in days, and some histories have no dates; add dates"
            )
        before, cause = len(patients), "no follow-up after entering the cohort"
        if not any(lexicon.meaning(event).in_cohort for event in whole.events):
            excluded["not in the cohort"] += 1
            continue
        for past, onset, days in (_by_date if config.dated else _by_visit)(whole, lexicon):
            try:
                lexicon.check_scope(past)
            except Abstain as abstain:
                cause = abstain.message
                continue
            if max(onset) <= 0:
                cause = "has every outcome already"
                break
            if any(lexicon.meaning(event).text for event in past.diagnoses):
                patients.append(record.patient)
                pasts.append(past)
                onsets.append(onset)
                followed.append(days)
                died.append(config.dated and whole.death is not None)
        excluded[cause] += len(patients) == before
    onset_days = np.array(onsets, float).reshape(len(patients), len(config.outcomes))
    return Samples(
        config, patients, pasts, onset_days, np.array(followed, float), np.array(died, bool), +excluded
    )


def index_days(entry: int, visit_days: list[int], end: int) -> Iterator[int]:
    """Cohort entry, then each first visit a year or more on, or two years on if there is none by then.

    Whether a day is an index date is known on that day, so the choice cannot betray an outcome.
    """
    day = entry
    for _ in range(MAX_INDEX_DATES):
        if day >= end:
            return
        yield day
        following = bisect_left(visit_days, day + _SOONEST)
        day = min([*visit_days[following : following + 1], day + _LATEST])


def _by_date(whole: Timeline, lexicon: Lexicon) -> Iterator[tuple[Timeline, list[float], int]]:
    end = whole.now if whole.death is None else whole.death
    meanings = [(event.day, lexicon.meaning(event)) for event in whole.events]
    entry = min(day for day, meaning in meanings if meaning.in_cohort)
    first = _first_times(((day, meaning.outcomes) for day, meaning in meanings if day <= end), lexicon)
    for day in index_days(entry, sorted(visit.last_day for visit in whole.visits), end):
        yield whole.as_of(day), [onset - day for onset in first], end - day


def _by_visit(whole: Timeline, lexicon: Lexicon) -> Iterator[tuple[Timeline, list[float], int]]:
    for past, visit in whole.steps():
        timed = [(0, event) for event in past.events] + [(1, event) for event in visit.events]
        yield past, _first_times(((time, lexicon.meaning(e).outcomes) for time, e in timed), lexicon), 1


def _first_times(shown: Iterable[tuple[int, tuple[int, ...]]], lexicon: Lexicon) -> list[float]:
    first = [inf] * len(lexicon.config.outcomes)
    for time, outcomes in shown:
        for place in outcomes:
            first[place] = min(first[place], time)
    return first
