"""A history as numbers, for training and serving alike."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from math import log1p
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bedside import v1
from bedside.report import Report
from bedside_runtime.bundle import Stored
from bedside_runtime.history import DIAGNOSIS, Timeline, Visit, Vocabulary

type Matrix = NDArray[np.float32]

MAX_VISITS = 64
"""The latest visits with a diagnosis that are read in order. Of earlier ones, only which labels they had."""
MAX_CODES = 64
"""The commonest codes of one visit that are read in order with the others."""
TRACES = 3
"""Of each label: whether the last visit had it, its fading count, and whether any visit had it."""
BANDS = 3

_FADING = 0.6
_AGES = np.arange(0, 101, 10)
_LOG_DAYS = np.arange(0, 9)
_COUNTS = np.log([1, 2, 3, 5, 10, 30])


class Bands(Stored):
    """Parts a measurement's values into low, middling and high."""

    unit: str
    edges: tuple[float, float]


class Features(NamedTuple):
    summary: Matrix
    """The whole history in one row, laid out as `Encoder.columns`."""
    visits: list[list[int]]
    """Each visit's code ids, oldest first."""
    gaps: list[int]
    """The days before each of those visits; zero for the first, and without dates."""


class Encoder(Stored):
    labels: Vocabulary
    """The diagnoses that are predicted."""
    codes: Vocabulary
    """Diagnoses in full detail."""
    extras: Vocabulary
    """Medications, procedures and measurements."""
    bands: dict[str, Bands] = {}  # noqa: RUF012 (pydantic copies it)
    """By token of `extras`."""
    specialties: tuple[str, ...] = ()
    dated: bool = False

    @cached_property
    def columns(self) -> dict[str, slice]:
        """A part that the history lacks is all zeros."""
        widths = {
            "traces": TRACES * len(self.labels),
            "codes": len(self.codes),
            "visits": len(_COUNTS),
            "extras": len(self.extras),
            "bands": BANDS * len(self.bands),
            "specialty": len(self.specialties),
            "kind": len(v1.Visit.Kind.values()) - 1,
            "age": len(_AGES),
            "sex": 2,
            "days": 3 * len(_LOG_DAYS) * self.dated,
        }
        edges = pairwise(accumulate(widths.values(), initial=0))
        return {name: slice(*edge) for name, edge in zip(widths, edges, strict=True)}

    @property
    def width(self) -> int:
        return int(self.columns["days"].stop)

    def encode(self, past: Timeline, report: Report | None = None) -> Features:
        """`past` has a diagnosis, and holds nothing that came later."""
        summary = np.zeros(self.width, np.float32)
        part = {name: summary[columns] for name, columns in self.columns.items()}
        diagnosed = [(visit, diagnoses) for visit in past.visits if (diagnoses := visit.diagnoses)]
        last, fading, ever = part["traces"].reshape(TRACES, -1)
        visits = []
        for back, (_, diagnoses) in enumerate(reversed(diagnosed)):
            labels, codes = self.labels.encode(diagnoses), self.codes.encode(diagnoses, report)
            ever[labels] = 1
            if back < MAX_VISITS:
                fading[labels] += _FADING**back
                part["codes"][codes] += _FADING**back
                visits.append(codes)
        last[self.labels.encode(diagnosed[-1][1])] = 1
        self._add_extras(past.visits, part, report)
        self._add_person(past, part)
        part["visits"][:] = _between(_COUNTS, np.log(len(diagnosed)))
        gaps = [0] * len(diagnosed)
        if self.dated and past.dated:
            gaps = _gaps([visit for visit, _ in diagnosed])
            _add_days(past.visits, part["days"].reshape(3, -1))
        if report and (len(diagnosed) > MAX_VISITS or max(map(len, visits)) > MAX_CODES):
            detail = f"past {MAX_VISITS} visits, or {MAX_CODES} diagnoses a visit, only a summary is read"
            report.add(v1.InputNote.KIND_CUT, "patient.visits", detail)
        return Features(summary, [codes[:MAX_CODES] for codes in reversed(visits)], gaps[-MAX_VISITS:])

    def _add_extras(self, visits: Sequence[Visit], part: dict[str, Matrix], report: Report | None) -> None:
        """Each counts by how many visits with such events have followed its latest mention."""
        others = [events for visit in visits if (events := [e for e in visit.events if e.kind != DIAGNOSIS])]
        bands = part["bands"].reshape(-1, BANDS)
        for back, events in zip(range(len(others) - 1, -1, -1), others, strict=True):
            weight = _FADING**back if back < MAX_VISITS else 0
            part["extras"][self.extras.encode(events, report)] = weight
            for event in events:
                if event.value is None or (found := self._bands.get(event.term)) is None:
                    continue
                row, own = found
                if event.unit.casefold() == own.unit:
                    bands[row] = 0
                    bands[row, bisect_left(own.edges, event.value)] = weight
                elif report:
                    detail = "the value is not in the model's unit, so only the test itself counts"
                    report.add(v1.InputNote.KIND_IGNORED, "patient.visits.events", detail, event.code)

    def _add_person(self, past: Timeline, part: dict[str, Matrix]) -> None:
        visit = past.visits[-1]
        if (specialty := visit.specialty.casefold()) in self.specialties:
            part["specialty"][self.specialties.index(specialty)] = 1
        if visit.kind:
            part["kind"][visit.kind - 1] = 1
        if past.sex:
            part["sex"][past.sex - 1] = 1
        if past.age is not None:
            part["age"][:] = _between(_AGES, past.age)

    @cached_property
    def _bands(self) -> dict[tuple[str, ...], tuple[int, Bands]]:
        return {tuple(token.split("|", 1)): (at, own) for at, (token, own) in enumerate(self.bands.items())}


def _gaps(visits: Sequence[Visit]) -> list[int]:
    return [0, *(max(0, later.start - earlier.last_day) for earlier, later in pairwise(visits))]


def _add_days(visits: Sequence[Visit], rows: Matrix) -> None:
    """The last visit's length, the gap before it, and the usual gap of late."""
    rows[0] = _between(_LOG_DAYS, log1p(visits[-1].last_day - visits[-1].start))
    if gaps := [log1p(gap) for gap in _gaps(visits[-6:])[1:]]:
        rows[1], rows[2] = _between(_LOG_DAYS, gaps[-1]), _between(_LOG_DAYS, sum(gaps) / len(gaps))


def _between(knots: NDArray[np.integer | np.floating], value: float) -> NDArray[np.float64]:
    """Weights on the two knots around a value, so that a linear model can bend."""
    places = np.arange(len(knots))
    weights: NDArray[np.float64] = np.maximum(0, 1 - np.abs(places - np.interp(value, knots, places)))
    return weights
