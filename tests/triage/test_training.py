"""From a hospital's table to a bundle, and scoring it."""

import json
import subprocess
import sys

import pytest
import torch

from bedside import Client, v1
from bedside_runtime.bundle import Bundle
from bedside_training.datasets import split
from bedside_training.questions.triage.examples import read_examples
from bedside_training.text import classifier, pretraining
from bedside_training.text.encoders import load_encoder
from bedside_training.text.vocabulary import add_characters, prune_vocabulary
from support.commands import refusal, run, run_json
from support.tiny import complaint_rows, write_encoder, write_table


@pytest.fixture
def quick(tiny_encoder):
    return ["--encoder", tiny_encoder, "--epochs", 4, "--learning-rate", 0.003]


@pytest.fixture
def small_table(tmp_path):
    rows = ({"Why": row["text"], "Clinic": row["department"]} for row in complaint_rows(400))
    return [
        write_table(tmp_path / "visits.csv", rows),
        "--column",
        "text=Why",
        "--column",
        "department=Clinic",
    ]


def test_a_hospitals_model_answers_with_its_own_labels(triage_bundle):
    with Client.local(triage_bundle) as client:
        answer = client.triage("blurry vision since monday")
        assert (answer.departments[0].id, answer.diseases[0].code) == ("eye clinic", "H10")
        assert answer.urgency == v1.URGENCY_SOON
        assert "gynecology" not in [each.id for each in client.triage("heavy periods", sex="M").departments]
    card = (triage_bundle / "model_card.md").read_text(encoding="utf-8")
    assert all(word in card for word in ("department_top_3", "disease_macro_f1", "tf_idf"))


def test_a_bundle_holds_no_patient_id_and_nothing_is_left_beside_it(triage_bundle):
    assert not [file.name for file in triage_bundle.iterdir() if b"MRN0" in file.read_bytes()]
    assert list(triage_bundle.parent.iterdir()) == [triage_bundle]


def test_evaluate_scores_any_bundle_beside_the_baseline(triage_bundle, tmp_path):
    rows = list(complaint_rows(200, seed=1))
    for row in rows[:50]:
        row["department"] = "a clinic that the model lacks"
    [report] = run_json(
        "evaluate", "triage", write_table(tmp_path / "new.csv", rows), "--models", triage_bundle
    )
    assert 0.7 <= report["metrics"]["department_top_1"] <= 0.75
    assert report["baselines"]["tf_idf"]["disease_top_1"] > 0.9
    low, high = report["intervals"]["department_top_1"]
    assert low < report["metrics"]["department_top_1"] < high


def test_an_interrupted_run_leaves_no_bundle_and_resumes_to_the_same_one(
    small_table, quick, tmp_path, monkeypatch
):
    assert (
        run("train", "triage", *small_table, *quick, "--name", "m", "--out", tmp_path / "whole").exit_code
        == 0
    )
    steps, loss = [], classifier._loss

    def interrupted_once(*arguments):
        steps.append(1)
        if len(steps) == 12:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(classifier, "_loss", interrupted_once)
    monkeypatch.setattr("bedside_training.fitting.CHECKPOINT_SECONDS", 0)
    command = ["train", "triage", *small_table, *quick, "--name", "m", "--out", tmp_path / "resumed"]
    assert run(*command).exit_code == 1
    assert not (tmp_path / "resumed").exists()
    assert "resuming" in run(*command).stderr
    assert Bundle.open(tmp_path / "resumed").digest == Bundle.open(tmp_path / "whole").digest

    with Client.local(tmp_path / "whole") as client:
        assert client.triage("itchy rash").urgency == v1.URGENCY_UNSPECIFIED


def test_pretraining_and_a_teacher_on_two_processes(small_table, quick, complaints_table, tmp_path):
    teacher = write_encoder(tmp_path / "teacher", "distilbert", layers=2)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    options = ["--pretrain", complaints_table, "--teacher", teacher, "--teacher-epochs", 20, "--epochs", 12]
    command = [
        *launcher,
        "--nproc-per-node",
        2,
        "-m",
        "bedside",
        "train",
        "triage",
        *small_table,
        *quick,
        *options,
    ]
    command += ["--out", tmp_path / "student", "--json"]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    assert all(f"{stage}, epoch 1" in done.stderr for stage in ("Pre-training", "Teacher", "Fine-tuning"))
    assert json.loads(done.stdout)["metrics"]["department_top_1"] > 0.8


def test_pretraining_on_the_training_table_itself_sees_only_training_rows(
    small_table, quick, tmp_path, monkeypatch
):
    table, seen = small_table[0], []
    monkeypatch.setattr("bedside_training.text.training.pretrain", lambda _, notes, *__: seen.extend(notes))
    options = ["--pretrain", table, "--pretrain-column", "text=Why", "--out", tmp_path / "model"]
    assert run("train", "triage", *small_table, *quick, *options).exit_code == 0
    parts = split(read_examples(table, {"text": "Why", "department": "Clinic"}, "utf-8", None).records)
    assert set(seen) == {record.patient for record in parts.train}


def test_notes_that_cannot_be_read_name_their_own_options(small_table, quick, tmp_path):
    (notes := tmp_path / "notes.csv").write_text("病历,科室\n咳嗽三天,内科\n", encoding="gbk")
    command = ["train", "triage", *small_table, *quick, "--out", tmp_path / "model", "--pretrain", notes]
    assert "--pretrain-encoding gbk" in refusal(*command)
    command += ["--pretrain-encoding", "gbk"]
    assert "--pretrain-column text=" in refusal(*command)
    assert "Pre-training, epoch 1" in run(*command, "--pretrain-column", "text=病历").stderr


def test_masking_takes_whole_words_in_both_languages():
    reader = load_encoder("starter").reader
    text = "hemorrhoids and 甲状腺 nodules"
    [passage] = pretraining.passages_of(text, reader, pretraining.word_finder())
    assert passage.words.max() == 3 < len(passage.words) - 2
    torch.manual_seed(0)
    for _ in range(20):
        asked = pretraining.choose_words(passage)[1:-1]
        assert asked.any()
        assert not set(passage.words[asked]) & set(passage.words[~asked])


def test_pruning_keeps_common_words_and_betrays_no_rare_one(tmp_path):
    filler = [f"aa{n}" for n in range(2000)]
    encoder = load_encoder(str(write_encoder(tmp_path, words=[*filler, "zcommon", "zrare"])))
    before = encoder.words[encoder.reader.ids("zcommon")].clone()
    texts = [*((f"p{n}", "zcommon") for n in range(10)), *(("p0", "zrare") for _ in range(50))]
    prune_vocabulary(encoder, texts, 1000)
    assert encoder.reader.vocabulary_size == len(encoder.words) == 1000
    assert torch.equal(encoder.words[encoder.reader.ids("zcommon")], before)
    assert len(encoder.reader.ids("zrare")) == 5


def test_bad_rows_are_counted_and_located(tmp_path):
    (path := tmp_path / "rows.csv").write_text(
        "text,urgency,age\nrash,Urgent,3\nrash,2,3\n,soon,3\nrash,soon,300\n"
    )
    dataset = read_examples(path, {}, "utf-8", None)
    assert [record.value.labels for record in dataset.records] == [{"urgency": {"soon": 1.0}}]
    assert [problem[-7:] for problem in dataset.describe_problems()] == ["line 3)", "line 4)", "line 5)"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--column", "department=Ward"], "no column named 'Ward'"),
        (["--column", "ward=department"], "there is no 'ward'"),
        (["--encoder", "./no/such/folder"], "--encoder"),
        (["--test-after", "2020-01-01"], "no date"),
    ],
)
def test_bad_options_name_the_cause(complaints_table, tmp_path, options, cause):
    assert cause in refusal("train", "triage", complaints_table, "--out", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_too_little_data_is_refused(tmp_path):
    table = write_table(tmp_path / "few.csv", complaint_rows(25))
    assert "too little data" in refusal("train", "triage", table, "--out", tmp_path / "out")


@pytest.mark.parametrize("source", ["starter", "tiny"])
def test_characters_that_the_encoder_lacks_are_added_unless_they_are_rare(source, tiny_encoder):
    encoder = load_encoder(str(tiny_encoder) if source == "tiny" else source)
    encoder.reserve_marks(3)
    marks, known = encoder.words[-3:].clone(), encoder.reader.ids("itchy rash")
    add_characters(encoder, [*((f"p{n}", "龘") for n in range(10)), *[("p0", "靐")] * 50], 10)
    reader = encoder.reader
    assert reader.ids("龘")[-1] == reader.vocabulary_size - 1 == len(encoder.words) - 4
    assert "靐" not in reader.tokenizer.to_str()
    assert (reader.ids("itchy rash"), encoder.words[-3:].tolist()) == (known, marks.tolist())


def test_a_loop_of_links_as_the_output_gets_one_line(small_table, tmp_path):
    (out := tmp_path / "loop").symlink_to(out)
    assert "symbolic links" in refusal("train", "triage", *small_table, "--out", out)


def test_a_plain_model_is_the_encoder_alone_and_still_reads_a_long_complaint(small_table, quick, tmp_path):
    assert (
        run(
            "train", "triage", *small_table, *quick, "--epochs", 12, "--plain", "--out", tmp_path / "plain"
        ).exit_code
        == 0
    )
    assert not (tmp_path / "plain/ngrams.npz").exists()
    with Client.local(tmp_path / "plain") as client:
        answer = client.triage("blurry vision since monday " * 100)
    assert answer.departments[0].id == "eye clinic"


def test_a_model_abstains_when_sex_rules_out_all_of_its_labels(quick, tmp_path):
    names = {"eye clinic": "obstetrics"}
    rows = (
        {"text": r["text"], "department": names.get(r["department"], "gynecology")}
        for r in complaint_rows(400)
    )
    table = write_table(tmp_path / "women.csv", rows)
    assert run("train", "triage", table, *quick, "--epochs", 12, "--out", tmp_path / "women").exit_code == 0
    with Client.local(tmp_path / "women") as client:
        woman, man = (client.triage("blurry vision since monday", sex=sex) for sex in "FM")
    assert woman.departments[0].id == "obstetrics"
    assert (man.abstention.reason, list(man.departments)) == (v1.Abstention.REASON_OUTSIDE_POPULATION, [])
