"""What a question supplies so that the shared pipeline can train and evaluate it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from pydantic import Field

from bedside.cli.options import Command
from bedside_export.writer import BundleWriter
from bedside_runtime.bundle import Stored
from bedside_runtime.models import Model
from bedside_training.datasets import Dataset, Record
from bedside_training.evaluation.metrics import Metric
from bedside_training.evaluation.predictions import Predictions
from bedside_training.fitting import Stage

type Records[T] = Sequence[Record[T]]
type Rival[T] = Callable[[Model, Records[T]], Predictions]
"""Another model's predictions for the cases that this model answers."""

NOT_ASSESSED = "Not assessed."


class Card(Stored):
    """The words of a model card. The pipeline adds the figures."""

    intended_use: str
    method: str
    population: str = NOT_ASSESSED
    data: str = "The operator's own records, under the operator's own terms."
    limits: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class Job:
    """One run of `bedside train`."""

    writer: BundleWriter
    checkpoints: Path
    seed: int
    held_out: Records[Any] = ()
    """The validation and test records, only so that they can be kept out of any other data."""

    def stage(self, title: str) -> Stage:
        """Each of a run's fits needs a title of its own."""
        return Stage(title, self.seed, self.checkpoints / f"{'-'.join(title.lower().split())}.pt")


@dataclass(frozen=True)
class Draft[T]:
    """A fitted model whose graphs are in the job's writer, before calibration."""

    config: Stored
    card: Card
    rivals: dict[str, Rival[T]] = field(default_factory=dict)
    """Candidates fitted on the way, baselines included. If there are none, `baselines` is called."""


class Recipe[T](Protocol):
    """The class's docstring is its commands' help."""

    def data_options(self, command: Command) -> Command:
        """Add the click options that `read` takes."""

    def fit_options(self, command: Command) -> Command:
        """Add the click options that `fit` takes."""

    def read(self, path: Path, **options: Any) -> Dataset[T]: ...

    def fit(self, job: Job, train: Records[T], valid: Records[T], **options: Any) -> Draft[T]: ...

    def calibrate(self, model: Model, records: Records[T]) -> Stored:
        """The model's config, with its calibration fitted afresh to the exported graphs' outputs."""

    def predict(self, model: Model, records: Records[T]) -> Predictions:
        """What the model answers when it is served."""

    def baselines(self, model: Model, train: Records[T], test: Records[T]) -> dict[str, Predictions]:
        """Simple models' predictions for the cases of `predict`; none where `train` is too small."""

    def metrics(self, predictions: Predictions) -> dict[str, Metric]:
        """The first is the headline figure."""


def recipe_for(question: str) -> Recipe[Any]:
    """Each module of `bedside_training.questions` names its recipe `RECIPE`."""
    recipe: Recipe[Any] = import_module(f"bedside_training.questions.{question}").RECIPE
    return recipe
