"""What a comorbidity model predicts, and for whom."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

from bedside_runtime.bundle import Stored
from bedside_runtime.history import Event, Timeline
from bedside_runtime.terminology import CodeList, Term
from bedside_runtime.terminology.terms import CACHED_TERMS


class Disease(Stored):
    id: str
    name: str
    codes: CodeList


class Study(Stored):
    trigger: Disease
    k: int
    """At how many visits the trigger must have been diagnosed."""
    targets: tuple[Disease, ...]
    horizon_days: int
    """Zero means "at the next visit"."""

    def trigger_days(self, timeline: Timeline) -> list[int]:
        """One for each visit with the trigger: the day on which it became known."""
        matches = self.trigger.codes.matches
        days = ([event.day for event in visit.diagnoses if matches(event.term)] for visit in timeline.visits)
        return sorted(min(each) for each in days if each)

    def is_triggered(self, timeline: Timeline) -> bool:
        return len(self.trigger_days(timeline)) >= self.k

    @cached_property
    def targets_of(self) -> Callable[[Term], tuple[int, ...]]:
        """A code that also stands for the trigger is no evidence of a target."""

        @lru_cache(CACHED_TERMS)
        def find(term: Term) -> tuple[int, ...]:
            found = tuple(at for at, target in enumerate(self.targets) if target.codes.matches(term))
            return () if found and self.trigger.codes.matches(term) else found

        return find

    def with_targets(self, targets: tuple[Disease, ...]) -> Study:
        """Not `model_copy`, which would carry the cache over."""
        return Study(trigger=self.trigger, k=self.k, targets=targets, horizon_days=self.horizon_days)

    def present(self, diagnoses: Iterable[Event]) -> set[int]:
        return {at for term in {event.term for event in diagnoses} for at in self.targets_of(term)}

    def hidden(self, diagnoses: Iterable[Event]) -> set[int]:
        """The targets that this history's way of coding the trigger cannot tell from it."""
        trigger = self.trigger.codes
        systems = {term.system for term in {event.term for event in diagnoses} if trigger.matches(term)}
        targets = enumerate(self.targets)
        return {at for at, target in targets if any(is_hidden(target.codes, trigger, s) for s in systems)}


@lru_cache(1024)
def is_hidden(target: CodeList, trigger: CodeList, system: str) -> bool:
    """Benign hypertension, 401.1, is hidden by 401.9 in ICD-10, where both are I10."""
    return set(target.root) <= set(trigger.root) or target.within(trigger, system)
