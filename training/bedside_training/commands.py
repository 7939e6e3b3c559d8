"""The `train` and `evaluate` subcommands, built from a question's recipe."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from bedside.cli import output
from bedside.cli.options import EXISTING_PATH, FOLDER, demo_option, json_option, models_option, stacked
from bedside.errors import InvalidInput
from bedside_runtime.bundle import Bundle
from bedside_runtime.models import Model, choose_bundles
from bedside_runtime.routes import no_model
from bedside_training import pipeline, validation
from bedside_training.datasets import Dataset
from bedside_training.evaluation.results import Results
from bedside_training.progress import say
from bedside_training.recipe import Recipe, recipe_for
from bedside_training.reports.outputs import Outputs
from bedside_training.reports.page import REPORT

_data_argument = click.argument("data", type=EXISTING_PATH)
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)
_shared_options = stacked(
    click.option("--name", help="The new model's name in its answers. By default, the folder's."),
    click.option("--synthetic", is_flag=True, help="The patients are not real; what is written will say so."),
    click.option(
        "--test-after",
        type=click.DateTime(["%Y-%m-%d"]),
        metavar="YYYY-MM-DD",
        help="Test on the patients first seen after this date.",
    ),
    click.option("--report", type=_NEW_FILE, metavar="FILE.html", help="Write a page of results to share."),
    click.option("--predictions", type=_NEW_FILE, metavar="FILE.csv", help="Write each tested prediction."),
    json_option,
)


def train_command(question: str) -> click.Command:
    recipe = recipe_for(question)

    @click.command(help=recipe.__doc__)
    @_data_argument
    @click.option("--out", type=FOLDER, required=True, metavar="DIR", help="A new folder for the bundle.")
    @click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
    @_shared_options
    @recipe.data_options
    @recipe.fit_options
    def train(
        data: Path,
        out: Path,
        name: str | None,
        seed: int,
        synthetic: bool,
        test_after: datetime | None,
        as_json: bool,
        **options: Any,
    ) -> None:
        outputs = _checked_outputs(options, out)
        fit_options = {key: options.pop(key) for key in fit_defaults(question)}
        dataset = _read(recipe, data, synthetic, options)
        day = test_after.date() if test_after else None
        plan = pipeline.Plan(
            question, out, name or out.resolve().name, seed, day, fit_options, outputs=outputs
        )
        if results := pipeline.train(dataset, plan):
            _show(results, as_json)
            _say_written(out, dataset.synthetic)

    return train


def evaluate_command(question: str) -> click.Command:
    recipe = recipe_for(question)

    @click.command(help=recipe.__doc__)
    @_data_argument
    @models_option
    @demo_option
    @click.option("--recalibrate", is_flag=True, help="Fit the probabilities to these patients; needs --out.")
    @click.option("--out", type=FOLDER, metavar="DIR", help="A new folder for the recalibrated bundle.")
    @_shared_options
    @recipe.data_options
    def evaluate(
        data: Path,
        models: Path | None,
        demo: bool,
        recalibrate: bool,
        out: Path | None,
        name: str | None,
        synthetic: bool,
        test_after: datetime | None,
        as_json: bool,
        **options: Any,
    ) -> None:
        if recalibrate and not out:
            raise InvalidInput.at("--recalibrate", "name a new folder for the bundle with --out")
        if not recalibrate and (out or name):
            raise InvalidInput.at("--out" if out else "--name", "is for a new bundle; add --recalibrate")
        outputs = _checked_outputs(options, out)
        if (bundle := choose_bundles(models, demo).get(question)) is None:
            raise no_model(question)
        model, dataset = Model(bundle), _read(recipe, data, synthetic, options)
        day = test_after.date() if test_after else None
        say(f"Model: {bundle.manifest.name} {bundle.digest[:12]}")
        if out:
            assessment = validation.recalibrate(model, dataset, out, name or out.resolve().name, day)
            bundle = Bundle.open(out)
        else:
            assessment = validation.evaluate(model, dataset, day)
        _show(assessment.results, as_json)
        outputs.write(assessment, bundle)
        if out:
            _say_written(out, bundle.manifest.synthetic)

    return evaluate


def fit_defaults(question: str) -> dict[str, Any]:
    """The options that `bedside train` passes to a recipe's `fit` when none is given."""
    command = click.command("train")(recipe_for(question).fit_options(lambda **_: None))
    return command.make_context("train", []).params


def train_with_defaults(dataset: Dataset[Any], plan: pipeline.Plan) -> Results | None:
    """As `bedside train` would, with its default for each option that the plan leaves out."""
    return pipeline.train(dataset, replace(plan, options=fit_defaults(plan.question) | dict(plan.options)))


def _checked_outputs(options: dict[str, Any], out: Path | None) -> Outputs:
    outputs = Outputs(options.pop("report"), options.pop("predictions"))
    outputs.check(out)
    return outputs


def _say_written(out: Path, synthetic: bool) -> None:
    say(f"Wrote {out}, with its {REPORT}. Serve it with: bedside serve --models {out}{' --demo' * synthetic}")


def _read(recipe: Recipe[Any], data: Path, synthetic: bool, options: dict[str, Any]) -> Dataset[Any]:
    dataset = recipe.read(data, **options)
    dataset.synthetic |= synthetic
    for problem in dataset.describe_problems():
        say(problem)
    if not dataset.records:
        raise InvalidInput(f"{data}: no usable rows")
    return dataset


def _show(results: Results, as_json: bool) -> None:
    if as_json:
        click.echo(results.to_json())
        if results.training_overlap.found:
            say(str(results.training_overlap))
        return
    click.echo(f"{results.cases:,} cases of {results.patients:,} patients; 95% intervals in brackets")
    for cause, count in results.excluded.items():
        output.say(f"Not scored: {count:,} × {cause}")
    # Padded here, since a table fitted to the terminal would cut the metrics' names short.
    rows = [[*row[:2], *(cell.partition(" (")[0] for cell in row[2:])] for row in results.table()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        output.say("  ".join(map(str.ljust, row, widths, strict=True)).rstrip(), bold=row is rows[0])
    for verdict, good in results.verdicts().items():
        output.say(verdict, fg=None if good else "yellow")
    output.say(str(results.training_overlap), fg="red" if results.training_overlap.found else None)
