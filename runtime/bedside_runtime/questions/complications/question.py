"""From a patient to the risk of each complication at each horizon."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bedside import v1
from bedside.report import Report
from bedside_runtime.abstain import Abstain
from bedside_runtime.bundle import Bundle
from bedside_runtime.graphs import Graph
from bedside_runtime.history import Timeline, read_timeline
from bedside_runtime.questions.complications.config import DESCRIPTORS, EVENTS, ComplicationsConfig
from bedside_runtime.questions.complications.features import Features, features_of
from bedside_runtime.questions.complications.lexicon import Lexicon
from bedside_runtime.questions.complications.vectors import Vectors
from bedside_runtime.risks import weighed_events
from bedside_runtime.steps import Steps, run
from bedside_runtime.tensors import Tensors
from bedside_runtime.tokens import TOKENIZER, TextReader


class Complications:
    def __init__(self, bundle: Bundle, graphs: Mapping[str, Graph]) -> None:
        self.config = ComplicationsConfig.model_validate(bundle.manifest.config)
        self.lexicon = Lexicon(self.config, TextReader.load(bundle.file(TOKENIZER)))
        self.vectors = Vectors(graphs[DESCRIPTORS], self.lexicon.reader)
        self.labels: Mapping[str, Sequence[str]] = {"outcome": [each.id for each in self.config.outcomes]}
        self._events = graphs[EVENTS]
        when = "within the horizon and before death" if self.config.dated else "at the next visit"
        self._scope = f"For {self.lexicon.patients()}: the chance that each outcome is first recorded {when}."

    def answer(self, request: v1.ComplicationsRequest | v1.RiskRequest) -> Steps[v1.ComplicationsResponse]:
        report = Report()
        timeline = self.config.mapping.apply(read_timeline(request.patient, report), report)
        response = v1.ComplicationsResponse(scope=self._scope)
        try:
            features = self._features(timeline, report)
        except Abstain as abstain:
            response.abstention.CopyFrom(abstain.to_proto())
        else:
            self._fill(response, features, (yield from self.outputs(features)))
        response.input_report.CopyFrom(report.to_proto())
        return response

    def outputs(self, features: Features) -> Steps[Tensors]:
        vectors = yield from self.vectors.of(features.texts)
        [outputs] = yield from run(self._events, [{"vectors": vectors, **features.tensors}])
        return outputs

    def _features(self, timeline: Timeline, report: Report) -> Features:
        self.lexicon.check_scope(timeline, report)
        if self.config.dated and not timeline.dated:
            detail = "has no dates, so every event was read as new; risks that grow with time will be too low"
            report.add(v1.InputNote.KIND_MAPPED, "patient.visits", detail)
        features = features_of(timeline, self.lexicon, report)
        if not features.texts:
            raise Abstain(v1.Abstention.REASON_UNKNOWN_CODES, "No event has words to read. Send displays.")
        return features

    def _fill(self, response: v1.ComplicationsResponse, features: Features, outputs: Tensors) -> None:
        config = self.config
        [risks] = calibrated(config, outputs["logits"])
        for outcome, present, reach, row in zip(
            config.outcomes,
            features.present,
            config.reach,
            risks.reshape(len(config.outcomes), -1),
            strict=True,
        ):
            if present:
                response.already_present.append(outcome.id)
                continue
            for place, days in enumerate(config.horizons):
                risk = row[place] if place < reach else None
                response.risks.add(outcome=outcome.id, name=outcome.name, horizon_days=days, probability=risk)
        answered = ~np.array(features.present) & (np.array(config.reach) > 0)
        weights = outputs["weights"][:, answered].sum(1).tolist()
        response.influences.extend(weighed_events(zip(features.events, weights, strict=True)))


def calibrated(config: ComplicationsConfig, logits: NDArray[np.floating]) -> NDArray[np.float64]:
    """Both are [cases, each outcome's horizons]. Calibrating each horizon alone could make a risk fall."""
    risks = config.calibration.probabilities(logits)
    by_outcome = risks.reshape(len(risks), len(config.outcomes), len(config.horizons))
    return np.maximum.accumulate(by_outcome, axis=2).reshape(risks.shape)
