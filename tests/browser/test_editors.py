import json
import re

from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer, say, type_over
from tests.support.api import KEY
from tests.support.replies import chat
from tests.support.service import as_json


def test_rows_and_json_stay_in_step(page):
    page.goto("/tools/new/")
    schema = page.get_by_label("JSON Schema")

    button(page, "+ Add a parameter").click()
    page.keyboard.type("city")
    expect(schema).to_have_value(re.compile(r'"required": \[\s+"city"'))

    type_over(schema, '{"properties":\n {"n": }}')
    expect(page.locator("#schema-status")).to_contain_text("line 2, column 8")
    expect(page.locator("#parameter-json .faulty")).to_contain_text('"n"')
    type_over(schema, '{"properties": {"n": {"type": "integer", "x-unit": "kg"}}}')
    expect(page.locator("#id_rows-0-name")).to_have_value("n")

    page.get_by_text("Constraints").click()
    page.locator("#id_rows-0-minimum").fill("3")
    expect(schema).to_have_value(re.compile("minimum"))
    assert json.loads(schema.input_value()) == {
        "properties": {"n": {"type": "integer", "x-unit": "kg", "minimum": 3}}
    }

    button(page, "Remove this parameter").click()
    expect(schema).not_to_have_value(re.compile("minimum"))


def test_the_rows_follow_typed_json_and_can_be_edited_after_a_refused_save(page):
    page.goto("/tools/new/")
    page.locator("#id_name").fill("not a name")
    type_over(page.get_by_label("JSON Schema"), '{"properties": {"n": {"type": "integer"}}}')

    with page.expect_navigation():
        button(page, "Save").click()

    expect(page.locator(".errorlist").first).to_be_visible()
    expect(page.locator("#id_rows-0-name")).to_have_value("n")
    button(page, "+ Add a parameter").click()
    page.keyboard.type("city")
    expect(page.get_by_label("JSON Schema")).to_have_value(re.compile('"n".*"city"', re.DOTALL))


def test_the_python_editor_highlights_and_reports_an_error_by_line(page):
    page.goto("/tools/new/")
    page.locator("#id_name").fill("act")
    page.get_by_label("Python").check()

    type_over(page.get_by_label("Source"), "def act():\n    return 1\nimport requests\n")

    expect(page.locator("#source-status")).to_contain_text("Line 3: ModuleNotFoundError")
    expect(page.locator(".faulty .token.keyword")).to_have_text("import")
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Source")).not_to_be_focused()


def test_a_script_written_in_the_form_drives_the_loop(page):
    page.goto("/models/new/?preset=scripted")
    page.get_by_label("Name", exact=True).fill("Mine")
    button(page, "+ Add a rule").click()
    page.get_by_label("When the message holds").fill("track {id}")
    page.get_by_label("Call", exact=True).fill('get_order_status {"order_id": "{{id}}"}')
    button(page, "+ Add a reply").click()
    page.get_by_label("Say").last.fill("It has {{result.status}}.")
    button(page, "Save and use").click()

    say(page, "Track 10042")

    expect(last_answer(page)).to_contain_text("It has shipped.")


def test_the_model_form_tests_what_is_typed_and_keeps_the_key_through_an_error(page, service):
    page.goto("/models/new/")
    page.get_by_label("API key").fill(KEY)
    page.get_by_label("Model", exact=True).fill("m")
    button(page, "Save").click()
    expect(page.get_by_label("Base URL")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Base URL").fill(service.url)
    service.answers.extend(
        [as_json({"error": {"message": "No."}}, 401), chat(("get_weather", {"city": "Oslo"}))]
    )

    button(page, "Test").click()
    expect(page.locator("#diagnosis")).to_contain_text("did not accept the key")
    button(page, "Test").click()

    expect(page.locator("#diagnosis")).to_contain_text("It works.")
    assert service.asked[-1].headers["authorization"] == f"Bearer {KEY}"
