"""What an EHR sends, checked. Its `fhirServer` and `fhirAuthorization` are never read."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

from pydantic import BaseModel, Field, ValidationError

from bedside import read_fhir, read_patients, v1
from bedside.errors import InvalidInput
from bedside_runtime.audit import MAX_ID_CHARACTERS
from bedside_server.gateway.bodies import Json

MAX_FEEDBACK = 100

_Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARACTERS)]


class _Context(BaseModel):
    userId: _Id
    patientId: _Id


class _Invocation(BaseModel):
    hook: str
    hookInstance: _Id
    context: _Context
    prefetch: dict[str, Any] | None = None


class _Coding(BaseModel):
    code: str = ""


class _OverrideReason(BaseModel):
    """Without `userComment`: free text may name the patient, and so stays out of the audit trail."""

    reason: _Coding | None = None


class Verdict(BaseModel):
    card: UUID
    outcome: Literal["accepted", "overridden"]
    overrideReason: _OverrideReason | None = None


class _Feedback(BaseModel):
    feedback: list[Verdict] = Field(min_length=1, max_length=MAX_FEEDBACK)


class Call(NamedTuple):
    request: v1.RiskRequest
    failed: list[str]
    """The prefetch keys that hold an error in place of data."""


def read_call(hook: str, keys: Sequence[str], document: Json) -> Call:
    invocation = _checked(_Invocation, document)
    if invocation.hook != hook:
        raise InvalidInput.at("hook", f"must be {hook} for this service; /cds-services lists the others")
    sent, context = invocation.prefetch or {}, invocation.context
    if missing := [key for key in keys if key not in sent]:
        raise InvalidInput(
            f"prefetch: lacks {', '.join(missing)}, and Bedside calls no FHIR server; send each, as null if "
            "there is no data, or have the operator ask for less with --prefetch",
            reason="PREFETCH_MISSING",
            field=f"prefetch.{missing[0]}",
        )
    prefetch = {key: sent[key] for key in keys}
    failed = [key for key, part in prefetch.items() if _has_failed(key, part)]
    subject = v1.Subject(patient_id=context.patientId, user_id=context.userId)
    return Call(v1.RiskRequest(patient=_patient(prefetch, context.patientId), subject=subject), failed)


def read_feedback(document: Json) -> list[Verdict]:
    return _checked(_Feedback, document).feedback


def _has_failed(key: str, part: Any) -> bool:
    if part is None:
        return False
    kind = part.get("resourceType") if isinstance(part, dict) else None
    if kind not in ("Bundle", "OperationOutcome", key):
        raise InvalidInput.at(f"prefetch.{key}", "must be the result of its query, or null for no data")
    if not isinstance(part.get("entry", []), list):
        raise InvalidInput.at(f"prefetch.{key}.entry", "must be an array")
    return bool(kind == "OperationOutcome")


def _patient(prefetch: Json, patient_id: str) -> v1.Patient:
    try:
        patients = read_patients({"prefetch": prefetch})
    except InvalidInput:  # With no data at all, this gives an empty record; any other fault comes again.
        return read_fhir({"prefetch": prefetch}, patient_id=patient_id)
    if [patient.id for patient in patients] != [patient_id]:
        raise InvalidInput.at(
            "context.patientId", "the prefetch holds another patient's records; send this one's"
        )
    return patients[0]


def _checked[M: BaseModel](model: type[M], document: Json) -> M:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        # Pydantic's own words for these two name a class or quote the input.
        problems = {"model_type": "must be an object", "uuid_parsing": "must be a card's uuid"}
        raise InvalidInput.at(path[1:], problems.get(first["type"], first["msg"].lower())) from None
