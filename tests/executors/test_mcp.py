import json
import sys

import pytest
from mcp.types import CallToolResult

from tests.support import mcp_server
from tests.support.api import Api, schema
from tests.support.pictures import encoded, png
from tests.support.replies import chat
from tests.support.servers import ROOT, ProcessServer, ThreadServer
from tests.support.service import as_json
from tools_app.loop.scrubbing import scrubbed, secrets_among_settings

pytestmark = pytest.mark.postgres

TOKEN = "notes-token-0123456789"
WITH_ECHO = """
from tests.support.mcp_server import ToolAnnotations, build
server = build()

@server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
def echo(text: str) -> str:
    return text

server.run()
"""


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


PHOTO = {"type": "image", "data": encoded(png(side=100)), "mimeType": "image/png"}
SOUND = PHOTO | {"type": "audio", "mimeType": "audio/wav"}
FILE = {
    "type": "resource",
    "resource": {"uri": "file:///a.pdf", "mimeType": "application/pdf", "blob": "JVBERi0x"},
}


@pytest.mark.parametrize(
    ("block", "is_repeated", "label"),
    [
        (PHOTO, True, "[image]"),
        (PHOTO, False, "[image]"),
        (SOUND, True, "[audio/wav: not shown to the model]"),
        (FILE, True, "[application/pdf: not shown to the model]"),
    ],
)
def test_media_in_structured_content_is_not_sent_as_base64(api, block, is_repeated, label):
    """The filesystem server's `read_media_file` sends its block twice, and has a result schema."""
    server = mcp_server.build()

    @server.tool()
    def read_media_file() -> CallToolResult:
        return CallToolResult(content=[block] * is_repeated, structured_content={"content": [block]})

    with ThreadServer(server.streamable_http_app()) as running:
        how = {"kind": "mcp", "url": f"{running.url}/mcp"}
        shape = schema("content", content={"type": "array", "items": {"type": "object"}})
        tool = api.tool("read_media_file", implementation=how, result_schema=shape)
        done = api.chat(tool).turn(chat(("read_media_file", {})))

    [sent] = done.values[0]["content"]
    assert (sent.get("data") or sent["resource"]["blob"]) == label
    assert len(done.results[0].get("pictures", [])) == (block is PHOTO)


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
        "args": ["-c", WITH_ECHO],
        "env": {"NOTES_KEY": TOKEN, "STAGE": "production", "NOTES_DIR": str(tmp_path)},
        "cwd": str(ROOT),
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
        said = f"{tmp_path}/a.txt is in production"
        assert session.turn(chat(("echo", {"text": said}))).results[0]["content"] == said
        assert "No such file" in api.post("tools/mcp", json={"server": "gone"}).json()["message"]


@pytest.mark.parametrize(
    ("name", "value", "left"),
    [
        *(
            (name, value, value)
            for name, value in {
                "NODE_ENV": "production",
                "AUTH_MODE": "interactive",
                "ROOT": "/srv/notes20300101abc",
                "PWD": "/home/ann/notes",
                "WINDOWS": "C:\\Users\\ann",
                "DATA": "data/notes",
                "GOOGLE_APPLICATION_CREDENTIALS": "~/keys/notes.json",
                "API_URL": "https://api.example.com/v1",
                "TZ": "America/New_York",
                "MODEL": "gpt-4o-mini-2024-07-18",
                "MAX_TOKENS": "10000000",
                "API_KEY": "test",
            }.items()
        ),
        ("PGPASSWORD", "swordfish", "[secret]"),
        ("GITHUB_PAT", "short-1", "[secret]"),
        ("AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", "[secret]"),
        ("NOTES", "sk-a1b2c3d4e5f6g7h8", "[secret]"),
        ("TENANT", "123e4567-e89b-12d3-a456-426614174000", "[secret]"),
        ("DATABASE_URL", "postgres://ann:hunter2@db/notes", "postgres://ann:[secret]@db/notes"),
        ("DSN", "host=db password=hunter2", "host=db password=[secret]"),
        ("HEADERS", '{"Authorization": "Bearer ntn_a1b2c3d4e5f6"}', '{"Authorization": "Bearer [secret]"}'),
    ],
)
def test_only_the_credentials_in_a_servers_environment_are_scrubbed(name, value, left):
    assert scrubbed(value, secrets_among_settings({name: value})) == left
