"""One spelling for each code. Nothing here reads a code list."""

import re
import unicodedata
from typing import NamedTuple

from bedside.systems import canonical_system

ICD9 = "icd9cm"
ICD9_PROCEDURES = "icd9proc"
ICD10 = "icd10cm"
ICD10_WHO = "icd10"
ICD10_PROCEDURES = "icd10pcs"
ICD_DIAGNOSES = (ICD9, ICD10, ICD10_WHO)

CACHED_TERMS = 2**15
"""The bound of each cache of terms."""

# Each shape has two groups: the category, and what follows its dot.
_SHAPES = {
    ICD9: re.compile(r"(\d{3}|V\d\d|E(?:0[0-3]|[89]\d)\d)\.?(\d{0,2})", re.ASCII),
    ICD9_PROCEDURES: re.compile(r"(\d\d)\.?(\d{0,2})", re.ASCII),
    ICD10: re.compile(r"([A-Z]\d[\dA-Z]|QA\d)\.?([\dA-Z]{0,4})", re.ASCII),
    ICD10_WHO: re.compile(r"([A-Z]\d\d)\.?([\dA-Z]{0,8})", re.ASCII),
    ICD10_PROCEDURES: re.compile(r"([\dA-Z]{3})([\dA-Z]{0,4})", re.ASCII),
}
_DAGGER_OR_ASTERISK = re.compile(r"[+†*].*|-$")
_WHOLE_NUMBER_SYSTEMS = ("snomed", "rxnorm")


class Term(NamedTuple):
    """A normalised code in its system. As text it is `system|code`, like a FHIR token."""

    system: str
    code: str

    def __str__(self) -> str:
        return f"{self.system}|{self.code}"

    @staticmethod
    def parse(token: str) -> Term:
        system, _, code = token.partition("|")
        return normalise(canonical_system(system), code)

    @property
    def dotted(self) -> str:
        """The code as people write it, such as 250.10."""
        if self.system == ICD10_PROCEDURES or not (parts := _parts(self)):
            return self.code
        return ".".join(filter(None, parts))


def normalise(system: str, code: str) -> Term:
    """The term for a code of a canonical system. A malformed ICD code stays as it came."""
    code = code.strip()
    if system not in _SHAPES:
        # A spreadsheet turns 44054006 into 44054006.0.
        return Term(system, code.removesuffix(".0") if system in _WHOLE_NUMBER_SYSTEMS else code)
    # Lost zeros are not put back: 42 may have been 042 or 0042, and 39.95 is a procedure.
    spelled = _DAGGER_OR_ASTERISK.sub("", unicodedata.normalize("NFKC", code).upper())
    parts = _parts(Term(system, spelled))
    return Term(system, "".join(parts) if parts else code)


def is_well_formed(term: Term) -> bool:
    """Whether the code has the shape of its system's codes. Outside ICD, any shape will do."""
    return term.system not in _SHAPES or _parts(term) is not None


def category(term: Term) -> Term:
    """The part of an ICD code before its dot. Any other term is its own category."""
    return Term(term.system, parts[0]) if (parts := _parts(term)) else term


def parents(term: Term) -> list[Term]:
    """Ever shorter forms of an ICD code, down to its category."""
    shortest = len(category(term).code)
    return [Term(term.system, term.code[:n]) for n in range(len(term.code) - 1, shortest - 1, -1)]


def _parts(term: Term) -> tuple[str, ...] | None:
    match = term.system in _SHAPES and _SHAPES[term.system].fullmatch(term.code)
    return match.groups() if match else None
