"""Table files into frames of text, each row with its file and line."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import chain, islice
from pathlib import Path

import polars as pl

from bedside.errors import InvalidInput
from bedside.files import check_packing, text_suffix
from bedside.readers.limits import MAX_FILES
from bedside.tables import DEFAULT_ENCODING, SYNONYMS, WORKBOOK_SUFFIXES, Table, column_key, open_table
from bedside_training.cohorts.problems import Problems

_TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}
_BATCH_ROWS = 100_000
MAX_PARQUET_PACKING = 2000
"""How many times its size a Parquet file may take in memory, once past _ANY_PACKING_BYTES."""
_ANY_PACKING_BYTES = 2**28
_CELL_BYTES = 16


def table_name(path: Path) -> str:
    """A table's name in lower case, without its suffixes; empty for a file that is not a table."""
    is_table = (suffix := text_suffix(path)) in {*_TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, ".parquet"}
    return (
        path.name.lower().rpartition(suffix)[0] if is_table and not path.name.startswith((".", "~$")) else ""
    )


def tables_in(folder: Path) -> dict[str, list[Path]]:
    """The tables of a folder and its subfolders by name. A subfolder may also be one table in parts."""
    found: dict[str, list[Path]] = {}
    paths = list(islice(chain(folder.glob("*"), folder.glob("*/*")), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise InvalidInput(f"{folder}: over {MAX_FILES:,} files; give the folder that holds only the tables")
    for path in sorted(paths):
        if path.is_file() and (name := table_name(path)):
            is_part = path.parent != folder and (name.isdigit() or name.startswith("part"))
            found.setdefault(path.parent.name.lower() if is_part else name, []).append(path)
    return found


def no_rows(columns: Iterable[str]) -> pl.DataFrame:
    """An empty frame of the shape that is read."""
    return pl.DataFrame(schema=dict.fromkeys(columns, pl.String)).with_columns(
        line=pl.lit(0, pl.UInt32), file=pl.lit("", pl.Categorical())
    )


class TableFile:
    """A CSV, gzip, Excel or Parquet file. Its header is the first row that has the anchor column."""

    def __init__(self, path: Path, anchor: str, own_name: str = "", encoding: str = DEFAULT_ENCODING) -> None:
        self.path = path
        self._table: Table | None = None
        if path.suffix.lower() != ".parquet":
            renamed = {anchor: own_name} if own_name else None
            self._table = open_table(path, [anchor], renamed=renamed, encoding=encoding)
            self.header = list(self._table.header)
            return
        try:
            self._types = pl.read_parquet_schema(path)
            self.header = list(self._types)
        except pl.exceptions.PolarsError, OSError:
            raise InvalidInput(f"{path}: not a readable Parquet file") from None
        if self.find(own_name or anchor) is None:
            raise missing_column(path, anchor, own_name)

    def find(self, *names: str) -> int | None:
        """The position of the first of these columns, or of their usual synonyms, that is present."""
        keys = [column_key(cell) for cell in self.header]
        for key in (column_key(n) for name in names for n in (name, *SYNONYMS.get(name, ()))):
            if keys.count(key) > 1:
                raise InvalidInput(f"{self.path}: two columns could be {names[0]!r}; rename one")
            if key in keys:
                return keys.index(key)
        return None

    def find_all(self, names: str) -> list[int]:
        """The positions for a name, a pattern such as DX_*, or several of these with commas between."""
        if "*" not in names and (only := self.find(names)) is not None:
            return [only]
        patterns = ["*".join(map(column_key, name.split("*"))) for name in names.split(",")]
        keys = map(column_key, self.header)
        return [at for at, key in enumerate(keys) if any(fnmatchcase(key, pattern) for pattern in patterns)]

    def numeric(self, at: int) -> pl.Expr:
        """Whether a row holds this column as a number, and so without its outer zeros."""
        if self._table is None:
            return pl.lit(self._types[self.header[at]].is_numeric())
        lines = replace(self._table, columns={"cell": at}).numeric_lines("cell")
        return pl.col("line").is_in(list(lines))

    def read(self, columns: Mapping[str, int | None], problems: Problems) -> pl.DataFrame:
        """The columns as stripped text: null where empty or absent. Rows with nothing in them are skipped."""
        present = {name: at for name, at in columns.items() if at is not None}
        frame = self._cells(present, problems)
        absent = [pl.lit(None, pl.String).alias(name) for name in columns if name not in present]
        return frame.with_columns(*absent, file=pl.lit(str(self.path), pl.Categorical()))

    def _cells(self, columns: Mapping[str, int], problems: Problems) -> pl.DataFrame:
        if self._table is None:
            rows = pl.scan_parquet(self.path, glob=False).select(
                *(pl.nth(at).cast(pl.String).alias(name) for name, at in columns.items())
            )
            try:
                _check_parquet_packing(self.path, rows, len(columns))
                return _stripped(rows.with_row_index("line", offset=1), columns)
            except pl.exceptions.PolarsError:
                raise InvalidInput(f"{self.path}: damaged, or a column holds lists; save it again") from None
        if self._table.encoding == DEFAULT_ENCODING and self.path.suffix.lower() not in WORKBOOK_SUFFIXES:
            check_packing(self.path)
            try:
                if not (frame := _stripped(_scan(self._table, columns), columns)).is_empty():
                    return frame
            except pl.exceptions.PolarsError, OSError:
                pass  # Polars does not say where a file is irregular. The row reader does.
        table = replace(self._table, wanted=list(columns), columns=columns)
        return _stripped(pl.concat(_batches(table, problems)).lazy(), columns)


def missing_column(path: Path, name: str, own_name: str = "") -> InvalidInput:
    return InvalidInput(
        f"{path}: no column named {own_name or name!r}; "
        f"add it to the header row, or name yours with --column {name}=NAME"
    )


def _check_parquet_packing(path: Path, rows: pl.LazyFrame, width: int) -> None:
    """Rows are counted first, since that reads none of them."""
    room = max(_ANY_PACKING_BYTES, MAX_PARQUET_PACKING * path.stat().st_size)
    room -= _CELL_BYTES * width * pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
    text = rows.select(pl.sum_horizontal(pl.all().str.len_bytes().cast(pl.UInt64).sum()))
    if room < 0 or text.collect(engine="streaming").item() > room:
        raise InvalidInput(f"{path}: unpacks to over {MAX_PARQUET_PACKING:,} times its size; save it as CSV")


def _scan(table: Table, columns: Mapping[str, int]) -> pl.LazyFrame:
    schema = {f"_{at}": pl.String for at in range(len(table.header))}
    rows = pl.scan_csv(
        table.path,
        has_header=False,
        separator=table.separator,
        skip_lines=table.header_line - 1,
        schema=schema,
        glob=False,
    )
    height = 1 + pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    filled = pl.any_horizontal(pl.all().str.strip_chars() != "")
    # A quote that follows a space is not taken as one here, so it is left over.
    cells = (pl.nth(at).str.replace(r'^ +"(.*)"$', "$1").alias(name) for name, at in columns.items())
    return (
        rows.select(*cells, height=height, filled=filled)
        .with_columns(line=pl.col("height").cum_sum() - pl.col("height") + table.header_line)
        .filter(pl.col("line") > table.header_line, "filled")
    )


def _batches(table: Table, problems: Problems) -> Iterator[pl.DataFrame]:
    def sound_rows() -> Iterator[Sequence[object]]:
        for row in table.rows():
            if row.problem:
                problems.add(str(table.path), row.problem, dropped=True, lines=[row.line])
            else:
                yield *row.cells.values(), row.line

    schema = {**dict.fromkeys(table.wanted, pl.String), "line": pl.UInt32}
    yield pl.DataFrame(schema=schema)
    rows = sound_rows()
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield pl.DataFrame(batch, schema=schema, orient="row")


def _stripped(rows: pl.LazyFrame, columns: Mapping[str, int]) -> pl.DataFrame:
    cells = (pl.col(name).str.strip_chars().replace("", None) for name in columns)
    return rows.select(*cells, pl.col("line").cast(pl.UInt32)).collect(engine="streaming")


class Folder:
    """A folder of tables whose names and columns a standard fixes."""

    def __init__(self, path: Path, encoding: str, problems: Problems) -> None:
        self.path = path
        self.tables = tables_in(path)
        self.encoding = encoding
        self.problems = problems

    def read(self, table: str, required: Mapping[str, str], **optional: str) -> pl.DataFrame:
        """Columns under new names; "a|b" takes the first that is present. An absent table has no rows."""
        wanted = {name: own.split("|") for name, own in {**required, **optional}.items()}
        frames = [no_rows(wanted)]
        anchor = next(own for own in required.values() if "|" not in own)
        for path in self.tables.get(table, ()):
            file = TableFile(path, anchor, encoding=self.encoding)
            columns = {name: file.find(*spellings) for name, spellings in wanted.items()}
            if missing := [wanted[name][0] for name in required if columns[name] is None]:
                raise InvalidInput(f"{path}: no column named {missing[0]!r}; export the table whole")
            frames.append(file.read(columns, self.problems).select(frames[0].columns))
        return pl.concat(frames)
