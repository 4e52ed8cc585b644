"""Any step of a long session can be reached, though its page holds few."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer, say
from tests.support.api import schema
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
    expect(page.locator(".gap")).to_contain_text("799 steps not shown")
    for first, last in [(1, 200), (201, 400), (600, 799), (401, 599)]:
        button(page, f"Show {first}\N{EN DASH}{last}").click()
        expect(page.locator(f"#step-{first}, #step-{last}")).to_have_count(2)

    assert page.locator("#steps .seq").all_text_contents() == [str(seq) for seq in range(1, LAST + 1)]
    expect(page.locator("#steps .gap")).to_have_count(0)
    expect(page.locator("#steps .pin")).to_have_count(len(long.findings()))


def test_next_problem_goes_to_each_finding_by_button_and_by_key(page, long):
    first, second = sorted({finding["seq"] for finding in long.findings()})
    page.goto(f"{long.page}review/")

    button(page, "Next finding").click()
    expect_selected(page, first)
    expect(page.locator(f"#step-{first} .pin")).to_contain_text("read_folder")
    page.keyboard.press("p")
    expect_selected(page, second)
    button(page, "Previous finding").click()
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
    page.keyboard.press("p")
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


def test_a_link_to_no_step_opens_the_end_and_the_arrows_start_from_what_is_in_view(page, long):
    page.goto(f"{long.page}?step=99999")

    expect(page.locator(f"#step-{LAST}")).to_be_in_viewport()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".step.selected")).to_be_in_viewport()
    assert int(page.locator(".step.selected").get_attribute("data-seq")) > LAST - 50


def test_revealing_values_keeps_the_readers_place(page, product_api, long):
    product_api.tool("read_file", schema(path={}), sensitive=["path"])
    page.goto(long.page)
    button(page, "Show 1\N{EN DASH}200").click()
    page.locator("#step-104").scroll_into_view_if_needed()
    button(page, "Reveal values").click()
    expect(page.locator("#step-104")).to_contain_text("src/part_20.py")
    expect(page.locator("#step-104")).to_be_in_viewport()

    page.goto(f"{long.page}review/")
    page.get_by_label("Position").fill("304")
    expect(page.locator("#step-304")).to_contain_text("src/part_60.py")
    button(page, "Mask values").click()
    expect(page.locator("#step-304")).to_contain_text("••••")
    expect(page.locator("#step-304")).to_be_in_viewport()
    expect(page.locator("#shown")).to_have_text(f"304 of {LAST}")


def test_compare_goes_to_differences_on_other_pages_and_to_any_page(page, product_api, long):
    other = product_api.imported(long_turn(MESSAGES, wrong_calls={100, 150}))
    page.goto(f"{long.page}compare/?with={other.id}")
    pager = page.get_by_role("navigation", name="Pages")

    page.get_by_role("link", name="Go to the next").click()
    expect(page.locator(".differs:target")).to_contain_text("part_150")
    expect(page.locator(".differs:target")).to_be_in_viewport()
    page.get_by_role("link", name="Go to the nearest").click()
    expect(page.locator(".differs:target")).to_contain_text("Validation failed")
    pager.get_by_label("Page").fill("5")
    page.keyboard.press("Enter")
    expect(page.locator(".pair .seq").last).to_have_text(str(LAST))
    expect(pager).to_contain_text("of 5")


def test_long_step_numbers_fit_on_a_phone(new_context, product_api):
    session, page = product_api.imported(long_turn(600)), new_context(360, 640).new_page()
    for path in ("", f"compare/?with={session.id}&page=99"):
        page.goto(session.page + path)
        assert page.locator(".seq").last.evaluate("seq => seq.scrollWidth <= seq.clientWidth")
