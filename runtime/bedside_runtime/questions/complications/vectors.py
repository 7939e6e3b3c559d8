"""Each distinct descriptor is encoded once."""

from collections import OrderedDict
from collections.abc import Sequence
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from bedside_runtime.graphs import Graph
from bedside_runtime.questions.complications.config import VECTOR
from bedside_runtime.steps import Steps, run
from bedside_runtime.tokens import TextReader

CACHED_VECTORS = 50_000
"""About 40 MB when full."""
WIDTH = 128


class Vectors:
    """A row's outputs do not depend on its batch, so a remembered vector equals a fresh one exactly."""

    def __init__(self, graph: Graph, reader: TextReader, capacity: int = CACHED_VECTORS) -> None:
        self._graph, self._reader, self._capacity = graph, reader, capacity
        self._recent = OrderedDict[str, NDArray[np.float32]]()
        self._lock = Lock()

    def __len__(self) -> int:
        return len(self._recent)

    def of(self, texts: Sequence[str]) -> Steps[NDArray[np.float32]]:
        with self._lock:
            found = {text: self._recent.get(text) for text in texts}
        vectors = {text: vector for text, vector in found.items() if vector is not None}
        if missing := [text for text in found if text not in vectors]:
            outputs = yield from run(
                self._graph, [self._reader.row(self._reader.ids(text)) for text in missing]
            )
            # A copy, since a view would keep its whole batch alive.
            vectors |= {text: output[VECTOR].copy() for text, output in zip(missing, outputs, strict=True)}
        with self._lock:
            for text, vector in vectors.items():
                self._recent[text] = vector
                self._recent.move_to_end(text)
            while len(self._recent) > self._capacity:
                self._recent.popitem(last=False)
        return np.array([vectors[text] for text in texts], np.float32).reshape(len(texts), WIDTH)
