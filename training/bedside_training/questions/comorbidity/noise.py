"""What is known about noise before the filter is trained: how each code behaves, and a few labels.

A filter that sees which code it is looking at learns its seeds by heart and finds nothing else.
This one sees only behaviour, so that codes that behave like the seeds go with them.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bedside_runtime.history import Vocabulary
from bedside_runtime.questions.comorbidity.study import Study
from bedside_training.evaluation.predictions import Floats
from bedside_training.questions.comorbidity.cases import Cases
from bedside_training.questions.comorbidity.graph import Course
from bedside_training.tabular import indicator_matrix

_CHANCE_Z = 2.0
_TELLING_Z = 3.0
"""Low for so many codes, since keeping noise does less harm than discarding signal."""
_PRIOR_VISITS = 20
_UNLABELLED_WEIGHT = 0.5


class Evidence(NamedTuple):
    """Each array has a row for each term."""

    behaviour: Floats
    """Does it come back? Does it go with other diseases? Does it foretell a target?"""
    seeds: NDArray[np.bool_]
    weight: Floats
    """Of one occurrence's label: noise for a seed, and otherwise signal, surely or only presumably."""
    alpha: float
    """The share of the full reading against the reverse one."""


def gather_evidence(
    courses: Sequence[Course], cases: Cases, study: Study, vocabulary: Vocabulary, seeds: NDArray[np.bool_]
) -> Evidence:
    terms = len(vocabulary)
    has = indicator_matrix([{index for visit in course for index in visit} for course in courses], terms)
    telling = _outcome_z(cases, vocabulary)
    behaviour = [3 * _recurrence(courses, terms), _ties(has), np.log(np.maximum(telling / _CHANCE_Z, 1))]
    trigger = np.array([study.trigger.codes.matches(term) for term in vocabulary.terms])
    targets = np.array([bool(study.targets_of(term)) for term in vocabulary.terms])
    signal = (trigger | targets | (telling > _TELLING_Z)) & ~seeds
    uses = np.bincount([index for course in courses for visit in course for index in visit], minlength=terms)
    # Each kind of label has a fixed total, however few or many its codes.
    kinds = ((seeds, 1), (signal, 1), (~seeds & ~signal, _UNLABELLED_WEIGHT))
    weight = np.sum([kind * total * uses.sum() / (uses[kind].sum() or 1) for kind, total in kinds], axis=0)
    # P(trigger | noise) against P(noise | trigger), as shares of their sum.
    with_trigger, with_noise = (((has @ kind.astype(float)) > 0).sum() + 1 for kind in (trigger, seeds))
    return Evidence(np.column_stack(behaviour), seeds, weight, with_trigger / (with_trigger + with_noise))


def _recurrence(courses: Sequence[Course], terms: int) -> Floats:
    """How much likelier a code is at the visit after one that had it than at any visit."""
    pairs = [pair for course in courses for pair in pairwise(course)]
    before, after = (indicator_matrix([pair[side] for pair in pairs], terms) for side in (0, 1))
    times, anyway = before.sum(0), after.sum(0) / max(len(pairs), 1)
    excess: Floats = ((before * after).sum(0) - times * anyway) / (times * (1 - anyway) + _PRIOR_VISITS)
    return excess


def _ties(has: csr_array) -> Floats:
    """How far beyond chance a code's strongest partnership is."""
    together = (has.T @ has).toarray()
    np.fill_diagonal(together, 0)
    # From the margins, so that long records, which hold more of everything, make no ties.
    expected = np.outer(together.sum(0), together.sum(0)) / max(together.sum(), 1)
    strongest = ((together - expected) / np.sqrt(expected + 5)).max(1)
    ties: Floats = np.log(np.maximum(strongest / (2 * _CHANCE_Z), 1)) / 2
    return ties


def _outcome_z(cases: Cases, vocabulary: Vocabulary) -> Floats:
    """Each code's largest z score with a target, by patient, since one patient's cases are alike."""
    has = indicator_matrix([vocabulary.encode(s.past.diagnoses) for s in cases.samples], len(vocabulary))
    _, owners = np.unique([sample.patient for sample in cases.samples], return_inverse=True)
    by_patient = indicator_matrix([[owner] for owner in owners], int(owners.max()) + 1).T
    scores = []
    for observed, weight in zip(cases.observed.T, cases.weight.T, strict=True):
        residuals = weight * (observed - np.average(observed, weights=weight))
        sums = by_patient @ (has * residuals[:, None])
        variance = np.maximum((sums**2).sum(0), (has.T @ (weight > 0)) * np.mean(residuals[weight > 0] ** 2))
        scores.append(np.abs(sums.sum(0)) / np.sqrt(variance + 1))
    largest: Floats = np.max(scores, axis=0)
    return largest
