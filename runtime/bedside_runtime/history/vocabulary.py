"""The codes that a model knows, and the nearest of them to any other."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from bedside import v1
from bedside.report import Report
from bedside_runtime.history.patients import EVENTS
from bedside_runtime.history.timeline import Event, Timeline
from bedside_runtime.terminology import (
    ICD_DIAGNOSES,
    Level,
    Term,
    alternatives,
    describe,
    grouped,
    parents,
    translate,
)
from bedside_runtime.terminology.terms import CACHED_TERMS

MIN_PATIENTS = 10
"""Nothing learned from fewer patients than this goes into a bundle or a report: it could point to them."""

_TRANSLATED = "translated from another ICD revision"
_ANCESTOR = "unknown to the model, and read as its ancestor"


class _Found(NamedTuple):
    ids: tuple[int, ...]
    detail: str = ""
    """How the code was changed on the way, if it was."""


class Vocabulary(BaseModel):
    """Terms numbered from zero, those of most patients first."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tokens: tuple[str, ...]
    """Each term as `system|code`."""
    displays: dict[str, str] = {}
    """The source's words for the tokens that the terminology cannot describe."""
    level: Level = "code"
    icd: str = ""
    """The ICD system into which diagnoses are translated; empty if the model has seen none."""

    @classmethod
    def fit(
        cls,
        timelines: Iterable[Timeline],
        *,
        level: Level = "code",
        kinds: Collection[v1.Event.Kind] | None = None,
        min_patients: int = MIN_PATIENTS,
        max_terms: int | None = None,
    ) -> Vocabulary:
        """From one timeline a patient. Rare ICD codes are pooled in their parents; other rare codes go."""
        patients: dict[Term, set[int]] = defaultdict(set)
        wordings: Counter[tuple[Term, str]] = Counter()
        for patient, timeline in enumerate(timelines):
            seen = {(e.term, e.display) for e in timeline.events if kinds is None or e.kind in kinds}
            wordings.update(pair for pair in seen if pair[1])
            for term, _ in seen:
                patients[term].add(patient)
        uses = {s: sum(len(who) for term, who in patients.items() if term.system == s) for s in ICD_DIAGNOSES}
        icd = max(uses, key=uses.__getitem__) if any(uses.values()) else ""
        counts = _common_terms(patients, icd, level, min_patients)
        kept = sorted(counts, key=lambda term: (-counts[term], term))[:max_terms]
        commonest = sorted((n, term, text) for (term, text), n in wordings.items() if n >= min_patients)
        words = {term: text for _, term, text in commonest}
        displays = {str(term): words[term] for term in kept if term in words and not describe(term)}
        return cls(tokens=tuple(map(str, kept)), displays=displays, level=level, icd=icd)

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def terms(self) -> list[Term]:
        return [Term(*token.split("|", 1)) for token in self.tokens]

    def name(self, index: int) -> str:
        """A term in words, or failing that its code."""
        term = self.terms[index]
        return self.displays.get(self.tokens[index]) or describe(term) or term.code

    def lookup(self, term: Term) -> tuple[int, ...]:
        """No id if the term is unknown; two only if translation splits it into two diagnoses."""
        return self._find(term).ids

    def encode(self, events: Iterable[Event], report: Report | None = None) -> list[int]:
        """The distinct ids of some events, such as a visit's, in ascending order."""
        ids: set[int] = set()
        for event in events:
            found = self._find(event.term)
            ids.update(found.ids)
            if report and not found.ids:
                report_unknown(event, report)
            elif report and found.detail:
                report.add(v1.InputNote.KIND_MAPPED, EVENTS, found.detail, event.term.dotted)
        return sorted(ids)

    @cached_property
    def _ids(self) -> dict[Term, int]:
        return {term: index for index, term in enumerate(self.terms)}

    @cached_property
    def _cache(self) -> dict[Term, _Found]:
        return {}

    def _find(self, term: Term) -> _Found:
        if (found := self._cache.get(term)) is None:
            if len(self._cache) >= CACHED_TERMS:
                self._cache.clear()
            found = self._cache[term] = self._search(term)
        return found

    def _search(self, term: Term) -> _Found:
        if term.system != self.icd and (parts := translate(term, self.icd)):
            each = zip(parts, alternatives(term, self.icd), strict=True)
            nearest = (self._nearest(part, options) for part, options in each)
            return _Found(tuple(sorted({index for index in nearest if index is not None})), _TRANSLATED)
        if (index := self._nearest(term)) is None:
            return _Found(())
        return _Found((index,), "" if self.terms[index] == grouped(term, self.level) else _ANCESTOR)

    def _nearest(self, term: Term, options: Iterable[Term] = ()) -> int | None:
        """Of a translation's possible codes, the commonest is the one that a coder would have written."""
        known = [self._ids[t] for option in options if (t := grouped(option, self.level)) in self._ids]
        if known:
            return min(known)
        own = grouped(term, self.level)
        return next((self._ids[t] for t in (own, *parents(own), *_unspecified(own)) if t in self._ids), None)


def report_unknown(event: Event, report: Report) -> None:
    report.add(v1.InputNote.KIND_NOT_UNDERSTOOD, EVENTS, "unknown to the model", event.term.dotted)


def _unspecified(term: Term) -> list[Term]:
    """The codes that say no more than a bare parent does, such as E11.9 for E11."""
    if term.system not in ICD_DIAGNOSES:
        return []
    endings = ("0", "00") if term.code.startswith("250") else ("9", "90")  # 250.9 is a complication.
    return [Term(term.system, term.code + ending) for ending in endings]


def _common_terms(patients: dict[Term, set[int]], icd: str, level: Level, minimum: int) -> dict[Term, int]:
    """How many patients have each term that enough of them have."""
    pooled: dict[Term, set[int]] = defaultdict(set)
    for term, who in patients.items():
        for part in translate(term, icd) or (term,):
            if part.code:
                pooled[grouped(part, level)] |= who
    for length in range(max((len(term.code) for term in pooled), default=0), 0, -1):
        for term in [t for t, who in pooled.items() if len(t.code) == length and len(who) < minimum]:
            who = pooled.pop(term)
            for parent in parents(term)[:1]:
                pooled[parent] |= who
    return {term: len(who) for term, who in pooled.items()}
