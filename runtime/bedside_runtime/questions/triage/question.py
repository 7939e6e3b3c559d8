"""Answering a complaint: red flags first, then the model."""

from collections.abc import Mapping, Sequence

from bedside import v1
from bedside.errors import InvalidInput
from bedside_runtime.ages import DAYS_PER_YEAR
from bedside_runtime.bundle import Bundle
from bedside_runtime.graphs import Graph
from bedside_runtime.questions.triage.complaint import (
    Complaint,
    checked_age,
    checked_sex,
    checked_text,
    language_of,
)
from bedside_runtime.questions.triage.config import ENCODER, EXTRA_RED_FLAGS, Language, TriageConfig
from bedside_runtime.questions.triage.drivers import find_drivers
from bedside_runtime.questions.triage.model import Case, Opinion, TriageModel
from bedside_runtime.questions.triage.red_flags import RedFlags
from bedside_runtime.ranking import checked_top_k
from bedside_runtime.steps import Steps, run

DEFAULT_DEPARTMENTS = 3
DEFAULT_DISEASES = 5
UNDER_TRIAGE_COST = 2
"""One level too low is taken to cost this many times as much as one level too high."""

_LANGUAGE_NAMES = {"en": "English", "zh": "Chinese"}


class Triage:
    def __init__(self, bundle: Bundle, graphs: Mapping[str, Graph]) -> None:
        self.config = TriageConfig.model_validate(bundle.manifest.config)
        self.model = TriageModel(bundle, self.config, graphs[ENCODER])
        self._red_flags = RedFlags(bundle.optional_file(EXTRA_RED_FLAGS))
        self.labels: Mapping[str, Sequence[str]] = {name: s.ids for name, s in self.model.scorers.items()}

    def answer(self, request: v1.TriageRequest) -> Steps[v1.TriageResponse]:
        text = checked_text(request.text)
        language = language_of(text)
        response = v1.TriageResponse()
        age, invalid = None, None
        try:
            age = checked_age(request.age)
            complaint = Complaint(text, age, checked_sex(request.sex))
            top_k = checked_top_k(request.top_k)
        except InvalidInput as error:
            invalid = error
        if flags := self._red_flags.find(
            text, None if age is None else age * DAYS_PER_YEAR, language or "en"
        ):
            response.red_flags.extend(flags)
            response.urgency = v1.URGENCY_EMERGENCY
        if invalid and not flags:
            raise invalid
        if invalid:
            return _abstain(response, v1.Abstention.REASON_INVALID_INPUT, str(invalid))
        if not any(map(str.isalpha, text)):
            return self._out_of_scope(response, "not_medical")
        if language is None or language not in self.config.languages:
            return self._out_of_scope(response, "other_language")

        try:
            return (yield from self._predicted(response, complaint, language, top_k, request.explain))
        except Exception:
            if not flags:
                raise
        flagged = v1.TriageResponse(red_flags=flags, urgency=v1.URGENCY_EMERGENCY)
        return _abstain(flagged, v1.Abstention.REASON_MODEL_FAILED, "the model failed; tell the operator")

    def _predicted(
        self, response: v1.TriageResponse, complaint: Complaint, language: Language, top_k: int, explain: bool
    ) -> Steps[v1.TriageResponse]:
        if (read := complaint.as_read()) is not complaint:
            response.input_report.notes.add(
                kind=v1.InputNote.KIND_MAPPED, field="age", detail="taken from the text", count=1
            )
        case = Case(read, complaint, top_k or DEFAULT_DISEASES)
        [opinion] = yield from run(self.model, [case])
        if opinion.scope != "complaint":
            return self._out_of_scope(response, opinion.scope)
        if opinion.ranked.get("department", opinion.ranked.get("disease")) == []:
            message = "none of this model's labels fits a patient of this age and sex"
            return _abstain(response, v1.Abstention.REASON_OUTSIDE_POPULATION, message)
        self._name_labels(response, opinion, language, top_k or DEFAULT_DEPARTMENTS)
        if explain:
            response.drivers.extend((yield from find_drivers(self.model, case, opinion)))
        return response

    def _name_labels(
        self, response: v1.TriageResponse, opinion: Opinion, language: Language, departments: int
    ) -> None:
        scorers = self.model.scorers
        if scorer := scorers.get("department"):
            add, ids, names = response.departments.add, scorer.ids, scorer.names[language]
            for index, chance in opinion.ranked["department"][:departments]:
                add(id=ids[index], name=names[index], probability=chance)
        if scorer := scorers.get("disease"):
            add_disease, ids, names = response.diseases.add, scorer.ids, scorer.names[language]
            for index, chance in opinion.ranked["disease"]:
                add_disease(code=ids[index], name=names[index], probability=chance)
        if not response.red_flags and (scorer := scorers.get("urgency")):
            chances = opinion.chances["urgency"].tolist()
            response.urgency = _cautious_urgency(dict(zip(scorer.ids, chances, strict=True)))

    def _out_of_scope(self, response: v1.TriageResponse, scope: str) -> v1.TriageResponse:
        if scope == "not_medical":
            message = "this does not read as a health complaint; describe the symptoms"
            return _abstain(response, v1.Abstention.REASON_NOT_MEDICAL, message)
        known = " and ".join(_LANGUAGE_NAMES[language] for language in self.config.languages)
        return _abstain(response, v1.Abstention.REASON_UNSUPPORTED_LANGUAGE, f"this model reads only {known}")


def _cautious_urgency(chances: Mapping[str, float]) -> v1.Urgency:
    """The level of least expected cost."""
    if chances.get("emergency", 0) >= 1 / (1 + UNDER_TRIAGE_COST):
        return v1.URGENCY_EMERGENCY
    if 1 - chances.get("routine", 0) >= 1 / (1 + UNDER_TRIAGE_COST):
        return v1.URGENCY_SOON
    return v1.URGENCY_ROUTINE


def _abstain(response: v1.TriageResponse, reason: v1.Abstention.Reason, message: str) -> v1.TriageResponse:
    response.abstention.reason = reason
    response.abstention.message = message
    return response
