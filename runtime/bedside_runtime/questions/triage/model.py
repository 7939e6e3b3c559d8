"""The triage model whole: encoder, n-grams and calibration, for many complaints at once."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from bedside_runtime.bundle import Bundle
from bedside_runtime.graphs import Graph
from bedside_runtime.questions.triage.complaint import Complaint
from bedside_runtime.questions.triage.config import SCOPES, TriageConfig
from bedside_runtime.questions.triage.ngrams import NGRAMS, NgramModel
from bedside_runtime.questions.triage.scorer import Scorer
from bedside_runtime.ranking import softmax, top_of_each
from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import SALIENCE, TOKENIZER, TextReader

_COMPLAINT = SCOPES.index("complaint")


class Case(NamedTuple):
    read: Complaint
    """What the model reads."""
    patient: Complaint
    """Whose age and sex rule labels out."""
    top_k: int
    """How many labels of each head are wanted."""


class Opinion(NamedTuple):
    scope: str
    ranked: dict[str, list[tuple[int, float]]]
    """By head, the likeliest labels' indices and probabilities."""
    chances: Tensors
    """By head, every label's probability."""
    windows: int
    """How many the text took."""


class TriageModel:
    """Each row of each array is worked out by itself, so that no case moves another."""

    def __init__(self, bundle: Bundle, config: TriageConfig, encoder: Graph) -> None:
        self.reader = TextReader.load(bundle.file(TOKENIZER))
        self._encoder = encoder
        self._ngrams = NgramModel(path) if (path := bundle.optional_file(NGRAMS)) else None
        self.scorers = {name: Scorer(name, head, config.languages) for name, head in config.heads.items()}
        self._scopes = self.scorers.pop("scope").ids
        self._min_complaint_chance = config.min_complaint_chance

    def run(self, cases: Sequence[Case]) -> list[Opinion]:
        complaints, patients, counts = zip(*cases, strict=True)
        scores, windows = self.scores(complaints)
        chances = {name: scorer.probabilities(scores, patients) for name, scorer in self.scorers.items()}
        ranked = {name: top_of_each(values, counts) for name, values in chances.items()}
        scopes = softmax(scores["scope"])
        scopes[scopes[:, _COMPLAINT] < self._min_complaint_chance, _COMPLAINT] = 0
        return [
            Opinion(
                self._scopes[scope],
                {name: ranked[name][row] for name in chances},
                {name: chances[name][row] for name in chances},
                windows[row],
            )
            for row, scope in enumerate(scopes.argmax(1).tolist())
        ]

    def scores(self, complaints: Sequence[Complaint]) -> tuple[Tensors, list[int]]:
        """The encoder's and the n-gram model's scores [complaints, labels], and their counts of windows."""
        rows = [complaint.rows(self.reader) for complaint in complaints]
        outputs = iter(self._encoder.run([row for each in rows for row in each]))
        windows = [len(each) for each in rows]
        pooled = [next(outputs) if count == 1 else _pooled(list(islice(outputs, count))) for count in windows]
        scores = {name: np.array([each[name] for each in pooled]) for name in ("scope", *self.scorers)}
        return {**scores, **(self._ngrams.scores(complaints) if self._ngrams else {})}, windows


def _pooled(windows: Sequence[Tensors]) -> Tensors:
    """The heads are linear in a weighted mean over tokens, so weighting the windows reads the text whole.

    A window counts by its tokens' weight, which a plain encoder lacks, and by its chance of holding a complaint.
    """
    shares = softmax(np.hstack([window.get(SALIENCE, np.float32(0)) for window in windows]))
    shares *= softmax(np.array([window["scope"] for window in windows]))[:, _COMPLAINT] + 1e-6
    shares = shares[:, None] / shares.sum()
    return {name: (shares * [window[name] for window in windows]).sum(0) for name in windows[0]}
