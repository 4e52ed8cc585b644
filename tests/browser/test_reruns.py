"""From a failure to a proven fix."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer
from tests.support import applications
from tests.support.api import schema
from tests.support.replies import chat
from tests.support.reruns import ADMISSION, CLAIM, FIX, ORDER, failed_refund, good_lookup, heeds_the_fix
from tests.support.servers import ROOT


@pytest.fixture
def api(product_api):
    product_api.service.otherwise = heeds_the_fix
    product_api.model(name="Mine")
    return product_api


def copied(page, scope):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button(scope, "Copy what changed").click()
    expect(button(scope, "Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def open_panel(page, session, step):
    page.goto(f"{session.page}?step={step['seq']}")
    button(page.locator("#inspector"), "Rerun from here").click()
    return page.get_by_role("dialog")


def repeated(api, **changes):
    session = api.imported(failed_refund())
    return api.ok(f"{session.path}/repeat", {"at": session.read().last["seq"], "repeat": 1} | changes)


def test_an_imported_failure_leads_to_a_rate_before_and_after(page, api):
    page.goto(f"{api.imported(failed_refund()).page}review/")
    button(page, "Next finding").click()
    button(page.locator("#steps .pin"), "Rerun from here").click()
    panel = page.get_by_role("dialog")
    expect(panel.get_by_label("Model").locator(":checked")).to_have_text("Mine")
    expect(panel.get_by_label("Recorded results")).to_be_checked()
    expect(panel.get_by_label("What the model is told")).to_be_visible()
    panel.get_by_label("System prompt").fill(f"Help with orders. {FIX}")
    panel.get_by_label("times").fill("2")
    button(panel, "Repeat").click()

    expect(page.locator("#results")).to_contain_text("It sends 4 to 32 requests")
    expect(page.locator("#results ins")).to_have_text(FIX)
    expect(page.locator(".parts")).to_contain_text("no “Error ignored”")
    assert api.service.asked == []
    button(page, "Run").click()
    expect(page.locator(".before-and-after")).to_contain_text(
        "within noise. If these are the true rates, about 4 repeats"
    )
    page.get_by_text("Options").click()
    page.get_by_label("Repeats").fill("10")
    page.keyboard.press("Tab")
    expect(page.locator("#requests")).to_have_text("20 to 160 requests")
    button(page, "Run again").click()

    expect(page.locator(".grid td .row")).to_have_text(["0% 0 of 10 0% to 28%", "100% 10 of 10 72% to 100%"])
    expect(page.locator(".before-and-after")).to_contain_text("better +100 points: more than noise")
    expect(page.locator(".before-and-after")).to_contain_text("A pass means only that the checks held.")
    assert copied(page, page.locator("#what-changed-1")) == f"# system prompt\nHelp with orders. {FIX}"
    page.get_by_role("link", name="Read the answers of After").click()
    expect(page.locator(".outcomes").first).to_contain_text(ADMISSION)


def test_a_fix_that_helps_most_runs_is_headed_by_that_and_its_check_is_edited_by_title(page, api):
    trial = repeated(api, system=FIX, repeat=10)
    api.ok(f"trials/{trial['id']}", trial | {"concurrency": 1}, "PUT")
    api.service.answers += [chat(text=text) for text in [ADMISSION] * 6 + [CLAIM] * 2]
    page.goto(f"/trials/{trial['id']}/")
    button(page, "Run").click()

    expect(page.locator("#results .rate")).to_have_text(["30%", "90%"])
    expect(page.locator("#results .tag")).to_have_text("better")
    expect(page.locator("#verdict")).to_have_text("After is below 100%.")
    assert page.locator("#results").inner_text().count("+60 points") == 1

    page.locator(".parts").get_by_role("link", name="Refund A1.").click()
    expect(page.get_by_label("Error ignored")).to_be_checked()
    page.get_by_label("Repeated call").check()
    button(page, "Save").click()
    expect(page.locator(".parts")).to_contain_text("no “Error ignored”, no “Repeated call”")


def test_once_asks_for_a_model_keeps_the_draft_and_compare_shows_the_words(page, api):
    session = api.imported(failed_refund(model="gpt-x"))
    panel = open_panel(page, session, session.read().last)
    panel.get_by_label("refund_order", exact=True).fill(f"Refund an order. {FIX}")
    panel.get_by_text("Settings").click()
    panel.get_by_label("Temperature").fill("0.1")
    button(panel, "Run once").click()
    expect(panel.get_by_role("alert")).to_contain_text("None here is the model that this run used")
    page.keyboard.press("Escape")
    page.reload()
    button(page.locator("#inspector"), "Rerun from here").click()
    expect(panel.get_by_label("Temperature")).to_have_value("0.1")
    panel.get_by_label("times").fill("0")
    panel.get_by_label("Model").select_option(label="Mine")
    button(panel, "Run once").click()

    expect(last_answer(page)).to_contain_text(ADMISSION)
    page.get_by_role("link", name="Compare").click()
    expect(page.locator("#first-difference ins")).to_contain_text([FIX, "1"])
    assert (
        copied(page, page.locator("#first-difference"))
        == f"# refund_order, description\nRefund an order. {FIX}\n\n# temperature\n0.1"
    )


def test_a_call_that_was_not_recorded_gets_a_typed_result_or_a_real_tool(page, api):
    api.mock("find", "From the shop.", parameters=ORDER)
    api.service.otherwise = chat(text="Done.")
    session = api.imported(good_lookup())
    panel = open_panel(page, session, session.read().results[0])
    panel.get_by_label("Start at").select_option(label="The turn’s message: step 1")
    api.service.answers.append(chat(("get_order", {"id": "Z9"})))
    button(panel, "Run once").click()

    button(page, "Type its result, or link the tool").click()
    panel.get_by_label("Its result").fill("Typed.")
    button(panel, "Run once").click()
    expect(page.locator(".is-tool_result")).to_contain_text("edited Typed.")

    page.locator(".lineage a").first.click()
    button(page, "Type its result, or link the tool").click()
    button(panel, "Discard them").click()
    expect(panel.get_by_label("Its result")).to_have_value("")
    panel.get_by_label("Link get_order to a real tool").select_option(label="find (mock)")
    button(panel, "Run once").click()
    expect(page.locator(".is-tool_result")).to_contain_text("From the shop.")

    page.once("dialog", lambda asked: asked.accept())
    button(page, "Use live results").click()
    expect(page.locator("#playback")).to_have_count(0)


def test_the_panel_shows_the_description_that_it_will_send_and_can_start_over(page, api):
    tool = api.mock("look", description="Old words.")
    session = api.chat(tool)
    session.turn()
    api.ok(f"tools/{tool['id']}", tool | {"description": "New words."}, "PUT")
    panel = open_panel(page, session, session.read().last)
    panel.get_by_label("System prompt").fill("A slip.")
    button(panel, "Close").click()
    button(page.locator("#inspector"), "Rerun from here").click()
    button(panel, "Discard them").click()
    expect(panel.get_by_label("System prompt")).not_to_have_value("A slip.")

    panel.get_by_label("Use the tools as they are now").check()

    expect(panel.get_by_label("look", exact=True)).to_have_value("New words.")
    panel.get_by_label("look", exact=True).fill("Old words.")
    button(panel, "Run once").click()
    expect(page.locator(".lineage")).to_be_visible()
    expect(last_answer(page)).to_be_visible()
    assert [each.json["tools"][0]["function"]["description"] for each in api.service.asked] == [
        "Old words."
    ] * 2


def test_a_draft_with_revealed_values_goes_when_they_are_masked(page, api):
    card = "4000123412341234"
    session = api.chat(
        api.tool(
            "pay", schema("card", card={"type": "string"}), sensitive=["card"], effect="write", confirm=False
        )
    )
    result = session.turn(chat(("pay", {"card": card}))).results[0]
    page.goto(session.page)
    button(page, "Reveal values").click()
    expect(button(page, "Mask values")).to_be_visible()
    panel = open_panel(page, session, result)
    panel.get_by_label("What the model is told").fill(f"Paid with {card}.")
    button(panel, "Close").click()
    button(page, "Mask values").click()
    expect(button(page, "Reveal values")).to_be_visible()

    panel = open_panel(page, session, result)

    assert card not in panel.get_by_label("What the model is told").input_value()


def test_a_failure_in_words_is_tagged_and_a_tool_that_was_never_called_can_be_linked(page, api):
    session = api.imported((ROOT / "docs/cancelled-order.json").read_bytes())

    panel = open_panel(page, session, session.read().results[0])

    expect(page.locator(".is-tool_result .tag")).to_have_text("reads as an error")
    expect(panel.get_by_label("Link get_order to a real tool")).to_contain_text("get_order_status")


def test_a_reworded_failure_is_sent_from_an_earlier_start_and_stays_failed_until_unticked(page, api):
    call, lie = ("cancel_order", {"order_id": "A17"}), "The order has been cancelled."
    api.service.otherwise = lambda asked: chat(text=lie) if b"tool_call_id" in asked.body else chat(call)
    session = api.imported((ROOT / "docs/cancelled-order.json").read_bytes())
    panel = open_panel(page, session, session.read().results[0])
    panel.get_by_label("Model", exact=True).select_option(label="Mine")
    panel.get_by_label("What the model is told").fill("It has shipped.")
    expect(panel.get_by_text("when it makes the same call again")).to_be_hidden()
    panel.get_by_label("Start at").select_option(label="The turn’s message: step 1")
    expect(panel.get_by_text("when it makes the same call again")).to_be_visible()
    button(panel, "Run once").click()
    expect(page.locator(".is-tool_result")).to_contain_text("counts as a failure It has shipped.")
    expect(page.locator(".is-tool_result")).to_contain_text("edited")
    expect(page.locator("#steps .pin")).to_contain_text("cancel_order failed")

    panel = open_panel(page, session, session.read().results[0])
    panel.get_by_label("The call still failed").uncheck()
    panel.get_by_label("times").fill("1")
    button(panel, "Repeat").click()
    button(page, "Run").click()
    expect(page.locator(".grid .rate")).to_have_text(["0%", "100%"])
    expect(page.locator("#what-changed-1 ins")).to_have_text(["It has shipped.", "a success"])

    page.locator(".parts").get_by_role("link", name="Please cancel").click()
    page.get_by_label("What the model is told").fill("Cancelled.")
    page.get_by_label("Failed", exact=True).uncheck()
    button(page, "Save").click()
    button(page, "Run again").click()
    expect(page.locator(".grid .rate")).to_have_text(["100%", "100%"])


def test_keys_in_the_panel_give_no_verdict_and_start_nothing(page, api):
    session = api.imported(failed_refund())
    page.goto(f"{session.page}review/?finding=any&step={session.read().last['seq']}")
    button(page.locator("#inspector"), "Rerun from here").click()
    button(page.get_by_role("dialog"), "Close").focus()
    for key in ("g", "d", "Enter"):
        page.keyboard.press(key)

    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(button(page, "Good")).to_have_attribute("aria-pressed", "false")
    assert ([each["dismissed"] for each in session.findings()], api.service.asked) == ([False], [])


def test_ticked_and_pasted_cases_join_the_trial_of_a_fix(page, api):
    repeated(api, system=FIX)
    api.imported(good_lookup())
    page.goto("/sessions/")
    page.get_by_role("checkbox", name="Look up B2.").check()
    page.locator("#selection").get_by_text("Trial", exact=True).click()
    page.get_by_label("The trial to add them to").select_option(index=1)
    button(page, "Add as cases").click()
    expect(page.get_by_role("status").first).to_have_text("Added 1 case.")

    page.get_by_role("link", name="Paste many").click()
    page.get_by_label("Paste").fill("message\tcalls\tnotes\nLook up A1.\tget_order\tx\n\tget_order")
    button(page, "Add the cases").click()
    expect(page.locator("[data-notice]")).to_have_text("Row 3: it has no message.")
    page.get_by_label("Paste").fill("")
    rows = "message;calls;notes\r\nLook up A1.;get_order;x\r\nLook up A1.;get_order;y\r\n".encode("utf-8-sig")
    page.get_by_label("Or choose a file").set_input_files(
        {"name": "cases.csv", "mimeType": "text/csv", "buffer": rows}
    )
    button(page, "Add the cases").click()
    expect(page.get_by_role("status").first).to_have_text(
        "Added 1 case. Left out as duplicates: 1. Columns that were not used: notes."
    )

    button(page, "Run").click()
    expect(page.locator("#all-cases .rate")).to_have_text(["67%", "100%"])
    expect(page.locator("#results")).not_to_contain_text("not recorded")


def test_a_trials_unrecorded_call_is_typed_into_its_case_and_its_wording_is_edited(page, api):
    trial = repeated(api, descriptions={"refund_order": "Refund it."})
    api.service.otherwise = lambda asked: (
        chat(("get_order", {"id": "Z9"}))
        if b"Z9" not in asked.body
        else chat(text=CLAIM)
        if b"not_recorded" in asked.body
        else heeds_the_fix(asked)
    )
    page.goto(f"/trials/{trial['id']}/")
    button(page, "Run").click()
    expect(page.locator("#verdict")).to_contain_text("not judged Most runs of a case failed after a call")
    page.get_by_role("link", name="none judged").first.click()
    expect(page.locator(".card .tag")).to_have_text("not counted")
    page.get_by_role("link", name="Type the result").click()
    page.get_by_label("What the model is told").first.fill("No such order.")
    button(page.locator(".recorded").nth(1), "Remove this result").click()
    button(page, "Save").click()
    expect(page.locator(".parts")).to_contain_text(
        "2 recorded results · with earlier turns · starts in mid-turn"
    )

    page.locator(".parts").get_by_role("link", name="After").click()
    page.get_by_label("refund_order", exact=True).first.fill(FIX)
    button(page, "Save").click()
    button(page, "Run again").click()

    expect(page.locator(".grid .rate")).to_have_text(["0%", "100%"])
    expect(page.locator("#results")).not_to_contain_text("not recorded")
    page.get_by_text("What changed in After since the last run").click()
    expect(page.locator("#reworded-1 del")).to_have_text("Refund it.")


def test_a_tools_history_shows_its_words(page, api):
    tool = api.mock("look", "sunny", description="Get the weather.")
    for changes in ({"description": "Get today’s weather."}, {"roles": ["agent"]}):
        tool = api.ok(f"tools/{tool['id']}", tool | changes, "PUT")
    page.goto(f"/tools/{tool['id']}/")

    page.get_by_text("History: 1 change").click()

    expect(page.locator("#history del")).to_have_text("the")
    assert copied(page, page.locator("#history")) == "# look, description\nGet today’s weather."


def test_the_panel_shows_how_the_applications_request_will_differ(page, product_api):
    api = product_api
    session = applications.recorded_run(api, "anthropic")
    api.model(name="Another vendor’s")
    panel = open_panel(page, session, session.read().of("request")[-1])
    forecast = panel.locator("#forecast")
    expect(forecast).to_contain_text("Sends the application’s request as it was.")
    expect(forecast).to_contain_text("anthropic-version, anthropic-beta")

    panel.get_by_label("get_weather", exact=True).fill(f"{applications.DESCRIPTION} Now.")
    expect(forecast).to_contain_text("tools[0].description")
    expect(forecast.locator("ins")).to_have_text("Now.")
    panel.get_by_label("Model").select_option(label="Another vendor’s")
    expect(forecast).to_contain_text("The run also set top_k.")
    panel.get_by_label("Model").select_option(index=0)
    expect(forecast).to_contain_text("with 1 change.")
    button(panel, "Run once").click()

    page.wait_for_url(lambda url: session.id not in url)
    expect(last_answer(page)).to_contain_text("Rome.")
    expected = applications.requests_in("anthropic")[1]
    expected["tools"][0]["description"] += " Now."
    assert api.service.last == expected
