"""The list of tools, and the way back from an editor."""

import json

from playwright.sync_api import expect

from tests.browser.helpers import button
from tools_app.views.tools import PAGE_SIZE


def names(api):
    return [tool["name"] for tool in api.ok("tools?limit=1000")["items"]]


def accepting(page):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    return asked


def test_ticked_tools_are_deleted_after_a_question_with_their_count(page, product_api):
    product_api.mock("one")
    product_api.mock("two")
    before, asked = names(product_api), accepting(page)
    page.goto("/tools/")
    page.get_by_label("Tick one").check()
    page.get_by_label("Tick two").check()

    button(page, "Delete ticked").click()

    expect(page.locator("main")).to_contain_text("Deleted 2 tools.")
    assert (asked, names(product_api)) == (["Delete 2 tools?"], before[:-2])


def test_the_tick_for_every_page_goes_with_the_ticks(page, product_api):
    product_api.upload(
        "tools/import", [{"name": f"bulk_{n:02}", "parameters": {}} for n in range(PAGE_SIZE + 2)]
    )
    asked, everywhere = accepting(page), page.get_by_label(f"{PAGE_SIZE + 2} tools")
    page.goto("/tools/?q=bulk")
    page.get_by_label("Tick bulk_00").check()
    everywhere.check()
    expect(page.get_by_label("Tick bulk_01")).to_be_checked()
    page.get_by_label("Tick bulk_01").uncheck()
    expect(everywhere).not_to_be_checked()
    everywhere.check()

    late = product_api.mock("bulk_late")
    button(page, "Delete ticked").click()
    expect(page.locator("#toast")).to_contain_text("nothing was deleted")
    product_api.delete(f"tools/{late['id']}")
    button(page, "Delete ticked").click()

    expect(page.locator("main")).to_contain_text(f"Deleted {PAGE_SIZE + 2} tools.")
    assert (asked[-1], len(names(product_api))) == (f"Delete {PAGE_SIZE + 2} tools?", 4)


def test_the_bar_counts_what_is_ticked_and_that_many_are_exported(page, product_api):
    product_api.upload("tools/import", [{"name": f"bulk_{n:02}", "parameters": {}} for n in range(56)])
    page.goto("/tools/")

    def exported():
        page.get_by_text("Export", exact=True).click()
        with page.expect_download() as download:
            button(page, "MCP").click()
        page.keyboard.press("Escape")
        return len(json.loads(download.value.path().read_text())["tools"])

    page.get_by_label("60 tools").check()
    expect(page.locator("output")).to_have_text("60 ticked")
    assert exported() == 60
    page.get_by_label("Tick bulk_00").uncheck()
    expect(page.locator("output")).to_have_text(f"{PAGE_SIZE - 1} ticked")
    assert exported() == PAGE_SIZE - 1


def test_a_duplicate_is_told_apart_exported_used_and_deleted_on_a_phone(new_context, product_api):
    page = new_context(360, 640).new_page()
    accepting(page)
    page.goto("/tools/")
    button(page, "Duplicate get_weather").click()
    expect(page.locator("main")).to_contain_text("This is a copy")
    page.goto("/tools/")
    page.get_by_label("Tick get_weather #1").check()
    page.get_by_label("Tick get_weather #2").check()
    button(page, "Use in a new session").click()
    expect(page.locator("#toast")).to_contain_text("Two of these tools are named get_weather")
    page.keyboard.press("Escape")

    page.get_by_label("Tick get_weather #1").uncheck()
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        button(page, "MCP").click()
    assert [tool["name"] for tool in json.loads(download.value.path().read_text())["tools"]] == [
        "get_weather"
    ]
    page.keyboard.press("Escape")
    button(page, "Use in a new session").click()
    button(page, "Set-up").click()
    expect(page.locator("#tool-options label:has(:checked)")).to_have_text(["get_weather #2"])

    page.goto("/tools/")
    button(page, "Delete get_weather #2").click()
    expect(page.locator("main")).to_contain_text("Deleted get_weather.")
    assert names(product_api).count("get_weather") == 1


def test_an_editor_goes_back_to_the_session_that_it_was_opened_from(page, context, product_api):
    mine, other = product_api.demo(tools=[]), product_api.demo(tools=[])
    page.goto(mine.page)
    page.get_by_role("link", name="Tools", exact=True).click()
    page.get_by_role("link", name="New tool").click()
    context.new_page().goto(other.page)
    page.get_by_label("Name", exact=True).fill("ping")

    button(page, "Save and use").click()

    expect(page).to_have_url(mine.page)
    assert (len(mine.read()["tools"]), other.read()["tools"]) == (1, [])


def test_a_plain_save_goes_back_to_the_lesson(page, context):
    page.goto("/lessons/identity/")
    page.get_by_role("link", name="Edit refund_order").first.click()
    context.new_page().goto("/lessons/five-stages/")
    page.reload()
    expect(page.locator("main")).to_contain_text("Your task in “Identity”")
    page.locator("#id_description").fill("Refunds.")

    button(page, "Save").click()

    expect(page).to_have_url("/lessons/identity/")


def test_a_tool_that_another_tab_deleted_can_be_saved_anew(page, product_api):
    tool = product_api.tool("ping")
    page.goto(f"/tools/{tool['id']}/")
    page.locator("#id_description").fill("Typed meanwhile.")
    product_api.delete(f"tools/{tool['id']}")

    button(page, "Save").click()
    expect(page.locator("main")).to_contain_text("deleted elsewhere")
    button(page, "Save").click()

    expect(page.locator("main")).to_contain_text("Saved ping.")
    saved = product_api.ok("tools")["items"][-1]
    assert (saved["description"], saved["implementation"]) == ("Typed meanwhile.", tool["implementation"])
