"""Answering for one history."""

from collections.abc import Mapping, Sequence

from bedside import v1
from bedside.report import Report
from bedside_runtime.abstain import Abstain
from bedside_runtime.bundle import Bundle
from bedside_runtime.graphs import Graph
from bedside_runtime.history import Timeline, check_scope, read_timeline
from bedside_runtime.questions.next_visit.config import NextVisitConfig, Predictor
from bedside_runtime.questions.next_visit.features import TRACES, Features
from bedside_runtime.questions.next_visit.rows import row
from bedside_runtime.ranking import checked_top_k, top
from bedside_runtime.steps import Steps, run
from bedside_runtime.tensors import Tensors
from bedside_runtime.terminology import ICD_DIAGNOSES, Term, grouped, translate

DEFAULT_DIAGNOSES = 10


def choose_predictor(predictors: Sequence[Predictor], past: Timeline, report: Report | None = None) -> int:
    """Which of them answers for a history. Raises Abstain if none can."""
    inside = [at for at, each in enumerate(predictors) if not each.population.exclusion(past)]
    if inside:
        check_scope(past, predictors[inside[0]].encoder.codes, report=report)
        return inside[0]
    # A cause that holds for every predictor is the more useful one.
    check_scope(past, lambda e: any(each.encoder.codes.lookup(e.term) for each in predictors), report=report)
    described = ", or ".join(each.population.description for each in predictors)
    causes = "; ".join(dict.fromkeys(each.population.exclusion(past) for each in predictors))
    raise Abstain(v1.Abstention.REASON_OUTSIDE_POPULATION, f"This model is for {described}: {causes}.")


class NextVisit:
    def __init__(self, bundle: Bundle, graphs: Mapping[str, Graph]) -> None:
        self.config = NextVisitConfig.model_validate(bundle.manifest.config)
        self._graphs = graphs
        terms = (term for each in self.config.predictors for term in each.encoder.labels.terms)
        self.labels: Mapping[str, Sequence[str]] = {"diagnosis": list(dict.fromkeys(t.dotted for t in terms))}

    def answer(self, request: v1.NextVisitRequest) -> Steps[v1.NextVisitResponse]:
        count = checked_top_k(request.top_k) or DEFAULT_DIAGNOSES
        report, response = Report(), v1.NextVisitResponse()
        past = self.config.mapping.apply(read_timeline(request.patient, report), report)
        try:
            predictor = self.config.predictors[choose_predictor(self.config.predictors, past, report)]
        except Abstain as abstain:
            response.abstention.CopyFrom(abstain.to_proto())
        else:
            features = predictor.encoder.encode(past, report)
            outputs = yield from self.outputs(predictor, features)
            response.scope = predictor.scope
            _add_diagnoses(response, predictor, outputs, features, _revision(past), count)
            if predictor.encoder.dated and past.dated:
                low, middle, high = predictor.blend.days(outputs)[0]
                response.interval.CopyFrom(v1.Interval(days=middle, low_days=low, high_days=high))
            elif predictor.encoder.dated:
                detail = "the visits have no dates, so no interval is given"
                report.add(v1.InputNote.KIND_INCOMPLETE, "patient.visits", detail)
        response.input_report.CopyFrom(report.to_proto())
        return response

    def outputs(self, predictor: Predictor, features: Features) -> Steps[list[Tensors]]:
        """Each member's, as one row."""
        outputs: list[Tensors] = []
        for member in predictor.blend.members:
            [output] = yield from run(
                self._graphs[member.graph], [row(member.form, features, predictor.encoder)]
            )
            outputs.append({name: values.reshape(1, -1) for name, values in output.items()})
        return outputs


def _add_diagnoses(
    response: v1.NextVisitResponse,
    predictor: Predictor,
    outputs: Sequence[Tensors],
    features: Features,
    revision: str,
    count: int,
) -> None:
    labels = predictor.encoder.labels
    had = features.summary[predictor.encoder.columns["traces"]].reshape(TRACES, -1)[-1]
    for index, chance in top(predictor.blend.probabilities(outputs)[0].astype("float32"), count):
        term = labels.terms[index]
        response.diagnoses.add(
            system=term.system,
            code=term.dotted,
            name=labels.name(index),
            probability=chance,
            is_new=not had[index],
            nearest_code=_nearest_code(term, revision),
        )


def _revision(past: Timeline) -> str:
    """The ICD system of the latest ICD diagnosis."""
    events = (event for visit in reversed(past.visits) for event in visit.diagnoses)
    return next((event.system for event in events if event.system in ICD_DIAGNOSES), "")


def _nearest_code(term: Term, revision: str) -> str:
    matches = translate(term, revision) if term.system != revision else ()
    return grouped(matches[0], "category").dotted if matches else ""
