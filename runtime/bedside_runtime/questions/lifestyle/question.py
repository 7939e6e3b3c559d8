"""Answering from notes: each sentence on a factor's topic gets a status, and the latest note decides."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice

import numpy as np

from bedside import v1
from bedside.report import Report
from bedside_runtime.abstain import Abstain
from bedside_runtime.bundle import Bundle
from bedside_runtime.graphs import Graph
from bedside_runtime.questions.lifestyle.config import ENCODER, UNKNOWN, Factor, LifestyleConfig
from bedside_runtime.questions.lifestyle.notes import notes_to_read
from bedside_runtime.questions.lifestyle.topics import Topics
from bedside_runtime.ranking import softmax
from bedside_runtime.steps import Steps, run
from bedside_runtime.tokens import TOKENIZER, TextReader

MAX_MENTIONS = 2000
MIN_RELATIVE_PROBABILITY = 0.75
"""Of the surest sentence in a note: a doubtful one does not outrank it."""


def prevailing(factor: Factor, stated: Collection[str]) -> list[str]:
    """Of the statuses in one note, those that count: "Does not smoke. Quit in 1990." is past."""
    ordered = [status for status in factor.statuses if status in stated] or [UNKNOWN]
    return [s for s in ordered if s in factor.together] if ordered[0] in factor.together else ordered[:1]


class Lifestyle:
    def __init__(self, bundle: Bundle, graphs: Mapping[str, Graph]) -> None:
        self.config = LifestyleConfig.model_validate(bundle.manifest.config)
        self.reader = TextReader.load(bundle.file(TOKENIZER))
        self.topics = Topics(self.config.factors)
        self._encoder = graphs[ENCODER]
        self.labels: Mapping[str, Sequence[str]] = {
            name: factor.labels for name, factor in self.config.factors.items()
        }

    def answer(self, request: v1.LifestyleRequest) -> Steps[v1.LifestyleResponse]:
        report = Report()
        try:
            notes = notes_to_read(request, report)
        except Abstain as abstain:
            return v1.LifestyleResponse(abstention=abstain.to_proto(), input_report=report.to_proto())
        stated = yield from self._statements(notes, report)
        findings = [
            finding
            for name, factor in self.config.factors.items()
            for finding in _settled(name, factor, stated[name])
        ]
        return v1.LifestyleResponse(findings=findings, input_report=report.to_proto())

    def _statements(
        self, notes: Iterable[tuple[int, str]], report: Report
    ) -> Steps[Mapping[str, list[v1.Finding]]]:
        """By factor, every sentence that gives it a status, in the order of `notes`."""
        found = ((index, note, mention) for index, note in notes for mention in self.topics.mentions(note))
        mentions = list(islice(found, MAX_MENTIONS))
        if next(found, None):
            detail = f"only {MAX_MENTIONS:,} sentences on lifestyle are read, from the latest note back"
            report.add(v1.InputNote.KIND_CUT, "notes", detail)
        # Notes are often copied forward, so each distinct sentence is encoded once.
        texts = list(dict.fromkeys(mention.sentence.text for _, _, mention in mentions))
        windows = {text: self.reader.windows(self.reader.ids(text)) for text in texts}
        outputs = iter((yield from run(self._encoder, [row for rows in windows.values() for row in rows])))
        logits = {text: [next(outputs) for _ in rows] for text, rows in windows.items()}

        stated = defaultdict(list)
        for index, note, ((start, end, text), names) in mentions:
            for name, output in ((name, output) for name in names for output in logits[text]):
                factor = self.config.factors[name]
                chances = softmax((output[name] / factor.temperature).astype(np.float32))
                if (status := factor.labels[chances.argmax()]) != UNKNOWN:
                    finding = v1.Finding(
                        factor=name,
                        status=status,
                        probability=float(chances.max()),
                        evidence=note[start:end],
                        span=v1.Span(start=start, end=end),
                        note_index=index,
                    )
                    stated[name].append(finding)
        return stated


def _settled(name: str, factor: Factor, stated: Sequence[v1.Finding]) -> list[v1.Finding]:
    if not stated:
        return [v1.Finding(factor=name, status=UNKNOWN)]
    latest = [finding for finding in stated if finding.note_index == stated[0].note_index]
    surest = max(finding.probability for finding in latest)
    clear = [finding for finding in latest if finding.probability >= MIN_RELATIVE_PROBABILITY * surest]
    best = {finding.status: finding for finding in sorted(clear, key=lambda each: each.probability)}
    return [best[status] for status in prevailing(factor, best)]
