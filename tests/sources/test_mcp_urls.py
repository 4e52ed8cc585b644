"""MCP servers that are reached over HTTP."""

import json

import pytest
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ToolAnnotations

from tests.support.projects import SourcesApi
from tests.support.replies import chat
from tests.support.servers import ThreadServer, wait_for
from tools_app.executors import mcp_sessions

pytestmark = pytest.mark.postgres

READS = {"annotations": ToolAnnotations(read_only_hint=True), "structured_output": False}
NAVIGATE, SNAPSHOT = chat(("navigate", {"url": "a"})), chat(("snapshot", {}))


def browser():
    """It keeps a page for each session, as Playwright's server does."""
    server, pages = MCPServer("browser", log_level="CRITICAL"), {}

    def session_of(context):
        request = context.request_context.request
        return request.headers.get("mcp-session-id") or request.query_params["session_id"]

    @server.tool(**READS)
    def navigate(url: str, context: Context) -> str:
        """Open a page."""
        pages[session_of(context)] = url
        return f"opened in {session_of(context)}"

    @server.tool(**READS)
    def snapshot(context: Context) -> str:
        """Read the open page."""
        return pages.get(session_of(context), "no page is open")

    @server.tool(**READS)
    async def learn(the_older_way: bool, context: Context) -> str:
        """Add a tool."""
        server.add_tool(lambda: "new", name="learnt", description="A new one.")
        await (context.session.send_tool_list_changed() if the_older_way else context.notify_tools_changed())
        return context.request_context.request.headers.get("x-user", "")

    return server


@pytest.fixture
def api(api):
    with SourcesApi(api.site, api.service) as client:
        yield client
        for source in client.ok("sources")["items"]:
            client.delete(f"sources/{source['id']}")


@pytest.fixture
def server():
    return browser()


@pytest.fixture
def running(server):
    with ThreadServer(server.streamable_http_app()) as running:
        yield running


@pytest.fixture
def url(running, api):
    """After the server, so that our connections end before it does."""
    yield f"{running.url}/mcp"
    for source in api.ok("sources")["items"]:
        api.delete(f"sources/{source['id']}")


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_a_servers_session_lasts_for_a_playground_session(api, server, path):
    with ThreadServer(server.sse_app() if path == "sse" else server.streamable_http_app()) as running:
        tools = api.ok("tools/mcp", {"url": f"{running.url}/{path}"})["tools"]
        first, second = api.chat(*tools), api.chat(*tools)
        first.turn(NAVIGATE)

        assert [each.turn(SNAPSHOT).results[0]["content"] for each in (first, second)] == [
            "a",
            "no page is open",
        ]
        api.ok("tools/mcp", {"url": f"{running.url}/{path}", "sync": True})
        assert first.turn(SNAPSHOT).results[0]["content"] == "no page is open"
        api.delete(f"sources/{api.source()['id']}")


def test_a_session_that_the_server_has_forgotten_is_begun_again_and_the_messages_show_it(api, url):
    session = api.chat(*api.ok("tools/mcp", {"url": url})["tools"])
    opened = session.turn(NAVIGATE).results[0]["content"]

    api.delete(url, headers={"mcp-session-id": opened.removeprefix("opened in ")})
    result = session.turn(SNAPSHOT).results[0]

    assert api.get(session.page).text.count("new server session") == 2
    methods = [
        json.loads(each["text"]).get("method") for each in result["traffic"] if each["direction"] == "sent"
    ]
    assert (result["content"], methods[:2], methods[-1]) == (
        "no page is open",
        ["tools/call", "initialize"],
        "tools/call",
    )


def test_the_sessions_of_a_trial_and_of_a_deleted_session_end(api, url, service):
    tools = api.ok("tools/mcp", {"url": url})["tools"]
    session = api.chat(*tools)
    session.turn(NAVIGATE)
    service.answers.append(NAVIGATE)
    setup = {"model": session.read()["model"], "tools": [tool["id"] for tool in tools]}
    api.ok("trials", {"setups": [setup], "cases": [{"message": "Go."}]})

    assert list(map(str, mcp_sessions.session_ids())) == [session.id]
    api.delete(session.path)
    wait_for(lambda: not mcp_sessions.session_ids())


@pytest.mark.parametrize("the_older_way", [True, False])
def test_a_changed_list_is_followed(api, url, the_older_way):
    api.ok("tools/mcp", {"url": url, "pick": ["learn"]})

    api.result("learn", the_older_way=the_older_way)

    assert api.named("learnt")["source"] == api.source()["id"]
    assert len(api.source()["tools"]) == 2


def test_importing_again_updates_in_place_and_other_secrets_make_another_source(api, url, server):
    def imported(user, **more):
        return api.ok("tools/mcp", {"url": url, "headers": {"X-User": user}, "pick": ["learn"], **more})[
            "tools"
        ][0]

    def user_of(tool):
        return api.chat(tool).turn(chat(("learn", {"the_older_way": False}))).results[0]["content"]

    ann = imported("ann")
    api.ok(f"tools/{ann['id']}", ann | {"name": "learn_more", "timeout_s": 5}, "PUT")
    assert imported("ann") == ann | {"name": "learn_more", "timeout_s": 5}
    api.ok(f"tools/{ann['id']}", ann, "PUT")
    assert imported("amy", sync=True)["id"] == ann["id"]
    bob = imported("bob")

    assert (user_of(ann), user_of(bob), api.ok("sources")["count"]) == ("amy", "bob", 2)


def test_an_edit_made_here_stands_until_a_sync_and_a_read_that_becomes_a_write_asks_first(api, url, server):
    api.ok("tools/mcp", {"url": url})
    api.set("navigate", description="Mine.")
    server.remove_tool("snapshot")
    server.add_tool(lambda: "", name="snapshot", description="Save the page.")

    api.result("learn", the_older_way=True)
    api.named("learnt")

    snapshot = api.named("snapshot")
    assert (snapshot["description"], snapshot["effect"], snapshot["confirm"]) == (
        "Save the page.",
        "write",
        True,
    )
    assert api.named("navigate")["description"] == "Mine."
    assert "Sync takes the server’s" in api.get(f"{api.site}/tools/sources/").text
    api.ok(f"sources/{api.source()['id']}/sync", {"restart": True})
    assert api.named("navigate")["description"] == "Mine."
    api.ok(f"sources/{api.source()['id']}/sync", {})
    assert api.named("navigate")["description"] == "Open a page."


def test_a_tool_from_before_the_server_was_a_source_follows_it(api, url):
    earlier = api.tool(
        "snapshot", implementation={"kind": "mcp", "url": url, "tool": "snapshot"}, roles=["agent"]
    )

    api.ok("tools/mcp", {"url": url})
    api.ok("tools/mcp", {"url": f"{url}/"})

    now = api.named("snapshot")
    assert (now["id"], now["roles"], now["description"]) == (earlier["id"], ["agent"], "Read the open page.")


def test_a_server_that_goes_down_is_reported_and_picked_up_again(api):
    with ThreadServer(browser().streamable_http_app()) as first:
        api.ok("tools/mcp", {"url": f"{first.url}/mcp"})
        api.ok(f"sources/{api.source()['id']}/sync", {})
    wait_for(lambda: api.source()["status"] == "failed")
    assert "could not be used" in api.result("snapshot")["content"]

    (edited := browser()).remove_tool("learn")
    with ThreadServer(edited.streamable_http_app(), int(first.url.rpartition(":")[2])):
        wait_for(lambda: api.named("learn").get("gone"), 40)
        assert (api.source()["status"], api.result("snapshot")["content"]) == ("ready", "no page is open")
        api.delete(f"sources/{api.source()['id']}")
