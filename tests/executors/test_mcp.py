import json
import sys

import pytest

from tests.support import mcp_server
from tests.support.api import Api
from tests.support.replies import chat
from tests.support.servers import ROOT, ProcessServer, ThreadServer
from tests.support.service import as_json

TOKEN = "notes-token-0123456789"


@pytest.fixture
def notes_url():
    with ThreadServer(mcp_server.build().streamable_http_app()) as server:
        yield f"{server.url}/mcp"


def test_a_servers_tools_are_listed_with_their_effects_and_called(api, notes_url):
    found = api.ok("tools/mcp", {"url": notes_url, "headers": {"Authorization": f"Bearer {TOKEN}"}})
    tools = found["tools"]
    session = api.chat(*tools)

    waiting = session.turn(chat(("whoami", {}), ("notes_add", {"text": "milk"})))
    done = session.decide(waiting["pending"][0])
    failed = session.decide(session.turn(chat(("fail", {})))["pending"][0])

    assert [(tool["name"], tool["effect"]) for tool in tools] == [
        ("notes_add", "write"),
        ("whoami", "read"),
        ("fail", "write"),
    ]
    assert waiting.results[0]["content"] == "You are [secret]"
    assert (done.values, failed.errors) == ([{"result": 1}], ["tool_error"])
    assert TOKEN not in json.dumps([found, session.read()])


def test_only_the_picked_tools_are_added(api, notes_url):
    assert [
        tool["name"] for tool in api.ok("tools/mcp", {"url": notes_url, "pick": ["whoami"]})["tools"]
    ] == ["whoami"]


def test_a_server_that_refuses_is_reported_with_its_status(api, service):
    service.otherwise = as_json({"error": "who are you?"}, 401)

    response = api.post("tools/mcp", json={"url": service.url})

    assert response.status_code == 422
    assert "HTTP 401" in response.json()["message"]


def test_the_api_cannot_name_a_command(api):
    how = {"kind": "mcp", "command": sys.executable}

    assert api.post("tools", json={"name": "a", "implementation": how}).status_code == 422
    assert "--mcp-config" in api.post("tools/mcp", json={"server": sys.executable}).json()["message"]


def test_a_configured_stdio_server_keeps_its_state_between_calls(tmp_path, service):
    config = tmp_path / "mcp.json"
    notes = {
        "command": sys.executable,
        "args": [mcp_server.__file__],
        "env": {"NOTES_KEY": TOKEN},
        "type": "stdio",
    }
    config.write_text(
        json.dumps({"mcpServers": {"notes": notes, "gone": {"command": str(tmp_path / "gone")}}})
    )
    command = [sys.executable, ROOT / "manage.py", "serve", "--mcp-config", config]

    with ProcessServer(tmp_path / "home", command) as product, Api(product.url, service) as api:
        session = api.chat(*api.ok("tools/mcp", {"server": "notes"})["tools"])
        for _ in "12":
            done = session.decide(session.turn(chat(("notes_add", {"text": "x"})))["pending"][0])

        assert done.values == [{"result": 2}]
        assert session.turn(chat(("whoami", {}))).results[0]["content"] == "You are [secret]"
        assert "No such file" in api.post("tools/mcp", json={"server": "gone"}).json()["message"]
