"""Distillation."""

import numpy as np
import pytest

from bedside_training.text.encoders import load_encoder
from bedside_training.text.tasks import Examples
from bedside_training.text.teaching import TEACHER_SHARE, Teacher, taught, with_excerpts
from support.commands import run

TEXTS = ["a dry cough and a mild fever since monday", "饭后胃胀反酸一个月", "rash"]
EXAMPLES = Examples(["p", "q", "r"], TEXTS, {"ward": np.eye(3, 2, dtype=np.float32)}, [(0,), (1,), ()])


def test_excerpts_keep_words_whole_and_carry_no_label():
    more = with_excerpts(EXAMPLES, 20, seed=1)
    assert more.texts[:3] == TEXTS
    assert len(more.texts) == len(more.marks) == len(more.targets["ward"]) == 63
    assert more.targets["ward"].sum() == EXAMPLES.targets["ward"].sum()
    assert len(set(more.texts)) > 30
    for text in more.texts:
        assert text
        assert all(
            word in " ".join(TEXTS).split() if word.isascii() else word in TEXTS[1] for word in text.split()
        )


def test_every_process_of_a_run_draws_the_same_excerpts():
    assert with_excerpts(EXAMPLES, 3, seed=1).texts == with_excerpts(EXAMPLES, 3, seed=1).texts


def test_a_row_without_a_label_learns_from_the_teacher_alone(tiny_encoder):
    reader = load_encoder(str(tiny_encoder)).reader
    teacher = Teacher(reader, lambda rows: [{"ward": np.log([0.2, 0.8])} for _ in rows])
    labelled, _, unlabelled = taught(EXAMPLES, teacher).targets["ward"]
    assert labelled == pytest.approx([1 - 0.8 * TEACHER_SHARE, 0.8 * TEACHER_SHARE])
    assert unlabelled / unlabelled.sum() == pytest.approx([0.2, 0.8])


def test_a_bundle_with_the_same_labels_teaches_as_it_is(
    triage_bundle, complaints_table, tiny_encoder, tmp_path
):
    options = ["--encoder", tiny_encoder, "--teacher", triage_bundle, "--learning-rate", 0.003, "--epochs", 3]
    result = run(
        "train", "triage", complaints_table, *options, "--batch-size", 48, "--out", tmp_path / "student"
    )
    assert result.exit_code == 0, result.output
    assert "Teacher, epoch" not in result.stderr
    assert "taught by" in (tmp_path / "student/model_card.md").read_text(encoding="utf-8")
