"""A download whose tools hold sensitive values shows where, and masks them unless asked not to."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button
from tests.support.api import schema

SSN = "078-05-1120"


def ask_for_the_workspace(page, trial):
    page.goto("/settings/")
    page.get_by_role("link", name="Download my workspace").click()


def ask_for_the_tool(page, trial):
    page.goto("/tools/")
    page.get_by_label("Tick check_credit").check()
    page.get_by_text("Export", exact=True).click()
    button(page, "Whole, with code and policy").click()


def ask_for_the_trial(page, trial):
    page.goto(f"/trials/{trial['id']}/")
    page.locator("details:has(a[href$='/export/']) > summary").click()
    page.get_by_role("link", name="Download as YAML").click()


@pytest.mark.parametrize("ask", [ask_for_the_workspace, ask_for_the_tool, ask_for_the_trial])
def test_a_download_shows_where_a_value_is_and_comes_masked_or_as_written(page, product_api, ask):
    how = {"kind": "mock", "cases": [{"when": {"ssn": SSN}, "result": "approved"}]}
    fields = {
        "name": "check_credit",
        "parameters": schema(ssn={}),
        "implementation": how,
        "sensitive": ["ssn"],
    }
    setup = {"model": product_api.model()["id"], "tools": [product_api.ok("tools", fields)["id"]]}
    ask(page, product_api.ok("trials", {"setups": [setup], "cases": [{"message": "Hi"}], "repeat": 1}))

    def downloaded(name):
        with page.expect_download() as download:
            button(page, name).click()
        return download.value.path().read_text()

    expect(page.locator("main li")).to_have_text(["check_credit: mock cases"])
    masked, written = downloaded("Download masked"), downloaded("Download as written")

    assert ("approved" in masked, SSN in masked, SSN in written) == (True, False, True)


def test_a_workspace_that_would_lose_a_set_up_says_so_first(page, product_api):
    tool = product_api.mock("lookup")
    setups = [{"name": "Whole"}, {"name": "Broken", "tools": [tool["id"]]}]
    trial = product_api.ok("trials", {"name": "Lookups", "setups": setups, "cases": [{"message": "Hi"}]})
    product_api.delete(f"tools/{tool['id']}")

    ask_for_the_workspace(page, trial)

    expect(page.locator("main li")).to_have_text(["Lookups"])
    with page.expect_download() as download:
        button(page, "Download anyway").click()
    assert "Whole" in json.loads(download.value.path().read_text())["trials"][0]
