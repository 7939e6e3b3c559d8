"""Public text whose licence allows shipping weights: forum questions, note summaries, ICD titles."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from bedside_runtime.questions.triage.complaint import Complaint
from bedside_training.datasets import Record
from bedside_training.questions.triage.examples import Example, shares
from bedside_training.starters.triage.tables import Names, departments_of, public_set

# Model-labelled: the categories and departments that the sets' own labels stand for.
_DISEASES = {
    "糖尿病": "E11",
    "癫痫": "G40",
    "痛风": "M10",
    "尿路感染": "N39",
    "高血压": "I10",
    "白癜风": "L80",
    "尖锐湿疣": "A63",
    "牙周病": "K05",
    "肺癌": "C34",
    "宫颈癌": "C53",
    "月经不调": "N92",
    "上呼吸道感染": "J06",
    "皮炎": "L30",
    "胃炎": "K29",
    "急性胃肠炎": "A09",
    "过敏性鼻炎": "J30",
    "鼻炎": "J31",
    "肠炎": "K52",
    "过敏性皮炎": "L23",
    "肺炎": "J18",
    "脂溢性皮炎": "L21",
    "脂肪肝": "K76",
    "食管炎": "K20",
}
_NOTE_SPECIALTIES = {
    "Cosmetic / Plastic Surgery": "plastic_surgery",
    "Dentistry": "dentistry",
    "Dermatology": "dermatology",
    "ENT - Otolaryngology": "otolaryngology",
    "Endocrinology": "endocrinology",
    "Gastroenterology": "gastroenterology",
    "Nephrology": "nephrology",
    "Neurology": "neurology",
    "Neurosurgery": "neurosurgery",
    "Obstetrics / Gynecology": "obstetrics_gynecology",
    "Ophthalmology": "ophthalmology",
    "Orthopedic": "orthopedics",
    "Podiatry": "orthopedics",
    "Psychiatry / Psychology": "psychiatry",
    "Rheumatology": "rheumatology",
    "Urology": "urology",
}
_MOST_PER_LABEL = 300
"""The forums are mostly internal medicine; uncapped, they would teach that prior."""
_FORUM_CHARACTERS = 90


def source_departments(data: Path) -> dict[str, list[str]]:
    return {label: ids.split("|") for label, ids in public_set(data, "department_labels.csv").iter_rows()}


def forum_records(
    data: Path, departments: Mapping[str, list[str]], chance: random.Random
) -> Iterator[Record[Example]]:
    sources = [
        public_set(data, "zh-forum-questions").select("text", "label"),
        public_set(data, "zh-toyhom-internal-medicine").select("ask", "department"),
        public_set(data, "zh-dialmed").select("text", "disease"),
    ]
    for source in sources:
        for label, texts in _grouped(
            (label, text) for text, label in source.iter_rows() if len(text) > 4
        ).items():
            disease = _DISEASES.get(label)
            if ids := departments.get(label) or (departments_of(disease) if disease else []):
                labels = {"department": shares(ids), **({"disease": {disease: 1.0}} if disease else {})}
                for text in chance.sample(texts, min(len(texts), _MOST_PER_LABEL)):
                    yield Record(text, Example(Complaint(text[:_FORUM_CHARACTERS]), labels))


def note_records(data: Path) -> Iterator[Record[Example]]:
    notes = public_set(data, "en-mtsamples").select("description", "medical_specialty").iter_rows()
    known = ((text.strip(), _NOTE_SPECIALTIES[name]) for text, name in notes if name in _NOTE_SPECIALTIES)
    for text, ids in _grouped(known).items():
        if text:
            yield Record(text, Example(Complaint(text), {"department": shares(ids)}), split="train")


def title_records(titles: Names) -> Iterator[Record[Example]]:
    for code, names in titles.items():
        if ids := departments_of(code):
            labels = {"department": shares(ids), "disease": {code: 1.0}}
            for name in names.values():
                yield Record(name, Example(Complaint(name), labels), split="train")


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for key, value in dict.fromkeys(pairs):
        groups[key].append(value)
    return groups
