"""Whether a model beats its rivals, on the same patients, and saying so plainly."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from bedside_runtime.bundle import Stored
from bedside_training.datasets import MIN_PATIENTS
from bedside_training.evaluation.estimates import Estimate, estimate
from bedside_training.evaluation.metrics import Metric, Outcomes, average
from bedside_training.evaluation.predictions import Floats, Predictions, Scores

BASE_RATE = "base-rate"
"""The rival that gives every patient the same answer."""

_WORTH_SAYING = 0.01
_OF_PROBABILITIES = re.compile("brier|calibration|observed_to_expected")

type Measure = Callable[[Predictions], Metric]


class Comparison(Stored):
    rival: Estimate
    gain: Estimate
    """The model's figure less the rival's."""

    @property
    def won(self) -> bool:
        return self.gain.low is not None and self.gain.low > 0

    @property
    def lost(self) -> bool:
        return self.gain.high is not None and self.gain.high < 0


def compare(measure: Measure, predictions: Predictions, rival: Predictions) -> Comparison:
    """Each resample draws the same patients for both, so the order of their cases does not matter."""
    ours, theirs, count = measure(predictions), measure(rival), len(predictions.cases)
    both: dict[str, Metric] = {
        "rival": lambda weights: theirs(weights[count:]),
        "gain": lambda weights: ours(weights[:count]) - theirs(weights[count:]),
    }
    estimates = estimate(both, [*predictions.cases, *rival.cases])
    if predictions.patients_with_outcome < MIN_PATIENTS:
        # Resampling so few gives intervals that are far too narrow to judge by.
        estimates["gain"] = Estimate(value=None, low=None, high=None)
    return Comparison(**estimates)


def compare_probabilities(after: Predictions, before: Predictions) -> Comparison:
    """The gain is the share by which the Brier score fell, since with many rare labels the score is tiny."""
    scale = _brier(before)(np.ones(len(before.cases))) or 1.0

    def measure(predictions: Predictions) -> Metric:
        brier = _brier(predictions)
        return lambda weights: -brier(weights) / scale

    return compare(measure, after, before)


def _brier(predictions: Predictions) -> Metric:
    each = [Outcomes(scores) for scores in predictions.scores.values() if scores.calibrated]
    return average([o.mean_by_case((o.probability - o.observed) ** 2) for o in each])


def base_rate(predictions: Predictions) -> Predictions:
    """Everyone gets each label's rate among these very cases, which can only flatter the base rate."""

    def rates(scores: Scores) -> Floats:
        rate: Floats = (scores.observed * scores.weight).sum(0) / np.maximum(scores.weight.sum(0), 1e-12)
        # A column that gathers the labels that the model lacks is no answer for a rival either.
        return rate * scores.probability.any(0) if scores.calibrated else rate

    return alike(predictions, rates)


def alike(predictions: Predictions, answer: Callable[[Scores], Floats]) -> Predictions:
    scores = {
        head: replace(each, probability=np.broadcast_to(answer(each), each.probability.shape))
        for head, each in predictions.scores.items()
    }
    return replace(predictions, scores=scores)


def verdict(headline: str, comparisons: Mapping[str, Comparison]) -> str:
    judged = {name: each for name, each in comparisons.items() if each.gain.value is not None}
    if not judged:
        return f"No verdict: too few of these patients have an outcome to judge {headline} by."
    if BASE_RATE in judged and not judged[BASE_RATE].won:
        return (
            f"The model does not beat the base rate on {headline}: these patients do not show that it is any "
            "better than giving everyone the same answer."
        )
    groups = {
        "beats": [name for name, each in judged.items() if each.won],
        "is not shown to beat": [name for name, each in judged.items() if not each.won and not each.lost],
        "is worse than": [name for name, each in judged.items() if each.lost],
    }
    clauses = [f"{verb} {_listed(names)}" for verb, names in groups.items() if names]
    alone = " No other baseline could be fitted." if judged.keys() == {BASE_RATE} else ""
    return f"On {headline}, the model {'. It '.join(clauses)}.{alone}"


def recalibration_verdict(change: Comparison) -> tuple[str, bool]:
    """With whether it is good news."""
    if (fall := change.gain).value is None or fall.low is None or fall.high is None:
        return "No verdict on recalibration: too few of these patients have an outcome.", False
    better, worse = (clear and abs(fall.value) >= _WORTH_SAYING for clear in (change.won, change.lost))
    effect = "improved" if better else "worsened" if worse else "did not clearly improve"
    figure = f"{-fall.value:+z.1%} ({-fall.high:+z.1%} to {-fall.low:+z.1%})"
    words = f"Recalibration {effect} the probabilities: their error (Brier score) changed by {figure}."
    return words + " Keep the earlier model." * worse, better


def side_effects(before: Mapping[str, Estimate], after: Mapping[str, Estimate]) -> str:
    """An answer that is decided by a probability, as urgency is, moves with the calibration."""
    moved = [
        f"{name} from {old.value:.3f} to {new.value:.3f}"
        for name, old in before.items()
        if not _OF_PROBABILITIES.search(name)
        and (new := after.get(name))
        and old.value is not None
        and new.low is not None
        and new.high is not None
        and not new.low <= old.value <= new.high
    ]
    return f"Recalibration also moved {_listed(moved)}. Check that before serving it." if moved else ""


def _listed(names: list[str]) -> str:
    *most, last = ["the base rate" if name == BASE_RATE else name for name in names]
    return f"{', '.join(most)} and {last}" if most else last
