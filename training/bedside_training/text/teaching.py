"""Distillation: the texts that a teacher is asked about, and what a student learns from its answers."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bedside_runtime.bundle import MANIFEST, Bundle
from bedside_runtime.cores import on_all_cores
from bedside_runtime.models import Model
from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import TOKENIZER, TextReader
from bedside_training.progress import track
from bedside_training.text.tasks import Examples, TextTask

TEACHER_SHARE = 0.7
"""Of the student's target; the rest is the label."""
_ASKED_ROWS = 2048
_SPLICED_SHARE = 0.5
_WORD_OR_CHARACTER = re.compile(r"[!-~]+\s*|.", re.DOTALL)


class Teacher(NamedTuple):
    reader: TextReader
    run: Callable[[Sequence[Tensors]], list[Tensors]]


def ready_teacher(source: str, graph: str, task: TextTask) -> Teacher | None:
    """A bundle that already has this task's labels teaches as it is."""
    if not (task.labels and Path(source, MANIFEST).exists()):
        return None
    model = Model(Bundle.open(Path(source)))
    if {head: list(ids) for head, ids in model.question.labels.items()} != task.labels:
        return None
    reader = TextReader.load(model.bundle.file(TOKENIZER))
    return Teacher(reader, lambda rows: list(on_all_cores(model.graphs[graph].run, rows)))


def with_excerpts(examples: Examples, copies: int, seed: int) -> Examples:
    """A teacher has learned its own rows by heart, so only new text shows how it weighs the evidence.

    An excerpt has no label, since the words that earned one may be gone. Some run on into another text's.
    """
    chance = random.Random(seed)

    def excerpt(text: str) -> str:
        pieces = _WORD_OR_CHARACTER.findall(text)
        length = round(len(pieces) * chance.uniform(0.25, 0.9)) or len(pieces)
        start = chance.randint(0, len(pieces) - length)
        return "".join(pieces[start : start + length]).strip()

    excerpts = [
        f"{excerpt(text)} {excerpt(chance.choice(examples.texts))}"
        if chance.random() < _SPLICED_SHARE
        else excerpt(text)
        for text in [*examples.texts] * copies
    ]
    return replace(
        examples,
        patients=[*examples.patients] * (1 + copies),
        texts=[*examples.texts, *excerpts],
        targets={head: np.pad(each, ((0, len(excerpts)), (0, 0))) for head, each in examples.targets.items()},
        marks=examples.marks and [*examples.marks] * (1 + copies),
    )


def taught(examples: Examples, teacher: Teacher) -> Examples:
    """Where a row has no label for a head, the teacher's opinion is all that it teaches."""
    rows = examples.labelled(teacher.reader).rows
    targets = {head: (1 - TEACHER_SHARE) * target for head, target in examples.targets.items()}
    starts = range(0, len(rows), _ASKED_ROWS)
    for start in track(starts, len(starts), "Asking the teacher"):
        asked = slice(start, start + _ASKED_ROWS)
        opinions = teacher.run(rows[asked])
        for head, target in targets.items():
            target[asked] += TEACHER_SHARE * softmax([opinion[head] for opinion in opinions], axis=1)
    return replace(examples, targets=targets)
