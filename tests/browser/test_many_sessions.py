"""From a pile of files to a verdict on each case."""

import gzip
import re

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button
from tests.support.runs import as_lines, weather

AUDIT = "Any writes in them leave the audit too."
FINE = [weather(f"Town {letter}") for letter in "ABC"]
INVENTED = [weather(city, answer="It is 25 degrees.") for city in ("Rome", "Pisa", "Bari")]


@pytest.fixture
def imported(product_api):
    return product_api.upload("sessions/import?many=true&tag=batch", as_lines(*FINE, *INVENTED)).json()[
        "items"
    ]


def rows(page):
    return page.locator("#results .list > li")


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def test_several_files_are_imported_with_progress_and_only_once(page, tmp_path):
    (tmp_path / "one.jsonl.gz").write_bytes(gzip.compress(as_lines(*FINE).encode()))
    (tmp_path / "two.jsonl").write_text(as_lines(INVENTED[0], "{oops}", *INVENTED[1:]))
    page.goto("/sessions/import/")
    page.get_by_label("Or choose files").set_input_files([tmp_path / "one.jsonl.gz", tmp_path / "two.jsonl"])
    page.get_by_label("Tag them").fill("Week 2")

    button(page, "Import").click()
    expect(page.get_by_role("status")).to_have_text("Imported 6 sessions")
    expect(page.locator(".unread")).to_contain_text("two.jsonl, line 2")
    button(page, "Import").click()
    expect(page.locator("#import-job")).to_contain_text("6 were here already")
    link(page, "Show them").click()

    expect(rows(page)).to_have_count(6)
    expect(page.get_by_label("Tag", exact=True)).to_have_value("week 2")
    expect(page.locator("#overview")).to_contain_text("3 sessions have a suspect")


def test_the_cases_of_a_problem_are_gone_through_by_keyboard(page, imported):
    page.goto("/sessions/")
    link(page.locator("#overview"), "Value not in any result?").click()
    expect(rows(page)).to_have_count(3)
    link(page, "How cold is Bari?").click()
    expect(page.locator(".selected .pin q").first).to_have_text("It is 25 degrees.")
    expect(page.locator(".selected .pin q").first).to_be_visible()

    page.keyboard.type("bj")
    expect(page.locator("#title")).to_have_text("How cold is Pisa?")
    expect(page.locator(".selected .pin")).to_be_visible()
    page.keyboard.type("gd")
    expect(page.locator("#remarks")).to_contain_text("None is left.")
    page.keyboard.press("j")
    expect(page.locator("#queue")).to_contain_text("2 of 2")
    page.keyboard.press("k")
    expect(button(page, "Good")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("k")
    expect(button(page, "Bad")).to_have_attribute("aria-pressed", "true")
    link(page, "Previous session").click()

    expect(page.get_by_text("That was the first session in this list.")).to_be_visible()
    page.get_by_label("Finding").select_option("")
    page.get_by_label("Verdict").select_option("Good")
    expect(rows(page)).to_have_text([re.compile("Pisa.*Good", re.DOTALL)])
    expect(page.locator("#overview")).to_contain_text("no problem in this session")


def test_a_finding_is_dismissed_and_restored_and_a_verdict_taken_back(page, imported, product_api):
    page.goto(f"/sessions/{imported[-1]['id']}/review/?tag=batch")
    panel = page.locator("#review-panel")

    panel.get_by_text("Dismiss", exact=True).click()
    expect(page.locator("#steps .pin")).to_have_count(0)
    panel.get_by_text("Dismissed (1)").click()
    button(panel, "Restore").click()
    expect(page.locator("#steps .pin")).to_have_count(1)
    for is_pressed in ("true", "false"):
        button(page, "Good").click()
        expect(button(page, "Good")).to_have_attribute("aria-pressed", is_pressed)
    button(panel, "Make a read-only link").click()

    expect(button(panel, "Revoke")).to_be_visible()
    expect(link(page, "1 of 6")).to_have_attribute("href", "/sessions/?tag=batch")
    assert product_api.ok("sessions?verdict=none&finding=any")["count"] == 3


def test_a_suspect_is_confirmed_with_one_key_and_is_then_a_problem(page, imported):
    page.goto("/sessions/?finding=suspect")
    link(page, "How cold is Bari?").click()
    expect(page.locator(".selected .pin.suspect")).to_contain_text("Suspect: The answer states 25")

    page.keyboard.press("c")
    expect(page.locator(".selected .pin.problem")).to_contain_text("Confirmed problem: The answer states 25")
    page.locator("#remarks").get_by_text("Undo").click()
    expect(page.locator("#remarks h3").first).to_have_text("Findings 1 suspect")
    page.locator("#remarks").get_by_text("Confirm", exact=True).click()
    expect(page.locator("#remarks h3").first).to_have_text("Findings 1 problem")
    page.goto("/sessions/")

    expect(page.locator("#overview")).to_contain_text("1 of 6 sessions has a problem")
    expect(page.locator("#overview")).to_contain_text("2 sessions have a suspect")
    link(page.locator("#overview"), "Value not in any result (confirmed)").click()
    expect(rows(page)).to_have_text([re.compile("Bari")])


def test_ticked_sessions_are_tagged_exported_shared_and_deleted(page, context, imported):
    def tick_two():
        for city in ("Rome", "Pisa"):
            page.get_by_label(f"Tick How cold is {city}?").check()

    page.goto("/sessions/")
    tick_two()
    page.locator("#selection summary", has_text="Tag").click()
    page.get_by_label("Tag to add").fill("South")
    page.keyboard.press("Enter")
    expect(rows(page).filter(has_text="south")).to_have_count(2)

    page.get_by_label("Tick How cold is Bari?").check()
    page.locator("#selection summary", has_text="Tag").click()
    page.get_by_label("Tag to add").fill("South")
    button(page, "Add the tag").click()
    expect(rows(page).filter(has_text="south")).to_have_count(3)

    tick_two()
    with page.expect_download() as download:
        button(page, "Export").click()
    assert len(download.value.path().read_text().splitlines()) == 2

    button(page, "Share").click()
    reader = context.new_page()
    reader.goto(page.locator(".list a").first.inner_text())
    expect(reader.locator(".list > li")).to_have_count(2)
    link(reader, "Value not in any result?").first.click()
    expect(link(reader, "All shared sessions")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Revoke").click()
    expect(reader.locator("#offline")).to_have_text("This session is no longer available")

    link(page, "Choose sessions").click()
    tick_two()
    page.once(
        "dialog",
        lambda dialog: (
            dialog.accept() if dialog.message == f"Delete 2 sessions? {AUDIT}" else dialog.dismiss()
        ),
    )
    button(page, "Delete ticked").click()
    expect(rows(page)).to_have_count(4)
    expect(page.locator("#overview")).to_contain_text("1 session has a suspect")


def test_a_single_sessions_link_is_listed_beside_the_lists_and_revoked_there(
    page, new_context, product_api, imported
):
    product_api.ok("links", {"sessions": [each["id"] for each in imported[:2]]})
    page.goto(f"/sessions/{imported[0]['id']}/review/")
    button(page, "Make a read-only link").click()
    reader = new_context(1280, 800, is_host=False).new_page()
    reader.goto(page.locator("#share-url").inner_text())
    link(page, "a shared list").click()
    single = page.locator(".list > li", has_text="One session")
    expect(single).to_contain_text(reader.url)

    page.once("dialog", lambda dialog: dialog.accept())
    button(single, "Revoke").click()

    expect(reader.locator("#offline")).to_have_text("This session is no longer available")
    expect(page.locator(".list > li")).to_have_text([re.compile("A list of 2 sessions")])


def test_every_page_of_a_filter_can_be_ticked(page, product_api, imported):
    product_api.upload(
        "sessions/import?many=true&tag=big", as_lines(*(weather(f"Town {n}") for n in range(55)))
    )
    page.goto("/sessions/?tag=big")

    page.get_by_label("This page").check()
    expect(page.locator("#selection output")).to_have_text("50 ticked")
    link(page, "Trials").click()
    page.go_back()
    expect(page.locator("#selection output")).to_have_text("50 ticked")
    page.get_by_label("all 55, on every page").check()
    expect(page.locator("#selection output")).to_have_text("55 ticked")
    with page.expect_download() as download:
        button(page, "Export").click()
    assert len(download.value.path().read_text().splitlines()) == 55
    page.once(
        "dialog",
        lambda dialog: (
            dialog.accept() if dialog.message == f"Delete 55 sessions? {AUDIT}" else dialog.dismiss()
        ),
    )
    button(page, "Delete ticked").click()

    link(page, "Show all").click()
    expect(rows(page)).to_have_count(6)
