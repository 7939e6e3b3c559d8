"""Real outcomes from the CDC's visit surveys, put into patients' words.

The surveys hold coded reasons, not text. Each sampled visit is retold with model-written wordings of
its reasons, and labelled with what became of all visits with the same first reason, age group and sex.
"""

import random
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from bedside import v1
from bedside_runtime.questions.triage.complaint import Complaint
from bedside_training.datasets import Record
from bedside_training.questions.triage.examples import HEADS, Example, shares
from bedside_training.starters.triage.tables import departments_of, own_table, public_set

type Weights = Mapping[str, Mapping[str, float]]

_AGE_GROUP_STARTS = (14, 45, 65)
_CHILDRENS_DEPARTMENTS = {"general_practice", "respiratory", "gastroenterology", "infectious_diseases"}
_GENERALISTS = {"general_practice", "pediatrics"}
# The official map leaves the commonest diagnoses undecided between two categories.
_AMBIGUOUS = {"I10|I16": "I10", "G44|R51": "R51", "J02|J03": "J02", "M15|M19": "M19", "M60|M79": "M79"}
_URGENCY_OF_LEVEL: Weights = {
    "1": {"emergency": 1},
    "2": {"emergency": 1},
    "3": {"emergency": 0.1, "soon": 0.9},
    "4": {"soon": 0.8, "routine": 0.2},
    "5": {"soon": 0.4, "routine": 0.6},
}
_OFFICE_URGENCY = {"soon": 0.07, "routine": 0.43}
"""Half the weight of an emergency visit: nobody judged these, and many are booked follow-ups."""
_BARE_SHARE = 0.3
"""Told without age and sex, and so labelled by all visits with the reason."""
_PRIOR_VISITS = 20
"""A small group leans on all visits with its reason, as if on this many more visits."""


class Visit(NamedTuple):
    reasons: list[str]
    age: float
    sex: int
    labels: Weights

    @property
    def group(self) -> tuple[str, int, int]:
        return self.reasons[0], bisect_right(_AGE_GROUP_STARTS, self.age), self.sex


def read_visits(data: Path, specialties: Mapping[str, list[str]]) -> Iterator[Visit]:
    for name in ("en-namcs-office", "en-nhamcs-emergency"):
        for row in public_set(data, name).iter_rows(named=True):
            if not (row["rfv1"] and row["age"]):
                continue
            age = max(float(row["age"]), 0.5)
            disease = row["icd10_3"] or _AMBIGUOUS.get(row.get("icd10_3_candidates", ""), "")
            level = row.get("triage_level")
            labels = {
                "department": shares(
                    _departments(specialties.get(row.get("specialty", ""), []), disease, age)
                ),
                "disease": {disease: 1.0} if disease else {},
                "urgency": _OFFICE_URGENCY if level is None else _URGENCY_OF_LEVEL.get(level, {}),
            }
            reasons = [row[column] for column in ("rfv1", "rfv2", "rfv3") if row[column]]
            yield Visit(reasons, age, v1.SEX_FEMALE if row["sex"] == "F" else v1.SEX_MALE, labels)


def _departments(seen: list[str], disease: str, age: float) -> list[str]:
    """A generalist's diagnosis stands for the specialties that the surveys do not sample."""
    by_disease = departments_of(disease) if disease else []
    if seen == ["general_surgery"] and by_disease[:1] == ["breast_surgery"]:
        return by_disease[:1]
    if seen and seen[0] not in _GENERALISTS:
        return seen
    if age < _AGE_GROUP_STARTS[0] and (not by_disease or by_disease[0] in _CHILDRENS_DEPARTMENTS):
        return ["pediatrics"]
    return by_disease or seen


def retold(visits: list[Visit], count: int, chance: random.Random) -> Iterator[Record[Example]]:
    wordings = {reason: texts for reason, *texts in own_table("reasons.txt")}
    visits = [visit for visit in visits if visit.reasons[0] in wordings]
    totals: dict[object, dict[str, Counter[str]]] = defaultdict(lambda: {head: Counter() for head in HEADS})
    for visit in visits:
        for key in (visit.group, visit.reasons[0]):
            for head in HEADS:
                totals[key][head].update(visit.labels[head])
    frequency = Counter(visit.reasons[0] for visit in visits)
    # Rare reasons are drawn more often than they occur, so that each is learned.
    for visit in chance.choices(visits, [frequency[visit.reasons[0]] ** -0.7 for visit in visits], k=count):
        bare = chance.random() < _BARE_SHARE
        group = totals[visit.reasons[0] if bare else visit.group]
        labels = {head: _blend(group[head], totals[visit.reasons[0]][head]) for head in HEADS}
        reasons = [reason for reason in visit.reasons if reason in wordings][: chance.choice([1, 1, 3])]
        if len(reasons) > 1:  # The later reasons show only in this visit's own outcome.
            labels = {head: _blend(Counter(labels[head]), visit.labels[head], 0.5) for head in HEADS}
        chinese = chance.random() < 0.45
        texts = [
            chance.choice([w for w in wordings[r] if w.isascii() != chinese] or wordings[r]) for r in reasons
        ]
        text = ("，" if chinese else ", ").join(texts)
        complaint = Complaint(text) if bare else Complaint(text, visit.age, visit.sex)
        yield Record(text, Example(complaint, labels), split="train")


def _blend(
    own: Mapping[str, float], prior: Mapping[str, float], weight: float = _PRIOR_VISITS
) -> dict[str, float]:
    scale = weight / (sum(prior.values()) or 1)
    mixed = {label: own.get(label, 0) + scale * prior.get(label, 0) for label in sorted({*own, *prior})}
    total = sum(mixed.values())
    return {label: share / total for label, share in mixed.items() if share > 0.005 * total}
