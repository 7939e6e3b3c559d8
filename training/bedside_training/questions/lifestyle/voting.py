"""Applying the rules to a sentence, with negation, who and when."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bedside_runtime.phrases import Match, PhraseFinder, Span, spaced
from bedside_runtime.questions.lifestyle.config import UNKNOWN
from bedside_training.questions.lifestyle.rules import Rule, RuleSet

type Votes = dict[int, str]
"""By the index of each rule that fired. It votes unknown for advice, or for someone else's habit."""

_EXCEPTIONS = {"negations": "not_negations", "past": "not_past", "others": "the_patient"}


class Voter:
    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules.rules
        self._cues = PhraseFinder(rules.cues)
        self._ignored = PhraseFinder(rules.ignored)
        self._phrases = PhraseFinder({str(index): rule.phrases for index, rule in enumerate(rules.rules)})

    def votes(self, sentence: str) -> Mapping[str, Votes]:
        """By factor."""
        words = spaced(f"{sentence} .")
        context, ignored = _Context(_spans(self._cues.find(words))), _spans(self._ignored.find(words))
        found = _spans(self._phrases.find(words))
        by_factor: dict[str, list[Span]] = defaultdict(list)
        for index, spans in found.items():
            by_factor[self._rules[int(index)].factor] += spans
        votes: dict[str, Votes] = defaultdict(dict)
        for index, spans in found.items():
            rule = self._rules[int(index)]
            # "history of smoking" speaks for the "smoking" in it.
            statuses = [
                UNKNOWN if _overlaps(span, ignored[rule.factor]) else context.status(rule, span)
                for span in sorted(spans)
                if not _inside(span, by_factor[rule.factor])
            ]
            if statuses:
                votes[rule.factor][int(index)] = next((s for s in statuses if s != UNKNOWN), UNKNOWN)
        return votes


class _Context:
    def __init__(self, cues: defaultdict[str, list[Span]]) -> None:
        self._cues = cues
        for kind, exceptions in _EXCEPTIONS.items():
            cues[kind] = [cue for cue in cues[kind] if not _overlaps(cue, cues[exceptions])]
        # The "none" of "tobacco: none, alcohol: wine" denies nothing after it.
        cues["negations"] = [c for c in cues["negations"] if not _inside(c, cues["negations_after"])]

    def status(self, rule: Rule, span: Span) -> str:
        start, end = span
        named = max(self._starts("the_patient", 0, start + 1), default=0)
        if self._starts("others", named, start + 1) or self._starts("advice", named, start + 1):
            return UNKNOWN
        opens = max(self._starts("clause_ends", 0, start + 1), default=0)
        closes = min(self._starts("clause_ends", end, None), default=None)
        if self._starts("negations_after", end - 2, end + 1):
            return rule.negated
        negated = self._starts("negations", opens, end)
        past = self._starts("past", opens, closes)
        if negated and not any(at < negated[0] or at >= end for at in past):
            return rule.negated
        return rule.past if past or self._starts("past_after", end, None) else rule.status

    def _starts(self, kind: str, low: int, high: int | None) -> list[int]:
        return sorted(at for at, _ in self._cues[kind] if low <= at and (high is None or at < high))


def _spans(found: Mapping[str, Sequence[Match]]) -> defaultdict[str, list[Span]]:
    return defaultdict(list, {name: [(m[0][0], m[-1][1]) for m in each] for name, each in found.items()})


def _overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def _inside(span: Span, others: Sequence[Span]) -> bool:
    return any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in others)
