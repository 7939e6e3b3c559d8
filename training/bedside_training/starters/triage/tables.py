"""The label tables of the triage starter, and reading the public sets."""

import gzip
from functools import cache
from pathlib import Path

import polars as pl

from bedside_runtime.questions.triage.config import Language
from bedside_training.questions.triage.labels import in_ranges

HERE = Path(__file__).parent

type Names = dict[str, dict[Language, str]]


def public_set(data: Path, name: str) -> pl.DataFrame:
    path = data / "text" / (name if ".csv" in name else f"{name}/data.csv.gz")
    return pl.read_csv(path, infer_schema=False).fill_null("")


def own_table(name: str, separator: str = "|") -> list[list[str]]:
    return [line.split(separator) for line in (HERE / name).read_text(encoding="utf-8").splitlines()]


def own_names(name: str) -> Names:
    return {key: {"en": english, "zh": chinese} for key, english, chinese in own_table(name)}


def icd_titles(data: Path) -> Names:
    """Every category's title, in one language or both."""
    titles: Names = {}
    with gzip.open(data / "terminologies/icd10cm-order-2026.txt.gz", "rt", encoding="utf-8") as lines:
        for line in lines:
            if len(code := line[6:13].strip()) == 3:
                titles[code] = {"en": line[77:].strip()}
    for code, title in public_set(data, "zh-tables/icd10_3char.csv.gz").iter_rows():
        titles.setdefault(code[:3], {})["zh"] = title.rstrip("*")
    return titles


@cache
def departments_of(category: str) -> list[str]:
    """By the model-labelled ranges of icd_departments.txt."""
    return next((ids.split("|") for span, ids in _department_ranges() if in_ranges(category, span)), [])


@cache
def _department_ranges() -> list[list[str]]:
    return own_table("icd_departments.txt", " ")
