"""`--predictions`: a row for each case and label."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bedside.spreadsheets import Cell, write_csv
from bedside_training.evaluation.assessment import Assessment
from bedside_training.evaluation.predictions import Scores

LIKELIEST = 30
"""Of more labels than this, a case lists so many, and those that were observed."""

_ABOUT_CASE = ("case", "patient_id", "line", "date", "age", "sex", "language")
_ABOUT_LABEL = ("output", "label", "probability", "observed", "weight")

type Row = list[Cell]


def write_predictions(path: Path, assessment: Assessment) -> None:
    write_csv(path, _ABOUT_CASE + _ABOUT_LABEL, _rows(assessment))


def _rows(assessment: Assessment) -> Iterator[Row]:
    predictions, earlier = assessment.predictions, Counter[str]()
    counts = Counter(case.patient for case in predictions.cases)
    for row, case in enumerate(predictions.cases):
        lines = assessment.dataset.unnamed.get(case.patient)
        # Rows that share a key are told apart by their order, if each gave one case.
        line = lines[earlier[case.patient] if len(lines) == counts[case.patient] else 0] if lines else None
        earlier[case.patient] += 1
        age = None if case.age is None else round(case.age, 2)
        about: Row = [row + 1, "" if lines else case.patient, line, case.day, age, case.sex, case.language]
        for head, scores in predictions.scores.items():
            yield from ([*about, head, *cells] for cells in _labels(scores, row))


def _labels(scores: Scores, row: int) -> Iterator[Row]:
    probability, observed, weight = scores.probability[row], scores.observed[row], scores.weight[row]
    order = np.argsort(-probability, kind="stable")
    given = (np.arange(len(order)) < LIKELIEST) & (probability[order] > 0)
    for label in order[given | observed[order]]:
        happened = int(observed[label]) if weight[label] else None
        yield [
            scores.labels[label],
            round(float(probability[label]), 6),
            happened,
            round(float(weight[label]), 4),
        ]
