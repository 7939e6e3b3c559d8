"""Calibrating a head: how much to believe each of its scorers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, logsumexp, softmax

_START = (1.0, 2.0)
"""For the encoder's logits and the n-gram model's margins."""


def fit_blend(scores: NDArray[Any], right: NDArray[np.bool_], penalty: NDArray[Any]) -> list[float]:
    """A factor for each of `scores` [scorers, rows, labels], by Brier score, which no hopeless row can rule.

    A row may have several right labels, which share one unit of probability. So after the scorers are weighed
    against each other, the blend is sharpened until the first label is right as often as it claims.
    """

    def fitted(start: NDArray[Any], error: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
        def loss(log_factors: NDArray[Any]) -> float:
            # The prior keeps a handful of rows, all right, from making the model certain.
            return float((error(np.exp(log_factors)) ** 2).sum() + ((log_factors - np.log(start)) ** 2).sum())

        return np.asarray(np.exp(minimize(loss, np.log(start) + 0.1, method="Nelder-Mead", tol=0.01).x))

    def chances(factors: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(softmax(np.tensordot(factors, scores, 1) + penalty, axis=1))

    blend = fitted(np.array(_START[: len(scores)]), lambda factors: chances(factors) - right)
    hits = right[np.arange(len(right)), chances(blend).argmax(1)]
    sharpness = fitted(np.ones(1), lambda factor: chances(factor * blend).max(1) - hits)
    return [float(factor) for factor in sharpness * blend]


def fit_temperature(logits: NDArray[Any], right: NDArray[np.bool_]) -> float:
    """The divisor of the logits that makes the right labels likeliest. Any of a row's labels counts."""

    def surprise(log_temperature: float) -> float:
        chances = log_softmax(logits / np.exp(log_temperature), axis=1)
        # The prior keeps a handful of rows, all right, from making the model certain.
        return float(-logsumexp(chances, b=right, axis=1).sum() + 2 * log_temperature**2)

    return round(float(np.exp(minimize_scalar(surprise, bounds=(-2, 2), method="bounded").x)), 4)
