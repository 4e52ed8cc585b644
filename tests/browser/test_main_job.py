import shlex
import subprocess

from playwright.sync_api import expect

from tests.browser.helpers import button, expect_steps, last_answer, say, type_over
from tests.support.api import KEY
from tests.support.replies import chat, delta
from tests.support.service import as_events, as_json


def test_a_newcomer_sees_a_whole_loop_after_one_click(page):
    page.goto("/")

    button(page, "What is the weather in Seattle?").click()

    expect(last_answer(page)).to_contain_text("16 °C and light rain")
    labels = [
        "Request",
        "Response",
        "Tool call",
        "Validation passed",
        "Run",
        "Tool result",
        "Request",
        "Response",
        "Final answer",
    ]
    expect(page.locator("#steps .what > b:visible")).to_have_text(labels)
    expect(page).to_have_title("What is the weather in Seattle? · Tool Playground")


def test_the_first_screen_leads_a_developer_to_their_own_application(page, tmp_path):
    for link, heading in [
        ("Record it", "Record an app"),
        ("import its logs", "Import"),
        ("use its tools", "Tools"),
    ]:
        page.goto("/")
        page.get_by_role("link", name=link).click()
        expect(page.locator("h1")).to_contain_text(heading)

    command = shlex.split(page.locator("#sources pre").inner_text())[0]
    assert subprocess.check_output([command, "--version"], cwd=tmp_path).startswith(b"tool-playground")


def test_no_prompt_is_suggested_that_needs_a_tool_which_is_not_offered(page):
    page.goto("/")
    expect(page.locator("#prompts")).to_contain_text("Sneak an admin flag")

    page.get_by_role("checkbox", name="get_weather").uncheck()

    expect(page.locator("#prompts")).not_to_contain_text("Sneak an admin flag")
    say(page, "Hello")
    expect(last_answer(page)).to_contain_text("Call an unknown tool")
    expect(last_answer(page)).not_to_contain_text("Sneak")


def test_register_a_tool_chat_approve_reload_and_reopen(page, service):
    page.goto("/")
    page.get_by_role("link", name="New tool").click()
    page.locator("#id_name").fill("book_room")
    page.locator("#id_description").fill("Book a meeting room.")
    button(page, "+ Add a parameter").click()
    page.keyboard.type("room")
    page.get_by_label("Python").check()
    type_over(page.get_by_label("Source"), 'def book_room(room):\n    return {"booked": room}')
    page.get_by_label("Write: has side effects").check()
    button(page, "Save and use").click()
    expect(page.get_by_role("checkbox", name="book_room")).to_be_checked()

    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name="Other").click()
    service.answers.append(as_json({"data": [{"id": "only-model"}]}))
    page.get_by_label("Base URL").fill(f"{service.url}/v1")
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Tab")
    expect(page.get_by_label("Model", exact=True)).to_have_value("only-model")
    button(page, "Save and use").click()

    thinking, answering = service.gate(), service.gate()
    service.answers.append(as_events(thinking, *chat(("book_room", {"room": "Oak"})).chunks))
    service.answers.append(
        as_events(delta(content="Oak is "), answering, delta("stop", content="**yours**."))
    )
    say(page, "Book Oak")
    expect_steps(page, 2)
    expect(page.locator("#tail")).to_contain_text("Waiting for the model")
    thinking.set()
    expect_steps(page, 5)
    expect(page.locator("#status")).to_have_text("Waiting for you")
    page.reload()
    button(page, "Approve").click()
    expect_steps(page, 9)
    expect(page.locator("#draft-text")).to_have_text("Oak is")
    page.reload()
    expect(page.locator("#draft-text")).to_have_text("Oak is")
    answering.set()
    expect(last_answer(page).locator("strong")).to_have_text("yours")

    button(page, "New session").click()
    expect_steps(page, 0)
    page.get_by_role("link", name="Sessions").click()
    page.get_by_role("link", name="Book Oak", exact=True).click()
    expect_steps(page, 11)
    page.locator(".is-tool_result").click()
    expect(page.locator("#inspector")).to_contain_text('"booked": "Oak"')
    say(page, "Thanks")
    expect_steps(page, 15)
    assert service.asked[-1].headers["authorization"] == f"Bearer {KEY}"


def test_sessions_are_renamed_and_deleted(page, product_api):
    session = product_api.chat()
    session.turn(text="First title")
    page.goto(session.page)

    page.get_by_label("More about this session").click()
    expect(page.get_by_label("Title")).to_have_value("First title")
    page.get_by_label("Title").fill("Second title")
    button(page, "Rename").click()
    expect(page.locator("h1")).to_have_text("Second title")
    page.goto("/sessions/")
    page.get_by_label("Rename Second title").click()
    page.get_by_label("Title", exact=True).fill("Third title")
    page.keyboard.press("Enter")
    page.on("dialog", lambda dialog: dialog.accept())
    button(page, "Delete Third title").click()

    expect(page.get_by_text("Every conversation is saved here")).to_be_visible()
