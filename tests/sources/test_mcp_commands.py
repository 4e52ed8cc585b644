"""MCP servers from `--mcp-config` that run as commands."""

import json
import sys

import pytest

from tests.support.pictures import encoded, png
from tests.support.projects import PAGES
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


@pytest.mark.slow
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
    assert "iVBOR" not in json.dumps(result)


@pytest.mark.slow
def test_servers_of_one_name_in_two_files_are_two_servers(project, service):
    first = project.with_pages(resting={"command": "x", "disabled": True})
    project.write(
        {".cursor/mcp.json": (project.folder / first[1]).read_text().replace("production", "staging")}
    )
    with project.served(service, *first) as api:
        trusted = api.set("where", effect="read", confirm=False)
        assert api.source("resting")["status"] == "off"

    with project.served(service, "--mcp-config", ".cursor/mcp.json") as api:
        mine, theirs = (tool for tool in api.ok("tools")["items"] if tool["name"] == "where")
        assert (mine, theirs["effect"]) == (trusted, "write")
        assert api.chat(mine).turn(chat(("where", {}))).errors == ["tool_error"]

    with project.served(service, *first, "--mcp-config", ".cursor/mcp.json") as api:
        assert [api.source(name)["status"] for name in ("pages", "pages (project/.cursor/mcp.json)")] == [
            "ready"
        ] * 2
        session = api.chat(theirs)
        done = session.decide(session.turn(chat(("where", {})))["pending"][0])
        assert done.results[0]["content"] == "kept in staging"


def test_a_script_that_is_still_missing_and_an_entry_that_is_mended_are_picked_up(project, service):
    flags = project.with_pages(
        later={"command": sys.executable, "args": ["later.py"]}, faulty={"args": ["pages.py"]}
    )
    with project.served(service, *flags) as api:
        project.write({"later.py": PAGES})
        wait_for(lambda: api.source("later")["status"] == "ready")

        project.edit(".vscode/mcp.json", '"faulty": {', f'"faulty": {{"command": "{sys.executable}", ')
        assert api.ok(f"sources/{api.source('faulty')['id']}/sync", {})["status"] == "ready"
