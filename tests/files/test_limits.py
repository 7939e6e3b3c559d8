"""Files just past a limit, refused by a real process that has little memory and CPU time."""

import gzip
import resource
import sys
import zipfile

import pytest

from bedside import InvalidInput, read_patients
from bedside.files import MAX_TEXT_LENGTH
from bedside.tables import MAX_COLUMNS, MAX_EMPTY_ROWS, MAX_ROW_LENGTH, open_table
from bedside.workbooks import MAX_UNPACKED_BYTES
from support.servers import bedside
from support.workbooks import sheet, workbook, workbook_of

HEADER = b"patient_id,date,code\n"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (600 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def holding(start, repeated, times):
    return lambda path: path.write_bytes(start + repeated * times)


def packed(start, repeated):
    """Gigabytes, as gzip members one after another."""
    return lambda path: path.write_bytes(gzip.compress(start) + gzip.compress(repeated * 2**20) * 1000)


def endless(path):
    with path.open("wb") as file:
        file.write(b"[" * 100)
        file.truncate(MAX_TEXT_LENGTH + 1)


def far_cell(path):
    workbook_of(path, data=sheet([["code"]], '<row r="6000"><c r="XFD6000"><v>1</v></c></row>'))


def swollen(path):
    with zipfile.ZipFile(workbook(path, [["code"]]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.getinfo("xl/sharedStrings.xml").file_size = MAX_UNPACKED_BYTES


def repetitive(path):
    workbook_of(path, data=sheet([["code"]], '<row><c t="s"><v>0</v></c></row>' * 20_000))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 32_000}</t></si></sst>")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap on memory")
@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("line.csv", endless, "a line is over 1,048,576"),
        ("line.json", endless, "over 134,217,728"),
        ("row.csv", holding(HEADER, b'"' + b"a\n" * 100 + b'",', MAX_ROW_LENGTH // 200), "the row is over"),
        ("cell.csv", holding(HEADER, b"a", 2**17 + 1), "131072"),
        ("columns.csv", holding(HEADER, b",", MAX_COLUMNS), "16,384 columns"),
        ("blank.csv", holding(HEADER, b"\n", MAX_EMPTY_ROWS + 1), "empty rows"),
        ("rows.csv.gz", packed(HEADER, b"1" * 60 + b",2021,I10\n"), "200 times"),
        ("spaces.json.gz", packed(b"[", b" "), "200 times"),
        ("far.xlsx", far_cell, "20,000,000 cells"),
        ("swollen.xlsx", swollen, "bytes unpacked"),
        ("repetitive.xlsx", repetitive, "bytes unpacked"),
    ],
)
def test_a_file_past_a_limit_gets_one_line(tmp_path, name, write, cause):
    write(path := tmp_path / name)
    done = bedside("record", path, preexec_fn=capped)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in line


def test_formatting_far_from_the_table_is_not_a_value(tmp_path):
    data = sheet([["text"], ["cough"]], '<row r="6000"><c r="XFD6000" s="1"/></row>')
    assert len(list(open_table(workbook_of(tmp_path / "t.xlsx", data=data), ["text"]).rows())) == 1


def test_the_files_of_a_folder_count_together(tmp_path, monkeypatch):
    monkeypatch.setattr("bedside.readers.limits.MAX_TOTAL_RECORDS", 2)
    for patient in "ab":
        (tmp_path / f"{patient}.csv").write_bytes(HEADER + f"{patient},2021,I10".encode())
    assert len(read_patients(tmp_path)) == 2
    (tmp_path / "c.json").write_text('{"resourceType": "Patient", "id": "c"}')
    with pytest.raises(InvalidInput, match="in all"):
        read_patients(tmp_path)
