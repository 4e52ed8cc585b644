"""What the pages say of an import that waits, is cut short, or meets a review of yours."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button
from tests.support.runs import as_lines, weather
from tests.support.servers import bulk_children, wait_for
from tests.support.shapes import claude_code
from tools_app.transfer.import_jobs import LARGE_LINES

LARGE = LARGE_LINES + 1


def start(page, content, path="/sessions/import/"):
    page.goto(path)
    page.locator("[type=file]").set_input_files(
        {"name": "log", "mimeType": "text/plain", "buffer": content.encode()}
    )
    button(page, "Import").click()
    return page.locator("#import-job")


def towns(name, count):
    return as_lines(*(weather(f"{name} {number}") for number in range(count)))


def test_four_imports_take_turns_and_those_that_wait_outlive_a_killed_one(context, product, product_api):
    jobs = []
    for name, count in zip("ABCD", (20 * LARGE, 20 * LARGE, LARGE, LARGE), strict=True):
        jobs.append(start(context.new_page(), towns(name, count)))
        expect(jobs[-1]).to_contain_text("Importing…" if count > LARGE else "Waiting for its turn…")
    wait_for(lambda: all(product_api.ok(f"sessions?q={name}")["count"] for name in "AB"))

    bulk_children(product)[0].kill()

    for job in jobs[2:]:
        expect(job).to_contain_text(f"Imported {LARGE} sessions", timeout=60_000)
    said = [
        re.search(r"Imported (\d+) .* ([\d,]+) of 2,020", job.inner_text(), re.DOTALL) for job in jobs[:2]
    ]
    assert [int(each[1]) + int(each[2].replace(",", "")) for each in said] == [20 * LARGE] * 2
    assert product_api.ok("sessions")["count"] == sum(int(each[1]) for each in said) + 2 * LARGE


@pytest.mark.parametrize("end", ["stop", "crash"])
def test_an_import_that_its_server_did_not_finish_is_pointed_out(page, product, product_api, end):
    expect(start(page, towns("A", 20 * LARGE))).to_contain_text(re.compile(r"[1-9]\d* of 2,020"))
    page.goto("about:blank")
    getattr(product, end)()
    product.start()

    wait_for(lambda: "An import stopped" in page.goto("/sessions/").text(), 30)
    page.get_by_role("link", name="See what is missing").click()

    kept = product_api.ok("sessions")["count"]
    expect(page.locator("#import-job")).to_contain_text(
        f"The server was stopped. {20 * LARGE - kept:,} of 2,020 conversations were not imported."
    )


def test_a_log_that_has_grown_opens_in_its_session(page, product_api):
    session = product_api.imported(as_lines(*claude_code()[:4]))

    start(page, as_lines(*claude_code()))

    expect(page).to_have_url(re.compile(session.id))
    expect(page.locator("#steps")).to_contain_text("It is 4 degrees")


def test_old_conversations_are_shown_though_newer_ones_head_the_list(page, product_api):
    product_api.imported(weather("Today"))
    old = [product_api.imported(as_lines(*claude_code()).replace("2030", year)) for year in ("2020", "2021")]
    file = product_api.post("sessions/export", json={"sessions": [each.id for each in old]}).text

    start(page, file).get_by_role("link", name="Show them").click()

    expect(page.locator("#results .list > li")).to_have_text([re.compile("Oslo")] * 2)


@pytest.mark.parametrize("path", ["/sessions/import/", "/settings/import/"])
def test_a_clash_of_reviews_is_named(page, product_api, path):
    session = product_api.imported(weather())
    session.change(verdict="bad", tags=["theirs"])
    file = session.export("json") if "sessions" in path else product_api.get("workspace/export").text
    session.change(verdict="good", tags=[])

    start(page, file, path)

    expect(page.locator("main")).to_contain_text(
        "“How cold is Oslo?”: the verdicts clash. Yours, good, stands"
    )
    expect(page.locator("main")).to_contain_text("file’s review")
    page.get_by_role("link", name=re.compile("^Show (it|the sessions)$")).click()
    expect(page).not_to_have_url(re.compile("import"))


def test_too_many_files_get_a_reason(page):
    page.goto("/sessions/import/")
    files = [{"name": f"{number}.json", "mimeType": "text/plain", "buffer": b"[]"} for number in range(1001)]
    page.get_by_label("Or choose files").set_input_files(files)

    button(page, "Import").click()

    expect(page.locator("main [data-notice]")).to_contain_text("One import takes up to 1,000 files")
