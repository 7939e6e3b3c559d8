"""The words that drove an answer: those that suggest it alone, and those that it weakens without."""

import math
import re
from collections.abc import Sequence

import numpy as np

from bedside import v1
from bedside_runtime.questions.triage.model import Case, Opinion, TriageModel
from bedside_runtime.steps import Steps, run
from bedside_runtime.tokens import HAN

MAX_TRIALS = 32
"""In a longer text, neighbouring words are left out together."""
MAX_DRIVERS = 5
_NOTABLE = 0.3
"""Of the largest weight."""

# A Chinese character or any other word. Characters that matter together are joined afterwards.
_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+(?:['’][a-z]+)?")


def find_drivers(model: TriageModel, case: Case, opinion: Opinion) -> Steps[list[v1.Driver]]:
    """Of a long complaint, only the part that supports the answer most is searched, which bounds the cost."""
    text = case.read.text

    def supports(texts: list[str]) -> Steps[list[float]]:
        others = yield from run(model, [case._replace(read=case.read._replace(text=each)) for each in texts])
        return [_support(opinion, other) for other in others]

    words = np.array([match.span() for match in _WORD.finditer(text)])
    # Cut by position, so that a long run of marks between two words falls between two parts.
    places = words[:, 0] * opinion.windows // len(text)
    if len(parts := np.split(words, np.flatnonzero(np.diff(places)) + 1)) > 1:
        words = parts[np.argmax((yield from supports([text[part[0, 0] : part[-1, 1]] for part in parts])))]
    groups = [(int(g[0, 0]), int(g[-1, 1])) for g in np.array_split(words, min(len(words), MAX_TRIALS))]
    first, last = groups[0][0], groups[-1][1]
    shortened = [text[first:start] + text[end:last] for start, end in groups]
    whole, *others = yield from supports([text[first:last], *shortened, *(text[slice(*g)] for g in groups)])
    without, alone = np.reshape(others, (2, -1))
    # A repeated word is not missed when it is left out, so those that say most alone earn weight too.
    telling = np.maximum(0, alone - np.quantile(alone, 0.75))
    return _strongest(text, groups, (whole - without + telling).tolist())


def _support(opinion: Opinion, other: Opinion) -> float:
    """The log-probability that `other` gives to the labels that `opinion` puts first."""
    return sum(math.log(other.chances[head][each.argmax()] + 1e-12) for head, each in opinion.chances.items())


def _strongest(text: str, spans: Sequence[tuple[int, int]], weights: Sequence[float]) -> list[v1.Driver]:
    joined: list[tuple[int, int, float]] = []
    for (start, end), weight in zip(spans, weights, strict=True):
        if weight <= 0 or weight < _NOTABLE * max(weights):
            continue
        if joined and not text[joined[-1][1] : start].strip():
            start, _, earlier = joined.pop()
            weight = max(weight, earlier)
        joined.append((start, end, weight))
    drivers: dict[str, v1.Driver] = {}
    for start, end, weight in sorted(joined, key=lambda each: -each[2]):
        driver = v1.Driver(evidence=text[start:end], span=v1.Span(start=start, end=end), weight=weight)
        drivers.setdefault(driver.evidence.casefold(), driver)
    return list(drivers.values())[:MAX_DRIVERS]
