"""Lifestyle predictions and metrics, for the served model, the rules and the paper's TF-IDF models."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from bedside import lifestyle_request
from bedside_runtime.models import Model
from bedside_runtime.questions.lifestyle.config import UNKNOWN, Factor
from bedside_runtime.questions.lifestyle.question import Lifestyle, prevailing
from bedside_runtime.steps import run_alone
from bedside_training.evaluation import metrics
from bedside_training.evaluation.metrics import Metric
from bedside_training.evaluation.predictions import Case, Predictions, Scores
from bedside_training.progress import track
from bedside_training.questions.lifestyle.labels import LabelledSentence, RuleLabeller, gold_statuses, is_gold
from bedside_training.questions.lifestyle.rules import read_rules
from bedside_training.recipe import Records, Rival
from bedside_training.text.notes import Note

EXTRA_RULES = "rules.toml"
BY_RULES = "_against_rules"
"""Marks figures whose truth is the rules' own labels: they show agreement, not accuracy."""

# With the paper's settings.
_TF_IDF_MODELS = {
    "tf_idf_logistic": LogisticRegression(alpha=0.01, max_iter=300),
    "tf_idf_svm": LinearSVC(C=10, random_state=0),
    "tf_idf_forest": RandomForestClassifier(10, random_state=0),
}

type Verdicts = Mapping[str, Sequence[Mapping[str, float]]]
"""By factor, for each note, the chance given to its status."""
type Classify = Callable[[Sequence[str]], Sequence[str]]


def factors_of(model: Model) -> Mapping[str, Factor]:
    return cast(Lifestyle, model.question).config.factors


def labeller_of(model: Model, notes: Records[Note]) -> RuleLabeller:
    return RuleLabeller(read_rules(model.bundle.optional_file(EXTRA_RULES)), notes)


def predict(model: Model, records: Records[Note]) -> Predictions:
    verdicts: dict[str, list[Mapping[str, float]]] = {name: [] for name in factors_of(model)}
    for record in track(records, len(records), "Predicting"):
        findings = run_alone(model.answer(lifestyle_request(record.value.text))).findings
        for name, each in verdicts.items():
            each.append({f.status: f.probability or 1.0 for f in findings if f.factor == name})
    return _predictions(model, records, verdicts, calibrated=True)


def fit_rivals(labeller: RuleLabeller, train: Sequence[LabelledSentence]) -> dict[str, Rival[Note]]:
    """The rules, and TF-IDF models that learn from the same sentences and labels as the encoder."""
    rivals: dict[str, dict[str, Classify]] = defaultdict(dict)
    for name in labeller.factors:
        rivals["rules"][name] = partial(_by_rules, labeller, name)
        for rival, classify in _fit_tf_idf([each for each in train if name in each.shares], name).items():
            rivals[rival][name] = classify

    def score(classifiers: Mapping[str, Classify], model: Model, test: Records[Note]) -> Predictions:
        return _predictions(model, test, _verdicts(labeller, classifiers, test))

    return {rival: partial(score, classifiers) for rival, classifiers in rivals.items()}


def lifestyle_metrics(predictions: Predictions) -> dict[str, Metric]:
    """F1 is weighted by support. Most notes say nothing, so it is also given over those that do."""
    scored = {head: scores for head, scores in predictions.scores.items() if scores.weight.any()}
    each = {f"f1_{head}": metrics.f1(scores, by_support=True) for head, scores in scored.items()}
    suffix = BY_RULES if any(head.endswith(BY_RULES) for head in scored) else ""
    found = {f"mean_f1{suffix}": metrics.average(list(each.values())), **each}
    for head, scores in scored.items():
        found[f"f1_where_stated_{head}"] = _among(each[f"f1_{head}"], ~scores.observed[:, -1])
    for head, scores in scored.items():
        if scores.calibrated:
            found[f"calibration_error_{head}"] = metrics.Outcomes(scores).calibration_error
    return found


def _among(metric: Metric, cases: NDArray[np.bool_]) -> Metric:
    return lambda weights: metric(weights * cases)


def _by_rules(labeller: RuleLabeller, factor: str, texts: Sequence[str]) -> list[str]:
    return [labeller.status(text, factor) for text in texts]


def _fit_tf_idf(train: Sequence[LabelledSentence], factor: str) -> dict[str, Classify]:
    shares = [each.shares[factor] for each in train]
    statuses = [max(each, key=each.__getitem__) for each in shares]
    if len(set(statuses)) < 2:
        return dict.fromkeys(_TF_IDF_MODELS, lambda texts: [(statuses or [UNKNOWN])[0]] * len(texts))
    vectoriser = TfidfVectorizer(ngram_range=(1, 3), min_df=2 if len(train) > 1000 else 1)
    seen = vectoriser.fit_transform(each.text for each in train)

    def classify(fitted: Any, texts: Sequence[str]) -> list[str]:
        return list(fitted.predict(vectoriser.transform(texts)))

    weights = [sum(each.values()) for each in shares]
    return {
        name: partial(classify, clone(kind).fit(seen, statuses, sample_weight=weights))
        for name, kind in _TF_IDF_MODELS.items()
    }


def _verdicts(labeller: RuleLabeller, classifiers: Mapping[str, Classify], notes: Records[Note]) -> Verdicts:
    """A note's sentences are found and settled as the served model's are."""
    mentions = [list(labeller.topics.mentions(record.value.text)) for record in notes]
    verdicts = {}
    for name, classify in classifiers.items():
        texts = [[each.sentence.text for each in found if name in each.factors] for found in mentions]
        distinct = sorted({text for each in texts for text in each})
        status = dict(zip(distinct, classify(distinct) if distinct else [], strict=True))
        factor = labeller.factors[name]
        verdicts[name] = [dict.fromkeys(prevailing(factor, [status[t] for t in each]), 1.0) for each in texts]
    return verdicts


def _predictions(
    model: Model, records: Records[Note], verdicts: Verdicts, calibrated: bool = False
) -> Predictions:
    factors, truth = factors_of(model), None
    if not is_gold(records, factors):
        labeller = labeller_of(model, records)
        truth = _verdicts(labeller, {name: partial(_by_rules, labeller, name) for name in factors}, records)
    scores = {}
    for name, factor in factors.items():
        right = truth[name] if truth else [gold_statuses(record.value, name, factor) for record in records]
        observed = np.array([[label in each for label in factor.labels] for each in right])
        probability = np.array([[each.get(label, 0.0) for label in factor.labels] for each in verdicts[name]])
        weight = np.broadcast_to(observed.any(1, keepdims=True), observed.shape).astype(np.float32)
        head = name + (BY_RULES if truth else "")
        scores[head] = Scores(factor.labels, probability, observed, weight, True, calibrated, silence=UNKNOWN)
    return Predictions([Case(record.patient, language="en") for record in records], scores)
