"""From one head's raw scores to calibrated probabilities."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bedside import v1
from bedside_runtime.questions.triage.complaint import Complaint
from bedside_runtime.questions.triage.config import Head, Language
from bedside_runtime.questions.triage.ngrams import output_name
from bedside_runtime.ranking import softmax
from bedside_runtime.tensors import Tensors

_EXCLUDED_SEX = {"female": v1.SEX_MALE, "male": v1.SEX_FEMALE, None: -1}


class Scorer:
    """One head's calibrated probabilities, with zero for what the patient's age or sex rules out."""

    def __init__(self, name: str, head: Head, languages: Sequence[Language]) -> None:
        self.head, self._output, self._ngram_output = head, name, output_name(name)
        self.ids = [label.id for label in head.labels]
        self.names = {language: [label.name(language) for label in head.labels] for language in languages}
        self._ages = np.array([[label.min_age, label.max_age] for label in head.labels]).T
        self._excluded_sex = np.array([_EXCLUDED_SEX[label.sex] for label in head.labels])
        self._cached_penalty = lru_cache(maxsize=512)(self._penalty)

    def probabilities(self, scores: Tensors, patients: Sequence[Complaint]) -> NDArray[np.float32]:
        """A row for each patient."""
        penalties = self.penalties(patients)
        logits = scores[self._output] / self.head.temperature + penalties
        if self._ngram_output in scores:
            logits += self.head.ngram_weight * scores[self._ngram_output]
        chances = softmax(logits)
        chances *= penalties == 0  # If every label is ruled out, the penalties alone cancel.
        return chances

    def penalties(self, patients: Sequence[Complaint]) -> NDArray[np.float32]:
        return np.array([self._cached_penalty(patient.age, patient.sex) for patient in patients])

    def _penalty(self, age: float | None, sex: int) -> NDArray[np.float32]:
        impossible = self._excluded_sex == sex
        if age is not None:
            impossible |= (age < self._ages[0]) | (age > self._ages[1])
        return np.where(impossible, np.float32(-1e4), np.float32(0))
