"""Any step of a long session can be reached, though its page holds few."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer, say
from tests.support.long_runs import last_seq_of, long_turn
from tools_app.timeline.windows import STEPS_SHOWN

MESSAGES = 400
LAST = last_seq_of(MESSAGES)
FIRST_SHOWN = LAST - STEPS_SHOWN + 1


@pytest.fixture
def long(product_api):
    return product_api.imported(long_turn(MESSAGES, wrong_calls={10, 100}))


def expect_selected(page, seq):
    expect(page.locator("#inspector [data-shows]")).to_have_attribute("data-shows", str(seq))
    expect(page.locator(f"#step-{seq}.selected")).to_be_in_viewport()


def test_a_link_and_the_arrow_keys_reach_steps_that_the_page_lacks(page, long):
    page.goto(f"{long.page}?step={FIRST_SHOWN}")
    expect_selected(page, FIRST_SHOWN)
    page.keyboard.press("ArrowUp")
    expect_selected(page, FIRST_SHOWN - 1)

    page.goto(f"{long.page}?step=3")
    expect_selected(page, 3)
    page.locator(f"#step-{STEPS_SHOWN} .seq").click()
    page.keyboard.press("ArrowDown")
    expect_selected(page, STEPS_SHOWN + 1)


def test_the_buttons_fill_a_gap_until_every_step_is_there_once(page, long):
    page.goto(long.page)
    for name, filled in [
        ("Show the first steps", 1),
        ("Show later steps", STEPS_SHOWN + 1),
        ("Show earlier steps", FIRST_SHOWN - 1),
        ("Show them", 500),
    ]:
        button(page, name).click()
        expect(page.locator(f"#step-{filled}")).to_be_attached()

    assert page.locator("#steps .seq").all_text_contents() == [str(seq) for seq in range(1, LAST + 1)]
    expect(page.locator("#steps .gap")).to_have_count(0)
    expect(page.locator("#steps .pin")).to_have_count(len(long.findings()))


def test_next_problem_goes_to_each_finding_by_button_and_by_key(page, long):
    first, second = sorted({finding["seq"] for finding in long.findings()})
    page.goto(f"{long.page}review/")

    button(page, "Next problem").click()
    expect_selected(page, first)
    expect(page.locator(f"#step-{first} .pin")).to_contain_text("read_folder")
    page.keyboard.press("p")
    expect_selected(page, second)
    button(page, "Previous problem").click()
    expect_selected(page, first)


def test_a_long_list_of_findings_goes_on_when_asked(page, product_api):
    session = product_api.imported(long_turn(200, wrong_calls=range(60)))
    page.goto(f"{session.page}review/")

    button(page, "Show more findings").click()

    expect(page.locator(".remarks [data-step]")).to_have_count(len(session.findings()))


def test_the_replay_and_the_projector_fetch_the_steps_that_they_come_to(page, long):
    page.goto(f"{long.page}review/")
    page.get_by_label("Position").fill("300")
    expect(page.locator("#step-300")).to_be_in_viewport()
    expect(page.locator("#step-301")).to_be_hidden()
    button(page, "Play").click()
    expect(page.locator("#step-302")).to_be_visible()

    page.goto(f"/watch/{long.id}/present/")
    page.keyboard.press("Home")
    expect(page.locator("#step-1.current")).to_be_visible()
    page.keyboard.press("PageDown")
    expect(page.locator("#step-2.current")).to_be_visible()


def test_a_long_session_goes_on_and_its_request_can_be_downloaded(page, long):
    page.goto(f"{long.page}?step={LAST - 2}")
    page.locator("#tab-request").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as curl").click()
    say(page, "And now?")

    assert "Find out why the build fails." in download.value.path().read_text()
    expect(page.locator(f"#step-{LAST + 1}")).to_contain_text("And now?")
    expect(last_answer(page)).to_have_attribute("data-seq", str(LAST + 4))
