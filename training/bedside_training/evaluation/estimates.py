"""Metrics with bootstrap intervals, for a model and its rivals."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bedside_runtime.bundle import Stored
from bedside_training.evaluation.metrics import Metric
from bedside_training.evaluation.predictions import Case

RESAMPLES = 200


class Estimate(Stored):
    """Each is None where it is not estimable."""

    value: float | None
    low: float | None
    high: float | None

    def __str__(self) -> str:
        if self.value is None:
            return "not estimable"
        if self.low is None:
            return f"{self.value:z.3f}"
        return f"{self.value:z.3f} ({self.low:.3f}{' to ' if self.low < 0 else '–'}{self.high:z.3f})"


def estimate(metrics: Mapping[str, Metric], cases: Sequence[Case], tries: int = 1) -> dict[str, Estimate]:
    """With 95% intervals from resampling patients, since one patient's cases are alike.

    For the best of several `tries` they are wider, by Bonferroni's rule.
    """
    patients, patient_of = np.unique([case.patient for case in cases], return_inverse=True)
    generator = np.random.default_rng(0)
    resampled: dict[str, list[float]] = {name: [] for name in metrics}
    for _ in range(RESAMPLES * tries if cases else 0):
        drawn = np.bincount(generator.integers(len(patients), size=len(patients)), minlength=len(patients))
        weights = drawn[patient_of].astype(float)
        for name, metric in metrics.items():
            resampled[name].append(metric(weights))
    return {
        name: _summary(metric(np.ones(len(cases))), resampled[name], 0.025 / tries)
        for name, metric in metrics.items()
    }


def _summary(value: float, resampled: Sequence[float], tail: float) -> Estimate:
    if math.isnan(value):
        return Estimate(value=None, low=None, high=None)
    low, high = np.nanquantile(resampled, [tail, 1 - tail]).round(4)
    return Estimate(value=round(value, 4), low=low, high=high)
