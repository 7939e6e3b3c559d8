"""Audit records on their way from a client to its server, sealed so that only the server can read them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from google.protobuf.message import DecodeError

from bedside import v1
from bedside.requests import KIND_OF_REQUEST
from bedside_runtime.audit import ID_PATTERN, AuditRecord, Pseudonym, redacted

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)
_PURPOSE = b"bedside edge rows"
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_SHAPES = {
    "id": ID_PATTERN,
    "kind": "|".join(["", *KIND_OF_REQUEST.values()]),
    "outcome": "[A-Z_]{1,64}",
    "models": "([0-9a-f]{64} ?){0,16}",
}


def seal(records: Sequence[AuditRecord], permit: v1.EdgePermit) -> bytes:
    """A client has no key for pseudonyms, so its records hold the ids themselves."""
    rows = [
        v1.EdgeRow(
            id=record.id,
            time_micros=(record.time - _EPOCH) // _MICROSECOND,
            user_id=record.user_pseudonym,
            patient_id=record.patient_pseudonym,
            kind=record.kind,
            outcome=record.outcome,
            models=record.models,
            result=record.result,
        )
        for record in records
    ]
    content = v1.EdgeRows(caller=permit.caller, signature=permit.signature, rows=rows).SerializeToString()
    return _SUITE.encrypt(content, X25519PublicKey.from_public_bytes(permit.audit_key), _PURPOSE)


def unseal(parcel: bytes, key: X25519PrivateKey, pseudonym: Pseudonym) -> tuple[bytes, list[AuditRecord]]:
    """The permit's signature, yet to be checked, and the records. Raises ValueError for a bad parcel."""
    try:
        content = v1.EdgeRows.FromString(_SUITE.decrypt(parcel, key, _PURPOSE))
        return content.signature, [_record(row, content.caller, pseudonym) for row in content.rows]
    except InvalidTag, DecodeError, OverflowError:
        raise ValueError("the parcel is damaged, or sealed to another key") from None


def _record(row: v1.EdgeRow, caller: str, pseudonym: Pseudonym) -> AuditRecord:
    if not all(re.fullmatch(shape, getattr(row, name)) for name, shape in _SHAPES.items()):
        raise ValueError("a row is malformed")
    return AuditRecord(
        row.id,
        _EPOCH + row.time_micros * _MICROSECOND,
        caller,
        pseudonym(row.user_id),
        pseudonym(row.patient_id),
        row.kind,
        row.outcome,
        row.models,
        redacted(v1.Result.FromString(row.result)),
    )
