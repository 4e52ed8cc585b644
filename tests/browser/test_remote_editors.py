"""Every control of the HTTP and MCP parts of the tool editor, and of the import pages' server fields."""

import json
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button
from tests.support import mcp_server
from tests.support.api import Api, schema
from tests.support.replies import chat
from tests.support.servers import ROOT, ProcessServer, ThreadServer
from tests.support.service import Service, as_json

TOKEN = "typed-token-0123456789"


@pytest.fixture
def product(tmp_path):
    """With a configured MCP server."""
    notes = {"command": sys.executable, "args": [mcp_server.__file__], "env": {"NOTES_KEY": "stdio"}}
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"notes": notes}}))
    command = [sys.executable, ROOT / "manage.py", "serve", "--mcp-config", config]
    with ProcessServer(tmp_path / "home", command) as server:
        yield server


@pytest.fixture
def api(product, service):
    with Api(product.url, service) as client:
        yield client


@pytest.fixture
def shop():
    with Service() as running:
        running.otherwise = as_json({"order": {"status": "shipped"}})
        yield running


@pytest.fixture
def notes_url():
    with ThreadServer(mcp_server.build().streamable_http_app()) as server:
        yield f"{server.url}/mcp"


def save(page):
    button(page, "Save").click()
    expect(page.get_by_text("Saved act.")).to_be_visible()


def result_of(api, tool, **arguments):
    return api.chat(tool).turn(chat((tool["name"], arguments))).results[0]["content"]


def added(api):
    return {
        tool["name"]: tool for tool in api.ok("tools")["items"] if tool["implementation"]["kind"] == "mcp"
    }


def test_each_control_of_an_http_tool_shapes_its_request(page, api, shop):
    tool = api.tool(
        "act",
        schema(id={}, show={}, trace={}, name={}, stock={"default": 0}),
        implementation={"kind": "manual"},
    )
    part = page.locator("[data-kind=http]")
    page.goto(f"/tools/{tool['id']}/")
    page.get_by_label("HTTP request").check()
    part.get_by_label("Method").select_option("PATCH")
    expect(page.get_by_label("Write: has side effects")).to_be_checked()
    page.get_by_label("Ask a person before it runs").uncheck()
    part.get_by_label("URL").fill(shop.url + "/orders/{id}")
    part.get_by_label("Secret headers").fill(f"X-App-Version: {TOKEN}")
    part.get_by_label("Other headers").fill("X-Team: blue")
    part.get_by_label("Keep only this").fill("order.status")
    part.get_by_text("Place arguments yourself").click()
    part.get_by_label("Always in the query").fill("show")
    part.get_by_label("Sent as headers").fill("trace")
    part.get_by_label("Send the body as").select_option(label="A form")
    part.get_by_label("Styles of lists").fill('{"show": {"style": "form", "explode": false}}')
    expect(part.get_by_label("Do not send defaults")).to_be_checked()
    save(page)

    assert result_of(api, tool, id=7, show=["a", "b"], trace="t", name="A b") == "shipped"
    sent = shop.asked[-1]
    assert (sent.method, sent.path, sent.body) == ("PATCH", "/orders/7?show=a,b", b"name=A+b")
    assert [sent.headers[name] for name in ("x-app-version", "x-team", "trace")] == [TOKEN, "blue", "t"]

    page.goto(f"/tools/{tool['id']}/")
    expect(part.get_by_label("Secret headers")).to_have_value("X-App-Version: [secret]")
    part.get_by_label("The whole body").fill("name")
    part.get_by_label("Send the body as").select_option(label="JSON")
    part.get_by_label("Do not send defaults").uncheck()
    save(page)

    result_of(api, tool, id=7, name=["x"])
    sent = shop.asked[-1]
    assert (sent.path, sent.json, sent.headers["x-app-version"]) == ("/orders/7?stock=0", ["x"], TOKEN)


def test_a_refused_save_asks_for_its_secret_again(page, api, shop):
    tool = api.tool("act", implementation={"kind": "http", "url": shop.url})
    part = page.locator("[data-kind=http]")
    page.goto(f"/tools/{tool['id']}/")
    part.get_by_label("Secret headers").fill(f"X-Key: {TOKEN}")
    part.get_by_label("Keep only this").fill("items[?")
    button(page, "Save").click()

    expect(part.get_by_role("alert")).to_contain_text("A secret is never sent back")
    expect(part.get_by_label("Secret headers")).to_have_value("X-Key: [type it again]")
    part.get_by_label("Keep only this").fill("")
    button(page, "Save").click()
    expect(part.get_by_label("Secret headers")).to_be_focused()
    part.get_by_label("Secret headers").fill(f"X-Key: {TOKEN}")
    save(page)

    result_of(api, tool)
    assert shop.asked[0].headers["x-key"] == TOKEN


def test_each_control_of_an_mcp_tool_chooses_what_it_calls(page, api, notes_url):
    tool = api.tool("act", implementation={"kind": "manual"})
    part = page.locator("[data-kind=mcp]")

    def edit(**typed):
        for label, text in typed.items():
            part.get_by_label(label.replace("_", " ")).fill(text)
        save(page)
        page.goto(f"/tools/{tool['id']}/")
        return result_of(api, tool)

    page.goto(f"/tools/{tool['id']}/")
    page.get_by_label("MCP server").check()

    assert (
        edit(URL=notes_url, Its_name="whoami", Secret_headers=f"Authorization: {TOKEN}") == "You are [secret]"
    )
    assert edit(Secret_headers="", Other_headers="Authorization: a-guest-0123") == "You are a-guest-0123"
    part.get_by_label("Configured server").select_option("notes")
    assert edit(URL="", Other_headers="") == "You are stdio"


def test_each_control_of_the_mcp_import_chooses_what_is_added(page, api, notes_url):
    page.goto("/tools/import/mcp/")
    page.get_by_label("URL of the server").fill(notes_url)
    page.get_by_label("Secret headers").fill(f"Authorization: Bearer {TOKEN}\nX-App-Version: {TOKEN}")
    button(page, "List its tools").click()
    page.get_by_label("3 tools found").uncheck()
    button(page, "Add").click()
    expect(page.locator("[data-notice]")).to_have_text("Tick at least one tool.")
    page.get_by_label("whoami").check()
    button(page, "Add").click()
    expect(page.get_by_text("Added or updated 1 tool")).to_be_visible()

    [whoami] = (tool for tool in api.ok("tools")["items"] if "url" in tool["implementation"])
    assert whoami["implementation"]["headers"] == {"Authorization": "[secret]", "X-App-Version": "[secret]"}
    assert result_of(api, whoami) == "You are [secret]"

    for tool in api.ok("tools/mcp", {"server": "notes"})["tools"]:
        api.delete(f"tools/{tool['id']}")
    page.goto("/tools/import/mcp/")
    page.get_by_label("Or a configured server").select_option("notes")
    button(page, "List its tools").click()
    page.get_by_label("whoami").uncheck()
    button(page, "Add").click()
    expect(page.get_by_text("Added or updated 2 tools")).to_be_visible()

    assert {name: tool["implementation"].get("server") for name, tool in added(api).items()} == {
        "whoami": None,
        "notes_add": "notes",
        "fail": "notes",
    }


def test_an_openapi_file_is_imported_with_a_base_url_and_a_secret(page, api, shop, tmp_path):
    document = {"swagger": "2.0", "basePath": "/v2", "paths": {"/orders": {"get": {"operationId": "act"}}}}
    (tmp_path / "shop.json").write_text(json.dumps(document))
    page.goto("/tools/import/")
    page.get_by_label("Or choose a file").set_input_files(tmp_path / "shop.json")
    page.get_by_text("For an OpenAPI document").click()
    page.get_by_label("Base URL").fill(shop.url)
    page.get_by_label("Secret headers").fill(f"X-App-Version: {TOKEN}")
    button(page, "Preview").click()
    button(page, "Add").click()
    expect(page.get_by_text("Added 1 tool.")).to_be_visible()

    [tool] = [each for each in api.ok("tools")["items"] if each["name"] == "act"]
    result_of(api, tool)
    assert (shop.asked[0].path, shop.asked[0].headers["x-app-version"]) == ("/v2/orders", TOKEN)
    assert TOKEN not in json.dumps(tool)
