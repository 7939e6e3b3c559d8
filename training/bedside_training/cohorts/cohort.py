"""The one shape that every format becomes."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from bedside_runtime.history import CodeMap, Timeline, Visit
from bedside_runtime.history.assembly import Fact, make_timeline, make_visit
from bedside_runtime.terminology import Term
from bedside_training.cohorts.problems import Problem

PATIENTS = pl.Schema(
    {
        "patient_id": pl.String(),
        "dated": pl.Boolean(),
        "sex": pl.Int32(),
        "birth": pl.Int32(),
        "death": pl.Int32(),
        "observed_until": pl.Int32(),
        "incomplete": pl.Boolean(),
        "split": pl.String(),
    }
)
EVENTS = pl.Schema(
    {
        "patient": pl.UInt32(),
        "visit": pl.UInt32(),
        "start": pl.Int32(),
        "end": pl.Int32(),
        "visit_kind": pl.Int32(),
        "specialty": pl.Categorical(),
        "day": pl.Int32(),
        "kind": pl.Int32(),
        "system": pl.Categorical(),
        "code": pl.Categorical(),
        "display": pl.Categorical(),
        "unit": pl.Categorical(),
        "value": pl.Float64(),
    }
)
_MEANING = ["kind", "system", "code", "display", "unit"]
_BATCH_ROWS = 100_000


@contextmanager
def _without_collection() -> Iterator[None]:
    """Timelines hold no cycles, and looking for them takes as long as building the timelines."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@dataclass(frozen=True, eq=False)
class Cohort:
    """Days are numbered as in a Timeline; kinds and sexes are the contract's numbers."""

    patients: pl.DataFrame
    events: pl.DataFrame
    """Sorted by `patient`, a row number in `patients`, then by `visit`, which is unique in the cohort.

    `day` is null for an event with no time of its own. A visit with no event is one row with a null `kind`.
    """
    problems: tuple[Problem, ...] = ()
    mapping: CodeMap = field(default_factory=CodeMap)
    """`timelines` applies it. Store it with the model, to apply to requests too."""
    synthetic: bool = False
    """The format shows that the patients are simulated."""

    @classmethod
    def from_timelines(cls, timelines: Mapping[str, Timeline]) -> Cohort:
        kept = {patient_id: timeline for patient_id, timeline in timelines.items() if timeline.visits}
        patients = [(i, t.dated, t.sex, t.birth, t.death, t.now, t.incomplete, None) for i, t in kept.items()]
        visits = ((at, visit) for at, timeline in enumerate(kept.values()) for visit in timeline.visits)
        events = [
            (patient, number, *visit[:-1], *cells)
            for number, (patient, visit) in enumerate(visits)
            for cells in _cells(visit)
        ]
        return cls(pl.DataFrame(patients, PATIENTS, orient="row"), pl.DataFrame(events, EVENTS, orient="row"))

    def __len__(self) -> int:
        return self.patients.height

    @property
    def dated(self) -> bool:
        return bool(self.patients["dated"].all())

    def summary(self) -> list[str]:
        """Lines for people: what was read, then each problem."""
        counts = f"{self.events['visit'].n_unique():,} visits, {self.events['kind'].count():,} events"
        return [f"Read {len(self):,} patients, {counts}.", *map(str, self.problems)]

    @_without_collection()
    def timelines(self) -> dict[str, Timeline]:
        """Each patient's whole record by id, with `now` at the end of follow-up. Cut it before use."""
        outline = self.events.group_by("visit", maintain_order=True).agg(
            pl.col("patient", "start", "end", "visit_kind", "specialty").first(), pl.col("kind").count()
        )
        facts = self._facts()
        visits = (
            make_visit(start, end, kind, specialty, islice(facts, events))
            for start, end, kind, specialty, events in outline.drop("visit", "patient").iter_rows()
        )
        rows = zip(self.patients.iter_rows(), outline["patient"].rle().struct["len"], strict=True)
        return {
            patient_id: self.mapping.apply(
                make_timeline(
                    list(islice(visits, count)),
                    dated=dated,
                    sex=sex,
                    birth=birth,
                    death=death,
                    known_until=until or 0,
                    incomplete=incomplete,
                )
            )
            for (patient_id, dated, sex, birth, death, until, incomplete, _), count in rows
        }

    def _facts(self) -> Iterator[Fact]:
        """Events of one meaning share their term and their text, which is most of a cohort's memory."""
        events = self.events.select("day", "value", *_MEANING).filter(pl.col("kind").is_not_null())
        distinct = events.select(_MEANING).unique()
        meanings = [(kind, Term(s, code), text, unit) for kind, s, code, text, unit in distinct.iter_rows()]
        numbered = events.join(distinct.with_row_index(), on=_MEANING, how="left", maintain_order="left")
        for batch in numbered.select("day", "index", "value").iter_slices(_BATCH_ROWS):
            for day, index, value in zip(*(column.to_list() for column in batch), strict=True):
                kind, term, display, unit = meanings[index]
                yield day, kind, term, display, unit, value


def _cells(visit: Visit) -> Sequence[tuple[object, ...]]:
    """The event columns of each of a visit's rows."""
    rows = [
        (day, kind, *term, display, unit, value) for day, kind, term, display, unit, value in visit.events
    ]
    return rows or [(None, None, *[None] * len(_MEANING))]
