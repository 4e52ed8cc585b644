"""Approving, declining, stopping and stepping, and where the keyboard is afterwards."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, expect_steps, last_answer, say
from tests.support.api import schema
from tests.support.replies import chat
from tests.support.service import as_events


@pytest.fixture
def waiting(page, product_api):
    rules = [{"field": "cents", "op": "<=", "value": 50, "reason": "that is over the limit"}]
    tool = product_api.tool("pay", schema(cents={"type": "integer"}), effect="write", rules=rules)
    session = product_api.chat(tool, identity={"user": "ada"})
    session.turn(chat(("pay", {"cents": 9})))
    page.goto(session.page)
    return session


def test_an_edit_outlives_a_reload_and_is_checked_before_the_approval_is_spent(page, waiting):
    editor, notice = page.get_by_label("Arguments"), page.locator(".ask [data-notice]")
    expect(page.locator(".ask")).to_contain_text("It would run as ada, in the role agent.")
    button(page, "Edit arguments").click()
    editor.fill('{"cents": 9.5}')
    page.reload()
    expect(editor).to_have_value('{"cents": 9.5}')

    for typed, reason in [(None, "integer"), ('{"cents": 51}', "that is over the limit")]:
        if typed:
            editor.fill(typed)
        button(page, "Approve").click()
        expect(notice).to_contain_text(reason)
        assert waiting.read()["pending"]
    editor.fill('{"cents": 50}')
    button(page, "Approve").click()

    expect(last_answer(page)).to_be_visible()
    assert waiting.read().values[0]["cents"] == 50


def test_a_card_shows_how_its_tool_changed_and_asks_again(page, context, product_api):
    api = product_api
    tool = api.tool(
        "pay", implementation={"kind": "http", "method": "POST", "url": f"{api.service.url}/test"}
    )
    session = api.chat(tool)
    [call] = session.turn(chat(("pay", {})))["pending"]
    page.goto(session.page)
    expect(page.locator(".ask")).to_contain_text(f"It sends POST {api.service.url}/test")
    outdated = page.locator(".ask").get_attribute("hx-post")
    tool["implementation"]["url"] = f"{api.service.url}/live"
    api.ok(f"tools/{tool['id']}", tool, "PUT")

    button(page, "Approve").click()

    expect(page.locator(".ask del")).to_have_text("test")
    expect(page.locator(".ask ins")).to_have_text("live")
    other = context.new_page()
    other.goto(session.page)
    other.route("**/calls/**", lambda route: route.continue_(url=api.site + outdated))
    button(other, "Approve").click()
    expect(other.locator(".ask [data-notice]")).to_contain_text("Nothing was approved: the tool has changed")
    assert session.read()["pending"] == [call]

    button(page, "Approve").click()

    expect(last_answer(page)).to_be_visible()
    assert [each.path for each in api.service.asked if "chat" not in each.path] == ["/live"]
    page.locator(".is-authorization").click()
    expect(page.locator("#inspector")).to_contain_text("Changed since the request")


def test_an_edit_is_checked_by_todays_rules_before_the_approval_is_spent(page, product_api, waiting):
    [tool] = [each for each in product_api.ok("tools")["items"] if each["name"] == "pay"]
    rules = [{"field": "cents", "op": "<=", "value": 10, "reason": "the limit is lower now"}]
    product_api.ok(f"tools/{tool['id']}", tool | {"rules": rules}, "PUT")
    button(page, "Edit arguments").click()
    page.get_by_label("Arguments").fill('{"cents": 20}')

    button(page, "Approve").click()

    expect(page.locator(".ask [data-notice]")).to_contain_text("the limit is lower now")
    assert waiting.read()["pending"]


def test_try_it_runs_in_the_session_that_is_on_the_screen(page, context, product_api):
    address = f"/tools/{product_api.mock('ping')['id']}/try/"
    page.goto(address)
    results = page.locator("#steps > .is-tool_result")
    button(page, "Run").click()
    expect(results).to_have_count(1)
    other = context.new_page()
    other.goto(address)
    button(page, "Start again").click()
    expect(results).to_have_count(0)
    page.go_back()

    button(page, "Run").click()
    expect(results).to_have_count(2)
    expect(last_answer(page)).to_be_visible()
    button(other, "Run").click()

    expect(other.locator("#steps > .is-tool_result")).to_have_count(3)


def test_a_cancelled_edit_is_forgotten(page, waiting):
    button(page, "Edit arguments").click()
    page.get_by_label("Arguments").fill('{"cents": 1}')
    button(page, "Cancel the edit").click()
    page.reload()
    button(page, "Approve").click()

    expect(last_answer(page)).to_be_visible()
    assert waiting.read().values == [{"cents": 9, "runs": 1}]


def test_the_audit_names_whoever_decided(page, waiting):
    page.get_by_text("Loop settings").click()
    page.get_by_label("The session’s user").fill("grace")
    button(page, "Decline").click()
    expect(last_answer(page)).to_be_visible()

    page.goto("/sessions/audit/")

    expect(page.locator("tbody td").nth(1)).to_contain_text("ada")
    expect(page.locator("tbody td").nth(4)).to_have_text("declined by grace")


def test_the_keyboard_keeps_its_place_after_approve_and_stop(page, waiting, service):
    service.answers.append(as_events(service.gate(), *chat(text="Late.").chunks))
    button(page, "Approve").press("Enter")
    expect(page.locator("#tail")).to_contain_text("Waiting for the model")
    expect(page.locator("#tail")).to_be_focused()

    button(page, "Stop").press("Enter")

    expect(page.locator(".is-error")).to_contain_text("Stopped")
    expect(page.get_by_label("Message", exact=True)).to_be_focused()


def test_the_first_prompt_is_two_tabs_away(page):
    page.goto("/")
    expect(page.get_by_label("Message", exact=True)).to_be_focused()
    for _ in range(2):
        page.keyboard.press("Tab")
    expect(button(page, "What is the weather in Seattle?")).to_be_focused()


def test_n_steps_however_soon_it_follows_the_message(page, product_api):
    session = product_api.chat(pauses={"stepping": True})
    page.goto(session.page)
    for turn in range(1, 4):
        say(page, "Go")
        page.keyboard.press("n")
        expect_steps(page, 4 * turn)
        expect(page.get_by_label("Message", exact=True)).to_have_value("")


def test_a_request_selected_while_it_streams_gains_its_response(page, product_api, service):
    session, gate = product_api.chat(), service.gate()
    session.turn(as_events(gate, *chat(text="Done.").chunks), wait=False)
    page.goto(session.page)
    page.locator("#step-2").click()
    tabs = page.locator("#inspector .tabs button")
    expect(tabs).to_have_text(["Details", "Request", "Data"])

    gate.set()

    expect(tabs).to_have_text(["Details", "Request", "Response", "Data"])


def test_a_person_who_plays_a_tool_can_fail_it(page, product_api):
    session = product_api.chat(product_api.tool("ask", implementation={"kind": "manual"}))
    session.turn(chat(("ask", {})))
    page.goto(session.page)
    page.get_by_label("Result", exact=True).fill("The depot is shut.")
    page.reload()
    button(page, "Fail with it").click()

    expect(last_answer(page)).to_be_visible()
    assert session.read().values == [{"error": "tool_error", "message": "The depot is shut."}]
