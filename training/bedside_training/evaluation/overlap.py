"""Noticing that a model is being scored on patients it was fitted to, without keeping any patient's id.

A bundle keeps two things. Digests of whole sets of patients recognise the same data exactly. A count
sketch, in which each number is the sum of about twenty patients' random signs, shows when many of a set
were fitted to, while the sign of any one patient is lost among the others.
"""

import hashlib
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from bedside_runtime.bundle import Bundle, Stored
from bedside_training.datasets import MIN_PATIENTS, Record

FINGERPRINTS = "fingerprints.json"

_PATIENTS_PER_SUM = 2 * MIN_PATIENTS
_MAX_SUMS = 8192
_ALARM = 3.5
"""In standard deviations: unrelated patients pass it about once in 4,000 times."""

type AnyRecords = Sequence[Record[Any]]


class Overlap(Stored):
    """How many of the scored patients the model was fitted or calibrated to."""

    status: Literal["found", "none", "not_detected", "unknown"]
    share: float | None = None
    """Where it is found."""
    could_miss: float | None = None
    """Where it is not detected: the share that would be detected half of the time."""

    @property
    def found(self) -> bool:
        return self.status == "found"

    def __str__(self) -> str:
        return {
            "found": (
                f"Evaluated on training data: the model was fitted to about {self.share or 0:.0%} of these "
                "patients, so the figures flatter it. Evaluate it on other patients."
            ),
            "none": "These patients were held out when the model was fitted.",
            "not_detected": (
                "No overlap with the training data was detected. "
                f"The check is likely to miss an overlap of under {self.could_miss or 0:.0%} of these patients."
            ),
            "unknown": "Overlap with the training data is not assessed: the bundle cannot tell for these patients.",
        }[self.status]


class Fingerprint(Stored):
    sets: dict[str, float]
    """By the digest of a whole set of patients, the share of them that were fitted to."""
    patients: int
    sums: list[int]

    @classmethod
    def of(cls, fitted: Sequence[AnyRecords], others: Sequence[AnyRecords]) -> Self:
        """From the parts of a data set that were fitted to, and its other parts."""
        parts = [_keys(part) for part in (*fitted, *others)]
        seen = set[bytes]().union(*parts[: len(fitted)])
        sets = {
            _digest(keys): round(len(keys & seen) / len(keys), 2)
            for keys in (*parts, seen, seen.union(*parts))
            if len(keys) >= MIN_PATIENTS
        }
        size = min(len(seen) // _PATIENTS_PER_SUM, _MAX_SUMS)
        sums = np.bincount(*_places_and_signs(seen, size), size).astype(int).tolist() if size else []
        return cls(sets=sets, patients=len(seen), sums=sums)

    def overlap(self, keys: set[bytes]) -> Overlap:
        if (share := self.sets.get(_digest(keys))) is not None:
            return Overlap(status="found", share=share) if share else Overlap(status="none")
        if not any(self.sums) or not keys:
            return Overlap(status="unknown")
        sums = np.array(self.sums, float)
        places, signs = _places_and_signs(keys, len(sums))
        agreement, noise = sums[places] @ signs, math.hypot(*sums[places])
        if_all_were_fitted = len(keys) * (sums @ sums) / self.patients
        if agreement > _ALARM * noise:
            return Overlap(status="found", share=round(min(agreement / if_all_were_fitted, 1), 2))
        if 0 < (least := _ALARM * noise / if_all_were_fitted) < 1:
            return Overlap(status="not_detected", could_miss=math.ceil(least * 100) / 100)
        return Overlap(status="unknown")


_FILE = TypeAdapter(list[Fingerprint])


def load_fingerprints(bundle: Bundle) -> list[Fingerprint]:
    """One for the training, and one for each recalibration since."""
    path = bundle.optional_file(FINGERPRINTS)
    return _FILE.validate_json(path.read_bytes()) if path else []


def save_fingerprints(folder: Path, fingerprints: list[Fingerprint]) -> None:
    (folder / FINGERPRINTS).write_bytes(_FILE.dump_json(fingerprints))


def find_overlap(fingerprints: Sequence[Fingerprint], records: AnyRecords) -> Overlap:
    """The most worrying of the fingerprints' answers."""
    keys = _keys(records)
    order = ("none", "not_detected", "unknown", "found")
    return max(
        (fingerprint.overlap(keys) for fingerprint in fingerprints),
        key=lambda each: (order.index(each.status), each.share or each.could_miss or 0),
        default=Overlap(status="unknown"),
    )


def _keys(records: AnyRecords) -> set[bytes]:
    """A patient is an id and a first date, so that a longer history is still theirs and another
    hospital's patient 1 is not. Without a date, the record's content takes its place."""
    first: dict[str, str] = {}
    for record in records:
        mark = record.day.isoformat() if record.day else _sha256(repr(record.value)).hex()
        first[record.patient] = min(mark, first.get(record.patient, mark))
    return {_sha256(f"{patient}\n{mark}") for patient, mark in first.items()}


def _sha256(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _digest(keys: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(keys))).hexdigest()


def _places_and_signs(keys: Iterable[bytes], size: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    words = np.frombuffer(b"".join(keys), "<u4").reshape(-1, 8).astype(np.int64)
    return words[:, 0] % size, words[:, 1] % 2 * 2 - 1
