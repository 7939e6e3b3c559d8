"""The cells of Excel and OpenDocument workbooks, read within limits."""

import re
import zipfile
import zlib
from array import array
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from bedside.errors import InvalidInput

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_CELLS = 20_000_000
"""From A1 to each sheet's furthest value: the reader holds the empty cells too."""

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>]{0,200}(?<!/)>')

_SHARED_TEXT = re.compile(rb""" t=["']s["'][^<>]{0,200}>\s{0,50}<(?:\w{1,20}:)?v>(\d{1,10})<""")
_END_OF_TEXT = re.compile(rb"</(?:\w{1,20}:)?si>")


class Sheet(NamedTuple):
    name: str
    rows: list[list[Any]]


def read_sheets(path: Path) -> Iterator[Sheet]:
    """The visible sheets. A cell that is merged downwards gives its value to each of its rows."""
    import python_calamine as calamine

    merges = path.suffix.lower() != ".ods"
    # The releases for Python 3.10 have no such option, and always load them.
    options = {"load_merged_cells": merges} if hasattr(calamine, "MergedCellsNotLoaded") else {}
    try:
        _check_archive(path)
        cells = 0
        with calamine.CalamineWorkbook.from_path(path) as book:
            for about in book.sheets_metadata:
                if (about.typ, about.visible) != (
                    calamine.SheetTypeEnum.WorkSheet,
                    calamine.SheetVisibleEnum.Visible,
                ):
                    continue
                sheet = book.get_sheet_by_name(about.name, **options)
                _check_cells(path, cells := cells + (sheet.total_height + 1) * (sheet.total_width + 1))
                rows = sheet.to_python(skip_empty_area=False)
                for (top, column), (bottom, _) in (merges and sheet.merged_cell_ranges) or ():
                    for row in rows[top + 1 : bottom + 1]:
                        row[column : column + 1] = rows[top][column : column + 1]
                yield Sheet(about.name, rows)
    except (calamine.CalamineError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InvalidInput(
            f"{path}: not a readable workbook ({error}); save it again as .xlsx with no password, or as CSV"
        ) from None


def cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _check_archive(path: Path) -> None:
    """Before the reader sets memory aside, since a small file can ask for gigabytes."""
    if not zipfile.is_zipfile(path) or path.suffix.lower() == ".xls":
        return
    with zipfile.ZipFile(path) as archive:
        _check_bytes(path, size := sum(member.file_size for member in archive.infolist()))
        starts = array("I", [0])
        for name in (name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")):
            starts.extend(islice(map(re.Match.end, _END_OF_TEXT.finditer(archive.read(name))), MAX_CELLS + 1))
            _check_cells(path, len(starts) - 1)
        for member in archive.infolist():
            with archive.open(member) as file:  # Reading to its end also checks the size that it claims.
                area, repeated = _measured(file, starts)
            _check_cells(path, area)
            _check_bytes(path, size := size + repeated)


def _measured(xml: IO[bytes], starts: Sequence[int]) -> tuple[int, int]:
    """A sheet's area in cells, and the bytes of shared text that will be copied into them."""
    height = width = repeated = 0
    text = b""
    while chunk := xml.read(2**20):
        if found := _FILLED_CELL.findall(text := text[-256:] + chunk):
            columns, rows = map(set, zip(*found, strict=True))
            height = max(height, *map(int, rows))
            width = max(width, *(reduce(lambda n, letter: 26 * n + letter - 64, c, 0) for c in columns))
        used = (at for at in map(int, _SHARED_TEXT.findall(chunk)) if at + 1 < len(starts))
        repeated += sum(abs(starts[at + 1] - starts[at]) for at in used)
    return height * width, repeated


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InvalidInput(f"{path}: over {MAX_UNPACKED_BYTES:,} bytes unpacked; save the table as CSV")


def _check_cells(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InvalidInput(
            f"{path}: over {MAX_CELLS:,} cells; delete any stray value far from the table, or save it as CSV"
        )
