import json

from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer, say
from tests.support import mcp_server
from tests.support.api import schema
from tests.support.replies import chat
from tests.support.servers import ThreadServer
from tests.support.service import as_json


def test_pasted_definitions_are_previewed_picked_and_called(page):
    definitions = [
        {"name": "shop.find", "parameters": {"type": "dict"}},
        {"name": "unwanted"},
        {"type": "web_search"},
    ]
    page.goto("/tools/import/")
    page.get_by_label("Paste").fill("[{oops")
    button(page, "Preview").click()
    expect(page.locator("[data-notice]")).to_contain_text("line")

    page.get_by_label("Paste").fill(json.dumps(definitions))
    button(page, "Preview").click()
    expect(page.locator("#preview")).to_contain_text("The type dict became object.")
    expect(page.locator("#preview")).to_contain_text("web_search is left out")
    page.get_by_label("unwanted").uncheck()
    button(page, "Add and use").click()
    button(page, "Call shop_find").click()

    expect(last_answer(page)).to_contain_text("A made-up result of shop_find")
    expect(page.locator("#tool-options")).not_to_contain_text("unwanted")


def test_an_mcp_servers_tools_are_listed_and_picked(page):
    with ThreadServer(mcp_server.build().streamable_http_app()) as notes:
        page.goto("/tools/import/mcp/")
        page.get_by_label("URL of the server").fill(f"{notes.url}/mcp")
        button(page, "List its tools").click()
        button(page, "Add and use").click()
        say(page, "Use notes_add")
        button(page, "Approve").click()

        expect(last_answer(page)).to_contain_text('{"result":1}')


def test_an_http_tool_is_advised_on_saved_and_tried(page, service):
    service.otherwise = as_json({"order": {"status": "shipped"}})
    page.goto("/tools/new/")
    page.locator("#id_name").fill("orders")
    page.locator("#advice summary").click()
    expect(page.locator("#advice")).to_contain_text("does not read as an action")
    page.locator("#id_name").fill("find_order")
    expect(page.locator("#advice")).not_to_contain_text("does not read as an action")
    button(page, "+ Add a parameter").click()
    page.keyboard.type("id")
    page.get_by_label("HTTP request").check()
    page.locator("#id_http-url").fill(service.url + "/orders/{id}")
    page.get_by_label("Keep only this").fill("order.status")
    button(page, "Save and try").click()

    page.get_by_label("id", exact=True).fill("a/1")
    button(page, "Run").click()

    expect(page.locator(".is-tool_result")).to_contain_text("shipped")
    assert service.asked[0].path == "/orders/a%2F1"


def test_a_value_is_masked_live_as_soon_as_it_is_known_to_be_sensitive(page, product_api):
    session = product_api.chat(product_api.tool("pay", schema(card={}), sensitive=["card"]))
    session.turn(text="My card is 4111222233334444")
    page.goto(session.page)

    session.turn(chat(("pay", {"card": "4111222233334444"})))

    expect(last_answer(page)).to_have_id("step-14")
    expect(page.locator("body")).not_to_contain_text("4111")
    button(page, "Reveal values").click()
    expect(page.locator(".is-tool_call")).to_contain_text("4111222233334444")
