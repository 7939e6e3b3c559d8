"""The one reader of notes for training: a table, a text file, FHIR or HL7, or a folder of them."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bedside import read_patients
from bedside.dates import DateOrder
from bedside.errors import InvalidInput
from bedside.files import DEFAULT_ENCODING
from bedside.readers.notes import note_format, read_note
from bedside.readers.sources import files_in
from bedside.tables import column_key, open_table
from bedside_training.datasets import Dataset, Record
from bedside_training.progress import say
from bedside_training.table_records import RECORD_COLUMNS, add_rows, day_of


class Note(NamedTuple):
    text: str
    columns: Mapping[str, str] = {}
    """A table's other cells, by `column_key`. Labels may be among them."""


def read_notes(
    path: Path,
    renamed: Mapping[str, str] | None = None,
    encoding: str = DEFAULT_ENCODING,
    date_order: DateOrder | None = None,
) -> Dataset[Note]:
    """In a folder, a file that cannot be read is reported and the rest are read."""
    dataset, charts = Dataset[Note](), []
    for file in files_in(path) if path.is_dir() else [path]:
        try:
            if (kind := note_format(file, encoding)) == "table":
                _add_table(dataset, file, renamed or {}, encoding, date_order)
            elif kind in ("fhir", "hl7"):
                charts.append(file)
            elif (text := read_note(file, encoding)).strip():
                dataset.records.append(Record(_fingerprint(text), Note(text)))
            else:
                raise InvalidInput(f"{file}: the file is empty")
        except InvalidInput as error:
            if file == path:
                raise
            dataset.note(f"left out: {str(error).removeprefix(f'{file}: ')}", file.name)
    if charts:
        dataset.records += _charted(charts, encoding)
    return dataset


def read_pretraining_notes(
    path: Path, renamed: Mapping[str, str], encoding: str, held_out: Sequence[tuple[str, str]]
) -> list[str]:
    """The notes' texts, less any that shares its patient or its text with one of `held_out`."""
    try:
        dataset = read_notes(path, renamed, encoding, "day-first")  # Any order will do: no date is used.
    except InvalidInput as error:
        raise InvalidInput(_with_own_options(str(error))) from None
    patients, prints = {patient for patient, _ in held_out}, {_fingerprint(text) for _, text in held_out}
    texts = [
        record.value.text
        for record in dataset.records
        if record.patient not in patients and _fingerprint(record.value.text) not in prints
    ]
    if withheld := len(dataset.records) - len(texts):
        dataset.problems["left out of pre-training: a validation or test patient's note"] = withheld
    for problem in dataset.describe_problems():
        say(_with_own_options(problem))
    if not texts:
        raise InvalidInput(f"{path}: holds no notes to pre-train on")
    return texts


def _with_own_options(advice: str) -> str:
    return re.sub(r"--(?=column|encoding)", "--pretrain-", advice)


def _add_table(
    dataset: Dataset[Note], path: Path, renamed: Mapping[str, str], encoding: str, order: DateOrder | None
) -> None:
    own = {name: column for name, column in renamed.items() if name in ("text", *RECORD_COLUMNS)}
    table = open_table(path, ["text"], RECORD_COLUMNS, renamed=own, encoding=encoding)
    unread = [column_key(name) for at, name in enumerate(table.header) if at not in table.columns.values()]
    others = [name for name in dict.fromkeys([*unread, *renamed]) if name and name not in table.wanted]
    table = open_table(path, ["text"], [*RECORD_COLUMNS, *others], renamed=renamed, encoding=encoding)
    if "patient_id" not in table.columns and others:
        say(f"{path}: no patient_id, so the split is by note; name yours with --column patient_id=NAME")

    def read(cells: Mapping[str, str]) -> Note:
        if not cells["text"]:
            raise InvalidInput("no text")
        return Note(cells["text"], {column_key(name): cells[name] for name in others})

    add_rows(dataset, table, order, read, _fingerprint)


def _charted(files: list[Path], encoding: str) -> Iterator[Record[Note]]:
    for patient in read_patients(files, encoding=encoding):
        for note in patient.notes:
            yield Record(patient.id or _fingerprint(note.text), Note(note.text), day_of(note.time))


def _fingerprint(text: str) -> str:
    """Without a patient's id, copies of one note at least stay on one side of a split."""
    return hashlib.sha256(" ".join(text.lower().split()).encode()).hexdigest()[:16]
