"""The starter and a hospital's own model, as a caller sees them."""

import pytest

from bedside import BedsideError, Client, v1
from bedside_runtime.bundle import Bundle
from bedside_runtime.models import Model
from bedside_runtime.questions.triage.complaint import Complaint
from bedside_runtime.questions.triage.model import Case, TriageModel

Reason = v1.Abstention

RAMBLING = (
    "I have not been feeling quite myself lately and wanted to ask about it. " * 12
    + "My gums bleed and a molar is loose and my teeth ache. " * 12
)


@pytest.fixture(scope="module")
def starter():
    with Client.local() as client:
        yield client


@pytest.fixture(scope="module", params=["starter", "hospital"])
def any_bundle(request, triage_bundle):
    with Client.local(triage_bundle if request.param == "hospital" else None) as client:
        yield client


@pytest.mark.parametrize(
    ("text", "department", "name"),
    [
        ("my back tooth throbs when I drink something cold", "dentistry", "Dentistry"),
        ("TWISTED KNEE PLAYING FOOTBALL, SWOLLEN", "orthopedics", "Orthopedics"),
        ("眼睛又红又痒，老流眼泪", "ophthalmology", "眼科"),
        ("B超说有乳腺结节", "breast_surgery", "乳腺外科"),
    ],
)
def test_names_are_in_the_complaints_language(starter, text, department, name):
    answer = starter.triage(text)
    assert (answer.departments[0].id, answer.departments[0].name) == (department, name)
    assert all(
        len(disease.code) == 3 and disease.name.isascii() == text.isascii() for disease in answer.diseases
    )
    assert answer.urgency != v1.URGENCY_UNSPECIFIED


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("qwdfgh jkzx vbnm", Reason.REASON_NOT_MEDICAL),
        ("12345 ???", Reason.REASON_NOT_MEDICAL),
        ("could you recommend a good pizza place nearby", Reason.REASON_NOT_MEDICAL),
        ("明天去上海的火车几点开", Reason.REASON_NOT_MEDICAL),
        ("me duele mucho la rodilla desde ayer", Reason.REASON_UNSUPPORTED_LANGUAGE),
        ("у меня болит голова", Reason.REASON_UNSUPPORTED_LANGUAGE),
        ("頭が痛くて熱があります", Reason.REASON_UNSUPPORTED_LANGUAGE),
    ],
)
def test_what_is_out_of_scope_gets_no_numbers_and_is_never_routine(starter, text, reason):
    answer = starter.triage(text)
    assert answer.abstention.reason == reason
    assert (list(answer.departments), list(answer.diseases), answer.urgency) == (
        [],
        [],
        v1.URGENCY_UNSPECIFIED,
    )


def test_age_and_sex_rule_labels_out(starter):
    def everything(**patient):
        answer = starter.triage("pain low in my belly", top_k=100, **patient)
        assert sum(department.probability for department in answer.departments) == pytest.approx(1, abs=1e-4)
        return {each.id for each in answer.departments} | {each.code for each in answer.diseases}

    assert {"obstetrics_gynecology", "N83"} <= everything(age=30, sex="female")
    assert not {"obstetrics_gynecology", "N83", "O26", "pediatrics"} & everything(age=30, sex="male")


def test_a_childs_cough_goes_to_pediatrics_whether_the_age_is_a_field_or_words(starter):
    assert starter.triage("cough and runny nose", age="18 months").departments[0].id == "pediatrics"
    answer = starter.triage("2 year old with cough and runny nose")
    assert answer.departments[0].id == "pediatrics"
    assert [note.field for note in answer.input_report.notes] == ["age"]


def test_a_long_complaint_is_read_to_its_end(starter):
    assert starter.triage(RAMBLING).departments[0].id == "dentistry"


@pytest.mark.parametrize(
    ("text", "patient"),
    [
        ("no cough, but crushing chest pain", {}),
        ("没有呼吸", {}),
        ("fever", {"age": "6 weeks"}),
        ("fever", {"age": v1.Age(days=20)}),
        ("my 6 weeks old has a fever", {}),
        ("он лежит на полу уже давно, not breathing", {}),
        ("the parking was awful. " * 400 + "He won't wake up", {}),
    ],
)
def test_a_red_flag_is_an_emergency_with_every_bundle(any_bundle, text, patient):
    answer = any_bundle.triage(text, **patient)
    assert answer.urgency == v1.URGENCY_EMERGENCY
    assert answer.red_flags


@pytest.mark.parametrize("invalid", [{"age": -4}, {"age": "old"}, {"sex": "yes"}, {"top_k": -1}])
def test_a_red_flag_outranks_an_invalid_field(any_bundle, invalid):
    answer = any_bundle.triage("he is not breathing", **invalid)
    assert answer.urgency == v1.URGENCY_EMERGENCY
    assert answer.abstention.reason == Reason.REASON_INVALID_INPUT
    assert answer.abstention.message.startswith(next(iter(invalid)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Since last Sunday I have had a toothache, please advise", "toothache"),
        ("吃完饭以后牙龈出血，想问问医生", "牙"),
        ("昨天开始牙龈出血，想问问医生", "牙"),
        (RAMBLING, "gums molar teeth"),
        ("I got back from the shops at noon. My tooth hurts. My tooth hurts. My tooth hurts.", "tooth"),
        ("I was out shopping with my sister. " * 30 + "My tooth hurts. " * 20, "tooth"),
    ],
)
def test_the_words_that_drove_an_answer_are_given_on_request(starter, text, words):
    plain, explained = starter.triage(text), starter.triage(text, explain=True)
    assert (explained.departments, list(plain.drivers)) == (plain.departments, [])
    assert any(word in explained.drivers[0].evidence for word in words.split())
    assert all(text[driver.span.start : driver.span.end] == driver.evidence for driver in explained.drivers)


def test_a_red_flag_outlives_a_failure_of_the_model(starter, monkeypatch):
    monkeypatch.setattr("bedside_runtime.graphs.pack", lambda *_: {})  # The engine refuses this.
    answer = starter.triage("crushing chest pain")
    assert (answer.urgency, answer.abstention.reason) == (
        v1.URGENCY_EMERGENCY,
        v1.Abstention.REASON_MODEL_FAILED,
    )
    assert answer.red_flags
    with pytest.raises(BedsideError, match="failed"):
        starter.triage("itchy rash")


@pytest.mark.parametrize(("least", "answered"), [(0, True), (1, False)])
def test_a_bundle_sets_how_sure_it_must_be_of_a_complaint(triage_bundle, least, answered):
    model, complaint = Model(Bundle.open(triage_bundle)), Complaint("blurry vision since monday")
    config = model.question.config.model_copy(update={"min_complaint_chance": least})
    [opinion] = TriageModel(model.bundle, config, model.graphs["encoder"]).run(
        [Case(complaint, complaint, 1)]
    )
    assert (opinion.scope == "complaint") == answered


@pytest.mark.parametrize("form", ["**{}**", "*{}*", "<p>{}</p>", "<B>{}</B><br/>"])
def test_an_editors_markup_changes_nothing(starter, form):
    assert starter.triage(form.format("knee pain")).departments == starter.triage("knee pain").departments
    assert starter.triage(form.format("crushing chest pain")).red_flags
    assert starter.triage("I can't " + form.format("breathe")).red_flags
    assert starter.triage(form.format(""), explain=True).HasField("abstention")
