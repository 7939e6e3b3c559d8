"""The triage starter on real text that it was never trained on: `python -m bench.triage_starter DATA`."""

import random
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from bedside import Client, triage_request, v1
from bedside.cli.options import EXISTING_PATH, models_option
from bedside_training.evaluation.metrics import Outcomes
from bedside_training.evaluation.predictions import Floats, Scores
from bedside_training.starters.triage.public import source_departments
from bedside_training.starters.triage.tables import public_set

type Labelled = list[tuple[str, set[str]]]


def ask(client: Client, requests: Iterable[v1.TriageRequest]) -> list[v1.TriageResponse]:
    return [result.triage for result in client.stream(requests)]


def mapped(rows: Iterable[Sequence[str]], departments: Mapping[str, list[str]]) -> Labelled:
    """The rows whose source label has a starter department; any that it lists counts as right."""
    labelled = [
        (text, {i for s in labels.split("|") for i in departments.get(s, ())}) for text, labels in rows
    ]
    return [(text, right) for text, right in labelled if right]


def calibration_error(chances: Floats, hits: NDArray[np.bool_]) -> float:
    return Outcomes(Scores("123", chances, hits, np.ones(hits.shape), True)).calibration_error(
        np.ones(len(hits))
    )


def error_by_chance(chances: Floats) -> Floats:
    """The middle 95% of the errors that so few rows would show if every probability were exactly right."""
    draws = np.random.default_rng(0).random((2000, *chances.shape))
    return np.quantile([calibration_error(chances, draw < chances) for draw in draws], [0.025, 0.975])


def report_departments(client: Client, name: str, rows: Labelled) -> None:
    """An abstention is a miss."""
    answers = ask(client, (triage_request(text) for text, _ in rows))
    hits, chances = np.zeros((len(rows), 3), bool), np.zeros((len(rows), 3))
    for row, (answer, (_, right)) in enumerate(zip(answers, rows, strict=True)):
        for rank, department in enumerate(answer.departments):
            hits[row, rank], chances[row, rank] = department.id in right, department.probability
    low, high = error_by_chance(chances)
    answered = chances[:, 0] > 0
    print(
        f"{name}, {len(rows)} rows: top-1 {hits[:, 0].mean():.3f}, top-3 {hits.any(1).mean():.3f}, "
        f"calibration error {calibration_error(chances, hits):.3f} ({low:.3f} to {high:.3f} by chance), "
        f"mean confidence {chances[answered, 0].mean():.3f}, "
        f"abstained {1 - answered.mean():.3f}"
    )


def report_urgency(client: Client, data: Path) -> None:
    vignettes = public_set(data, "en-triage-vignettes/semigran45.csv.gz")
    for (level,), group in vignettes.group_by("triage", maintain_order=True):
        answers = ask(client, map(triage_request, group["text"]))
        marked = sum(answer.urgency == v1.URGENCY_EMERGENCY for answer in answers)
        print(f"Semigran {level}: {marked} of {len(answers)} marked emergency")
    visits = public_set(data, "en-ktas-emergency").select("Chief_complain", "Age", "KTAS_expert").rows()
    for levels in ("12", "45"):
        answers = ask(client, (triage_request(text, age) for text, age, level in visits if level in levels))
        above = np.mean([answer.urgency in (v1.URGENCY_EMERGENCY, v1.URGENCY_SOON) for answer in answers])
        print(f"KTAS levels {' and '.join(levels)}, {len(answers)} rows: {above:.3f} above routine")


def report_not_medical(client: Client) -> None:
    texts = Path(__file__).with_name("not_medical.txt").read_text(encoding="utf-8").splitlines()
    declined = np.mean([answer.HasField("abstention") for answer in ask(client, map(triage_request, texts))])
    print(f"Model-written non-medical text, {len(texts)} rows: abstained {declined:.3f}")


@click.command()
@click.argument("data", type=EXISTING_PATH)
@click.option(
    "--development", is_flag=True, help="Score the sets that are for making choices, not the tests."
)
@models_option
def main(data: Path, development: bool, models: Path | None) -> None:
    departments = source_departments(data)
    sets = (
        {"zh-sade-sample": ("text", "second_department"), "zh-iflytek-triage": ("diseaseName", "department")}
        if development
        else {"zh-medjourney-departments": ("text", "departments"), "en-icliniq": ("text", "specialist")}
    )
    with Client.local(models) as client:
        for name, columns in sets.items():
            rows = mapped(public_set(data, name).select(columns).rows(), departments)
            report_departments(client, name, random.Random(0).sample(rows, min(len(rows), 1500)))
        if not development:
            report_urgency(client, data)
            report_not_medical(client)


if __name__ == "__main__":
    main()
