"""Users' text files, gzipped or not: read within limits, and written whole."""

import errno
import gzip
import io
import os
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from bedside.errors import InvalidInput

DEFAULT_ENCODING = "utf-8-sig"
MAX_TEXT_LENGTH = 128 * 2**20
"""Characters held at once, after unpacking: one line, or one file that is read whole."""
MAX_PACKING = 200
"""How many times larger a gzip file may become. Records pack about 10 to 1, and a bomb 1,000 to 1."""
_ANY_PACKING_BYTES = 4 * 2**20


def text_suffix(path: Path) -> str:
    """The suffix that says what a file holds: ".csv" for "Visits.CSV.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_is_file(path: Path) -> None:
    """A file is opened more than once, so a pipe would lose its beginning."""
    if path.exists() and not path.is_file():
        remedy = "name one file in it" if path.is_dir() else "save what it gives to a file first"
        raise InvalidInput(f"{path}: is a {'folder' if path.is_dir() else 'pipe or a device'}; {remedy}")


class _Unpacked(gzip.GzipFile):
    def read1(self, size: int = -1) -> bytes:
        if self.myfileobj and self.tell() > max(_ANY_PACKING_BYTES, MAX_PACKING * self.myfileobj.tell()):
            raise InvalidInput(f"{self.name}: unpacks to over {MAX_PACKING} times its size; unpack it first")
        return super().read1(size)


def check_packing(path: Path) -> None:
    """For a reader that unpacks the file by itself."""
    if path.suffix.lower() == ".gz":
        with (
            _Unpacked(path) as file,
            suppress(OSError, EOFError, zlib.error),
        ):  # Those are the reader's to report.
            while file.read1(2**20):
                pass


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Line ends are left as they are. A failure to open or to decode becomes InvalidInput."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InvalidInput(f"--encoding: {encoding!r} is not a known encoding") from None
    try:
        check_is_file(path)
        with (
            _Unpacked(path) if path.suffix.lower() == ".gz" else path.open("rb") as content,
            io.TextIOWrapper(content, encoding, newline="") as file,
        ):
            # UTF-16 without its mark decodes as UTF-8, with a NUL beside each letter.
            if "\0" in file.read(64):
                raise UnicodeError
            file.seek(0)
            yield file
    except UnicodeError:
        raise InvalidInput(
            f"{path}: not {encoding.removesuffix('-sig')} text; "
            "save it as UTF-8 or name its encoding, such as --encoding gbk or --encoding utf-16"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


def read_text(path: Path, encoding: str, limit: int | None = None) -> str:
    limit = limit or MAX_TEXT_LENGTH
    with open_text(path, encoding) as file:
        if len(text := file.read(limit + 1)) > limit:
            raise InvalidInput(f"{path}: over {limit:,} characters; split it")
        return text


def read_lines(path: Path, encoding: str, limit: int | None = None) -> Generator[str, None, None]:
    limit = limit or MAX_TEXT_LENGTH
    with open_text(path, encoding) as file:
        while line := file.readline(limit + 1):
            if len(line) > limit:
                raise InvalidInput(f"{path}: a line is over {limit:,} characters; split it")
            yield line


@contextmanager
def new_file(path: Path, encoding: str, mode: int = 0o666) -> Iterator[TextIO]:
    """The file appears whole or not at all, and never in another's place."""
    _check_absent(path)
    draft = path.with_name(f".{path.name}.unfinished")
    try:
        draft.unlink(missing_ok=True)  # A run that was killed leaves one.
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with os.fdopen(descriptor, "w", encoding=encoding, newline="") as file:
            yield file
        _check_absent(path)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def _check_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
