"""A linear model over words and word pairs, whose scores are added to the encoder's.

A small encoder forgets rare terms, such as a drug's name; a linear model knows little else.
"""

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from bedside_runtime.questions.triage.complaint import Complaint
from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import HAN

NGRAMS = "ngrams.npz"
_STEM = 5
# Numbers are left out, so that no model learns a record or telephone number.
_WORD = re.compile(rf"[{HAN}]|[a-z]+")


def ngrams_of(complaint: Complaint) -> set[str]:
    """A Chinese character counts as a word. A long word's stem covers its inflections and many typos."""
    words = _WORD.findall(complaint.text.lower())
    stems = (f"{word[:_STEM]}-" for word in words if len(word) > _STEM)
    return {*words, *map(" ".join, pairwise(words)), *stems, *(f"#{mark}" for mark in complaint.marks())}


def output_name(head: str) -> str:
    return f"{head}.ngrams"


class NgramModel:
    """Each term has weights for only a few labels, in one run of columns across all the heads."""

    def __init__(self, path: Path) -> None:
        with np.load(path, allow_pickle=False) as stored:
            terms = stored["terms"].tobytes().decode().split("\n")
            self._rarity, self._columns, self._bias = stored["rarity"], stored["columns"], stored["bias"]
            self._weights = stored["weights"]
            ends = stored["sizes"].cumsum().tolist()
            self._spans = dict(zip(map(output_name, stored["heads"]), pairwise([0, *ends]), strict=True))
        self._row_of = {term: row for row, term in enumerate(terms)}

    def scores(self, complaints: Sequence[Complaint]) -> Tensors:
        """By head, [complaints, labels]."""
        known = self._row_of.keys()
        # Sorted, because a set's order differs between processes and would change the rounding.
        found = [sorted(map(self._row_of.__getitem__, known & ngrams_of(each))) for each in complaints]
        rows = np.fromiter(chain.from_iterable(found), np.intp)
        count, width = len(found), len(self._bias)
        owners = np.repeat(np.arange(count), [len(each) for each in found])
        cells = self._columns[rows] + owners[:, None] * width
        sums = np.bincount(cells.ravel(), self._weights[rows].ravel(), count * width).reshape(count, width)
        lengths = np.sqrt(np.maximum(np.bincount(owners, self._rarity[rows] ** 2, count), 1))
        scores = (sums / lengths[:, None]).astype(np.float32) + self._bias
        return {name: scores[:, start:end] for name, (start, end) in self._spans.items()}
