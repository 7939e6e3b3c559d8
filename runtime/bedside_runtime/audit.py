"""The audit record: who asked what kind of question and with what result, without the patient's words."""

import os
import random
import time
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import FieldDescriptor, FileDescriptor

from bedside import v1
from bedside.errors import InvalidInput

MAX_ID_CHARACTERS = 256
ID_PATTERN = "[0-9a-f]{32}"
ANSWERED, ABSTAINED = "ANSWERED", "ABSTAINED"

KEPT_TEXT = {
    "Department.id",
    "Disease.code",
    "Error.field",
    "Error.reason",
    "Finding.factor",
    "Finding.status",
    "ModelRef.name",
    "NextDiagnosis.code",
    "OutcomeRisk.outcome",
    "RedFlag.id",
}
"""The only text of a result that is stored: a model's own labels. A new field is dropped until it is here."""
_DROPPED_MESSAGES = {".bedside.v1.WeighedEvent"}

type Pseudonym = Callable[[str], str | None]

_random = random.Random()
# Forked workers would draw the same ids, and the trail keeps one row for each id.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


class AuditRecord(NamedTuple):
    id: str
    time: datetime
    caller: str
    user_pseudonym: str | None
    patient_pseudonym: str | None
    kind: str
    outcome: str
    """ANSWERED, ABSTAINED, or an error's reason."""
    models: str
    """The digests of the models that answered, with spaces between."""
    result: bytes
    """A serialised `v1.Result`: its numbers, enums and offsets, and of its text only KEPT_TEXT."""
    detail: str | None = None


def new_id() -> str:
    """Ids sort by time, so the trail's index grows at one end."""
    return f"{time.time_ns():016x}{_random.getrandbits(64):016x}"


def check_id(field: str, value: str) -> None:
    if len(value) > MAX_ID_CHARACTERS:
        raise InvalidInput.at(field, f"is over {MAX_ID_CHARACTERS} characters; send a shorter id")


def record(
    answer_id: str, now: datetime, caller: str, item: v1.Item, result: v1.Result, pseudonym: Pseudonym
) -> AuditRecord:
    user_id = patient_id = ""
    if kind := item.WhichOneof("request"):
        request = getattr(item, kind)
        user_id, patient_id = request.subject.user_id, request.subject.patient_id
        if not patient_id and hasattr(request, "patient"):
            patient_id = request.patient.id
    outcome, digests = result.error.reason or ABSTAINED, []
    for section in sections(result):
        digests.append(section.model.digest)
        if not section.HasField("abstention"):
            outcome = ANSWERED
    return AuditRecord(
        answer_id,
        now,
        caller,
        pseudonym(user_id),
        pseudonym(patient_id),
        kind or "",
        outcome,
        " ".join(filter(None, digests)),
        redacted(result),
    )


def sections(result: v1.Result) -> list[Any]:
    """The parts of a result that each have a model, an input report and perhaps an abstention."""
    if (kind := result.WhichOneof("outcome")) in (None, "error"):
        return []
    response = getattr(result, str(kind))
    if hasattr(response, "model"):
        return [response]
    return [part for _, part in response.ListFields() if hasattr(part, "model")]


def redacted(result: v1.Result) -> bytes:
    """Read as a message that lacks the private fields, a result loses them at protobuf's own speed."""
    kept = _redacted_type().FromString(result.SerializeToString())
    kept.DiscardUnknownFields()
    return bytes(kept.SerializeToString())


@cache
def _redacted_type() -> Any:
    pool = descriptor_pool.DescriptorPool()
    for file in dict.fromkeys(_with_imports(v1.SERVICE.file)):
        schema = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        for message in schema.message_type:
            _drop_private_fields(message)
        pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(v1.Result.DESCRIPTOR.full_name))


def _with_imports(file: FileDescriptor) -> list[FileDescriptor]:
    return [*(each for imported in file.dependencies for each in _with_imports(imported)), file]


def _drop_private_fields(message: descriptor_pb2.DescriptorProto) -> None:
    for field in list(message.field):
        is_text = field.type in (FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_BYTES)
        if (
            is_text and f"{message.name}.{field.name}" not in KEPT_TEXT
        ) or field.type_name in _DROPPED_MESSAGES:
            message.field.remove(field)
    for nested in message.nested_type:
        nested.options.map_entry = False  # A map's entry may not lose its key, as a plain message may.
        _drop_private_fields(nested)
