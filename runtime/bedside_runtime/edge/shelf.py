"""The bundles pulled from one server, and the permit that says which of them a caller may use."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path

from filelock import FileLock
from google.protobuf.message import DecodeError

from bedside import v1
from bedside.errors import NotReady
from bedside_runtime.bundle import DIGEST_PATTERN, FILE_NAME_PATTERN, Bundle

MAX_PULL_BYTES = 4 * 2**30
MAX_PULL_FILES = 1000

type Fetch = Callable[[list[str]], Iterator[v1.PullModelsResponse]]


class Shelf:
    """A pull takes effect in one step, when its permit replaces the last one."""

    def __init__(self, folder: Path, credential: str) -> None:
        self._folder, self._bundles = folder, folder / "bundles"
        self._permit = folder / f"{credential}.permit"

    def permit(self) -> v1.EdgePermit | None:
        return _read_permit(self._permit)

    def forget_permit(self) -> None:
        self._permit.unlink(missing_ok=True)

    def bundle(self, digest: str) -> Bundle:
        return Bundle.open(self._bundles / digest, digest)

    def pull(self, fetch: Fetch) -> v1.EdgePermit:
        draft = self._folder / "draft"
        with explaining_disk(self._folder), FileLock(self._folder / "pull.lock"):
            _remove(draft)  # A pull that was killed leaves one.
            draft.mkdir()
            self._bundles.mkdir(exist_ok=True)
            try:
                return self._pull(fetch, draft)
            finally:
                _remove(draft)

    def _pull(self, fetch: Fetch, draft: Path) -> v1.EdgePermit:
        held = list(self._sound_digests())
        messages = fetch(held)
        permit = next(messages, v1.PullModelsResponse()).permit
        if not permit.caller or not all(re.fullmatch(DIGEST_PATTERN, d) for d in permit.digests.values()):
            raise _bad_pull("began with no valid permit")
        wanted = set(permit.digests.values()).difference(held)
        _receive((message.part for message in messages), wanted, draft)
        for digest in wanted:
            try:
                Bundle.open(draft / digest, digest)
            except NotReady as error:
                raise _bad_pull(f"failed its check ({error.reason})") from None
        for digest in wanted:
            _remove(self._bundles / digest)
            (draft / digest).rename(self._bundles / digest)
        if permit != self.permit():
            _write(draft / "permit", iter([permit.SerializeToString()]))
            (draft / "permit").replace(self._permit)
        self._remove_unused()
        return permit

    def _sound_digests(self) -> Iterator[str]:
        for folder in self._bundles.iterdir():
            with suppress(NotReady):
                yield self.bundle(folder.name).digest

    def _remove_unused(self) -> None:
        permits = filter(None, map(_read_permit, self._folder.glob("*.permit")))
        used = {digest for permit in permits for digest in permit.digests.values()}
        for folder in self._bundles.iterdir():
            if folder.name not in used:
                _remove(folder)


@contextmanager
def explaining_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NotReady(
            f"{folder}: cannot be written ({error.strerror}); free some space, or set BEDSIDE_DATA_DIR"
        ) from None


def _receive(parts: Iterator[v1.BundlePart], wanted: set[str], draft: Path) -> None:
    files = groupby(_limited(parts), lambda part: (part.digest, part.file))
    for count, ((digest, name), of_file) in enumerate(files, 1):
        if count > MAX_PULL_FILES:
            raise _bad_pull(f"held over {MAX_PULL_FILES:,} files")
        if digest not in wanted or not re.fullmatch(FILE_NAME_PATTERN, name):
            raise _bad_pull("held a file that belongs to no bundle")
        (draft / digest).mkdir(exist_ok=True)
        _write(draft / digest / name, (part.content for part in of_file))


def _limited(parts: Iterator[v1.BundlePart]) -> Iterator[v1.BundlePart]:
    size = 0
    for part in parts:
        if (size := size + len(part.content)) > MAX_PULL_BYTES:
            raise _bad_pull(f"held over {MAX_PULL_BYTES:,} bytes")
        yield part


def _write(path: Path, chunks: Iterator[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def _read_permit(path: Path) -> v1.EdgePermit | None:
    with suppress(OSError, DecodeError):
        if (permit := v1.EdgePermit.FromString(path.read_bytes())).audit_key:
            return permit
    return None


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _bad_pull(problem: str) -> NotReady:
    return NotReady(
        f"the pull {problem}, so the last one is kept; check the server's bundles and pull again",
        reason="PULL_REFUSED",
    )
