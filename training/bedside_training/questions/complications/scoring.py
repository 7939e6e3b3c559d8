"""Predictions beside what happened, their metrics, and the simple models that ours must beat."""

from collections.abc import Callable, Sequence

import numpy as np

from bedside.report import Report
from bedside_runtime.history import Timeline, Vocabulary
from bedside_runtime.questions.complications.config import ComplicationsConfig
from bedside_runtime.questions.complications.features import features_of
from bedside_runtime.questions.complications.lexicon import Lexicon
from bedside_runtime.questions.complications.question import calibrated
from bedside_runtime.risks import Platt
from bedside_training.evaluation.comparisons import BASE_RATE
from bedside_training.evaluation.metrics import Metric, Outcomes, average, ratio
from bedside_training.evaluation.predictions import Floats, Predictions, Scores
from bedside_training.questions.complications.samples import Samples
from bedside_training.questions.histories import case_of
from bedside_training.risks import risk_metrics
from bedside_training.tabular import Linear, Matrix, Table, Trees, base_logits

RISKS = "risks"
_BASELINE_TERMS = 300

type Scorer = Callable[[Sequence[Timeline]], Floats]
"""From histories to logits, as [histories, each outcome's horizons]."""


def predictions(samples: Samples, logits: Floats, lexicon: Lexicon, calibration: Platt) -> Predictions:
    config = samples.config.model_copy(update={"calibration": calibration})
    observed, weight = samples.targets()
    cases = []
    for patient, past in zip(samples.patients, samples.pasts, strict=True):
        unknown = {event.term for event in past.diagnoses if not lexicon.knows(event)}
        cases.append(case_of(patient, past)._replace(unknown_codes=len(unknown)))
    risks = calibrated(config, logits.reshape(observed.shape))
    return Predictions(
        cases, {RISKS: Scores(_labels(config), risks, observed, weight, False)}, samples.excluded
    )


def _labels(config: ComplicationsConfig) -> list[str]:
    horizons = [f"{days}d" if days else "next" for days in config.horizons]
    return [f"{outcome.id}_{horizon}" for outcome in config.outcomes for horizon in horizons]


def complication_metrics(scores: Scores) -> dict[str, Metric]:
    """Means over outcomes and horizons; each horizon, with the paper's micro figures; then each cell."""
    metrics = risk_metrics(scores)
    summary = {name: metric for name, metric in metrics.items() if not name.endswith(tuple(scores.labels))}
    horizons = [label.rpartition("_")[2] for label in scores.labels]
    for horizon in dict.fromkeys(horizons):
        columns = [column for column, own in enumerate(horizons) if own == horizon]
        pooled = Outcomes(scores, columns)
        summary[f"micro_f1_{horizon}"] = _micro_f1(pooled)
        summary[f"micro_auprc_{horizon}"] = pooled.auprc
        if len(columns) < len(horizons):
            summary[f"auroc_{horizon}"] = average([Outcomes(scores, [column]).auroc for column in columns])
            summary[f"brier_{horizon}"] = pooled.brier
    each = {name: metric for name, metric in metrics.items() if name.startswith(("auroc", "observed"))}
    return summary | each


def _micro_f1(pooled: Outcomes) -> Metric:
    """At the threshold where the model's own probabilities expect the best F1, so none is fitted to labels."""

    def f1(weights: Floats) -> float:
        weights = pooled.weigh(weights)
        if not weights.any():
            return float("nan")
        expected = np.cumsum(weights * pooled.probability)
        threshold = pooled.probability[np.argmax(expected / (weights.cumsum() + expected[-1]))]
        alerts = weights * (pooled.probability >= threshold)
        return ratio(2 * alerts @ pooled.observed, alerts.sum() + weights @ pooled.observed)

    return f1


def base_rate(train: Samples) -> Scorer:
    logits = base_logits(*train.targets())
    return lambda pasts: np.tile(logits, (len(pasts), 1))


def fit_baselines(train: Samples, lexicon: Lexicon) -> dict[str, Scorer]:
    """A model for each outcome and horizon, over the codes seen, the lab values and the same context."""
    vocabulary = Vocabulary.fit(train.longest_pasts(), level="category", max_terms=_BASELINE_TERMS)

    def row(past: Timeline) -> Matrix:
        tensors = features_of(past, lexicon, Report()).tensors
        codes = np.zeros(len(vocabulary), np.float32)
        codes[vocabulary.encode(past.events)] = 1
        labs = np.zeros((len(lexicon.config.labs) + 1, tensors["values"].shape[1]), np.float32)
        labs[tensors["labs"]] = tensors["values"]
        return np.concatenate([codes, labs[1:].ravel(), tensors["context"][0]])

    table = Table(np.array([*map(row, train.pasts)]), *train.targets())

    def scorer(model: Linear | Trees) -> Scorer:
        return lambda pasts: model.logits(np.array([*map(row, pasts)]).reshape(-1, table.features.shape[1]))

    return {
        BASE_RATE: base_rate(train),
        "linear": scorer(Linear.fit(table)),
        "trees": scorer(Trees.fit(table)),
    }
