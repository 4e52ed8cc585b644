import re

from playwright.sync_api import expect

from tests.browser.helpers import button, expect_steps, last_answer, say
from tests.support.api import schema
from tests.support.replies import chat
from tests.support.servers import wait_for
from tests.support.service import as_events, as_json

TALL = "\n\n".join(["A paragraph."] * 60)


def distance_from_end(page):
    return page.locator("#scroller").evaluate("box => box.scrollHeight - box.scrollTop - box.clientHeight")


def test_a_reload_mid_run_keeps_the_settings_and_the_draft(page, product_api, service):
    session, gate = product_api.chat(product_api.mock("act")), service.gate()
    service.answers.append(as_events(gate, *chat(("act", {})).chunks))
    page.goto(session.page)
    say(page, "Go")
    expect_steps(page, 2)

    page.get_by_label("System prompt").fill("Be brief.")
    say(page, "Too early")
    expect(page.locator("#composer [data-notice]")).to_contain_text("still running")
    page.reload()
    gate.set()

    expect_steps(page, 10)
    expect(page.get_by_label("System prompt")).to_have_value("Be brief.")
    expect(page.get_by_label("Message", exact=True)).to_have_value("Too early")


def test_steps_made_while_the_socket_was_down_arrive_once(page, product, product_api):
    session = product_api.chat(product_api.mock("act"))
    page.goto(session.page)
    session.turn()
    expect_steps(page, 4)

    product.crash()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    say(page, "Not lost")
    expect(page.locator("#composer [data-notice]")).to_contain_text("cannot be reached")
    product.start()
    session.turn(chat(("act", {})))
    session.turn()

    expect_steps(page, 18)
    expect(page.get_by_text("Reconnecting")).to_be_hidden()
    expect(page.get_by_label("Message", exact=True)).to_have_value("Not lost")


def test_approving_in_two_tabs_runs_once_and_both_show_it(context, product_api):
    session = product_api.chat(product_api.tool("refund", effect="write"))
    session.turn(chat(("refund", {})))
    tabs, held = [context.new_page(), context.new_page()], []
    for tab in tabs:
        tab.goto(session.page)
        tab.route("**/calls/**", lambda route: held.append(route))
        button(tab, "Approve").click()

    wait_for(lambda: tabs[0].title() and len(held) == 2)
    for route in held:
        route.continue_()

    for tab in tabs:
        expect_steps(tab, 11)
        expect(button(tab, "Approve")).to_have_count(0)
    assert session.read().values == [{"runs": 1}]


def test_arguments_are_edited_before_approval_with_every_digit(page, product_api):
    session = product_api.chat(product_api.tool("move", schema(lot={"type": "integer"}), effect="write"))
    session.turn(chat(("move", {"lot": 9007199254740993}), ("move", {"lot": 1})))
    page.goto(session.page)
    first, second = page.locator(".ask").first, page.locator(".ask").last

    button(first, "Edit arguments").click()
    expect(first.get_by_label("Arguments")).to_have_value(re.compile("9007199254740993"))
    first.get_by_label("Arguments").fill('{"lot": 9007199254740995')
    button(second, "Decline").click()
    expect(page.locator(".ask")).to_have_count(1)
    button(first, "Approve").click()
    expect(first).to_contain_text("line 1, column 25")
    first.get_by_label("Arguments").press("End")
    page.keyboard.type("}")
    button(first, "Approve").click()

    expect(last_answer(page)).to_be_visible()
    expect(page.locator(".is-tool_result").last).to_contain_text(
        re.compile(r"A\s+Tool result\s+.*so that lot is 9007199254740995", re.S)
    )


def test_the_view_follows_tall_steps_unless_the_reader_has_scrolled_up(page, product_api):
    session = product_api.chat(product_api.mock("act"))
    page.goto(session.page)

    session.turn(chat(("act", {}), text=TALL), chat(text=TALL))
    expect_steps(page, 10)
    wait_for(lambda: distance_from_end(page) < 2)

    page.locator("#scroller").hover()
    page.mouse.wheel(0, -600)
    wait_for(lambda: distance_from_end(page) >= 599)
    session.turn(chat(text=TALL))
    expect_steps(page, 14)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert distance_from_end(page) > 1600


def test_stop_and_retry(page, product_api, service):
    session = product_api.chat(product_api.mock("slow", delay_ms=60_000, timeout_s=100))
    service.answers.extend([chat(("slow", {})), as_json({"error": {"message": "Bad key"}}, 401)])
    page.goto(session.page)
    say(page, "Go")
    expect(page.locator("#tail")).to_contain_text("slow is running")

    button(page, "Stop").click()
    expect(page.locator(".is-tool_result")).to_contain_text("cancelled")
    button(page, "Retry").click()
    expect(page.locator("#steps > :last-child")).to_contain_text("Bad key")
    button(page, "Retry").click()

    expect(last_answer(page)).to_contain_text("Done.")
    expect(page.locator("#totals")).to_have_text("2,000 in · 200 out")
    expect(button(page, "Send")).to_be_visible()


def test_the_inspector_follows_the_keyboard_and_translates_a_request(page, context, product_api):
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    session = product_api.chat(product_api.mock("act"))
    session.turn(chat(("act", {})))
    page.goto(f"{session.page}?step=7")
    expect(page.locator("#inspector h2")).to_have_text("7 · Tool result")

    page.keyboard.press("ArrowDown")
    expect(page.locator("#inspector h2")).to_have_text("8 · Request")
    button(page, "Request").click()
    page.get_by_label("Spelled for").select_option("anthropic")

    expect(page.locator("#inspector")).to_contain_text("A translation.")
    expect(page.locator("mark.new").last).to_contain_text("tool_result")
    button(page, "Copy as curl").click()
    assert "Bearer ${ANTHROPIC_API_KEY:-$API_KEY}" in page.evaluate("navigator.clipboard.readText()")


def test_a_copied_link_opens_its_step(page, context, product_api):
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    session = product_api.chat(product_api.mock("act"))
    session.turn(chat(("act", {})))
    page.goto(f"{session.page}?step=7")
    page.locator("#next-step").click()
    expect(page.locator("#inspector h2")).to_have_text("8 · Request")

    button(page, "Copy link").click()
    expect(button(page, "Copied")).to_be_visible()
    page.goto(page.evaluate("navigator.clipboard.readText()"))

    expect(page.locator("#inspector h2")).to_have_text("8 · Request")


def test_a_phone_gets_one_column(page, product_api):
    session = product_api.chat(product_api.tool("refund", effect="write"))
    session.turn(chat(("refund", {"note": "x" * 300})))
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(session.page)

    expect(button(page, "Approve")).to_be_in_viewport()
    assert page.locator("#scroller").evaluate("box => box.scrollWidth") == 375
    button(page, "Set-up").click()
    expect(page.get_by_label("System prompt")).to_be_visible()


def test_the_socket_connects_even_when_its_script_arrives_late(page, product_api):
    def late(route):
        page.wait_for_timeout(300)
        route.continue_()

    session = product_api.chat()
    page.route("**/hx-ws.min.js", late)
    page.goto(session.page)

    session.turn()

    expect_steps(page, 4)
