import gzip

import click
import polars as pl
import pytest
from click.testing import CliRunner

from bedside import read_patients, v1
from bedside.errors import InvalidInput
from bedside.report import Report
from bedside_runtime.history import read_timeline, to_day
from bedside_training.cohorts import CohortOptions, cohort_options, read_cohort, write_cohort

TABLE = """\
patient_id,date,system,code,display,value,unit,visit_id,visit_end,visit_kind,specialty,birth_date,sex,death_date
a,2020-01-01,icd9cm,042,,,,v1,2020-01-20,inpatient,Medicine,1950-02-03,F,
a,2020-01-02,loinc,4548-4,"HbA1c, blood",7.5,%,v1,2020-01-20,inpatient,Medicine,1950-02-03,F,
a,2020-01-25,icd9cm,0042,,,,,,,,1950-02-03,F,
a,2020-01-25,lab,NA,Sodium,"140,5",mmol/L,,,,,1950-02-03,F,
b,2019-05-05T23:00:00-05:00,ICD-10-CM,e11.9,糖尿病,,,v1,,门诊,,1961,male,2021-01-01
b,2019-05-07,icd10cm,I10,,,,v1,,门诊,,1961,male,2021-01-01
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, name="cohort.csv", encoding="utf-8"):
        data = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return save


def timelines(path, **options):
    return read_cohort(path, CohortOptions(**options)).timelines()


def tokens(timeline):
    return [[str(event.term) for event in visit.events] for visit in timeline.visits]


def test_a_cohort_file_and_a_request_give_the_same_timeline(saved):
    path = saved(TABLE)
    cohort = read_cohort(path)
    assert cohort.timelines() == {p.id: read_timeline(p, Report()) for p in read_patients(path)}
    assert cohort.summary() == ["Read 2 patients, 3 visits, 6 events."]
    a = cohort.timelines()["a"]
    assert tokens(a) == [["loinc|4548-4", "icd9cm|042"], ["icd9cm|0042", "lab|NA"]]
    assert tokens(a.as_of(to_day("2020-01-10"))) == [["loinc|4548-4"]]


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet"])
@pytest.mark.parametrize("text", [TABLE, "patient_id,visit_id,code,age\na,9,I10,60\na,1,E11.9,62\n"])
def test_a_written_cohort_reads_back(saved, tmp_path, name, text):
    cohort = read_cohort(saved(text))
    write_cohort(cohort, tmp_path / name)
    assert timelines(tmp_path / name) == cohort.timelines()


@pytest.mark.parametrize(
    ("text", "name", "encoding"),
    [
        (TABLE, "cohort.csv.gz", "utf-8-sig"),
        (TABLE, "cohort.csv", "gbk"),
        (TABLE.replace("\n", "\r\n"), "cohort.csv", "utf-8"),
        (TABLE.replace("\n", "\r"), "cohort.csv", "utf-8"),
        ("Export of visits\n\n" + TABLE + "\n,,,\n", "cohort [1].csv", "utf-8"),
    ],
)
def test_however_it_is_saved(saved, text, name, encoding):
    expected = timelines(saved(TABLE, "clean.csv"))
    options = {"encoding": encoding} if encoding == "gbk" else {}
    assert timelines(saved(text, name, encoding), **options) == expected


@pytest.mark.parametrize("ragged", ["", "a,2020-01-01,icd10cm,I10,too,many\n"])
def test_bad_rows_are_counted_and_located(saved, ragged):
    text = (
        "patient_id,date,system,code,display\n"
        'a,2020-01-01,icd10cm,I10,"two\nlines"\n'
        "\n"
        "a,2020-13-45,icd10cm,I10,\n"
        ",2020-01-01,icd10cm,I10,\n"
        "a,,icd10cm,E11.9,\n"
        "a,2020-01-01,icd9cm,I25.10,\n"
    )
    path = saved(text + ragged)
    problems = read_cohort(path).problems
    expected = {(5, True), (6, True), (7, True), (8, False)} | ({(9, True)} if ragged else set())
    assert {(*p.lines, p.dropped) for p in problems} == expected
    assert all(p.file == str(path) and p.rows == 1 and "2020" not in p.detail for p in problems)


def test_an_undated_history_has_the_order_of_its_lines_and_its_first_age(saved):
    a = timelines(saved("patient_id,visit_id,code,age\na,9,I10,60\na,1,E11.9,62\na,9,N18.3,60\n"))["a"]
    assert (tokens(a), a.age, a.dated) == ([["icd10cm|I10", "icd10cm|N183"], ["icd10cm|E119"]], 60, False)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("patient_id,date,code\na,2020-01-01,401.9\na,2020-01-01,V451\n", {}, "line 3: .* --system"),
        ("patient_id,date,code\na,01/02/2020,I10\n", {}, "--date-order"),
        ("patient_id,date,code\na,43831,I10\n", {}, "no usable event.*line 2"),
        ("patient_id,date,code,split\na,2020,I10,test\na,2021,I10,train\n", {}, "line 3: .* two splits"),
        ("patient_id,date,code\n", {}, "no usable event"),
        ("patient_id,date,dx\na,2020-01-01,I10\n", {}, "--column code=NAME"),
        ("patient_id,when,code\na,2020-01-01,I10\n", {}, "--column date=NAME"),
        ("patient_id,date,code\na,2020-01-01,I10\n", {"renamed": {"sex": "geschlecht"}}, "geschlecht"),
        ("patient_id,date,code\na,2020-01-01,I10\n", {"format": "omop"}, "no person table"),
        (
            "patient_id,date,code\na,2020-01-01,389\na,2020-01-01,42\n",
            {"system": "icd9cm"},
            "line 3: .* zeros",
        ),
    ],
)
def test_refusals(saved, text, options, message):
    with pytest.raises(InvalidInput, match=message):
        timelines(saved(text), **options)


def test_icd9_codes_stored_as_numbers_are_refused(tmp_path):
    pl.DataFrame({"patient_id": [1], "date": ["2020-01-01"], "code": [389]}).write_parquet(
        tmp_path / "a.parquet"
    )
    with pytest.raises(InvalidInput, match="zeros"):
        timelines(tmp_path / "a.parquet", system="icd9cm")


def test_a_folder_of_wide_claims_and_patients_through_the_options(saved, tmp_path):
    saved("ID,FROM,DX_1,DX_2,PX_1\na,03/02/2020,4019,25000,3995\na,04/02/2020,,4280,\n", "claims.csv")
    saved("ID,SEX\na,2\n", "people.csv")
    read = {}

    @click.command()
    @cohort_options
    def command(cohort_options):
        read.update(read_cohort(tmp_path, cohort_options).timelines())

    columns = "--column patient_id=ID --column date=FROM --column code=DX_* --column procedure=PX_*"
    arguments = f"{columns} --system icd9cm --date-order day-first --sex-codes 1 2"
    CliRunner().invoke(command, arguments.split(), catch_exceptions=False)
    assert tokens(read["a"]) == [["icd9cm|25000", "icd9cm|4019", "icd9proc|3995"], ["icd9cm|4280"]]
    assert (read["a"].sex, read["a"].now) == (v1.SEX_FEMALE, to_day("2020-02-04"))


def test_a_mapping_table(saved):
    mapping = saved(
        "system,code,to_system,to_code\nown,DKD,ICD10CM,E11.22\nown,DKD,icd10cm,N18.9\n", "map.csv"
    )
    a = timelines(saved("patient_id,date,code\na,2020-01-01,DKD\n"), system="own", mapping=mapping)["a"]
    assert tokens(a) == [["icd10cm|E1122", "icd10cm|N189"]]


def test_an_omop_vocabulary_maps_to_the_common_concepts_of_the_cohort(saved, tmp_path):
    (tmp_path / "athena").mkdir()
    concepts = (
        "concept_id\tconcept_name\tvocabulary_id\tconcept_code\n"
        '1\tType 2 diabetes\tSNOMED\t44054006\n2\tDiabetes, 5" tall\tICD10CM\tE11.9\n'
        "3\tGout\tSNOMED\t90560007\n4\tGout\tICD10CM\tM10.9\n"
    )
    saved(concepts, "athena/CONCEPT.csv")
    links = "concept_id_1\tconcept_id_2\trelationship_id\n2\t1\tMaps to\n4\t3\tMaps to\n1\t2\tMapped from\n"
    saved(links, "athena/CONCEPT_RELATIONSHIP.csv")
    rows = "".join(f"p{n},2020-01-01,44054006\n" for n in range(10)) + "p0,2020-01-01,90560007\n"
    options = CohortOptions(system="snomed", vocabulary=tmp_path / "athena")
    cohort = read_cohort(saved("patient_id,date,code\n" + rows), options)
    assert cohort.mapping.root == {"icd10cm|E119": ("snomed|44054006",)}


def test_a_local_systems_name_is_read_in_any_case(saved):
    assert timelines(saved(TABLE.replace(",lab,", ",LAB,"), "upper.csv")) == timelines(saved(TABLE))


@pytest.mark.parametrize(("rows", "code"), [(20_000_000, "I10"), (5000, "x" * 100_000)], ids=["long", "wide"])
def test_a_parquet_file_that_would_swell_is_refused(tmp_path, rows, code):
    cells = {"patient_id": "a", "date": "2020-01-01", "code": code}
    frame = pl.select(**{name: pl.repeat(cell, rows, dtype=pl.Enum([cell])) for name, cell in cells.items()})
    frame.write_parquet(tmp_path / "cohort.parquet", row_group_size=rows, statistics=False)
    with pytest.raises(InvalidInput, match="2,000 times its size"):
        timelines(tmp_path / "cohort.parquet", system="icd10cm")


def test_a_gzip_file_that_swells_after_a_sound_beginning_is_refused(tmp_path):
    flood = gzip.compress(TABLE.splitlines(keepends=True)[-1].encode() * 2**15)
    (tmp_path / "cohort.csv.gz").write_bytes(gzip.compress(TABLE.encode()) + flood * 20)
    with pytest.raises(InvalidInput, match="200 times its size"):
        timelines(tmp_path / "cohort.csv.gz")


def test_a_folder_with_too_many_files_is_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr("bedside_training.cohorts.files.MAX_FILES", 2)
    for name in ("person", "condition_occurrence", "visit_occurrence"):
        saved(TABLE, f"{name}.csv")
    with pytest.raises(InvalidInput, match="over 2 files"):
        timelines(tmp_path)
