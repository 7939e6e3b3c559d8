"""Token rows in a few fixed shapes, since a CUDA graph replays one shape only."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bedside_runtime.graphs import finite, pack
from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import WINDOW

ROWS = (1, 4, 16, 32, 64)
WIDTHS = (16, 32, 64, WINDOW)

type Launch = Callable[[Tensors], Callable[[], Tensors]]
"""Starts a run, and gives the function that waits for its outputs. That must be called, once."""

# One token and not none, so that no mean divides by zero.
_FILLER = {"ids": np.zeros(1, np.int64)}


class Bucket(NamedTuple):
    rows: int
    width: int

    def filled(self, rows: Sequence[Tensors] = ()) -> Tensors:
        """A token graph's inputs, always of one shape. No real row attends to what is added."""
        packed = pack([*rows, *[_FILLER] * (self.rows - len(rows))], self.width)
        spare = np.zeros(self.rows * self.width - len(packed["ids"]), np.int64)
        return {name: np.concatenate([v, spare]) if v.ndim == 1 else v for name, v in packed.items()}


BUCKETS = [Bucket(rows, width) for rows in ROWS for width in WIDTHS]
"""The smallest is first and the largest last."""


class BucketGraph:
    """A row is {"ids": token ids}. Each batch is packed while the one before it runs."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch

    def run(self, rows: Sequence[Tensors]) -> list[Tensors]:
        results: list[Tensors] = [{}] * len(rows)
        batches = _batches(rows)
        upcoming = next(batches, None)
        while upcoming:
            indices, inputs = upcoming
            wait = self._launch(inputs)
            try:
                upcoming = next(batches, None)
            finally:
                outputs = wait()
            outputs = finite({name: values[: len(indices)] for name, values in outputs.items()})
            for place, index in enumerate(indices):
                results[index] = {name: values[place] for name, values in outputs.items()}
        return results


def _batches(rows: Sequence[Tensors]) -> Iterator[tuple[list[int], Tensors]]:
    by_width: dict[int, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        by_width[WIDTHS[bisect_left(WIDTHS, len(row["ids"]))]].append(index)
    for width, indices in by_width.items():
        for start in range(0, len(indices), ROWS[-1]):
            batch = indices[start : start + ROWS[-1]]
            bucket = Bucket(ROWS[bisect_left(ROWS, len(batch))], width)
            yield batch, bucket.filled([rows[index] for index in batch])
