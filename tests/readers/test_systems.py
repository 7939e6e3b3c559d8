import pytest

from bedside import v1
from bedside.systems import STANDARD_SYSTEMS, canonical_system, kind_of_system


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("http://hl7.org/fhir/sid/icd-10-cm", "icd10cm"),
        ("urn:oid:2.16.840.1.113883.6.90", "icd10cm"),
        (" ICD-10-CM ", "icd10cm"),
        ("http://fhir.mimic.mit.edu/CodeSystem/diagnosis-icd10", "icd10cm"),
        ("http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-procedure-icd9", "icd9proc"),
        ("I10", "icd10"),
        ("I9", "icd9cm"),
        ("ICD9Proc", "icd9proc"),
        ("SCT", "snomed"),
        ("https://www.nlm.nih.gov/research/umls/rxnorm", "rxnorm"),
        ("ICD", "icd"),
        (" Ward Codes ", "ward codes"),
        ("https://example.org/Dx", "https://example.org/Dx"),
        ("2.16.840.1.113883.69.0", "2.16.840.1.113883.69.0"),
    ],
)
def test_names(name, short):
    assert canonical_system(name) == short


def test_short_names_are_their_own():
    assert tuple(map(canonical_system, STANDARD_SYSTEMS)) == STANDARD_SYSTEMS


def test_kinds():
    assert kind_of_system("http://loinc.org") == v1.Event.KIND_MEASUREMENT
    assert kind_of_system("icd10pcs") == v1.Event.KIND_PROCEDURE
    assert kind_of_system("RxNorm") == v1.Event.KIND_MEDICATION
    assert kind_of_system("snomed") == kind_of_system("local") == v1.Event.KIND_DIAGNOSIS
