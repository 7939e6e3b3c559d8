"""A table's patient_id, date and split columns, which complaints and notes share."""

from collections.abc import Callable, Mapping
from datetime import date

from bedside.dates import DateOrder, date_problem, read_dates
from bedside.errors import InvalidInput
from bedside.readers.table import ROUNDED
from bedside.requests import MISSING
from bedside.tables import Table
from bedside_runtime.history.days import to_day
from bedside_training.datasets import Dataset, Record

RECORD_COLUMNS = ("patient_id", "date", "split")


def add_rows[T](
    dataset: Dataset[T],
    table: Table,
    order: DateOrder | None,
    read: Callable[[Mapping[str, str]], T],
    key_of_text: Callable[[str], str],
) -> None:
    """A row that `read` refuses is counted and left out. Without an id, its text's key stands in."""
    spellings = {row.cells["date"] for row in table.rows()} if "date" in table.columns else set()
    try:
        days = read_dates(spellings, order)
    except InvalidInput as error:
        raise InvalidInput(f"{table.path}: {error}") from None
    for line, cells, problem in table.rows():
        place = f"{table.path.name}, line {line}"
        patient, written = (
            "" if cells[c].casefold() in MISSING else cells[c] for c in ("patient_id", "date")
        )
        if ROUNDED.fullmatch(patient):
            raise InvalidInput(
                f"{table.path}, line {line}: a spreadsheet has rounded patient_id, which merges patients; "
                "export the table again with that column as text"
            )
        try:
            if problem:
                raise InvalidInput(problem)
            value = read(cells)
        except InvalidInput as error:
            dataset.note(f"left out: {error}", place)
            continue
        if written and written not in days:
            dataset.note(f"read without its date: {date_problem(written)}", place)
        patient = patient or dataset.stand_in(key_of_text(cells["text"]), line)
        dataset.records.append(Record(patient, value, day_of(days.get(written, "")), cells["split"]))


def day_of(time: str) -> date | None:
    return date.fromordinal(to_day(time, earliest=True)) if time else None
