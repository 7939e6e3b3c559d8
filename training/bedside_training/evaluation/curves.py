"""Calibration and decision curves. No point, and no step between points, stands for only a few patients."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bedside_training.datasets import MIN_PATIENTS
from bedside_training.evaluation.estimates import Estimate, estimate
from bedside_training.evaluation.metrics import ALL, CALIBRATION_BINS, Columns, Outcomes
from bedside_training.evaluation.predictions import Predictions

THRESHOLDS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_EVENTS_PER_BIN = 10


class Bin(NamedTuple):
    predicted: float
    observed: Estimate


class Alerts(NamedTuple):
    """What alerting from a threshold up would bring, for each 100 cases."""

    threshold: float
    true: float
    false: float

    @property
    def total(self) -> float:
        return self.true + self.false

    @property
    def net_benefit(self) -> float:
        """True alerts, less false ones at the price that the threshold implies."""
        return self.true - self.false * self.threshold / (1 - self.threshold)


class Curves:
    """Of one label, of several pooled, or of the likeliest of alternatives."""

    def __init__(self, predictions: Predictions, head: str, columns: Columns = ALL) -> None:
        scores = predictions.scores[head]
        self._cases = predictions.cases
        self._outcomes = outcomes = Outcomes(scores, columns)
        self._weight = outcomes.weigh(np.ones(len(self._cases)))
        self._hundreds = float(scores.weight[:, columns].max(1).sum()) / 100
        patient_of = np.unique([case.patient for case in self._cases], return_inverse=True)[1]
        self._patient = patient_of[outcomes.cases]

    @property
    def drawable(self) -> bool:
        """Enough patients have the outcome. Of alternatives, a right answer is the outcome."""
        return len(np.unique(self._patient[self._outcomes.observed])) >= MIN_PATIENTS

    def calibration(self) -> list[Bin]:
        """Bins hold equal numbers of expected events, so that rare labels do not crowd out the rest."""
        outcomes, parts = self._outcomes, list(self._bins())[::-1]
        predicted = [np.average(outcomes.probability[part], weights=self._weight[part]) for part in parts]
        rates = {str(part): outcomes.mean_by_case(outcomes.observed, part) for part in parts}
        return list(map(Bin, map(float, predicted), estimate(rates, self._cases).values(), strict=True))

    def thresholds(self) -> list[float]:
        kept, start = [], 0
        for threshold in reversed(THRESHOLDS):
            end = self._reaching(threshold)
            if end and self._showable(start, end) and self._showable(end, len(self._weight)):
                kept.append(threshold)
                start = end
        return kept[::-1]

    def alerts(self, threshold: float, everyone: bool = False) -> Alerts:
        part = slice(None if everyone else self._reaching(threshold))
        weight, observed = self._weight[part] / self._hundreds, self._outcomes.observed[part]
        return Alerts(threshold, float(weight @ observed), float(weight @ ~observed))

    def _bins(self) -> Iterator[slice]:
        probability, size = self._outcomes.probability, len(self._weight)
        expected = np.cumsum(self._weight * probability)
        count = np.clip(self._outcomes.observed.sum() // _EVENTS_PER_BIN, 2, CALIBRATION_BINS)
        marks = np.searchsorted(expected, expected[-1] * np.arange(1, count) / count)
        edges = [0]
        for end in sorted({self._reaching(probability[mark]) for mark in marks} - {size}):
            if self._showable(edges[-1], end) and self._showable(end, size):
                edges.append(end)
        return (slice(*pair) for pair in pairwise([*edges, size]))

    def _reaching(self, threshold: float) -> int:
        return int(np.count_nonzero(self._outcomes.probability >= threshold))

    def _showable(self, start: int, end: int) -> bool:
        return start == end or len(np.bincount(self._patient[start:end]).nonzero()[0]) >= MIN_PATIENTS
