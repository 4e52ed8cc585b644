"""Second tabs, double clicks and leaving too early."""

from playwright.sync_api import expect

from tests.browser.helpers import button, expect_steps, say
from tests.support.replies import chat
from tests.support.service import as_events


def test_a_sessions_tabs_show_the_same_setup(page, context, product_api):
    session, other = product_api.demo(), context.new_page()
    for tab in (page, other):
        tab.goto(session.page)

    page.get_by_label("System prompt").fill("Be brief.")
    expect(other.get_by_label("System prompt")).to_have_value("Be brief.")
    other.get_by_role("checkbox", name="get_weather", exact=True).uncheck()

    expect(page.get_by_role("checkbox", name="get_weather", exact=True)).not_to_be_checked()
    assert session.read()["system"] == "Be brief."


def test_a_double_click_is_one_press(page, product_api):
    page.goto("/tools/")
    held = []
    page.route("**/duplicate/", lambda route: held.append(route))
    button(page, "Duplicate get_weather").dblclick()
    page.wait_for_timeout(100)
    held[0].fulfill(status=204)
    page.wait_for_timeout(300)

    assert len(held) == 1


def test_leaving_an_editor_asks_only_when_something_would_be_lost(page):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.goto("/tools/")
    page.get_by_role("link", name="New tool").click()
    page.wait_for_load_state()
    page.get_by_label("Name", exact=True).fill("ping")

    page.get_by_role("link", name="Models").click(no_wait_after=True)
    expect(page.get_by_label("Name", exact=True)).to_have_value("ping")
    button(page, "Save").click()

    expect(page.locator("main")).to_contain_text("Saved ping.")
    assert asked == ["beforeunload"]


def test_a_note_outlives_a_look_at_another_step(page, product_api):
    session = product_api.chat()
    session.turn()
    page.goto(f"{session.page}?step=1")
    page.get_by_text("Add a note").click()
    page.get_by_label("Note", exact=True).fill("Half a thought")

    page.locator("#step-2").click()
    expect(page.locator("#inspector h2")).to_contain_text("Request")
    page.locator("#step-1").click()

    expect(page.get_by_label("Note", exact=True)).to_have_value("Half a thought")


def test_the_refusal_to_send_goes_when_the_turn_ends(page, product_api, service):
    session, gate = product_api.chat(), service.gate()
    service.answers.append(as_events(gate, *chat(text="Done.").chunks))
    page.goto(session.page)
    say(page, "Go")
    expect_steps(page, 2)
    say(page, "Too early")
    notice = page.locator("#composer [data-notice]")
    expect(notice).to_contain_text("still running")

    gate.set()

    expect(notice).to_be_empty()
