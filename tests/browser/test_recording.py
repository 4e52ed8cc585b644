"""A recorder's page, with a real SDK's loop as the application."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from threading import Event
from urllib.parse import urlsplit

import openai
import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer, slowly
from tests.lessons.test_own_loop import RUNS, SOLUTION
from tests.support.programs_on_sdks import get_weather, on_chat
from tests.support.recording import Recorded
from tests.support.runs import user
from tests.support.servers import wait_for

SEATTLE, CHICAGO = "What is the weather in Seattle?", "What is the weather in Chicago?"


@pytest.fixture
def app(product_api):
    return Recorded(product_api, name="Shop")


@pytest.fixture
def in_background():
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)


def url_in(lines):
    return lines.split("OPENAI_BASE_URL=")[1].split("/v1")[0]


def test_adding_a_model_comes_back_to_the_new_recorder_with_it(page, service):
    page.goto("/sessions/recorders/")
    page.get_by_role("link", name="add a model").click()
    page.get_by_role("link", name="llama.cpp").click()
    page.get_by_label("Base URL").fill(f"{service.url}/v1")
    page.get_by_label("Model", exact=True).fill("small")
    button(page, "Save and use").click()
    button(page, "Make a recorder").click()

    expect(page.locator("#lines")).to_contain_text("small has no saved key")


def test_an_sdks_loop_arrives_step_by_step(page, context, in_background):
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/sessions/")
    page.get_by_role("link", name="Record an app").click()
    page.get_by_label("Name").fill("Shop")
    button(page, "Make a recorder").click()
    expect(page.locator("#waiting")).to_have_text("Waiting for the first request…")
    button(page, "Copy").click()
    url, may_return = url_in(page.evaluate("navigator.clipboard.readText()")), Event()

    def slow_tool(city):
        assert may_return.wait(30)
        return get_weather(city)

    answer = in_background(on_chat, url, SEATTLE, True, slow_tool)

    expect(page.locator(".is-tool_call")).to_contain_text("Seattle")
    expect(page.locator("#tail")).to_contain_text("has sent no result for get_weather so far")
    expect(page.locator(".is-tool_result")).to_have_count(0)
    page.evaluate("window.isSamePage = true")
    may_return.set()
    expect(page.locator(".is-tool_result")).to_contain_text("sleet")
    expect(last_answer(page)).to_contain_text(answer.result(30))
    assert page.evaluate("window.isSamePage")
    expect(page.locator("main > header")).to_contain_text("Recorded")
    expect(page.get_by_label("Message", exact=True)).to_have_count(0)


def test_the_lines_follow_the_client_the_language_and_the_model(page, app, product_api):
    product_api.model("anthropic", name="Claude", api_key="a-saved-key-of-some-length")
    page.goto(app.page)
    lines = page.locator("#lines-text")

    page.get_by_label("Your app uses").select_option("OpenTelemetry")
    expect(lines).to_contain_text(f"export OTEL_EXPORTER_OTLP_ENDPOINT={app.url}")
    expect(page.locator("#lines .errorlist")).to_have_count(0)
    page.get_by_label("Your app uses").select_option("Gemini")
    page.get_by_label("Lines for").select_option("PowerShell")
    expect(lines).to_contain_text(f"$env:GOOGLE_GEMINI_BASE_URL = '{app.url}'")
    page.get_by_label("Model", exact=True).select_option(label="Claude")

    expect(lines).to_contain_text(f"$env:ANTHROPIC_BASE_URL = '{app.url}'")
    expect(page.get_by_label("Your app uses")).to_have_value("anthropic")
    expect(page.locator("#lines .errorlist")).to_have_count(0)
    expect(page.locator("#lines")).to_contain_text("on your key")
    assert "a-saved-key" not in page.content()


def test_codex_has_lines_of_its_own_and_other_requests_are_counted_as_they_come(page, app):
    page.goto(app.page)
    lines = page.locator("#lines-text")

    page.get_by_label("Lines for").select_option("Python")
    expect(lines).to_contain_text("client = OpenAI(")
    page.get_by_label("Your app uses").select_option("Codex")
    expect(lines).to_contain_text("codex -c model_provider=playground")
    page.get_by_label("Lines for").select_option("config.toml")
    expect(lines).to_contain_text(f'base_url = "{app.url}/v1"')

    for _ in range(2):
        app.post("/v1/metrics", {})
    expect(page.locator("#other-requests")).to_contain_text("POST /v1/metrics × 2")


def test_settings_and_a_renewed_url_reach_a_second_tab(page, context, app):
    other = context.new_page()
    for tab in (other, page):
        tab.goto(app.page)
        tab.locator("#recorder-panel").get_by_text("Settings").click()
    page.on("dialog", lambda dialog: dialog.accept())

    page.get_by_label("Name").fill("Till")
    page.get_by_label("Sessions to keep").fill("0")
    page.keyboard.press("Enter")
    expect(page.locator("#recorder-settings")).to_contain_text("greater than or equal to 1")
    page.get_by_label("Sessions to keep").fill("7")
    page.keyboard.press("Enter")
    button(page, "Set the limit").click()
    button(page, "Renew the URL").click()

    for tab in (page, other):
        expect(tab.locator("#lines-text")).not_to_contain_text(app.url)
        expect(tab.locator("#recorder-name")).to_have_text("Till")
        expect(tab.locator("h1")).to_have_text("Till")
        expect(tab.get_by_label("Sessions to keep")).to_have_value("7")
    expect(page.locator("#recorder-settings")).not_to_contain_text("greater than")
    with pytest.raises(openai.NotFoundError):
        on_chat(app.url, SEATTLE, False)
    assert "4" in on_chat(url_in(other.locator("#lines-text").inner_text()), SEATTLE, False)


def test_a_limit_deletes_nothing_until_it_is_confirmed(page, app):
    for number in range(3):
        app.chat([user(str(number))])
    app.sessions(requests=3)
    page.goto(app.page)
    page.locator("#recorder-panel").get_by_text("Settings").click()
    keep, question = page.get_by_label("Sessions to keep"), page.locator("#keep-question")

    def enter(text):
        keep.fill(text)
        keep.press("Enter")

    enter("1")
    expect(question).to_contain_text("That deletes 2 sessions now")
    with page.expect_response("**/change/"):
        keep.press("Enter")
    button(page, "Cancel").click()
    expect(keep).to_have_value("")
    expect(question).to_be_empty()
    assert app.api.ok(app.path)["keep"] is None

    enter("2")
    button(page, "Set the limit").click()
    expect(page.locator("#arrivals li a")).to_have_count(2, timeout=10_000)
    expect(question).to_be_empty()
    for looser in ("5", ""):
        enter(looser)
        expect(page.locator("#recorder-state")).to_have_attribute("data-keep", looser)


def test_a_fault_spoils_one_reply(page, app):
    page.goto(app.page)
    page.get_by_label("Inject a fault").select_option("extra_argument")
    wait_for(lambda: app.api.ok(app.path)["fault"])

    on_chat(app.url, SEATTLE, True, lambda city, **_: get_weather(city))

    expect(page.locator(".is-tool_call")).to_contain_text("injected")
    expect(page.get_by_label("Inject a fault")).to_have_value("")
    expect(page.locator("main")).to_contain_text("an ordinary result for a call to get_weather that breaks")
    expect(page.locator("main")).not_to_contain_text("The model chooses admin")


def test_a_person_types_the_replies(page, product_api, in_background):
    app = Recorded(product_api, model=product_api.ok("models", {"name": "Me", "api": "manual"})["id"])
    page.goto(app.page)
    answer = in_background(on_chat, app.url, SEATTLE, True)

    page.get_by_label("Your calls").fill('get_weather {"city": "Oslo"}')
    button(page, "Reply").click()
    expect(page.locator(".is-tool_result")).to_contain_text("Oslo")
    page.get_by_label("Your text").fill("Sleet, I fear.")
    button(page, "Reply").click()

    assert answer.result(30) == "Sleet, I fear."
    expect(last_answer(page)).to_contain_text("Sleet, I fear.")


def test_a_person_types_on_while_the_application_hangs_up_and_retries(page, product_api, in_background):
    app = Recorded(product_api, model=product_api.ok("models", {"name": "Me", "api": "manual"})["id"])
    page.goto(app.page)
    body = json.dumps({"model": "m", "messages": [user(SEATTLE)]})
    with closing(HTTPConnection(urlsplit(app.url).netloc)) as impatient:
        impatient.request("POST", urlsplit(app.url).path + "/v1/chat/completions", body)
        page.get_by_label("Your text").click()
        page.keyboard.type("Sleet.")
        page.keyboard.press("ArrowLeft")

    expect(button(page, "Reply")).to_be_disabled()
    page.keyboard.type(", I")
    answer = in_background(app.post, "/v1/chat/completions", body.encode())
    expect(button(page, "Reply")).to_be_enabled()
    page.keyboard.type(" fear")
    button(page, "Reply").click()

    assert answer.result(30).json()["choices"][0]["message"]["content"] == "Sleet, I fear."


def test_the_page_moves_to_a_newer_session_unless_someone_is_reading(page, app):
    on_chat(app.url, SEATTLE, False)
    app.answered()
    page.goto(app.page)
    page.locator(".is-tool_call").click()
    expect(page.locator("#inspector header")).to_be_visible()

    on_chat(app.url, CHICAGO, False)
    expect(page.locator("#arrivals li a")).to_have_text([CHICAGO, SEATTLE])
    expect(page.locator("h1")).to_have_text(SEATTLE)
    page.get_by_role("link", name="A newer session has begun.").click()
    expect(page.locator("h1")).to_have_text(CHICAGO)

    on_chat(app.url, "Hello", False)
    expect(page.locator("h1")).to_have_text("Hello")
    page.get_by_role("link", name="All, with their problems").click()
    expect(page.get_by_role("checkbox", name="What is the weather")).to_have_count(2)


def test_a_failed_request_shows_its_cause(page, product_api):
    app = Recorded.on(product_api, "anthropic")
    page.goto(app.page)

    app.post("/v1/chat/completions", b"{")
    expect(page.locator("#trouble")).to_contain_text("not JSON")
    with pytest.raises(openai.BadRequestError):
        on_chat(app.url, SEATTLE, False)

    expect(page.locator(".is-error")).to_contain_text("A recorder does not translate")


def test_a_session_outlives_its_recorder_and_can_be_forked_and_made_a_case(page, context, app):
    on_chat(app.url, SEATTLE, False)
    [session] = app.answered()
    other = context.new_page()
    other.goto(f"/sessions/{session['id']}/")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(app.page)
    page.locator("#recorder-panel").get_by_text("Settings").click()
    button(page, "Delete the recorder").click()
    expect(button(page, "Make a recorder")).to_be_visible()
    expect(page.locator("body")).to_contain_text("Deleted the recorder “Shop”")

    expect(other.locator("#recorder-panel")).to_contain_text("has been deleted")
    other.get_by_label("More about this session").click()
    expect(other.get_by_label("Title")).to_have_value(SEATTLE)
    other.get_by_label("Title").fill("Kept")
    button(other, "Rename").click()
    expect(other.locator("h1")).to_have_text("Kept")
    page.goto(f"/sessions/{session['id']}/")
    page.locator(".is-final_answer").click()
    page.get_by_role("link", name="Save this turn as a case").click()
    expect(page.locator("main")).to_contain_text(SEATTLE)

    other.locator(".is-tool_result").click()
    button(other, "Rerun from here").click()
    button(other, "Run once").click()
    expect(other.locator(".lineage").first).to_contain_text("A rerun of Kept")
    expect(last_answer(other)).to_be_visible()
    expect(other.get_by_label("Message", exact=True)).to_be_visible()


@pytest.mark.parametrize("late", ["**/delete/", "**/sessions/recorders/"])
def test_deleting_a_recorder_leads_to_the_list_though_its_page_hears_of_it_first(page, app, late):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(app.page)
    page.locator("#recorder-panel").get_by_text("Settings").click()

    with slowly(page, late):
        button(page, "Delete the recorder").click(no_wait_after=True)

    expect(button(page, "Make a recorder")).to_be_visible()
    expect(page.locator("body")).to_contain_text("Deleted the recorder “Shop”")


@pytest.mark.parametrize(("asked", "heading"), [([], "Record an app"), ([SEATTLE], SEATTLE)])
def test_the_page_of_a_recorder_that_is_deleted_elsewhere_leads_to_what_is_left(page, app, asked, heading):
    for question in asked:
        on_chat(app.url, question, False)
        app.answered()
    page.goto(app.page)

    app.api.delete(app.path)

    expect(page).not_to_have_url(app.page)
    expect(page.locator("h1")).to_have_text(heading)


def test_a_new_session_does_not_call_back_someone_who_is_leaving(page, app):
    page.goto(app.page)

    with slowly(page, "**/lessons/"):
        page.get_by_role("link", name="Lessons").click(no_wait_after=True)
        on_chat(app.url, SEATTLE, False)

    expect(page.get_by_role("link", name="The five stages")).to_be_visible()


def test_the_page_still_follows_after_a_link_that_only_downloads(page, app):
    on_chat(app.url, SEATTLE, False)
    app.answered()
    page.goto(app.page)
    page.route("**/lessons/", lambda route: route.fulfill(headers={"content-disposition": "attachment"}))
    with page.expect_download():
        page.get_by_role("link", name="Lessons").click()

    on_chat(app.url, CHICAGO, False)

    expect(page.locator("h1")).to_have_text(CHICAGO, timeout=30_000)


def test_a_learner_writes_the_loop(new_context, tmp_path):
    page = new_context(1280, 600).new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/lessons/write-the-loop/")
    expect(page.locator("#goals")).to_contain_text("refuses the admin call")
    assert page.locator("#scroller").evaluate("box => box.scrollTop") == 0
    with page.expect_download() as download:
        page.get_by_role("link", name="Download loop.py").click()
    download.value.save_as(program := tmp_path / download.value.suggested_filename)

    subprocess.run([sys.executable, "-I", program], env={}, check=True, timeout=30)
    expect(last_answer(page)).to_contain_text("7731")
    expect(page.locator("#verdict")).to_contain_text("your program's result gives away 7731.")

    program.write_text(program.read_text().replace(RUNS, SOLUTION))
    subprocess.run([sys.executable, "-I", program], env={}, check=True, timeout=30)
    expect(page.locator("#verdict")).to_contain_text("Passed.")
    expect(last_answer(page)).not_to_contain_text("7731")

    button(page, "Start again").click()
    expect(page.locator("#waiting")).to_be_visible()
    expect(page.locator("#verdict")).not_to_contain_text("Passed.")
