"""The comorbidity graph, and an embedding of each disease from its place in it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from scipy.stats import rankdata

from bedside_training.datasets import MIN_PATIENTS
from bedside_training.evaluation.predictions import Floats

type Course = list[list[int]]
"""One patient's visits, each as the ids of its diagnoses."""

_MIN_PREVALENCE = 0.01


def comorbidity_graph(courses: Sequence[Course], noise: NDArray[np.bool_], k: int) -> Floats:
    """[terms, terms]: the length of each edge, and infinity where there is none.

    An edge joins a trigger, which is any common disease outside the noise set, to a disease that enough
    patients first have after the trigger's k-th time. It is short if the two rank their comorbidities alike.
    """
    follows, prevalence = _successions(courses, len(noise), k)
    comorbid = follows >= MIN_PATIENTS
    ranks = rankdata(-follows, axis=1)
    entropy = (entr(prevalence) + entr(1 - prevalence)) / np.log(2)
    lengths = np.full(follows.shape, np.inf)
    for trigger in np.flatnonzero((prevalence >= _MIN_PREVALENCE) & ~noise & comorbid.any(1)):
        targets = np.flatnonzero(comorbid[trigger])
        among = np.ix_(targets, targets)
        gaps = np.abs(ranks[among] - ranks[trigger, targets]) * entropy[targets]
        common = comorbid[among].sum(1)
        # With no comorbidity in common the paper's mean is undefined, so all of the trigger's count.
        means = np.where(common, (gaps * comorbid[among]).sum(1) / np.maximum(common, 1), gaps.mean(1))
        lengths[trigger, targets] = means
    undirected: Floats = np.minimum(lengths, lengths.T)
    return undirected


def graph_embeddings(lengths: Floats, width: int) -> Floats:
    """Spectral, with unit variance; zero for a disease with no edge."""
    embeddings = np.zeros((len(lengths), width))
    if not len(linked := np.flatnonzero(np.isfinite(lengths).any(1))):
        return embeddings
    lengths = lengths[np.ix_(linked, linked)]
    closeness = 1 / (1 + lengths / max(float(np.median(lengths[np.isfinite(lengths)])), 1e-6))
    degree = np.sqrt(closeness.sum(1))
    values, vectors = np.linalg.eigh(closeness / np.outer(degree, degree))
    strongest = np.argsort(-np.abs(values))[:width]
    places = vectors[:, strongest] * np.sqrt(np.abs(values[strongest]))
    embeddings[linked, : len(strongest)] = places / np.linalg.norm(places, axis=1, keepdims=True).clip(1e-9)
    embeddings *= width**0.5
    return embeddings


def _successions(courses: Sequence[Course], terms: int, k: int) -> tuple[Floats, Floats]:
    """How many patients first had each disease after the k-th time of each other; each one's prevalence."""
    follows, patients = np.zeros((terms, terms)), np.zeros(terms)
    for course in courses:
        times: Counter[int] = Counter()
        established: list[int] = []
        for visit in course:
            if established and (new := [index for index in visit if index not in times]):
                follows[np.ix_(established, new)] += 1
            times.update(visit)
            established += [index for index in visit if times[index] == k]
        patients[list(times)] += 1
    return follows, patients / len(courses)
