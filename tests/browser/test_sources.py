"""A developer edits their project, with the playground open beside it."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import button, last_answer, say
from tests.browser.test_layout import SIZES, faults_on
from tests.sources.test_mcp_urls import browser as browser_server
from tests.support.pictures import png
from tests.support.projects import SHOP, Project, SourcesApi
from tests.support.replies import chat
from tests.support.servers import ThreadServer

CALL = 'order_total {"order_id": "A1"}'


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project").write(SHOP)
    (project.folder / "page.png").write_bytes(png(side=200))
    return project


@pytest.fixture
def product(project):
    with project.playground("--tools", "shop/tools.py", *project.with_pages()) as server:
        yield server


@pytest.fixture
def api(product, service):
    with SourcesApi(product.url, service) as client:
        yield client


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def open_sources(page):
    page.goto("/tools/")
    page.get_by_role("link", name="Sources", exact=True).click()
    expect(page.get_by_role("status")).to_have_text(["ready", "ready"], timeout=60_000)


def test_a_file_is_edited_on_disk_and_the_next_call_uses_it(page, context, project):
    open_sources(page)
    card(page, "shop/tools.py").get_by_role("link", name="1 tool").click()
    page.get_by_label("Tick order_total").check()
    page.get_by_text("Set effect").click()
    button(page, "Read: runs without asking").click()
    expect(page.get_by_role("status")).to_have_text("Set 1 tool to read.")
    expect(page.locator(".list .tag")).to_have_text(["shop/tools.py"])
    open_sources(page)
    button(card(page, "shop/tools.py"), "Use in a new session").click()
    say(page, CALL)
    expect(last_answer(page)).to_contain_text("4999")
    open_sources(sources := context.new_page())
    shop = card(sources, "shop/tools.py")

    project.edit("shop/store.py", "4999}", "5000")
    for shown in (shop.get_by_role("alert"), page.locator("#setup-advice")):
        expect(shown).to_contain_text("shop/store.py, line 1: SyntaxError")
    project.edit("shop/tools.py", "the total", "the sum")
    project.edit("shop/store.py", "5000", "5000}")
    expect(shop.locator("del, ins")).to_have_text(["total", "sum"])
    expect(page.locator("#setup-advice .notice")).to_have_count(0)

    say(page, CALL)
    expect(last_answer(page)).to_contain_text("5000")
    expect(page.locator("#steps .changed")).to_have_text("changed: the code of shop/tools.py, order_total")
    page.locator(".is-tool_result .seq").last.click()
    expect(page.locator("#inspector")).to_contain_text("looking up A1")

    project.edit("shop/tools.py", "def order_total", "def total")
    expect(page.locator("#tool-options li", has_text="order_total")).to_contain_text("gone")
    expect(page.locator("#tool-options li[data-key=total]")).to_contain_text("shop/tools.py")


def test_the_policy_is_edited_here_while_the_code_changes_there(page, api, project):
    tool = api.named("order_total")
    page.goto(f"/tools/{tool['id']}/")
    expect(page.locator("#tool-form")).to_contain_text("It is defined in shop/tools.py:3.")
    page.get_by_label("Read: changes nothing").check()
    page.get_by_label("Allowed roles").fill("manager")
    page.get_by_role("button", name="Add a rule").click()
    page.locator("[name=rules-0-field]").fill("order_id")
    page.locator("[name=rules-0-value]").fill("A1")

    project.edit("shop/tools.py", "the total", "the sum")
    api.ok(f"sources/{tool['source']}/sync", {})
    button(page, "Save").click()

    expect(page.get_by_role("status")).to_have_text("Saved order_total.")
    saved = api.named("order_total")
    assert (saved["effect"], saved["confirm"], saved["roles"]) == ("read", False, ["manager"])
    assert (saved["rules"][0]["field"], saved["description"]) == ("order_id", "Give the sum of an order.")

    page.get_by_label("Duplicate order_total").click()
    page.get_by_label("Description").first.fill("Another wording.")
    button(page, "Save and use").click()
    page.get_by_label("Acting as").select_option("manager")
    say(page, CALL)
    expect(last_answer(page)).to_contain_text("4999")


def test_a_servers_instructions_messages_and_picture(page, api, service):
    session = api.reading("crawl", "picture")
    session.turn(chat(("crawl", {}), ("picture", {})))
    page.goto(session.page)

    page.locator(".is-tool_result", has_text="done").locator(".seq").click()
    expect(page.locator(".traffic summary")).to_contain_text(
        ["tools/call", "1 of 2 half way", "found the index", "result"]
    )
    assert (
        page.locator("#steps img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 200
    )

    button(page, "Add to the system prompt").click()
    expect(page.get_by_label("System prompt")).to_have_value("Open a page before you read it.")
    expect(button(page, "Add to the system prompt")).to_have_count(0)
    open_sources(page)
    button(page, "Add to the system prompt").click()
    expect(page.get_by_label("System prompt")).to_have_value("Open a page before you read it.")

    page.get_by_text("Request settings").click()
    page.get_by_label("Send no pictures").check()
    say(page, "Again.")
    expect(page.locator("#steps")).to_contain_text("1 picture left out")


def test_sync_restart_add_and_remove(page, api):
    page.on("dialog", lambda dialog: dialog.accept())
    api.result("learn", name="learnt", the_older_way=False)
    open_sources(page)
    button(card(page, "pages"), "Restart").click()
    expect(card(page, "pages").locator(".changes")).to_have_text("gone learnt")

    with ThreadServer((server := browser_server()).streamable_http_app()) as running:
        page.get_by_role("link", name="Add an MCP server").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Add an MCP server")
        page.get_by_label("URL of the server").fill(f"{running.url}/mcp")
        button(page, "List its tools").click()
        page.get_by_label("snapshot()").uncheck()
        button(page, "Add").click()
        page.get_by_role("link", name="Sources", exact=True).click()
        added = card(page, running.url.removeprefix("http://"))
        added.get_by_text("1 not in the library").click()
        button(added, "Add snapshot").click()
        expect(added.get_by_role("link", name="3 tools")).to_be_visible()

        server.remove_tool("navigate")
        button(added, "Sync").click()
        expect(added.locator(".changes")).to_have_text("gone navigate")
        button(added, "Remove").click()
        expect(added).to_have_count(0)
    assert "snapshot" not in [tool["name"] for tool in api.ok("tools")["items"]]


def test_the_page_says_when_it_cannot_follow(page, product):
    open_sources(page)

    product.stop()

    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_every_control_can_be_reached(new_context, api, project):
    session = api.reading("crawl", "picture", "order_total")
    done = session.turn(chat(("crawl", {}), ("picture", {})))
    project.edit("shop/tools.py", "order_id: str", "order_id: str, currency: str = 'EUR'")
    api.ok(f"sources/{api.source('shop/tools.py')['id']}/sync", {})
    project.edit("shop/store.py", "}", "")
    api.post(f"sources/{api.source('shop/tools.py')['id']}/sync", json={})
    paths = ["/tools/sources/", f"/tools/{api.named('order_total')['id']}/", f"/{session.path}/"]
    faults = []

    for size in SIZES:
        page = new_context(*size).new_page()
        for path in [*paths, f"/{session.path}/?step={done.results[0]['seq']}"]:
            page.goto(path)
            if "?step=" in path:
                expect(page.locator("#inspector header")).to_be_visible()
            faults += faults_on(page)

    assert faults == []
