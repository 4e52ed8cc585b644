from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer


def test_from_a_session_to_a_case_to_a_grid_and_back(page):
    page.goto("/")
    button(page, "Where is order 10042?").click()
    last_answer(page).locator(".seq").click()
    page.get_by_role("link", name="Save this turn as a case").click()
    expect(page.locator("#id_checks-0-arguments")).to_have_value('{"order_id":"10042"}')
    button(page, "+ Add a check").click()
    page.get_by_label("Check", exact=True).last.select_option("The answer contains")
    page.get_by_label("Text").last.fill("Friday")
    button(page, "Save").click()
    page.get_by_role("link", name="Add a set-up").click()
    page.get_by_label("Name").fill("No lookup")
    page.get_by_label("get_order_status").uncheck()
    button(page, "Save").click()
    expect(page.locator("#size")).to_contain_text("10 runs")

    button(page, "Run").click()

    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator(".grid td")).to_contain_text(
        ["5 of 5", "-100 points against the first set-up: more than noise"]
    )
    page.get_by_role("link", name="0 of 5").click()
    expect(page.locator(".outcomes").first).to_contain_text("there is no tool named")
    page.get_by_role("link", name="Open the session").first.click()
    expect(page.locator(".is-validation")).to_contain_text("Validation failed")
