"""Facts into a timeline. Requests and training cohorts both come through here."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from bedside import v1
from bedside.errors import InvalidInput
from bedside.systems import ICD_OF_UNKNOWN_VERSION, canonical_system, kind_of_system
from bedside_runtime.history.timeline import DIAGNOSIS, PROCEDURE, Event, Timeline, Visit
from bedside_runtime.terminology import (
    ICD9,
    ICD9_PROCEDURES,
    ICD10,
    ICD10_PROCEDURES,
    ICD10_WHO,
    Term,
    is_well_formed,
    normalise,
    possible_systems,
)
from bedside_runtime.terminology.terms import CACHED_TERMS

MAX_SYSTEM_LENGTH = 256
MAX_CODE_LENGTH = 256
MAX_TEXT_LENGTH = 2000

type Fact = tuple[int | None, v1.Event.Kind, Term, str, str, float | None]
"""An event's fields, with None for the day if it has no time of its own."""

_KINDS = frozenset(v1.Event.Kind.values())
_PCS_LENGTH = 7


class Remark(NamedTuple):
    kind: v1.InputNote.Kind
    detail: str


_MALFORMED = Remark(v1.InputNote.KIND_NOT_UNDERSTOOD, "not written like a code of the system that it names")
_NO_SYSTEM = Remark(v1.InputNote.KIND_NOT_UNDERSTOOD, "a code with no system, which is not in ICD")
_INFERRED = Remark(
    v1.InputNote.KIND_MAPPED, "a code with no system was read as the one ICD revision that has it"
)


@lru_cache(CACHED_TERMS)
def recognise(system: str, code: str, kind: v1.Event.Kind) -> tuple[v1.Event.Kind, Term, Remark | None]:
    """An event's kind and term, and anything that its sender should be told. Other events play no part."""
    if len(system) > MAX_SYSTEM_LENGTH or len(code) > MAX_CODE_LENGTH:
        raise InvalidInput(f"a system or a code is over {MAX_CODE_LENGTH} characters")
    if kind not in _KINDS:
        raise InvalidInput("the kind is not one of Event.Kind")
    system, remark = canonical_system(system), None
    kind = kind or kind_of_system(system)
    if not code.strip():
        return kind, Term(system, ""), None
    if system in ("", ICD_OF_UNKNOWN_VERSION):
        among = {DIAGNOSIS: (ICD9, ICD10), PROCEDURE: (ICD9_PROCEDURES, ICD10_PROCEDURES)}.get(kind, ())
        found = possible_systems(code, among)
        if len(found) > 1:
            raise InvalidInput("a code exists in both ICD-9 and ICD-10; name its system, icd9cm or icd10cm")
        system, remark = (found[0], _INFERRED) if found else (system, _NO_SYSTEM)
    elif kind == PROCEDURE and system == ICD9:  # Sources use one name for diagnoses and procedures.
        system = ICD9_PROCEDURES
    elif kind == PROCEDURE and system in (ICD10, ICD10_WHO) and len(code.strip()) == _PCS_LENGTH:
        system = system if "." in code else ICD10_PROCEDURES
    term = normalise(system, code)
    return kind, term, remark if is_well_formed(term) else _MALFORMED


def make_visit(
    start: int, end: int | None, kind: v1.Visit.Kind, specialty: str, facts: Iterable[Fact]
) -> Visit:
    """A fact with no time is known only when the visit ends, and none is known before it starts."""
    last = start if end is None else end
    new = tuple.__new__  # Half the cost of calling Event, on the path that every event takes.
    events = {
        new(Event, (last if day is None else day if day > start else start, what, term, display, unit, value))
        for day, what, term, display, unit, value in facts
    }
    return Visit(start, end, kind, specialty, in_order(events))


def in_order(events: set[Event]) -> tuple[Event, ...]:
    try:
        return tuple(sorted(events))
    except TypeError:  # One measurement, with a value and without.
        return tuple(sorted(events, key=_event_order))


def make_timeline(
    visits: Sequence[Visit],
    *,
    dated: bool,
    sex: v1.Sex,
    birth: int | None,
    death: int | None,
    known_until: int = 0,
    incomplete: bool = False,
) -> Timeline:
    """The whole record, as of the latest day in it. Undated visits keep their order."""
    if not dated:
        return Timeline(tuple(visits), 0, False, sex, birth, None if death is None else 0, incomplete)
    ordered = sorted(visits, key=_visit_order)
    now = max(known_until, death or 0, *map(latest_day, ordered))
    return Timeline(tuple(ordered), now, True, sex, birth, death, incomplete)


def latest_day(visit: Visit) -> int:
    return max(visit.last_day, visit.events[-1].day) if visit.events else visit.last_day


def _visit_order(visit: Visit) -> tuple[object, ...]:
    """Visits of one day go by what was known on that day, so that no later fact can reorder them."""
    return visit.start, visit.kind, visit.specialty, _ByEvents(visit)


class _ByEvents:
    """Works out the rest of a visit's order only for a tie."""

    __slots__ = ("visit",)

    def __init__(self, visit: Visit) -> None:
        self.visit = visit

    def __lt__(self, other: _ByEvents) -> bool:
        return self._story() < other._story()

    def _story(self) -> list[tuple[object, ...]]:
        # In order of time, with a close that follows every day: two visits part at their first difference.
        end = [] if self.visit.end is None else [(self.visit.end, 0)]
        return [*sorted([*map(_event_order, self.visit.events), *end]), (float("inf"),)]


def _event_order(event: Event) -> tuple[object, ...]:
    return *event[:-1], event.value is not None, event.value
