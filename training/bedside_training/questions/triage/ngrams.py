"""Fitting the linear model that accompanies the triage encoder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from bedside_runtime.cores import on_all_cores
from bedside_runtime.questions.triage.ngrams import ngrams_of
from bedside_training.questions.triage.examples import Example
from bedside_training.questions.triage.labels import label_matrix
from bedside_training.recipe import Records

MAX_TERMS = 80_000
LABELS_PER_TERM = 8
"""For each head. A term's other weights are near zero, and would be most of the file."""
_RIDGE_PENALTY = 2


def write_ngram_model(
    path: Path, records: Records[Example], labels: Mapping[str, Sequence[str]], min_patients: int
) -> None:
    """Nothing is written if no term is common enough."""
    documents = [sorted(ngrams_of(record.value.complaint.as_read())) for record in records]
    holders = {
        (record.patient, term) for record, terms in zip(records, documents, strict=True) for term in terms
    }
    patients = Counter(term for _, term in holders)
    commonest = sorted(patients, key=lambda term: (-patients[term], term))[:MAX_TERMS]
    if not (terms := sorted(term for term in commonest if patients[term] >= min_patients)):
        return
    vectoriser = TfidfVectorizer(analyzer=list, vocabulary=terms, dtype=np.float32)
    features = vectoriser.fit_transform(documents)
    columns, weights, biases, start = [], [], [], 0
    for head, ids in labels.items():
        targets = label_matrix([record.value.labels.get(head, {}) for record in records], ids)[:, :-1]
        dense, bias = _fit_ridge(features, targets)
        # Adding one number to every label changes no probability, and centring leaves most near zero.
        dense = (dense - np.median(dense, axis=1, keepdims=True)) * vectoriser.idf_[:, None]
        kept = np.argsort(-np.abs(dense), axis=1, kind="stable")[:, :LABELS_PER_TERM]
        columns.append(kept + start)
        weights.append(np.take_along_axis(dense, kept, 1))
        biases.append(bias)
        start += len(ids)
    np.savez_compressed(
        path,
        terms=np.frombuffer("\n".join(terms).encode(), np.uint8),
        rarity=vectoriser.idf_.astype(np.float32),
        columns=np.hstack(columns).astype(np.min_scalar_type(start)),
        weights=(np.rint(np.hstack(weights) * 16) / 16).astype(np.float16),  # Coarse steps compress well.
        bias=np.concatenate(biases).astype(np.float32),
        heads=np.array(list(labels)),
        sizes=np.array([len(ids) for ids in labels.values()]),
    )


def _fit_ridge(features: Any, targets: NDArray[np.float32]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Weights [features, labels] and biases. Unlike an SVM, it learns from all of a row's right labels."""
    labelled = targets.any(1)
    seen, signs = features[labelled], 2 * targets[labelled] - 1

    def fitted(labels: Sequence[int]) -> list[Ridge]:
        return [Ridge(_RIDGE_PENALTY, solver="sparse_cg", tol=0.01).fit(seen, signs[:, at]) for at in labels]

    ridges = list(on_all_cores(fitted, range(targets.shape[1]), chunk=1))
    return np.array([ridge.coef_ for ridge in ridges]).T, np.array([ridge.intercept_ for ridge in ridges])
