"""Times in the viewer's zone, in the list of sessions and in the audit."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.replies import chat


# At any hour, one of them is on another day than UTC.
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_even_a_browsers_first_page_filters_by_its_own_day(new_context, product_api, zone):
    session = product_api.chat()
    session.turn()
    began = datetime.fromisoformat(json.loads(session.export("json"))["created"]).astimezone(ZoneInfo(zone))
    page = new_context(1280, 800, timezone_id=zone).new_page()

    page.goto(f"/sessions/?since={began.date()}&until={began.date()}", wait_until="commit")

    expect(page.locator("#results time")).to_have_text(f"{began.day} {began:%b %Y, %H:%M}")


@pytest.mark.parametrize("width", [1024, 1280])
def test_the_audit_shows_its_last_column_and_deleting_says_that_entries_go(new_context, product_api, width):
    tool = product_api.mock("refund_order", {"receipt": "r" * 200}, effect="write")
    session = product_api.chat(
        tool, identity={"user": "someone.with.a.long.name@example.org", "role": "support_manager"}
    )
    [call] = session.turn(chat(("refund_order", {"note": "n" * 200})), text=f"See {'x' * 130}")["pending"]
    session.decide(call)
    page, asked = new_context(width, 800).new_page(), []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))

    page.goto("/sessions/audit/")
    assert page.get_by_role("region", name="Writes").evaluate("box => box.scrollWidth <= box.clientWidth")

    page.goto("/sessions/")
    page.get_by_role("button", name="Delete See").click()
    expect(page.get_by_role("status")).to_contain_text("Deleted")
    assert "leave the audit" in asked[0]
