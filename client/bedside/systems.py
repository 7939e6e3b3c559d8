"""The many names of each code system, and what sort of fact each system holds."""

import re
from functools import lru_cache

from bedside import v1

ICD_OF_UNKNOWN_VERSION = "icd"
"""What a bare "ICD" becomes. Codes such as E8581 are valid in both versions, so it is never guessed."""

_OID = "2.16.840.1.113883.6."
_SID = "hl7.org/fhir/sid/"
# HL7 v2 names are those of its table 0396. Case, punctuation and the URL's scheme play no part.
_SPELLINGS = {
    "icd10cm": (f"{_SID}icd-10-cm", f"{_OID}90", "I10C", "I10CM", "diagnosis-icd10", "ICD-10-CM diagnosis"),
    "icd10": (
        *(f"{_SID}icd-10{edition}" for edition in ("", "-am", "-de", "-nl")),
        *(f"ICD-10-{edition}" for edition in ("WHO", "AM", "CA", "CN", "GM", "TM")),
        *("fhir.de/CodeSystem/bfarm/icd-10-gm", "fhir.de/CodeSystem/dimdi/icd-10-gm"),
        *(f"{_OID}3", "I10", "CIM-10", "CIE-10", "10"),
    ),
    "icd9cm": (
        *(f"{_SID}icd-9-cm", f"{_SID}icd-9-cm/diagnosis", f"{_SID}icd-9", f"{_OID}103", f"{_OID}2"),
        *("terminology.hl7.org/CodeSystem/icd9cm", "terminology.hl7.org/CodeSystem/ICD-9CM-diagnosiscodes"),
        *(f"{_OID}42", "ICD-9", "I9", "I9C", "I9CDX", "I9CM", "diagnosis-icd9", "ICD-9-CM diagnosis", "9"),
    ),
    "icd9proc": (
        *(f"{_SID}icd-9-cm/procedure", "terminology.hl7.org/CodeSystem/ICD-9CM-procedurecodes"),
        *("cms.gov/Medicare/Coding/ICD9", f"{_OID}104", "I9CP", "procedure-icd9"),
        *("ICD-9-CM-3", "ICD-9-PCS", "ICD-9 procedure", "ICD-9-CM procedure"),
    ),
    "icd10pcs": (
        *("cms.gov/Medicare/Coding/ICD10", f"{_SID}icd-10-pcs", f"{_SID}ex-icd-10-procedures"),
        *("icd10data.com/icd10pcs", f"{_OID}4", "I10P", "procedure-icd10", "ICD-10 procedure"),
    ),
    "snomed": ("snomed.info/sct", f"{_OID}96", "SCT", "SNOMED CT", "SNOMEDCT_US"),
    "rxnorm": ("nlm.nih.gov/research/umls/rxnorm", f"{_OID}88", "RXN", "RxCUI"),
    "loinc": ("loinc.org", f"{_OID}1", "LN"),
    "cpt": ("ama-assn.org/go/cpt", f"{_OID}12", "C4", "CPT-4"),
    "hcpcs": ("cms.gov/Medicare/Coding/HCPCSReleaseCodeSets", f"{_OID}285", "HPC", "hcpcs-cd"),
    "ndc": (f"{_SID}ndc", f"{_OID}69", "medication-ndc"),
    "atc": ("whocc.no/atc", f"{_OID}73", "WC"),
    "cvx": (f"{_SID}cvx", "2.16.840.1.113883.12.292"),
    ICD_OF_UNKNOWN_VERSION: (),
}
STANDARD_SYSTEMS = tuple(name for name in _SPELLINGS if name != ICD_OF_UNKNOWN_VERSION)
"""The short names, the most useful to a model first."""

_KINDS = {
    **dict.fromkeys(["icd9proc", "icd10pcs", "cpt", "hcpcs"], v1.Event.KIND_PROCEDURE),
    **dict.fromkeys(["rxnorm", "ndc", "atc", "cvx"], v1.Event.KIND_MEDICATION),
    "loinc": v1.Event.KIND_MEASUREMENT,
}
_MIMIC = r"(?:fhir\.mimic\.mit\.edu|mimic\.mit\.edu/fhir(?:/mimic)?)/codesystem/(?:mimic-)?"
_PREFIX = re.compile(rf"^(?:urn:oid:|(?:https?://)?(?:www\.|{_MIMIC})?)")


def _key(name: str) -> str:
    name = _PREFIX.sub("", name.strip().casefold())
    return name if re.fullmatch(r"[\d.]+", name) else re.sub(r"[\W_]+", "", name)  # An OID needs its dots.


_CANONICAL = {_key(name): short for short, names in _SPELLINGS.items() for name in (short, *names)}


@lru_cache(maxsize=1024)
def canonical_system(name: str) -> str:
    """The short name for a FHIR URL, OID, HL7 v2 name, OMOP vocabulary id or typed spelling.

    Any other name is a local system's, and is put in lower case unless it is a URI.
    """
    return _CANONICAL.get(_key(name), name.strip() if ":" in name else name.strip().lower())


def kind_of_system(system: str) -> v1.Event.Kind:
    """A diagnosis, unless the system holds only another kind."""
    return _KINDS.get(canonical_system(system), v1.Event.KIND_DIAGNOSIS)
