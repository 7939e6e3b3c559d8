"""Running rows through a graph so that no row's outputs depend on its neighbours."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bedside.errors import BedsideError
from bedside_runtime.tensors import Session, Tensors

LENGTH_STEP = 16
"""Attention pads a row to a multiple of this, alone or in company, so its sums never change order."""
TOKEN_BUDGET = 512
"""The most padded tokens in one run: enough to fill the matrix kernels, few enough to stay in cache."""


class Graph(Protocol):
    def run(self, rows: Sequence[Tensors]) -> list[Tensors]:
        """The outputs for each row."""


class TensorGraph:
    """A row is the graph's whole input. Float kernels round by shape, so rows are never merged."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def run(self, rows: Sequence[Tensors]) -> list[Tensors]:
        return [finite(self._session(row)) for row in rows]


class TokenGraph:
    """A row is {"ids": token ids}. Rows of like length are packed into one run."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def run(self, rows: Sequence[Tensors]) -> list[Tensors]:
        by_width: dict[int, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            by_width[-(-len(row["ids"]) // LENGTH_STEP) * LENGTH_STEP].append(index)
        results: list[Tensors] = [{}] * len(rows)
        for width, indices in by_width.items():
            size = max(1, TOKEN_BUDGET // width)
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                outputs = finite(self._session(pack([rows[index] for index in batch], width)))
                for place, index in enumerate(batch):
                    results[index] = {name: values[place] for name, values in outputs.items()}
        return results


LAYOUTS: dict[str, type[TensorGraph | TokenGraph]] = {"tensors": TensorGraph, "tokens": TokenGraph}


def pack(rows: Sequence[Tensors], width: int) -> Tensors:
    """Dense layers see one run of tokens with no padding; attention gathers them into a grid."""
    present = np.arange(width) < np.array([len(row["ids"]) for row in rows])[:, None]
    cells = np.flatnonzero(present)
    return {
        "ids": np.concatenate([row["ids"] for row in rows]),
        "positions": cells % width,
        "to_grid": present.cumsum().reshape(present.shape) - 1,
        "from_grid": cells,
        "mask": present.astype(np.float32),
    }


def finite(outputs: Tensors) -> Tensors:
    if not all(np.isfinite(values).all() for values in outputs.values()):
        raise BedsideError("the model gave a value that is not a number", reason="ENGINE_FAILED")
    return outputs
