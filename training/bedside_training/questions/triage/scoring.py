"""Triage predictions and metrics, for the served model and for TF-IDF."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from bedside import v1
from bedside_runtime.cores import on_all_cores
from bedside_runtime.models import Model
from bedside_runtime.questions.triage.complaint import Complaint, language_of, normalised
from bedside_runtime.questions.triage.config import URGENCIES
from bedside_runtime.steps import run_together
from bedside_training.datasets import MIN_PATIENTS
from bedside_training.evaluation import metrics
from bedside_training.evaluation.metrics import Metric
from bedside_training.evaluation.predictions import SEX_NAMES, Case, Floats, Predictions, Scores
from bedside_training.progress import track
from bedside_training.questions.triage.examples import HEADS, Example
from bedside_training.questions.triage.labels import label_matrix
from bedside_training.recipe import Records

TOP_K = {"department": (1, 3), "disease": (1, 5, 10)}
OTHER = "(other)"
"""The column of right labels that the model does not have."""

_URGENCY_NAMES = {v1.Urgency.Value(f"URGENCY_{name.upper()}"): name for name in URGENCIES}


def predict(model: Model, records: Records[Example]) -> Predictions:
    """An abstention counts as a miss."""
    requests = [_request(record.value.complaint) for record in records]
    answers = on_all_cores(lambda some: run_together([model.answer(each) for each in some]), requests)
    chances: list[dict[str, dict[str, float]]] = []
    for answer in track(answers, len(requests), "Predicting"):
        if isinstance(answer, Exception):
            raise answer
        chances.append(
            {
                "department": {each.id: each.probability for each in answer.departments},
                "disease": {each.code: each.probability for each in answer.diseases},
                "urgency": {_URGENCY_NAMES[answer.urgency]: 1.0} if answer.urgency else {},
            }
        )
    probabilities = {
        head: label_matrix([each[head] for each in chances], labels) for head, labels in _heads(model).items()
    }
    return _predictions(model, records, probabilities)


def tf_idf(model: Model, train: Records[Example], test: Records[Example]) -> dict[str, Predictions]:
    """Word and character n-grams, with age and sex, into a linear SVM."""
    if len(train) < MIN_PATIENTS or not test:
        return {}
    chinese = 2 * sum(language_of(record.value.complaint.text) == "zh" for record in train) > len(train)
    words = {"analyzer": "char", "ngram_range": (1, 3)} if chinese else {"ngram_range": (1, 2)}
    vectoriser = TfidfVectorizer(min_df=2 if len(train) > 1000 else 1, sublinear_tf=True, **words)
    seen = vectoriser.fit_transform(_words(record.value.complaint) for record in train)
    unseen = vectoriser.transform(_words(record.value.complaint) for record in test)
    probabilities = {}
    for head, labels in _heads(model).items():
        weights = label_matrix([record.value.labels.get(head, {}) for record in train], labels)[:, :-1]
        coefficients, bias = _fit_svm(seen, weights, strength=0.5 if chinese else 0.1)
        probabilities[head] = np.pad(softmax(unseen @ coefficients + bias, axis=1), [(0, 0), (0, 1)])
    return {"tf_idf": _predictions(model, test, probabilities, calibrated=False)}


def _fit_svm(
    features: Any, targets: NDArray[np.float32], strength: float
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Weights [features, labels] and biases, from each labelled row's closest label."""
    labelled = targets.max(1) > 0
    closest = targets[labelled].argmax(1)
    weights, bias = np.zeros((features.shape[1], targets.shape[1])), np.full(targets.shape[1], -2.0)
    if len(seen := np.unique(closest)) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(C=strength, dual=True, tol=0.1, random_state=0).fit(features[labelled], closest)
        # With two labels scikit-learn keeps only the second one's row.
        signs = np.array([-1, 1]) if len(seen) == 2 else 1
        weights[:, seen], bias[seen] = svm.coef_.T * signs, svm.intercept_ * signs
    return weights, bias


def triage_metrics(predictions: Predictions) -> dict[str, Metric]:
    found: dict[str, Metric] = {}
    for head, scores in predictions.scores.items():
        if not scores.weight.any():
            continue
        if head == "urgency":
            found |= _urgency_metrics(scores)
            continue
        found |= {f"{head}_top_{k}": metrics.top_k(scores, k) for k in TOP_K[head]}
        found[f"{head}_macro_f1"] = metrics.f1(scores)
        if scores.calibrated:
            found[f"{head}_calibration_error"] = metrics.Outcomes(scores).calibration_error
            found["abstention_rate"] = metrics.mean_of(
                scores.probability.max(1) == 0, np.ones(len(scores.weight))
            )
    return found


def _urgency_metrics(scores: Scores) -> dict[str, Metric]:
    """URGENCIES runs from most urgent to least, and no verdict is less urgent than any."""
    given = np.where(scores.probability.any(1), scores.probability.argmax(1), len(URGENCIES))
    right, scored = scores.observed.argmax(1), scores.weight.max(1)
    return {
        "urgency_accuracy": metrics.top_k(scores, 1),
        "urgency_macro_f1": metrics.f1(scores),
        "under_triage": metrics.mean_of(given > right, scored),
        "over_triage": metrics.mean_of(given < right, scored),
        "emergency_sensitivity": metrics.mean_of(given == 0, scored * (right == 0)),
    }


def _heads(model: Model) -> dict[str, Sequence[str]]:
    """Every bundle judges urgency, if only by its red flags."""
    labels = {**model.question.labels, "urgency": URGENCIES}
    return {head: labels[head] for head in HEADS if head in labels}


def _request(complaint: Complaint) -> v1.TriageRequest:
    age = None if complaint.age is None else v1.Age(years=complaint.age)
    return v1.TriageRequest(text=complaint.text, age=age, sex=v1.Sex.Name(complaint.sex), top_k=10)


def _words(complaint: Complaint) -> str:
    return " ".join([normalised(complaint.text), *(f"_{chr(0x3B1 + mark)}" for mark in complaint.marks())])


def _predictions(
    model: Model, records: Records[Example], probabilities: Mapping[str, Floats], calibrated: bool = True
) -> Predictions:
    cases = [
        Case(patient, age, SEX_NAMES.get(sex, ""), language_of(text) or "other")
        for patient, ((text, age, sex), _), *_ in records
    ]
    scores = {}
    for head, labels in _heads(model).items():
        observed = label_matrix([record.value.labels.get(head, {}) for record in records], labels) > 0
        weight = np.broadcast_to(observed.any(1, keepdims=True), observed.shape).astype(np.float32)
        trusted = calibrated and head != "urgency"
        scores[head] = Scores([*labels, OTHER], probabilities[head], observed, weight, True, trusted)
    return Predictions(cases, scores)
