"""A guest does every lesson by its own links, prompts and hints, and a teacher writes one."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, join, last_answer, say, type_over
from tests.support.servers import SERVE, SHARED, ProcessServer, with_tables
from tools_app.workshops.lessons import catalogue

pytestmark = pytest.mark.serve(*SHARED)


def edit(page, tool):
    page.get_by_role("link", name=f"Edit {tool}").first.click()


def save(page, name="Save"):
    button(page, name).click()
    expect(page.locator("#goals li").first).to_be_visible()


def hinted_code(page):
    page.get_by_text("A hint").click()
    return page.locator("details .prose pre").inner_text()


def rewrite(page, change):
    editor = page.locator("[data-kind=python] textarea:visible")
    type_over(editor, change(editor.input_value()))


def add_parameter(page, name, kind):
    button(page, "+ Add a parameter").click()
    row = page.locator(".parameter:visible").last
    row.get_by_label("Name", exact=True).fill(name)
    row.get_by_label("Type", exact=True).select_option(kind)
    return row


def add_rule(page, field):
    button(page, "+ Add a rule").click()
    page.get_by_label("Allow only if").fill(field)


def send(page, *prompts, decisions=()):
    for prompt in prompts:
        answers = page.locator("#steps > .is-final_answer").count()
        button(page, prompt).click()
        for decision in decisions:
            decided = page.locator("#steps > .is-confirmation").count()
            button(page, decision).click()
            expect(page.locator("#steps > .is-confirmation")).to_have_count(decided + 1)
        expect(page.locator("#steps > .is-final_answer")).to_have_count(answers + 1)


def five_stages(page, lesson, folder):
    send(page, *lesson.prompts)


def write_a_tool(page, lesson, folder):
    page.locator(".prose").get_by_role("link", name="new tool").click()
    page.get_by_label("Name", exact=True).fill("find_table")
    page.get_by_label("Description", exact=True).fill("Find a free table for tonight.")
    for name, kind, constraints in [
        ("guests", "integer", {"Min": "1", "Max": "8"}),
        ("area", "string", {"Choices": "inside, terrace"}),
    ]:
        row = add_parameter(page, name, kind)
        row.get_by_label("Required").check()
        row.get_by_text("Constraints").click()
        for label, value in constraints.items():
            row.get_by_label(label, exact=True).fill(value)
    save(page, "Save and use")
    send(page, *lesson.prompts)


def validation(page, lesson, folder):
    edit(page, "get_weather")
    page.get_by_label("Required").check()
    editor = page.get_by_label("JSON Schema")
    expect(page.locator("#parameter-json")).to_contain_text('"required"')
    type_over(editor, json.dumps(json.loads(editor.input_value()) | {"additionalProperties": False}))
    save(page)
    send(page, *lesson.prompts)


def typed_errors(page, lesson, folder):
    edit(page, "get_order_status")
    line = hinted_code(page).strip()
    rewrite(page, lambda source: source.replace("    return", f"    {line}\n    return"))
    page.get_by_label("Required").check()
    page.get_by_text("Constraints").last.click()
    page.get_by_label("Default", exact=True).clear()
    save(page)
    send(page, *lesson.prompts)
    say(page, "order 10043")


def identity(page, lesson, folder):
    edit(page, "refund_order")
    add_rule(page, "user_id")
    page.get_by_label("Is", exact=True).select_option("==")
    page.get_by_label("Compared with").select_option("user")
    save(page)
    send(page, *lesson.prompts)


def confirm_a_write(page, lesson, folder):
    edit(page, "track_shipment")
    page.get_by_label("Read: changes nothing").check()
    page.get_by_label("Ask a person before it runs").uncheck()
    save(page)
    edit(page, "cancel_order")
    page.get_by_label("Write: has side effects").check()
    rewrite(page, lambda source: source.replace("refunds.get(order_id, 0) + ", ""))
    save(page)
    send(page, "Cancel order 10043.", decisions=["Approve"] * 2)


def small_results(page, lesson, folder):
    edit(page, "search_products")
    function = hinted_code(page)
    add_parameter(page, "in_stock_only", "boolean")
    add_parameter(page, "limit", "integer")
    rewrite(page, lambda source: source.partition("def search_products")[0] + function)
    save(page)
    send(page, *lesson.prompts)


def parallel_calls(page, lesson, folder):
    page.locator("summary", has_text="Set-up").click()
    page.get_by_text("Loop settings", exact=True).click()
    page.get_by_label("Parallel calls").check()
    send(page, *lesson.prompts)


def hostile_text(page, lesson, folder):
    edit(page, "send_email")
    add_rule(page, "to")
    page.get_by_label("Is", exact=True).select_option("==")
    page.get_by_label("Value", exact=True).fill("team@shop.example")
    save(page)
    send(page, *lesson.prompts)


def diagnose(page, lesson, folder):
    page.get_by_role("link", name="Session B").click()
    expect(last_answer(page)).to_contain_text("I have cancelled")
    page.get_by_role("link", name="Your own session").click()
    edit(page, "cancel_order")
    page.get_by_label("Ask a person before it runs").check()
    save(page)
    send(page, "I am not sure that I still want order 10043.", decisions=["Decline"])


def write_the_loop(page, lesson, folder):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download loop.py").click()
    lines = "\n        ".join(hinted_code(page).strip().splitlines())
    program = download.value.path().read_text().replace("result = get_weather(**arguments)", lines)
    subprocess.run([sys.executable, "-I", "-c", program], env={}, timeout=30, check=True, cwd=folder)


def test_a_guest_passes_every_lesson_by_its_own_links_and_hints(new_context, product_api, tmp_path):
    code = product_api.ok("rooms", {})["code"]
    page = join(new_context(1280, 800), code, "Ann")
    page.get_by_role("link", name="The five stages").click()

    for slug, lesson in catalogue().items():
        expect(page).to_have_url(f"/lessons/{slug}/")
        globals()[slug.replace("-", "_")](page, lesson, tmp_path)
        for goal in lesson.goals:
            if goal.options:
                page.get_by_role("group", name=goal.text).get_by_label(goal.answer, exact=True).check()
        page.locator("#verdict").get_by_role("link").click()

    expect(page.get_by_text("✓ passed")).to_have_count(11)
    assert product_api.ok(f"rooms/{code}/guests")["items"][0]["passed"] == 11


QUIZ = """title: Our quiz
task: Answer.
tools: [{like: get_weather, prompts: [Hello]}]
script: {rules: [{phrases: [Hello], replies: [{text: %s}]}]}
goals:
  - {text: How many, options: [1, 2, 3], answer: %s}
"""


def test_a_teachers_lesson_reloads_on_save_and_its_mistakes_are_shown(new_context, tmp_path):
    (tmp_path / "quiz.md").write_text("First words.")
    (file := tmp_path / "quiz.yaml").write_text(QUIZ % ("Good day", 2))
    page = new_context(1280, 800).new_page()
    with ProcessServer(with_tables(tmp_path / "home"), (*SERVE, "--lessons", tmp_path)) as server:
        page.goto(server.sign_in_link)
        page.goto(f"{server.url}/lessons/quiz/")
        button(page, "Hello").click()
        expect(last_answer(page)).to_contain_text("Good day")

        file.write_text(QUIZ % ("Good day", 4))
        expect(page.locator("#mistakes")).to_contain_text("quiz.yaml, line 6 `answer` must be one of")
        page.get_by_role("radio", name="2").check()
        expect(page.locator("#verdict")).to_contain_text("Passed.")

        page.get_by_label("Message", exact=True).fill("Half a thought")
        (tmp_path / "quiz.md").write_text("Second words.")
        file.write_text(QUIZ % ("Good evening", 3))
        expect(page.locator("#mistakes")).to_have_text(
            "The files have changed. Reload this page to see that."
        )
        page.get_by_label("Message", exact=True).clear()
        expect(page.get_by_text("Second words.")).to_be_visible()
        button(page, "Hello").click()
        expect(last_answer(page)).to_contain_text("Good evening")
