"""From a patient to the risk of each target disease."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bedside import v1
from bedside.report import Report
from bedside_runtime.abstain import Abstain
from bedside_runtime.bundle import Bundle
from bedside_runtime.graphs import Graph
from bedside_runtime.history import Event, Timeline, check_scope, read_timeline
from bedside_runtime.history.patients import EVENTS
from bedside_runtime.questions.comorbidity.config import (
    AL_BERT,
    LINEAR,
    NOISE_FILTER,
    TREES,
    ComorbidityConfig,
)
from bedside_runtime.questions.comorbidity.sequence import (
    MAX_CODES,
    bert_row,
    bert_rows_without,
    filter_row,
    kept,
    most_salient,
    tokens_of,
)
from bedside_runtime.risks import weighed_event, weighed_events
from bedside_runtime.steps import Steps, run


class Opinion(NamedTuple):
    """What one model makes of a history, before calibration."""

    logits: NDArray[np.float32]
    events: list[Event]
    effects: NDArray[np.float32]
    """[events, targets]: how far the logits fall when an event's code is left out."""
    discarded: list[Event]


class Comorbidity:
    def __init__(self, bundle: Bundle, graphs: Mapping[str, Graph]) -> None:
        self.config = ComorbidityConfig.model_validate(bundle.manifest.config)
        self.labels = {"outcome": [target.id for target in self.config.study.targets]}
        self._graphs = graphs

    def answer(self, request: v1.ComorbidityRequest | v1.RiskRequest) -> Steps[v1.ComorbidityResponse]:
        report, response = Report(), v1.ComorbidityResponse(scope=self.config.scope)
        timeline = self.config.mapping.apply(read_timeline(request.patient, report), report)
        try:
            check_applies(self.config, timeline, report)
            yield from self._fill(response, timeline, report)
        except Abstain as abstain:
            response.abstention.CopyFrom(abstain.to_proto())
        response.input_report.CopyFrom(report.to_proto())
        return response

    def opinions(self, timeline: Timeline, report: Report | None = None) -> Steps[list[Opinion]]:
        """One for each model of the bundle. Without a report, as in training, no event is weighed."""
        opinions = []
        if tabular := [self._graphs[name] for name in (LINEAR, TREES) if name in self._graphs]:
            row = self.config.features.row(timeline, report)
            rows = row.with_each_left_out() if report else row.values[None]
            events = [event for event, _, _ in row.parts] if report else []
            for graph in tabular:
                [output] = yield from run(graph, [{"features": rows}])
                logits = output["logits"]
                opinions.append(Opinion(logits[0], events, logits[0] - logits[1:], []))
        elif report:
            self._report_diagnoses_only(timeline, report)
        if AL_BERT in self._graphs:
            opinions.append((yield from self._al_bert(timeline, report)))
        return opinions

    def _fill(self, response: v1.ComorbidityResponse, timeline: Timeline, report: Report) -> Steps[None]:
        study, diagnoses = self.config.study, timeline.diagnoses
        present, hidden = study.present(diagnoses), study.hidden(diagnoses)
        response.already_present.extend(study.targets[at].id for at in sorted(present))
        for at in hidden - present:
            detail = "a target was dropped, since this code system cannot tell it from the trigger"
            report.add(v1.InputNote.KIND_IGNORED, "risks", detail, study.targets[at].id)
        if not (open_targets := sorted(set(range(len(study.targets))) - present - hidden)):
            return
        opinions = yield from self.opinions(timeline, report)
        chances = self.config.calibration.probabilities(mean_logits(opinions))
        for at in open_targets:
            target = study.targets[at]
            response.risks.add(
                outcome=target.id, name=target.name, horizon_days=study.horizon_days, probability=chances[at]
            )
        # An event's weight is its effect on the expected number of new targets, to first order.
        gradient = np.zeros(len(chances))
        gradient[open_targets] = (chances * (1 - chances) * (self.config.calibration.slopes or 1))[
            open_targets
        ]
        _explain(response, opinions, gradient / len(opinions))

    def _al_bert(self, timeline: Timeline, report: Report | None) -> Steps[Opinion]:
        tokens = tokens_of(timeline.visits, self.config.features.vocabulary)
        if report and len(tokens) > MAX_CODES:
            detail = f"al-BERT reads the latest {MAX_CODES} diagnoses"
            report.add(v1.InputNote.KIND_CUT, EVENTS, detail, count=len(tokens) - MAX_CODES)
        read = tokens = tokens[-MAX_CODES:]
        if tokens and NOISE_FILTER in self._graphs:
            [output] = yield from run(self._graphs[NOISE_FILTER], [filter_row(tokens)])
            read = kept(tokens, output["scores"][0].tolist(), self.config.threshold)
        [output] = yield from run(self._graphs[AL_BERT], [bert_row(read)])
        heard = {token.event.term for token in read}
        discarded = {token.event.term: token.event for token in tokens if token.event.term not in heard}
        logits, effects = output["logits"][0], output["logits"][:0]
        suspects = most_salient(read, output["salience"][0, 1:].tolist()) if report else []
        if suspects:
            [without] = yield from run(self._graphs[AL_BERT], [bert_rows_without(read, suspects)])
            effects = logits - without["logits"]
        return Opinion(logits, [token.event for token in suspects], effects, list(discarded.values()))

    def _report_diagnoses_only(self, timeline: Timeline, report: Report) -> None:
        diagnoses = timeline.diagnoses
        self.config.features.vocabulary.encode(diagnoses, report)
        if others := len(timeline.events) - len(diagnoses):
            report.add(v1.InputNote.KIND_IGNORED, EVENTS, "al-BERT reads only diagnoses", count=others)


def check_applies(config: ComorbidityConfig, timeline: Timeline, report: Report | None = None) -> None:
    """Raise Abstain unless the patient is of the model's population and has its trigger."""
    study = config.study
    check_scope(timeline, config.features.vocabulary, config.population, report)
    if study.is_triggered(timeline):
        return
    often = f" at {study.k} or more visits" if study.k > 1 else ""
    needed = f"This model needs the diagnosis {study.trigger.name!r}{often}"
    if timeline.incomplete:
        message = f"{needed}, and the history is incomplete. Send the rest of it."
        raise Abstain(v1.Abstention.REASON_INSUFFICIENT_DATA, message)
    raise Abstain(v1.Abstention.REASON_OUTSIDE_POPULATION, f"{needed}, which the history does not show.")


def mean_logits(opinions: list[Opinion]) -> NDArray[np.float32]:
    logits: NDArray[np.float32] = np.mean([opinion.logits for opinion in opinions], axis=0)
    return logits


def _explain(
    response: v1.ComorbidityResponse, opinions: list[Opinion], gradient: NDArray[np.float64]
) -> None:
    response.influences.extend(
        weighed_events(
            pair
            for opinion in opinions
            for pair in zip(opinion.events, (opinion.effects @ gradient).tolist(), strict=True)
        )
    )
    # In an ensemble, what the filter drops can still weigh with another model.
    weighed = {(event.system, event.code) for event in response.influences}
    discarded = (weighed_event(event, 0) for opinion in opinions for event in opinion.discarded)
    response.discarded.extend(event for event in discarded if (event.system, event.code) not in weighed)
