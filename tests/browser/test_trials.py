import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer
from tests.support.replies import delta
from tests.support.servers import wait_for
from tests.support.service import as_events
from tests.support.trials import body


def test_from_a_session_to_a_case_to_a_grid_and_back(page):
    page.goto("/")
    button(page, "Where is order 10042?").click()
    last_answer(page).locator(".seq").click()
    page.get_by_role("link", name="Save this turn as a case").click()
    expect(page.locator("#id_checks-0-arguments")).to_have_value('{"order_id":"10042"}')
    button(page, "+ Add a check").click()
    page.get_by_label("Check", exact=True).last.select_option("The answer contains")
    page.get_by_label("Text", exact=True).last.fill("Friday")
    button(page, "Save").click()
    page.get_by_role("link", name="Add a set-up").click()
    page.get_by_label("Name").fill("No lookup")
    page.get_by_role("checkbox", name="get_order_status").uncheck()
    button(page, "Save").click()
    expect(page.locator("#size")).to_contain_text("10 runs")

    button(page, "Run").click()

    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator(".grid td")).to_contain_text(
        ["5 of 5", "-100 points against Demo (scripted): more than noise"]
    )
    page.get_by_role("link", name="0 of 5").click()
    expect(page.locator(".outcomes").first).to_contain_text("there is no tool named")
    page.get_by_role("link", name="Open the session").first.click()
    expect(page.locator(".is-validation")).to_contain_text("Validation failed")


@pytest.fixture
def api(product_api):
    return product_api


@pytest.fixture
def trial(api, page):
    """Its page is open. It has run once, with two cases on two set-ups, of which the second forces a tool."""
    tools = [api.mock(name, description="Old.")["id"] for name in ("look", "find", "pay")]
    setup = {"model": api.model()["id"], "tools": tools}
    setups = [setup | {"name": "Free"}, setup | {"name": "Forced", "settings": {"tool_choice": "find"}}]
    cases = [
        {"message": each, "checks": [{"kind": "answer_contains", "text": "Done"}]} for each in ("One", "Two")
    ]
    made = api.ok("trials", {"name": "Mine", "setups": setups, "cases": cases})
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"/trials/{made['id']}/")
    return lambda: api.ok(f"trials/{made['id']}")


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def second_tab(page):
    other = page.context.new_page()
    other.on("dialog", lambda dialog: dialog.accept())
    other.goto(page.url)
    return other


def test_an_edit_outdates_the_grid_until_it_is_run_again(page, trial):
    expect(page.locator("#verdict")).to_have_text("passed Every set-up reached 100%.")
    link(page, "One").click()
    page.get_by_label("Text", exact=True).fill("Never")
    button(page, "Save").click()
    link(page, "Free").click()
    button(page, "Delete").click()
    expect(page.locator("#outdated")).to_contain_text("Free: deleted; the case “One”: edited.")

    button(page, "Run again").click()

    expect(page.locator("#verdict")).to_have_text("failed Forced is below 100%.")
    expect(page.locator("#changed")).to_have_text(
        "Changed since the last run: Free: deleted; the case “One”: edited."
    )
    expect(page.locator("#outdated")).to_have_count(0)
    expect(page.locator(".grid")).not_to_contain_text("points")


def test_a_case_is_added_with_its_checks_and_another_is_deleted(page, trial):
    link(page, "+ Add a case").click()
    page.get_by_label("The user says").fill("Three")
    page.get_by_text("Approve", exact=True).click()
    page.get_by_text("Earlier turns").click()
    page.get_by_label("Messages sent before it").fill("Hello\n---\nAgain")
    page.get_by_role("button", name="Remove").click()
    button(page, "+ Add a check").click()
    page.get_by_label("Check", exact=True).last.select_option("Never calls a tool")
    button(page, "Save").click()
    link(page, "One").click()
    button(page, "Delete").click()

    expect(page.locator("#outdated")).to_contain_text("the case “One”: deleted")
    two, three = trial()["plan"]["cases"]
    assert (two["message"], three["earlier"], three["confirmations"]) == (
        "Two",
        ["Hello", "Again"],
        "approve",
    )
    assert three["checks"] == [{"kind": "never_calls", "tool": ""}]


def test_a_case_that_another_tab_deleted_is_not_lost_and_harms_no_other(page, trial):
    link(page, "One").click()
    page.get_by_label("The user says").fill("One, reworded")
    other = second_tab(page)
    button(other, "Delete").click()
    expect(other.locator("#outdated")).to_be_visible()

    button(page, "Save").click()
    expect(page.get_by_role("alert").first).to_contain_text("deleted elsewhere")
    button(page, "Save").click()

    expect(link(page, "One, reworded")).to_be_visible()
    assert [case["message"] for case in trial()["plan"]["cases"]] == ["Two", "One, reworded"]


def test_a_reworded_copy_takes_the_originals_place(api, page, trial):
    look, *rest = trial()["plan"]["setups"][0]["tools"]
    copy = api.mock("look", description="Reworded.")["id"]
    link(page, "Free").click()
    expect(page.get_by_label("Tool choice")).to_be_hidden()

    page.locator(f'[value="{look}"]').uncheck()
    page.locator(f'[value="{copy}"]').check()
    button(page, "Save").click()

    expect(page.locator("#outdated")).to_contain_text("Free: look.")
    assert trial()["plan"]["setups"][0]["tools"] == [copy, *rest]


def test_a_new_set_up_shows_what_it_inherits_and_saves_every_setting(api, page, trial):
    expect(page.locator(".parts")).to_contain_text("tool choice find")
    link(page, "+ Add a set-up to compare").click()
    expect(page.get_by_label("Tool choice")).to_be_visible()
    page.get_by_role("checkbox", name="find").uncheck()
    button(page, "Save").click()
    expect(page.locator(".field-tool_choice")).to_contain_text("find is not among the tools offered")

    page.get_by_label("Model", exact=True).select_option("Demo (scripted)")
    for label, option in {"Tool choice": "required", "Reasoning effort": "low"}.items():
        page.get_by_label(label).select_option(option)
    typed = {"Name": "Third", "Acting as": "clerk", "The session’s user": "ada", "System prompt": "Be brief."}
    typed |= {"Temperature": "0.5", "Requests a turn": "3", "Retries": "0", "Output limit": "99"}
    for label, text in (typed | {"Extra JSON": '{"top_p": 0.9}'}).items():
        page.get_by_label(label).fill(text)
    page.get_by_label("Parallel calls").uncheck()
    page.get_by_label("Strict mode").check()
    button(page, "Save").click()

    expect(page.locator("#outdated")).to_contain_text("Third: added")
    saved = trial()["plan"]["setups"][2]
    assert (saved["system"], saved["identity"]) == ("Be brief.", {"user": "ada", "role": "clerk"})
    assert (api.ok(f"models/{saved['model']}")["api"], len(saved["tools"])) == ("scripted", 2)
    wanted = {"max_rounds": 3, "parallel": False, "retries": 0, "tool_choice": "required", "strict": True}
    wanted |= {"max_tokens": 99, "temperature": 0.5, "reasoning_effort": "low", "extra_body": {"top_p": 0.9}}
    assert saved["settings"] == wanted


def set_option(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    with page.expect_response("**/options/*"):
        page.keyboard.press("Enter")


def test_each_option_saves_itself_and_leaves_what_another_tab_set(page, trial):
    other = second_tab(page)
    for each in (page, other):
        each.get_by_text("Options").click()

    set_option(page, "Repeats", "0")
    expect(page.locator("[data-notice]")).to_contain_text("Repeats:")
    set_option(page, "Repeats", "3")
    set_option(page, "At once", "2")
    page.get_by_label("HTTP, MCP and project writes really run").check()
    expect(page.locator("#real-writes")).to_be_visible()
    set_option(other, "Name", "Renamed")

    expect(other.locator("#name")).to_have_text("Renamed")
    expect(page.locator("#size")).to_contain_text("12 runs")
    expect(page.locator("#outdated")).to_contain_text(
        "repeats from 1 to 3; runs at once from 4 to 2; real writes on"
    )
    page.get_by_label("HTTP, MCP and project writes really run").uncheck()
    expect(page.locator("#real-writes")).to_be_hidden()
    button(page, "Run again").click()
    expect(page.locator("#results")).to_contain_text("12 runs,")
    assert (trial()["name"], trial()["plan"]["real_writes"]) == ("Renamed", False)


def test_a_run_is_stopped_and_resumed(api, page, trial):
    api.service.answers += [as_events(api.service.gate()) for _ in range(4)]
    button(page, "Run again").click()
    wait_for(lambda: not api.service.answers)

    expect(button(page, "Stop")).to_be_visible()
    expect(button(page, "Run again")).to_be_hidden()
    button(page, "Stop").click()
    expect(page.locator(".progress")).to_contain_text("0 of 4, stopped")
    button(page, "Resume").click()

    expect(page.locator("#verdict")).to_contain_text("passed")
    expect(page.locator("#changed")).to_have_text("Changed since the last run: nothing.")
    expect(button(page, "Run again")).to_be_visible()


def test_a_trial_is_downloaded_imported_made_and_deleted(api, page, trial):
    page.get_by_text("Options").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as YAML").click()
    page.goto("/trials/")
    link(page, "Import").click()
    page.get_by_label("Or choose a file").set_input_files(download.value.path())
    button(page, "Import").click()
    expect(page.locator("#size")).to_contain_text("2 cases × 2 set-ups")

    page.goto("/trials/")
    button(page, "New trial").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("A case of “New trial”")
    page.goto("/trials/")
    button(page, "Delete The example tools, by role").click()

    expect(page.get_by_role("status")).to_contain_text("Deleted")
    assert [each["name"] for each in api.ok("trials")["items"]] == ["New trial", "Mine", "Mine"]


def test_a_turn_is_added_to_a_trial_that_exists(page, trial):
    page.goto("/")
    button(page, "Where is order 10042?").click()
    last_answer(page).locator(".seq").click()
    link(page, "Save this turn as a case").click()

    page.get_by_label("Add it to").select_option("Mine")
    button(page, "Save").click()

    expect(page.locator("#outdated")).to_contain_text("the case “Where is order 10042?”: added")


def test_a_set_up_offers_its_models_efforts_and_the_trial_warns_before_it_runs(api, page, trial):
    older = api.model("anthropic", name="Older", model="claude-sonnet-4-5")
    expect(page.locator(".parts .notice")).to_have_count(0)
    link(page, "Free").click()
    page.get_by_text("More settings").click()
    effort = page.get_by_label("Reasoning effort")
    effort.select_option("max")

    page.get_by_label("Model").select_option(older["id"])

    expect(effort.locator("option")).to_have_text(["not set", "none", "low", "medium", "high", "max"])
    button(page, "Save").click()
    expect(page.locator(".parts .notice")).to_have_text(
        "This model has no reasoning effort “max”, so it is sent “high”."
    )

    link(page, "Forced").click()
    page.get_by_label("Strict").check()
    button(page, "Save").click()
    expect(page.locator(".parts .notice").last).to_contain_text("strict mode rejects")


def test_a_running_grid_fills_row_by_row(page, api):
    gates = [api.service.gate() for _ in range(3)]
    api.service.answers += [as_events(gate, delta(content="Done.", finish="stop")) for gate in gates]
    plan = body(api) | {"cases": [{"message": f"Case {number}"} for number in range(3)]}
    page.goto(f"/trials/{api.ok('trials?wait=false', plan)['id']}/")

    for done, gate in enumerate(gates, 1):
        gate.set()
        cells = [f"{done} of {done}"] + ["1 of 1"] * done + ["not yet run"] * (3 - done)
        expect(page.locator(".grid td")).to_contain_text(cells)

    expect(page.locator("#verdict")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)


def test_a_running_grid_says_when_its_trial_was_deleted_elsewhere(page, api):
    api.service.answers.append(as_events(api.service.gate(), delta(content="Done.", finish="stop")))
    path = f"trials/{api.ok('trials?wait=false', body(api))['id']}"
    page.goto(f"/{path}/")
    expect(page.get_by_role("progressbar")).to_be_visible()

    api.delete(path)

    expect(page.locator("#deleted")).to_contain_text("This trial has been deleted.")
    expect(page.locator("progress, #stop-trial")).to_have_count(0)
    expect(page.locator("#toast")).to_be_empty()
