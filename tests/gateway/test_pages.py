import re

import pytest
from playwright.sync_api import expect

PHONE = {"width": 320, "height": 640}
REASSURANCE = re.compile(
    r"\bsafe\b|\bfine\b|no danger|not an emergency|nothing serious|安全|放心|无大碍|没有危险", re.I
)


@pytest.fixture
def page(browser, gateway):
    """A phone. Any script error, breach of the content policy or request to another host fails the test."""
    page, faults = browser.new_page(viewport=PHONE, locale="en-GB"), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
    own = re.compile(re.escape(gateway.url) + r"/[\w./-]*(\?lang=zh)?")
    page.on("request", lambda request: own.fullmatch(request.url) or faults.append(request.url))
    page.goto(gateway.url)
    yield page
    page.close()
    assert not faults


def submit(page, text, age=""):
    page.fill("#text", text)
    page.fill("#age", age)
    page.click("[type=submit]")
    return page.locator("#result")


def test_by_keyboard_alone(page, gateway):
    complaint = "itchy dry patches on both elbows for months, worse since Zanzibar"
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(page.get_by_role("textbox", name="What is wrong?")).to_be_focused()
    page.keyboard.insert_text(complaint)
    page.keyboard.press("Tab")
    page.keyboard.insert_text("34")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_be_focused()
    expect(page.locator("#result")).to_contain_text("Dermatology")
    expect(page.locator(".causes li").first).to_be_visible()
    assert not REASSURANCE.search(page.inner_text("body"))
    assert "Zanzibar" not in page.url + gateway.site.log.read_text()

    page.fill("#text", "now something else")
    expect(page.locator("#result")).to_be_hidden()


def test_an_emergency_fills_the_screen_even_with_a_bad_age(page):
    result = submit(page, "😟 no cough, but crushing chest pain", age="old")
    expect(page.get_by_role("alert")).to_contain_text("Get emergency help now")
    expect(page.get_by_role("link", name="Call 120")).to_be_in_viewport()
    expect(page.locator("#verdict")).to_be_in_viewport()
    expect(result.locator("mark").first).to_have_text(re.compile("^(crushing|chest)"))
    expect(result).not_to_contain_text("Department")


def test_in_chinese(page, gateway):
    page.goto(f"{gateway.url}/?lang=zh")
    expect(page.locator("html")).to_have_attribute("lang", "zh-Hans")
    expect(submit(page, "突然胸口剧痛，喘不上气")).to_contain_text("请立即急诊就医")
    page.get_by_role("button", name="English").click()
    expect(page.get_by_role("alert")).to_contain_text("Get emergency help now")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#result")).to_be_hidden()
    expect(page.locator("#text")).to_be_empty()


def test_both_languages_have_every_word_and_none_reassures(page):
    words = page.evaluate("import('./static/words.js').then(({WORDS}) => JSON.parse(JSON.stringify(WORDS)))")
    assert words["en"].keys() == words["zh"].keys()
    assert not REASSURANCE.search(str(words))


def test_typed_text_stays_text_and_fits_the_screen(page):
    typed = "<img src=x onerror=alert(1)> <b>headache</b> " + "a" * 200
    result = submit(page, typed)
    expect(result.locator(".typed")).to_have_text(typed)
    assert result.locator("img, b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_mistakes_are_explained_at_their_field(page):
    for text, age, field, advice in (
        (" ", "", "#text", "describe the problem"),
        ("itchy rash", "old", "#age", "Write the age"),
        ("rash " * 2001, "", "#text", "too long"),
    ):
        submit(page, text, age)
        expect(page.locator(field)).to_have_accessible_description(re.compile(advice))
        expect(page.locator(field)).to_be_focused()
    expect(submit(page, "12345")).to_contain_text("did not understand")


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (lambda route: route.abort(), "could not check"),
        (lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), "could not check"),
        (lambda route: route.fulfill(status=429, json={"error": {"field": ""}}), "nothing was checked"),
    ],
)
def test_the_page_stays_useful_when_the_request_fails(page, failure, words):
    page.route("**/self-triage", failure)
    expect(submit(page, "crushing chest pain")).to_contain_text(words)
    expect(page.get_by_role("link", name="Call 120")).to_be_visible()
    expect(page.locator("#signs")).to_contain_text("Chest pain")
    expect(page.locator("#text")).to_have_value("crushing chest pain")


def test_without_scripts_the_emergency_advice_remains(browser, gateway):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        response = page.goto(gateway.url)
        assert "急救电话 120" in page.inner_text("body")
        assert "default-src 'none'" in response.headers["content-security-policy"]


def test_the_reference_explains_a_call_and_makes_it(page, gateway):
    page.goto(f"{gateway.url}/docs")
    expect(page.locator("#TriageRequest")).to_contain_text("1 to 10,000 characters")
    page.get_by_text("POST /v1/triage").click()
    page.get_by_role("button", name="Send").click()
    expect(page.locator("pre").first).to_contain_text("URGENCY_")
