"""The three forms in which graphs read a history's features."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from bedside_runtime.questions.next_visit.features import TRACES, Encoder, Features, Matrix
from bedside_runtime.tensors import Tensors

type Form = Literal["summary", "visits", "labels"]

PADDING, NOTHING_KNOWN, FIRST_CODE = range(3)
_COMPANIONS = 24


def row(form: Form, features: Features, encoder: Encoder) -> Tensors:
    if form == "visits":
        return visit_rows([features.visits], [features.gaps])
    if form == "labels":
        return {"features": label_rows(features.summary, encoder)}
    return {"summary": features.summary[None]}


def visit_rows(histories: Sequence[list[list[int]]], gaps: Sequence[list[int]]) -> Tensors:
    """Codes as [histories, visits, codes], padded at the front so that the last visits line up."""
    longest = max(map(len, histories))
    widest = max(len(visit) or 1 for visits in histories for visit in visits)
    codes = np.full((len(histories), longest, widest), PADDING, np.int64)
    days = np.zeros((len(histories), longest), np.float32)
    for at, (visits, own) in enumerate(zip(histories, gaps, strict=True)):
        days[at, -len(visits) :] = own
        for place, visit in enumerate(visits, -len(visits)):
            codes[at, place, : len(visit) or 1] = [FIRST_CODE + code for code in visit] or NOTHING_KNOWN
    return {"codes": codes, "gaps": days}


def label_rows(summary: Matrix, encoder: Encoder) -> Matrix:
    """A row for each label: its rank and its traces, then the commonest labels' and the patient's."""
    columns = encoder.columns
    traces = summary[columns["traces"]].reshape(TRACES, -1)
    shared = np.concatenate(
        [traces[1, :_COMPANIONS], traces.sum(1), summary[columns["age"]].cumsum(), summary[columns["sex"]]]
    )
    rows = np.empty((traces.shape[1], 1 + TRACES + len(shared)), np.float32)
    rows[:, 0], rows[:, 1 : 1 + TRACES], rows[:, 1 + TRACES :] = range(len(rows)), traces.T, shared
    return rows
