"""Where labels come from: the rules, the model-written sentences, or a gold table's columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bedside.errors import InvalidInput
from bedside.requests import MISSING
from bedside.tables import column_key
from bedside_runtime.questions.lifestyle.config import UNKNOWN, Factor
from bedside_runtime.questions.lifestyle.topics import Topics
from bedside_training.questions.lifestyle import written
from bedside_training.questions.lifestyle.label_model import LabelModel, Shares
from bedside_training.questions.lifestyle.rules import RuleSet
from bedside_training.questions.lifestyle.voting import Voter, Votes
from bedside_training.recipe import Records
from bedside_training.text.notes import Note
from bedside_training.text.tasks import Examples

SILENCE_WEIGHT = 0.4
"""A sentence on which no rule fires is unknown, but weakly: the rules may have missed it."""


class LabelledSentence(NamedTuple):
    patient: str
    text: str
    shares: Mapping[str, Shares]
    """For each factor whose topic the sentence touches."""


class RuleLabeller:
    """The rules, with a label model fitted to the notes given."""

    def __init__(self, rules: RuleSet, notes: Records[Note] = ()) -> None:
        self.factors = rules.factors
        self.topics = Topics(rules.factors)
        self._voter = Voter(rules)
        self._ballots: dict[str, Mapping[str, Votes]] = {}
        for record in notes:
            for sentence, _ in self.topics.mentions(record.value.text):
                self._votes(sentence.text)
        self._model = LabelModel(votes for each in self._ballots.values() for votes in each.values())

    def status(self, text: str, factor: str) -> str:
        return self._model.status(self._votes(text).get(factor, {}))

    def notes(self, records: Records[Note]) -> list[LabelledSentence]:
        """Each distinct sentence once, since notes are copied forward."""
        found: dict[str, LabelledSentence] = {}
        for patient, note, *_ in records:
            for (_, _, text), names in self.topics.mentions(note.text):
                if text not in found:
                    found[text] = LabelledSentence(
                        patient, text, {name: self._shares(text, name) for name in names}
                    )
        return list(found.values())

    def written(self, count: int, seed: int = 0) -> list[LabelledSentence]:
        """They keep their own labels; only a hospital's added factors are labelled by rule."""
        return [
            LabelledSentence(
                f"written {index}",
                text,
                {
                    name: {labels.get(name, UNKNOWN): 1.0}
                    if name in written.FACTORS
                    else self._shares(text, name)
                    for name in names
                },
            )
            for index, (text, labels) in enumerate(written.written_sentences(count, seed))
            if (names := self.topics.of(text))
        ]

    def _shares(self, text: str, factor: str) -> Shares:
        votes = self._votes(text).get(factor)
        return self._model.shares(votes) if votes else {UNKNOWN: SILENCE_WEIGHT}

    def _votes(self, text: str) -> Mapping[str, Votes]:
        if text not in self._ballots:
            self._ballots[text] = self._voter.votes(text)
        return self._ballots[text]


def gold_statuses(note: Note, name: str, factor: Factor) -> list[str]:
    """The right statuses: none if the table lacks the factor's column, unknown for a blank cell."""
    if (cell := note.columns.get(column_key(name))) is None:
        return []
    spellings = {column_key(blank): UNKNOWN for blank in MISSING - {"none"}}
    spellings |= {column_key(label): label for label in factor.labels}
    statuses = [spellings.get(column_key(status)) for status in cell.split("|")]
    if None in statuses:
        raise InvalidInput.at(
            name, f"a label must be blank, or one of {', '.join(factor.labels)}; mend or rename the column"
        )
    return [status for status in statuses if status]


def is_gold(records: Records[Note], factors: Iterable[str]) -> bool:
    keys = {column_key(name) for name in factors}
    return any(keys & record.value.columns.keys() for record in records)


def gold_sentences(records: Records[Note], factors: Mapping[str, Factor]) -> list[LabelledSentence]:
    """A note's label is a sentence's only if it is unknown, or the note has no other on that topic."""
    topics, found = Topics(factors), []
    for patient, note, *_ in records:
        mentions = list(topics.mentions(note.text))
        for sentence, names in mentions:
            shares = {}
            for name in names:
                right = gold_statuses(note, name, factors[name])
                if right == [UNKNOWN] or (right and sum(name in each.factors for each in mentions) == 1):
                    shares[name] = dict.fromkeys(right, 1 / len(right))
            found.append(LabelledSentence(patient, sentence.text, shares))
    return found


def as_examples(sentences: Sequence[LabelledSentence], factors: Mapping[str, Factor]) -> Examples:
    targets = {
        name: np.array(
            [[each.shares.get(name, {}).get(label, 0) for label in factor.labels] for each in sentences],
            np.float32,
        ).reshape(len(sentences), len(factor.labels))
        for name, factor in factors.items()
    }
    return Examples([s.patient for s in sentences], [s.text for s in sentences], targets, token_dropout=0)
