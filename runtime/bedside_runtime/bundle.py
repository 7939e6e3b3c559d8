"""A bundle: the folder that holds one trained model, and the manifest that vouches for it."""

import hashlib
import json
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from bedside.errors import NotReady

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MODEL_CARD = "model_card.md"
DIGEST_PATTERN = "[0-9a-f]{64}"
PART_BYTES = 2**20
STARTERS = Path(__file__).parent / "starters"

# No separators and no leading dot, so that a manifest cannot point outside its folder.
FILE_NAME_PATTERN = r"^\w[\w.-]*$"
type FileName = Annotated[str, StringConstraints(pattern=FILE_NAME_PATTERN)]


class Stored(BaseModel):
    """Anything kept in a manifest."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class GraphSpec(Stored):
    layout: Literal["tokens", "tensors"]
    """Token rows are packed across requests; rows of tensors run one at a time."""
    cpu: FileName
    gpu: FileName | None
    """The same weights in standard ONNX operators; None for a graph that stays on the CPU."""
    references: FileName
    tolerance: float
    """How far another engine or machine may be from the reference outputs."""


class Manifest(Stored):
    format_version: int = FORMAT_VERSION
    question: str
    name: str
    synthetic: bool
    graphs: dict[str, GraphSpec]
    config: dict[str, Any]
    """The question's own labels, calibration and limits."""
    checksums: dict[FileName, str]


class Part(NamedTuple):
    file: str
    number: int
    content: bytes


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    digest: str

    @classmethod
    def open(cls, folder: Path, digest: str | None = None) -> Self:
        """Read the manifest and check every file against it, and it against `digest`."""
        try:
            content = (folder / MANIFEST).read_bytes()
            if (version := json.loads(content)["format_version"]) > FORMAT_VERSION:
                raise NotReady(
                    f"{folder}: the bundle has format {version}, from a newer Bedside; upgrade Bedside",
                    reason="BUNDLE_TOO_NEW",
                )
            manifest = Manifest.model_validate_json(content)
        except OSError, ValidationError, ValueError, KeyError, TypeError:
            raise damaged(folder, f"{MANIFEST} is missing or unreadable") from None
        for name, expected in manifest.checksums.items():
            _check_file(folder, name, expected)
        if digest not in (None, actual := hashlib.sha256(content).hexdigest()):
            raise damaged(folder, f"{MANIFEST} does not match its digest")
        return cls(folder, manifest, actual)

    def parts(self) -> Generator[Part]:
        """The whole bundle in pieces, to store or to send. An empty file has one too."""
        for name in (MANIFEST, *self.manifest.checksums):
            with (self.folder / name).open("rb") as file:
                for number, content in enumerate(iter(partial(file.read, PART_BYTES), None)):
                    if number and not content:
                        break
                    yield Part(name, number, content)

    def file(self, name: str) -> Path:
        """Only files that the manifest vouches for are ever read."""
        if name not in self.manifest.checksums:
            raise damaged(self.folder, f"the manifest does not list {name}")
        return self.folder / name

    def optional_file(self, name: str) -> Path | None:
        return self.file(name) if name in self.manifest.checksums else None


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check_file(folder: Path, name: str, expected: str) -> None:
    try:
        if not (folder / name).is_file():
            raise damaged(folder, f"{name} is missing")
        if checksum(folder / name) != expected:
            raise damaged(folder, f"{name} does not match its checksum")
    except OSError as error:
        raise damaged(folder, f"{name} cannot be read ({error.strerror})") from None


def damaged(folder: Path, cause: str) -> NotReady:
    return NotReady(
        f"{folder}: the bundle is damaged: {cause}; copy or train it again", reason="BUNDLE_DAMAGED"
    )


def find_bundles(folder: Path) -> list[Bundle]:
    """The bundle that `folder` is, or those that it holds."""
    if not folder.is_dir():
        raise NotReady(
            f"{folder}: no such folder; give the one that `bedside train` wrote", reason="NO_MODEL"
        )
    if _looks_like_bundle(folder):
        return [Bundle.open(folder)]
    inside = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    if bundles := [Bundle.open(path) for path in inside if _looks_like_bundle(path)]:
        return bundles
    raise NotReady(f"{folder}: no bundle here; give the folder that `bedside train` wrote", reason="NO_MODEL")


def _looks_like_bundle(folder: Path) -> bool:
    """One that lost its manifest must be refused, not passed over in favour of a starter."""
    return (folder / MANIFEST).exists() or (folder / MODEL_CARD).exists()
