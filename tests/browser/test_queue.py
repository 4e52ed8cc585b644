"""Going through a filtered list faster than its pages load."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, slowly
from tests.support.runs import as_lines, weather
from tests.support.servers import wait_for

CITIES = ("Rome", "Pisa", "Bari", "Como")


@pytest.fixture
def listed(page, product_api):
    """The sessions in the list's order, with the first one open."""
    runs = [weather(city, answer="It is 25 degrees.") for city in CITIES]
    product_api.upload("sessions/import?many=true", as_lines(*runs))
    wait_for(lambda: product_api.ok("sessions?verdict=none&finding=any")["count"] == len(CITIES))
    sessions = product_api.ok("sessions?verdict=none&finding=any")["items"]
    page.goto("/sessions/?verdict=none&finding=any")
    page.get_by_role("link", name=sessions[0]["title"], exact=True).click()
    expect(page.locator("#queue")).to_contain_text("1 of 4")
    return sessions


def verdicts(api, sessions):
    return [api.ok(f"sessions/{each['id']}")["verdict"] or None for each in sessions]


def expect_open(page, session):
    expect(page.locator("#title")).to_have_text(session["title"])


def test_keys_pressed_ahead_go_to_the_sessions_that_they_were_meant_for(page, product_api, listed):
    page.keyboard.type("gjbjdjg")

    expect_open(page, listed[3])
    expect(button(page, "Good")).to_have_attribute("aria-pressed", "true")
    assert verdicts(product_api, listed) == ["good", "bad", None, "good"]
    assert product_api.ok("sessions?verdict=none&finding=any")["count"] == 0


@pytest.mark.parametrize("late", ["**/review/next/*", "**/js/reviewing.js", "**/css/base.css"])
def test_a_key_pressed_during_a_slow_load_waits_for_the_page(page, product_api, listed, late):
    with slowly(page, late):
        page.keyboard.press("j")
        page.wait_for_timeout(500)
        page.keyboard.press("b")

    expect(button(page, "Bad")).to_have_attribute("aria-pressed", "true")
    assert verdicts(product_api, listed) == [None, "bad", None, None]


def test_what_was_judged_can_be_gone_back_to_also_by_way_of_time(page, listed):
    page.keyboard.type("gjbj")
    expect_open(page, listed[2])
    page.get_by_role("link", name="Time", exact=True).click()
    page.get_by_role("link", name="Back to the replay").click()
    expect(page.locator("#queue")).to_contain_text("1 of 2")

    for key, place in [("k", 1), ("k", 0), ("j", 1), ("j", 2), ("j", 3)]:
        page.keyboard.press(key)
        expect_open(page, listed[place])


def test_keys_left_over_at_the_end_of_the_list_judge_nothing(page, product_api, listed):
    page.keyboard.type("kg")
    expect(page.get_by_text("That was the first session in this list.")).to_be_visible()

    page.get_by_role("link", name=listed[1]["title"], exact=True).click()
    page.keyboard.type("jb")

    expect(button(page, "Bad")).to_have_attribute("aria-pressed", "true")
    assert verdicts(product_api, listed) == [None, None, "bad", None]
