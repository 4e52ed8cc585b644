"""What is on the screen is what a request is made with, whatever other pages and the server do meanwhile."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, expect_steps, last_answer, say
from tests.support.replies import chat
from tests.support.servers import wait_for


def setup_of(session):
    return [step["setup"] for step in session.read().of("request") if step["setup"]][-1]


@pytest.fixture
def cut_off(new_context):
    """Another browser, whose socket says nothing, so that it does not hear of changes."""
    page = new_context(1440, 900).new_page()
    page.route_web_socket("**/socket/**", lambda socket: None)
    return page


def test_every_setting_is_saved_and_reaches_another_browser(page, new_context, product_api):
    session, other, model = product_api.demo(), new_context(1440, 900).new_page(), product_api.model()
    typed = {
        "System prompt": "Be brief.",
        "The session’s user": "ada",
        "Requests a turn, at most": "3",
        "Retries when the server is busy": "1",
        "Output limit (tokens)": "99",
        "Temperature": "0.5",
        "Extra JSON for the body": '{"top_p":0.9}',
    }
    chosen = {
        "Model": model["id"],
        "Acting as": "support_manager",
        "Inject into the next call": "timeout",
        "Tool choice": "refund_order",
        "Reasoning effort": "low",
    }
    ticked = {
        "search_products": False,
        "Pause before each stage": True,
        "Break on get_weather": True,
        "Parallel calls": False,
        "Strict mode": True,
    }
    for each in (page, other):
        each.goto(session.page)
        for fold in ("Step and inject", "Loop settings", "Request settings"):
            each.get_by_text(fold).click()

    for label, value in chosen.items():
        page.get_by_label(label, exact=True).select_option(value)
    for label, value in ticked.items():
        page.get_by_label(label, exact=True).set_checked(value)
    for label, value in typed.items():
        page.get_by_label(label, exact=True).fill(value)

    for each in (other, page):
        for label, value in (typed | chosen).items():
            expect(each.get_by_label(label, exact=True)).to_have_value(value)
        for label, value in ticked.items():
            expect(each.get_by_label(label, exact=True)).to_be_checked(checked=value)
    saved = session.read()
    assert (saved["model"], saved["system"], len(saved["tools"])) == (model["id"], "Be brief.", 3)
    assert saved["identity"] == {"user": "ada", "role": "support_manager"}
    assert (saved["pauses"], saved["fault"]) == (
        {"stepping": True, "breakpoints": ["get_weather"]},
        "timeout",
    )
    assert saved["settings"] == {
        **{"max_rounds": 3, "retries": 1, "max_tokens": 99, "temperature": 0.5, "parallel": False},
        **{
            "tool_choice": "refund_order",
            "reasoning_effort": "low",
            "strict": True,
            "extra_body": {"top_p": 0.9},
        },
    }


def test_a_stale_page_changes_only_what_was_changed_on_it(cut_off, product_api):
    session = product_api.chat(identity={"role": "boss"})
    cut_off.goto(session.page)
    session.change(identity={"role": "agent"})

    cut_off.get_by_label("System prompt").fill("Mine.")
    say(cut_off, "Go")

    session.until("final_answer")
    assert (setup_of(session)["identity"]["role"], setup_of(session)["system"]) == ("agent", "Mine.")
    expect(cut_off.get_by_label("Acting as")).to_have_value("agent")


@pytest.mark.parametrize(("choice", "kept"), [("Keep mine", "Mine."), ("Take theirs", "Theirs.")])
def test_a_field_that_was_changed_on_both_sides_is_left_to_the_person(cut_off, product_api, choice, kept):
    session = product_api.chat()
    cut_off.goto(session.page)
    session.change(system="Theirs.")

    cut_off.get_by_label("System prompt").fill("Mine.")
    say(cut_off, "Go")
    expect(cut_off.locator("#composer")).to_contain_text(
        "Nothing was sent. System prompt: It was changed elsewhere"
    )
    assert (session.read()["system"], session.read()["steps"]) == ("Theirs.", [])
    expect(cut_off.locator(".unsaved")).to_contain_text("Theirs: Theirs.")
    button(cut_off, choice).click()

    expect(cut_off.locator(".unsaved")).to_have_count(0)
    expect(cut_off.locator("#composer [data-notice]")).to_be_empty()
    expect(cut_off.get_by_label("System prompt")).to_have_value(kept)
    assert session.read()["system"] == kept


def test_a_change_made_while_the_server_is_down_is_marked_and_then_used(page, product, product_api):
    session = product_api.chat(product_api.mock("pay", effect="write"))
    session.turn(chat(("pay", {})))
    page.goto(session.page)
    product.stop()
    page.get_by_label("System prompt").fill("Typed offline.")
    expect(page.locator(".unsaved")).to_contain_text("Not saved. The server cannot be reached.")
    product.start()

    button(page, "Approve").click()

    expect(last_answer(page)).to_be_visible()
    assert setup_of(session)["system"] == "Typed offline."
    expect(page.locator(".unsaved")).to_have_count(0)
    changed = page.locator(".is-request", has_text="changed: system prompt")
    changed.click()
    expect(page.locator("#inspector ins")).to_have_text("Typed offline.")


def test_a_prompt_typed_just_before_a_reload_is_kept(page, product_api):
    session = product_api.chat()
    page.goto(session.page)
    page.route("**/setup/", lambda route: route.abort())
    page.get_by_label("System prompt").fill("Half a thought")
    page.goto("about:blank")
    page.unroute("**/setup/")
    page.goto(session.page)

    expect(page.get_by_label("System prompt")).to_have_value("Half a thought")
    wait_for(lambda: session.read()["system"] == "Half a thought")


def test_on_a_phone_a_bad_setting_is_named_where_the_message_is_sent(new_context, product_api):
    page, session = new_context(360, 640).new_page(), product_api.chat()
    page.goto(session.page)
    button(page, "Set-up").click()
    page.get_by_text("Request settings").click()
    page.get_by_label("Temperature").fill("3")
    page.locator("#toggle-setup").click()

    page.get_by_label("Message", exact=True).fill("Go")
    button(page, "Send").click()

    expect(page.locator("#composer [data-notice]")).to_contain_text("Temperature: Ensure this value is less")
    expect(page.get_by_label("Message", exact=True)).to_have_value("Go")
    expect_steps(page, 0)


def test_a_prepared_session_outlives_new_session_elsewhere(page, context, product_api):
    used, other = product_api.chat(system="Used."), context.new_page()
    used.turn()
    other.goto(used.page)
    page.goto("/sessions/")
    button(page, "New session").click()
    prepared = page.url
    page.get_by_label("System prompt").fill("Prepared.")
    wait_for(lambda: page.wait_for_timeout(50) or product_api.ok("sessions")["count"] == 2)

    button(other, "New session").click()

    expect(other.get_by_label("System prompt")).to_have_value("Used.")
    page.reload()
    expect(page.get_by_label("System prompt")).to_have_value("Prepared.")
    assert other.url != prepared


def test_an_imported_sessions_tools_are_swapped_for_the_librarys(page, product_api):
    original = product_api.chat(product_api.mock("look"))
    original.turn()
    session = product_api.imported(original.export("json"))
    page.goto(session.page)

    button(page, "Use the library’s").click()

    expect(page.get_by_role("checkbox", name="look", checked=True)).to_have_count(1)
    assert session.read()["tools"] == original.read()["tools"]


def test_what_is_typed_before_the_pages_scripts_have_arrived_is_saved(page, product_api):
    session, held = product_api.chat(product_api.mock("look")), []
    page.route("**/workbench/setup.js", lambda route: held.append(route))
    page.goto(session.page, wait_until="commit")
    page.get_by_label("System prompt").fill("Typed early.")
    page.get_by_role("checkbox", name="look").press("Space")
    wait_for(lambda: page.wait_for_timeout(50) or held)

    held[0].continue_()

    wait_for(lambda: page.wait_for_timeout(50) or session.read()["system"] == "Typed early.", seconds=10)
    assert session.read()["tools"] == []
