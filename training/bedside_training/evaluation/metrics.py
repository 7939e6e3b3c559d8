"""Metrics as functions of case weights, so that one definition serves bootstrap and subgroups.

Each factory ranks once; the function that it returns gives NaN where the metric is not estimable.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from bedside_training.evaluation.predictions import Floats, Scores

type Metric = Callable[[Floats], float]
type Columns = Sequence[int] | slice

ALL = slice(None)
CALIBRATION_BINS = 10


def ratio(numerator: SupportsFloat, denominator: SupportsFloat) -> float:
    return float(numerator) / float(denominator) if float(denominator) > 0 else math.nan


def mean_of(values: NDArray[np.generic], scored: NDArray[np.generic]) -> Metric:
    """The mean of one value for each case, over the scored cases."""
    counts = scored.astype(float)
    totals = values.astype(float) * counts
    return lambda weights: ratio(weights @ totals, weights @ counts)


def average(metrics: Sequence[Metric]) -> Metric:
    """The mean of those that are estimable."""

    def averaged(weights: Floats) -> float:
        values = [value for metric in metrics if not math.isnan(value := metric(weights))]
        return ratio(sum(values), len(values))

    return averaged


def hits(scores: Scores, k: int) -> NDArray[np.intp]:
    """How many of each case's k likeliest labels were observed. A label given no chance never counts."""
    best = np.argsort(-scores.probability, axis=1, kind="stable")[:, :k]
    found: NDArray[np.intp] = np.take_along_axis(scores.observed & (scores.probability > 0), best, 1).sum(1)
    return found


def top_k(scores: Scores, k: int) -> Metric:
    return mean_of(hits(scores, k) > 0, scores.weight.max(1))


def f1(scores: Scores, by_support: bool = False) -> Metric:
    """Macro F1 of the likeliest label, or its mean weighted by each label's support."""
    size, right = len(scores.labels), hits(scores, 1) > 0
    predicted, answered = scores.probability.argmax(1), scores.probability.any(1)
    actual = np.where(right, predicted, scores.observed.argmax(1))

    def averaged(weights: Floats) -> float:
        weights = weights * scores.weight.max(1)
        support = np.bincount(actual, weights, size)
        both = support + np.bincount(predicted, weights * answered, size)
        each = 2 * np.bincount(actual, weights * right, size) / np.maximum(both, 1e-12)
        shares = support if by_support else both > 0
        return ratio(each @ shares, shares.sum())

    return averaged


class Outcomes:
    """Scored (case, label) pairs as yes-or-no outcomes, likeliest first.

    Of alternatives, only each case's likeliest label counts. Several columns are pooled (micro).
    """

    def __init__(self, scores: Scores, columns: Columns = ALL) -> None:
        probability, observed = scores.probability[:, columns], scores.observed[:, columns]
        weight = scores.weight[:, columns]
        if scores.exclusive and columns is ALL:
            weight = (
                weight * (np.arange(weight.shape[1]) == probability.argmax(1)[:, None]) * (probability > 0)
            )
            if scores.silence:
                weight[:, scores.labels.index(scores.silence)] = 0
        cases, labels = np.nonzero(weight)
        order = np.argsort(-probability[cases, labels], kind="stable")
        self.cases, labels = cases[order], labels[order]
        self.probability: Floats = probability[self.cases, labels].astype(float)
        self.observed: NDArray[np.bool_] = observed[self.cases, labels]
        self._weight = weight[self.cases, labels]
        self._case_count = len(weight)
        self._tie_ends = np.flatnonzero(np.diff(self.probability, append=-math.inf))

    def weigh(self, weights: Floats) -> Floats:
        weighed: Floats = weights[self.cases] * self._weight
        return weighed

    def mean_by_case(self, values: NDArray[Any], part: slice = ALL) -> Metric:
        """The mean of a value for each pair, over a run of pairs. Summed by case, it is quick to resample."""
        cases, weight = self.cases[part], self._weight[part]
        scored, totals = (
            np.bincount(cases, each, self._case_count) for each in (weight, weight * values[part])
        )
        return lambda weights: ratio(weights @ totals, weights @ scored)

    def auroc(self, weights: Floats) -> float:
        true, false = self._alerts(weights)
        return ratio(np.trapezoid(true, false), true[-1] * false[-1])

    def auprc(self, weights: Floats) -> float:
        true, false = self._alerts(weights)
        return ratio(np.diff(true) @ (true / np.maximum(true + false, 1e-12))[1:], true[-1])

    def brier(self, weights: Floats) -> float:
        weights = self.weigh(weights)
        return ratio(weights @ (self.probability - self.observed) ** 2, weights.sum())

    def calibration_error(self, weights: Floats) -> float:
        """Expected calibration error over ten equal bins of probability."""
        weights = self.weigh(weights)
        bins = np.minimum(self.probability * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        return ratio(
            np.abs(np.bincount(bins, weights * (self.probability - self.observed))).sum(), weights.sum()
        )

    def observed_to_expected(self, weights: Floats) -> float:
        weights = self.weigh(weights)
        return ratio(weights @ self.observed, weights @ self.probability)

    def _alerts(self, weights: Floats) -> tuple[Floats, Floats]:
        """True and false alerts as the threshold falls through each distinct probability."""
        weights = self.weigh(weights)
        true, false = (np.cumsum(weights * side)[self._tie_ends] for side in (self.observed, ~self.observed))
        return np.append(0, true), np.append(0, false)
