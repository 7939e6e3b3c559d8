"""Labelled tables, notes and mappings as hospitals keep them."""

from datetime import date

import pytest

from bedside import InvalidInput
from bedside_training.cohorts.concepts import read_mapping
from bedside_training.cohorts.options import CohortOptions
from bedside_training.datasets import count_patients, split
from bedside_training.questions.lifestyle import RECIPE
from bedside_training.questions.triage.examples import read_examples
from bedside_training.questions.triage.labels import choose_labels
from bedside_training.text.notes import read_notes, read_pretraining_notes
from support.workbooks import workbook


@pytest.fixture
def table(tmp_path):
    def write(*lines, name="t.csv"):
        (path := tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return path

    return write


def examples(path):
    return read_examples(path, {}, "utf-8-sig", None)


@pytest.mark.parametrize(
    ("head", "cell", "labels"),
    [
        *(
            ("disease", cell, ["J06"])
            for cell in [
                "j069",
                "J06.900x001",
                "Ｊ０６．９",
                "J06.9 Acute URI, unspecified",
                "J06.9上呼吸道感染",
            ]
        ),
        *(("disease", f"J06.9{between}R05", ["J06", "R05"]) for between in ["|", "｜", "; ", ",", "，"]),
        ("disease", "A01.003+K77.0*", ["A01"]),
        ("disease", "Cold, common", ["Cold, common"]),
        *(
            ("urgency", cell, ["routine"])
            for cell in ["Non_Urgent", "SELF CARE", "URGENCY_ROUTINE", "Routine."]
        ),
    ],
)
def test_labels_as_they_are_written(table, head, cell, labels):
    [record] = examples(table(f"text,{head}", f'cough,"{cell}"')).records
    assert list(record.value.labels[head]) == labels


def test_one_department_however_it_is_typed(table):
    names = ["General Surgery", "General Surgery", "general_surgery", "GENERAL-SURGERY", "Ｇeneral  surgery"]
    records = examples(table("text,department", *(f"cut {n},{name}" for n, name in enumerate(names)))).records
    assert [label.id for label in choose_labels("department", records, 1)] == ["General Surgery"]


def test_diseases_that_became_numbers_are_refused(tmp_path):
    with pytest.raises(InvalidInput, match=r"line 2: .*into numbers"):
        examples(workbook(tmp_path / "t.xlsx", [["text", "disease"], ["thirst", 250.1]]))


@pytest.mark.parametrize("read", [examples, read_notes])
def test_ids_dates_and_splits(table, read):
    header = "patient_id,date,split,text,urgency"
    dataset = read(
        table(header, "NULL,9 Mar 2021,Held-out,a,soon", "NULL,44264,训练集,b,soon", "7,NA,DEV,c,soon")
    )
    assert count_patients(dataset.records) == 3
    assert [record.day for record in dataset.records] == [date(2021, 3, 9), None, None]
    assert list(map(len, split(dataset.records))) == [1, 1, 1]
    [problem] = dataset.describe_problems()
    assert problem.startswith("1 × read without its date: a spreadsheet's day number")
    with pytest.raises(InvalidInput, match="rounded patient_id"):
        read(table(header, "1.23457E+11,,,a,soon"))


def test_a_gold_tables_own_name_for_a_factor_is_not_asked_of_the_notes(table):
    notes, gold = (
        table("text", "He walks daily."),
        table("text,Smoker", "He smokes.,Current", name="gold.csv"),
    )
    dataset = RECIPE.read(notes, gold=gold, renamed={"tobacco": "Smoker"}, encoding="utf-8", date_order=None)
    assert dataset.records[-1].value.columns["tobacco"] == "Current"


def test_pretraining_does_not_ask_about_dates_that_it_does_not_use(table):
    assert read_pretraining_notes(table("text,date", "cough,01/02/2021"), {}, "utf-8", []) == ["cough"]


def test_pretraining_passes_over_a_held_out_patient_and_a_copy_of_their_text(table):
    notes = table("patient_id,text", "1,cough", "2,rash", "3,Sore  THROAT", ",sore throat", ",fever")
    held_out = [("2", "itching"), ("9", "sore throat")]
    assert read_pretraining_notes(notes, {}, "utf-8", held_out) == ["cough", "fever"]


def test_a_mapping_with_damaged_codes_or_no_rows_is_refused(table, tmp_path):
    header = ["system", "code", "to_system", "to_code"]
    for path, cause in (
        (table(",".join(header), "local,HIV,icd9cm,42"), "into numbers"),
        (workbook(tmp_path / "t.xlsx", [header, ["icd9cm", 250.1, "icd10cm", "E11.10"]]), "into numbers"),
        (table(",".join(header), name="empty.csv"), "no rows"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            read_mapping(path, CohortOptions())
