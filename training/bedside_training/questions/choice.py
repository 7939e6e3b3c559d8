"""Choosing among a recipe's fitted candidates. The others become the rivals in its report."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from bedside_runtime.models import Model
from bedside_training.evaluation.comparisons import BASE_RATE
from bedside_training.evaluation.estimates import estimate
from bedside_training.evaluation.metrics import Metric
from bedside_training.evaluation.predictions import Predictions
from bedside_training.progress import say
from bedside_training.recipe import Records, Rival

BEST = "best"
"""The `--model` that lets validation decide."""


@dataclass(frozen=True)
class Choice:
    name: str
    warning: str
    """Set if the model is no better than the base rate. It belongs among the card's limits."""

    def rivals[T](
        self, names: Iterable[str], predict_all: Callable[[Records[T]], Mapping[str, Predictions]]
    ) -> dict[str, Rival[T]]:
        """The other candidates. They are asked in turn about the same records, which are encoded once."""
        asked: Records[T] | None = None
        answers: Mapping[str, Predictions] = {}

        def predict(name: str, _: Model, records: Records[T]) -> Predictions:
            nonlocal asked, answers
            if asked is not records:
                asked, answers = records, predict_all(records)
            return answers[name]

        return {name: partial(predict, name) for name in names if name != self.name}


def choose(
    validation: Mapping[str, Predictions],
    metrics: Callable[[Predictions], Mapping[str, Metric]],
    wanted: str = BEST,
) -> Choice:
    """The candidate whose first metric is highest on the same validation cases, unless one is `wanted`.

    A tie goes to the earlier candidate, so list the simplest first, and BASE_RATE among them.
    """
    some = next(iter(validation.values()))
    headline = next(iter(metrics(some)))
    each = {name: metrics(predictions)[headline] for name, predictions in validation.items()}
    estimates = estimate(each, some.cases)
    for name, figure in estimates.items():
        say(f"Validation {headline}, {name}: {figure}")
    values = {name: -math.inf if e.value is None else e.value for name, e in estimates.items()}
    name = max(values, key=values.__getitem__) if wanted == BEST else wanted
    say(f"Exporting {name}, {'the best on validation' if wanted == BEST else 'as asked'}")
    if BASE_RATE not in each:
        return Choice(name, "")
    # The best of several beats the base rate by luck far more often than one does.
    tries = max(1, len(each) - 1) if wanted == BEST else 1
    [gain] = estimate({"gain": lambda w: each[name](w) - each[BASE_RATE](w)}, some.cases, tries).values()
    if gain.low is not None and gain.low > 0:
        return Choice(name, "")
    warning = (
        f"{'No model beats' if wanted == BEST else 'This model does not beat'} the base rate: the gain in "
        f"{headline} on validation is {gain}. Its answers say no more than what is common in these data."
    )
    say(warning)
    return Choice(name, warning)
