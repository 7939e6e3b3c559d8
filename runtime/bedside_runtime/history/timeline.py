"""The history of one patient, and what of it can be seen at a given time."""

from collections.abc import Iterator
from typing import NamedTuple

from bedside import v1
from bedside_runtime.ages import DAYS_PER_YEAR
from bedside_runtime.terminology import Term, describe

DIAGNOSIS = v1.Event.KIND_DIAGNOSIS
PROCEDURE = v1.Event.KIND_PROCEDURE
MEDICATION = v1.Event.KIND_MEDICATION
MEASUREMENT = v1.Event.KIND_MEASUREMENT


class Event(NamedTuple):
    day: int
    """When it became known: its own time, or else the end of its visit."""
    kind: v1.Event.Kind
    term: Term
    """Its code is empty if there is only a display."""
    display: str
    unit: str
    value: float | None

    @property
    def system(self) -> str:
        return self.term.system

    @property
    def code(self) -> str:
        return self.term.code

    @property
    def descriptor(self) -> str:
        """The source's words, or else the terminology's; empty if neither has any."""
        return self.display or describe(self.term)


class Visit(NamedTuple):
    start: int
    end: int | None
    """None if it was not given, or the visit is still open."""
    kind: v1.Visit.Kind
    specialty: str
    events: tuple[Event, ...]
    """By day, kind and code, whatever order they came in."""

    @property
    def last_day(self) -> int:
        return self.start if self.end is None else self.end

    @property
    def diagnoses(self) -> list[Event]:
        return [event for event in self.events if event.kind == DIAGNOSIS]


class Timeline(NamedTuple):
    """Visits, oldest first, as known on the day `now`. In an undated history every day is zero."""

    visits: tuple[Visit, ...]
    now: int
    dated: bool
    sex: v1.Sex = v1.SEX_UNSPECIFIED
    birth: int | None = None
    """Counted back from `now` where the source gave an age."""
    death: int | None = None
    incomplete: bool = False

    @property
    def age(self) -> float | None:
        """In years, at `now`."""
        return None if self.birth is None else (self.now - self.birth) / DAYS_PER_YEAR

    @property
    def events(self) -> list[Event]:
        return [event for visit in self.visits for event in visit.events]

    @property
    def diagnoses(self) -> list[Event]:
        return [event for visit in self.visits for event in visit.events if event.kind == DIAGNOSIS]

    def as_of(self, day: int) -> Timeline:
        """What was known at the end of a day. No later event, visit, discharge or death leaves a trace."""
        if not self.dated:
            raise ValueError("an undated history has no days; cut it with first()")
        visits = tuple(_as_of(visit, day) for visit in self.visits if visit.start <= day)
        death = self.death if self.death is not None and self.death <= day else None
        return self._replace(visits=visits, now=day, death=death)

    def first(self, count: int) -> Timeline:
        """The first visits, as known when the last of them ended."""
        cut = self._replace(visits=self.visits[:count])
        if self.dated and cut.visits:
            return cut.as_of(max(visit.last_day for visit in cut.visits))
        return cut._replace(death=None)

    def steps(self) -> Iterator[tuple[Timeline, Visit]]:
        """Each later visit, after the history that led up to it. The gap is `visit.start - past.now`.

        A visit that begins before the others have ended, or on that day, is part of the past instead.
        """
        ended = 0
        for count, visit in enumerate(self.visits):
            if count and (not self.dated or visit.start > ended):
                yield self.first(count), visit
            ended = max(ended, visit.last_day)


def _as_of(visit: Visit, day: int) -> Visit:
    if visit.last_day <= day and (not visit.events or visit.events[-1].day <= day):
        return visit
    events = tuple(event for event in visit.events if event.day <= day)
    return visit._replace(end=visit.end if visit.last_day <= day else None, events=events)
