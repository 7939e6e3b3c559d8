"""From scores to the few labels that an answer shows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bedside.errors import InvalidInput

MAX_TOP_K = 100


def checked_top_k(top_k: int) -> int:
    if not 0 <= top_k <= MAX_TOP_K:
        raise InvalidInput.at("top_k", f"must be from 1 to {MAX_TOP_K}, or 0 for the default")
    return top_k


def softmax(logits: NDArray[np.floating]) -> NDArray[np.float32]:
    weights: NDArray[np.float32] = np.exp(logits - logits.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def top(probabilities: NDArray[np.float32], count: int) -> list[tuple[int, float]]:
    """The likeliest labels as (index, probability), without those that are ruled out."""
    return top_of_each(probabilities[None], [count])[0]


def top_of_each(probabilities: NDArray[np.float32], counts: Sequence[int]) -> list[list[tuple[int, float]]]:
    """`top` for each row."""
    best = (-probabilities).argsort()[:, : max(counts)]
    rows = zip(
        best.tolist(), probabilities[np.arange(len(best))[:, None], best].tolist(), counts, strict=True
    )
    return [[each for each in zip(i[:count], p, strict=False) if each[1] > 0] for i, p, count in rows]
