"""The groups that a code belongs to."""

from collections import Counter
from functools import lru_cache
from typing import Literal

from bedside_runtime.terminology.crosswalk import translate
from bedside_runtime.terminology.sources import ccs_groups, icd10_ranges, leaves
from bedside_runtime.terminology.terms import (
    CACHED_TERMS,
    ICD9,
    ICD_DIAGNOSES,
    Term,
    category,
    is_well_formed,
    parents,
)

type Level = Literal["code", "category", "ccs"]

CCS = "ccs"
ICD9_CHAPTER = "icd9chapter"
ICD10_BLOCK = "icd10block"
ICD10_CHAPTER = "icd10chapter"

ICD9_CHAPTERS = {
    "001-139": "Infectious and parasitic diseases",
    "140-239": "Neoplasms",
    "240-279": "Endocrine, nutritional, metabolic and immunity disorders",
    "280-289": "Diseases of the blood and blood-forming organs",
    "290-319": "Mental disorders",
    "320-389": "Diseases of the nervous system and sense organs",
    "390-459": "Diseases of the circulatory system",
    "460-519": "Diseases of the respiratory system",
    "520-579": "Diseases of the digestive system",
    "580-629": "Diseases of the genitourinary system",
    "630-679": "Complications of pregnancy, childbirth and the puerperium",
    "680-709": "Diseases of the skin and subcutaneous tissue",
    "710-739": "Diseases of the musculoskeletal system and connective tissue",
    "740-759": "Congenital anomalies",
    "760-779": "Conditions originating in the perinatal period",
    "780-799": "Symptoms, signs and ill-defined conditions",
    "800-999": "Injury and poisoning",
    "E000-E999": "External causes of injury and poisoning",
    "V01-V91": "Factors influencing health status and contact with health services",
}
_DIABETES = ("250", "E08", "E09", "E10", "E11", "E12", "E13", "E14")


def ancestors(term: Term) -> list[Term]:
    """The term, its parents down to the category, its ICD-10 block or ICD-9 CCS group, and its chapter."""
    line: list[Term | None] = [term, *parents(term)]
    if term.system == ICD9 and is_well_formed(term):
        line += [ccs(term), _range(term, ICD9_CHAPTER, ICD9_CHAPTERS)]
    elif term.system in ICD_DIAGNOSES and is_well_formed(term):
        line.append(_range(term, ICD10_BLOCK, icd10_ranges("blocks")))
        line.append(_range(term, ICD10_CHAPTER, icd10_ranges("chapters")))
    return [ancestor for ancestor in line if ancestor]


@lru_cache(CACHED_TERMS)
def ccs(term: Term) -> Term | None:
    """The single-level CCS group of an ICD diagnosis. A parent takes the group of most of its codes."""
    groups, _ = ccs_groups()
    for icd9 in translate(term, ICD9)[:1]:
        for candidate in (icd9, *parents(icd9)):
            if candidate.code in groups:
                return Term(CCS, groups[candidate.code])
            if votes := Counter(groups[leaf] for leaf in leaves(candidate) if leaf in groups):
                return Term(CCS, votes.most_common(1)[0][0])
    return None


def grouped(term: Term, level: Level) -> Term:
    """An ICD diagnosis at a coarser level; any other term as it is.

    Diabetes keeps its fourth character at the level of categories, since that names the complication.
    """
    if level == "code" or term.system not in ICD_DIAGNOSES or not is_well_formed(term):
        return term
    if level == "ccs":
        return ccs(term) or category(term)
    return Term(term.system, term.code[:4]) if term.code.startswith(_DIABETES) else category(term)


def _range(term: Term, system: str, spans: dict[str, str]) -> Term | None:
    """The narrowest span that holds the term's category."""
    head = category(term).code
    holding = [span for span in spans if span.partition("-")[0] <= head <= span.partition("-")[2]]
    return Term(system, max(holding)) if holding else None
