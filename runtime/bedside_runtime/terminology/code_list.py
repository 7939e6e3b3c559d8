"""Lists of codes that define a disease: a trigger, a target, an outcome."""

import re
from functools import lru_cache

from pydantic import ConfigDict, RootModel, field_validator

from bedside.errors import InvalidInput
from bedside.systems import canonical_system
from bedside_runtime.terminology.crosswalk import alternatives, translate
from bedside_runtime.terminology.sources import leaves
from bedside_runtime.terminology.terms import (
    CACHED_TERMS,
    ICD9,
    ICD10,
    ICD10_WHO,
    ICD_DIAGNOSES,
    Term,
    normalise,
)
from bedside_runtime.terminology.validity import is_valid, possible_systems

_RANGE = re.compile(r"([A-Z]?)(\d{2,3})-\1(\d{2,3})")
_ANY_FOURTH_DIGIT = re.compile(r"(\d{3})\.X(\d)")


class CodeList(RootModel[tuple[str, ...]]):
    """Terms as `system|code`. An ICD code stands for all the codes under it; any other, for itself.

    A diagnosis of an ICD revision that the list does not name is translated into the one that it does.
    """

    model_config = ConfigDict(frozen=True)

    @field_validator("root")
    @classmethod
    def _normalised(cls, tokens: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted({str(term) for token in tokens for term in _expand(token)}))

    @classmethod
    def of(cls, *texts: str) -> CodeList:
        """From text such as "icd9cm|401-405, 250.x0, icd10cm|I10", in which every code must exist.

        A system holds until the next is named. A code with none must exist in only one ICD revision.
        """
        tokens, system = [], ""
        for entry in re.sub(r"[,;]", " ", " ".join(texts)).split():
            named, _, code = entry.rpartition("|")
            system = named or system
            tokens.append(f"{system or _only_system(code)}|{code}")
        for token in tokens:
            if not any(map(is_valid, _expand(token))):
                raise InvalidInput(f"the code list holds {token}, which does not exist; correct it")
        return cls(tuple(str(term) for token in tokens for term in _expand(token) if is_valid(term)))

    @property
    def terms(self) -> list[Term]:
        return [Term.parse(token) for token in self.root]

    def matches(self, term: Term) -> bool:
        return _matches(self.root, term)

    def within(self, other: CodeList, system: str) -> bool:
        """Whether records coded in `system` cannot show this disease without showing the other."""
        own = [term for term in self.terms if _revision(term.system) == _revision(system)] or self.terms
        billable = [Term(term.system, code) for term in own for code in leaves(term) or [term.code]]
        coded = [parts for term in billable if (parts := translate(term, system))]
        return bool(coded) and all(any(map(other.matches, parts)) for parts in coded)


@lru_cache(4 * CACHED_TERMS)
def _matches(tokens: tuple[str, ...], term: Term) -> bool:
    prefixes = _prefixes(tokens)
    revision = _revision(term.system)
    if not term.system.startswith("icd"):
        return term.code in prefixes.get(revision, ())
    if revision in prefixes:
        forms = (term, *translate(term, ICD10)) if term.system == ICD10_WHO else (term,)
        return any(form.code.startswith(prefixes[revision]) for form in forms)
    other = ICD9 if revision == ICD10 else ICD10
    if term.system not in ICD_DIAGNOSES or other not in prefixes:
        return False
    # I10 could be 401.1 or 401.9. Both can only be written I10, so it counts for either.
    as_cm = translate(term, revision)
    merged = [t for part in alternatives(term, other) for t in part if translate(t, revision) == as_cm]
    return any(form.code.startswith(prefixes[other]) for form in (*translate(term, other), *merged))


@lru_cache(256)
def _prefixes(tokens: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for term in map(Term.parse, tokens):
        for form in (term, *translate(term, ICD10)) if term.system == ICD10_WHO else (term,):
            found[_revision(form.system)] = (*found.get(_revision(form.system), ()), form.code)
    return found


def _revision(system: str) -> str:
    return ICD10 if system == ICD10_WHO else system


def _expand(token: str) -> list[Term]:
    """The terms of one entry, which may be a range of categories or have x for ICD-9's fourth digit."""
    system, _, code = token.partition("|")
    if not system or not code:
        raise InvalidInput(f"write {token!r} in a code list as SYSTEM|CODE, such as icd10cm|I10")
    system = canonical_system(system)
    codes = [code]
    if system in ICD_DIAGNOSES and (span := _RANGE.fullmatch(code.upper())):
        letter, first, last = span.groups()
        codes = [f"{letter}{n:0{len(first)}}" for n in range(int(first), int(last) + 1)]
    elif system == ICD9 and (wild := _ANY_FOURTH_DIGIT.fullmatch(code.upper())):
        codes = [f"{wild[1]}{digit}{wild[2]}" for digit in range(10)]
    return [normalise(system, each) for each in codes]


def _only_system(code: str) -> str:
    first = re.split(r"-|\.[xX]", code)[0]
    systems = possible_systems(first)
    if len(systems) != 1:
        raise InvalidInput(f"name the system of {code} in the code list, such as icd9cm|{code}")
    return systems[0]
