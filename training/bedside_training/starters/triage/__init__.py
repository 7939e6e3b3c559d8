"""The triage starter: one small bilingual model, from public outcomes and model-written complaints."""

import random
from collections import Counter
from pathlib import Path

from bedside_runtime.questions.triage.config import URGENCIES, Label
from bedside_training.commands import train_with_defaults
from bedside_training.datasets import Dataset, Record, bucket
from bedside_training.pipeline import Plan
from bedside_training.questions.triage.examples import Example
from bedside_training.questions.triage.labels import known_limits
from bedside_training.starters.triage import public, surveys
from bedside_training.starters.triage.asides import asides_alone
from bedside_training.starters.triage.tables import Names, icd_titles, own_names
from bedside_training.starters.triage.variations import varied
from bedside_training.starters.triage.written import written_records

OPTIONS = {
    "encoder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "layers": 3,
    "vocabulary": 20_000,
    "epochs": 2,
    "learning_rate": 4e-4,
    "batch_size": 64,
    "public": True,
    # It learns from complaints among small talk, so small talk alone often scores above a half.
    "min_complaint_chance": 0.8,
}
VARIANTS = 4
"""Of each model-written complaint. New variants teach more than further epochs do."""
SURVEY_ROWS = 24_000
MIN_WORDINGS = 12
MIN_VISITS = 300

CARD = {
    "population": "Adults and children who describe a complaint in Chinese or English, before examination.",
    "data": (
        "Outcomes of real visits from the NAMCS and NHAMCS surveys of the US National Center for Health "
        "Statistics (public domain; its terms allow statistical reporting and analysis only, and forbid "
        "identifying anyone or linking with identifiable data), retold in model-written wordings. "
        "Model-written and model-labelled complaints in both languages. Chinese forum questions collected by "
        "baiyyang (Apache-2.0) and Toyhom (MIT), and DialMed (MIT); those licences come from the collectors, "
        "not from the askers. MTSamples descriptions (CC0). ICD-10-CM titles (CDC) and ICD-10-CN titles (MIT). "
        "The encoder is Apache-2.0."
    ),
    "limits": [
        "The held-out cases above are model-written complaints and forum questions like those it was trained "
        "on. docs/triage.md has its results on real complaints from other sources.",
        "Disease probabilities reflect this training mix, not any hospital's patients.",
        "Urgency is learned from model-labelled complaints and US emergency triage levels.",
        "Red flags are rules that no clinician has reviewed. No flag does not mean that a patient is safe.",
    ],
}


def build(data: Path, out: Path) -> None:
    dataset, labels = assemble(data)
    options = OPTIONS | {"labels": labels}
    train_with_defaults(dataset, Plan("triage", out, "triage-starter", options=options, card=CARD))


def assemble(data: Path) -> tuple[Dataset[Example], dict[str, list[Label]]]:
    chance = random.Random(0)
    titles, departments = icd_titles(data), public.source_departments(data)
    visits = list(surveys.read_visits(data, departments))
    written = [_with_split(record) for record in written_records()]
    plain_names = own_names("disease_names.txt")
    named = [*public.title_records(titles), *public.title_records(plain_names)]
    records = [
        *written,
        *named,
        *(
            r._replace(value=varied(r.value, chance))
            for r in written * VARIANTS + named * 2
            if r.split == "train"
        ),
        *map(_with_split, public.forum_records(data, departments, chance)),
        *public.note_records(data),
        *asides_alone(chance),
        *surveys.retold(visits, SURVEY_ROWS, chance),
    ]
    # A held-out text that another source also has would not be held out.
    trained = {key for r in records if r.split == "train" for key in (r.patient, r.value.complaint.text)}
    records = [r for r in records if r.split == "train" or not {r.patient, r.value.complaint.text} & trained]

    wordings = Counter(code for record in written for code in record.value.labels.get("disease", ()))
    seen = Counter(code for visit in visits for code in visit.labels["disease"])
    diseases = {
        code: names
        for code, names in sorted((titles | plain_names).items())
        if len(names) == 2 and (wordings[code] >= MIN_WORDINGS or seen[code] >= MIN_VISITS)
    }
    labels = {
        "department": _labels("department", own_names("departments.txt")),
        "disease": _labels("disease", diseases),
        "urgency": [Label(id=urgency) for urgency in URGENCIES],
    }
    return Dataset(records), labels


def _with_split(record: Record[Example]) -> Record[Example]:
    place = bucket(record.patient)
    return record._replace(split="train" if place < 94 else "valid" if place < 98 else "test")


def _labels(head: str, names: Names) -> list[Label]:
    return [Label(id=key, names=each, **known_limits(head, key)) for key, each in names.items()]
