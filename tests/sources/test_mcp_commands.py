"""MCP servers from `--mcp-config` that run as commands."""

import json

from tests.support.pictures import encoded, png
from tests.support.replies import chat
from tests.support.servers import wait_for


def test_an_edited_script_is_restarted_and_its_tools_are_updated_in_place(project, service):
    with project.served(service, *project.with_pages()) as api:
        first, count = api.set("where", roles=["agent"]), api.ok("tools")["count"]
        assert api.source()["instructions"] == "Open a page before you read it."

        project.edit("pages.py", "Say where the pages are kept.", "Name the stage.")
        wait_for(lambda: api.named("where")["description"] == "Name the stage.")
        project.edit("pages.py", "kept in", "now in")
        assert api.result("where")["content"] == "now in production"

        project.edit(".vscode/mcp.json", "production", "staging")
        for body in ({}, {"sync": True}):
            assert first["id"] in [
                tool["id"] for tool in api.ok("tools/mcp", {"server": "pages"} | body)["tools"]
            ]
        assert api.result("where")["content"] == "now in staging"
        assert (api.ok("tools")["count"], api.named("where")["roles"]) == (count, ["agent"])


def test_a_call_keeps_its_messages_logs_progress_and_stderr(project, service):
    with project.served(service, *project.with_pages()) as api:
        result = api.result("crawl")

    messages = [(each["direction"], json.loads(each["text"]).get("method")) for each in result["traffic"]]
    assert messages == [
        ("sent", "tools/call"),
        ("received", "notifications/progress"),
        ("received", "notifications/message"),
        ("received", None),
    ]
    assert result["printed"] == "crawling with [secret]\n"


def test_a_changed_list_is_followed_whichever_way_the_server_says_so(project, service):
    with project.served(service, *project.with_pages()) as api:
        for name, the_older_way in (("older", True), ("newer", False)):
            api.result("learn", name=name, the_older_way=the_older_way)

            assert api.result(name)["content"] == "new"


def test_a_bad_entry_and_a_crash_are_reported_and_harm_nothing_else(project, service):
    flags = project.with_pages(missing={"command": "./none"}, socket={"type": "ws", "url": "ws://a"})
    with project.served(service, *flags) as api:
        assert "./none cannot be started: No such file" in api.source("missing")["last_error"]["message"]
        assert "Only stdio" in api.source("socket")["last_error"]["message"]

        crashed = api.result("misbehave", how="crash")
        assert ("exited with code 3" in crashed["content"], crashed["printed"]) == (True, "about to crash\n")
        assert api.result("where")["content"] == "kept in production"

        project.edit("pages.py", "def where()", "def where(")
        wait_for(lambda: "SyntaxError" in api.source("pages")["last_error"]["detail"])
        project.edit("pages.py", "def where(", "def where()")
        wait_for(lambda: api.source("pages")["status"] == "ready")


def test_a_picture_reaches_the_model_and_is_not_stored_again_in_the_messages(project, service):
    (project.folder / "page.png").write_bytes(picture := png(side=100))
    with project.served(service, *project.with_pages()) as api:
        result = api.reading("picture").turn(chat(("picture", {}))).results[0]

    assert (result["content"], result["pictures"][0]["size"]) == ("[image]", len(picture))
    assert encoded(picture) in service.last["messages"][-1]["content"][1]["image_url"]["url"]
    assert len(json.dumps(result)) < 5000
