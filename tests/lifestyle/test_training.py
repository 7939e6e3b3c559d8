"""`bedside train lifestyle` and `evaluate`, on generated notes with a tiny encoder."""

import json
import random

import pytest

from bedside import Client
from bedside_runtime.bundle import STARTERS, Bundle
from bedside_runtime.models import Model
from bedside_training.datasets import Record
from bedside_training.evaluation.metrics import Outcomes
from bedside_training.questions.lifestyle import RECIPE
from bedside_training.text.notes import Note, read_notes, read_pretraining_notes
from support import tiny
from support.commands import refusal, run, run_json

SLEEP_RULES = """
[factors.sleep]
statuses = ["poor", "good"]
topics = ["sleep*", "insomnia"]
rules = [
    { status = "poor", negated = "good", phrases = ["sleeps badly", "insomnia"] },
    { status = "good", phrases = ["sleeps well"] },
]
"""
HABITS = {
    "tobacco": {"current": "smokes cigars", "past": "quit smoking", "none": "denies tobacco"},
    "alcohol": {"current": "drinks wine", "none": "denies alcohol"},
    "activity": {"active": "jogs", "inactive": "is sedentary"},
    "diet": {"normal": "has a healthy diet", "high_fat": "eats fast food"},
    "sleep": {"poor": "sleeps badly", "good": "sleeps well"},
}
RARE_WORD = "zanzibar"


def note_rows(count, seed=0):
    chance = random.Random(seed)
    for index in range(count):
        labels = {name: chance.choice([*each, ""]) for name, each in HABITS.items()}
        said = [f"She {HABITS[name][s]} {chance.choice(tiny.FILLERS)}." for name, s in labels.items() if s]
        yield {
            "patient_id": f"MRN{seed}{index:05}",
            "text": " ".join([f"Visit {seed} {index}.", *said]),
            **labels,
        }


def unlabelled(rows):
    return [{"patient_id": row["patient_id"], "text": row["text"]} for row in rows]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lifestyle")
    gold = list(note_rows(40, seed=1))
    rare = {"patient_id": "MRN-rare", "text": f"She smokes cigars in {RARE_WORD}."}
    tiny.write_table(folder / "notes.csv", [*unlabelled([*note_rows(200), gold[0]]), rare])
    tiny.write_table(folder / "gold.csv", gold)
    (folder / "sleep.toml").write_text(SLEEP_RULES)
    words = {word for each in HABITS.values() for phrase in each.values() for word in phrase.split()}
    tiny.write_encoder(folder / "encoder", words=[*words, "she", "."])
    return folder


@pytest.fixture(scope="module")
def trained(files):
    result = run(
        *("train", "lifestyle", files / "notes.csv", "--out", files / "model", "--json"),
        *("--rules", files / "sleep.toml", "--gold", files / "gold.csv", "--written", 0),
        *("--encoder", files / "encoder", "--epochs", 40, "--learning-rate", 0.003),
    )
    assert result.exit_code == 0, result.output
    return result


def test_a_factor_added_by_rules_is_learned_without_labels(files, trained):
    with Client.local(models=files / "model") as client:
        findings = client.lifestyle("She sleeps badly at night. She quit smoking again.").findings
    assert {f.factor: f.status for f in findings if f.evidence} == {"sleep": "poor", "tobacco": "past"}


def test_gold_compares_the_encoder_with_the_rules_and_tf_idf(trained):
    results = json.loads(trained.stdout)
    assert results["cases"] == 40
    assert set(results["baselines"]) == {"rules", "tf_idf_logistic", "tf_idf_svm", "tf_idf_forest"}
    assert results["metrics"]["f1_sleep"] > 0.9
    assert results["baselines"]["rules"]["mean_f1"] == 1


def test_gold_patients_are_not_trained_on(trained):
    assert "1 × left out: its patient or text is in --gold" in trained.stderr


def test_the_bundle_holds_no_id_or_rare_word(files, trained):
    content = b"".join(path.read_bytes() for path in (files / "model").iterdir())
    assert b"MRN" not in content
    assert RARE_WORD.encode() not in content


def test_evaluate_scores_a_gold_table(files, trained):
    [results] = run_json("evaluate", "lifestyle", files / "gold.csv", "--models", files / "model")
    assert results["metrics"]["mean_f1"] == json.loads(trained.stdout)["metrics"]["mean_f1"]
    assert "rules" in results["baselines"]


def test_without_labels_the_figures_say_that_they_are_agreement(files, trained):
    [results] = run_json("evaluate", "lifestyle", files / "notes.csv", "--models", files / "model")
    assert all(name.endswith("_against_rules") for name in results["metrics"])


def test_an_unknown_is_no_claim_in_the_calibration_curve():
    notes = [Record(text, Note(text, {"tobacco": "current"})) for text in ("He smokes daily.", "Sore knee.")]
    scores = RECIPE.predict(Model(Bundle.open(STARTERS / "lifestyle")), notes).scores["tobacco"]
    assert Outcomes(scores).cases.tolist() == [0]


def test_a_wrong_gold_label_is_refused_before_training(files, tmp_path):
    gold = tiny.write_table(tmp_path / "gold.csv", [{"text": "Smokes.", "tobacco": "sometimes"}])
    message = refusal("train", "lifestyle", files / "notes.csv", "--gold", gold, "--out", tmp_path / "out")
    assert "tobacco: a label must be blank, or one of current, past, none, unknown" in message


def test_a_factor_that_no_note_states_is_refused(files, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(SLEEP_RULES.replace("sleep", "doze"))
    arguments = [files / "notes.csv", "--rules", rules, "--written", 0, "--out", tmp_path / "out"]
    assert "doze: under 10 distinct training sentences" in refusal("train", "lifestyle", *arguments)


def test_a_folder_gives_its_notes_and_reports_the_rest(tmp_path):
    (tmp_path / "a.txt").write_text("Smokes.")
    (tmp_path / "b.csv").write_text("note;Tobacco\nDrinks wine.;none\n;past\n")
    (tmp_path / "c.pdf").write_bytes(b"%PDF-1.4")
    dataset = read_notes(tmp_path)
    assert [tuple(r.value) for r in dataset.records] == [
        ("Smokes.", {}),
        ("Drinks wine.", {"tobacco": "none"}),
    ]
    assert dataset.problems == {"left out: no text": 1, "left out: not a plain-text note; save it as .txt": 1}
    assert read_pretraining_notes(tmp_path, {}, "utf-8", []) == ["Smokes.", "Drinks wine."]
