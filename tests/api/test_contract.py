import uuid

import pytest

from tests.support.api import schema
from tools_app import limits
from tools_app.models import Session

pytestmark = pytest.mark.postgres

MOCK = {"name": "act", "implementation": {"kind": "mock"}}


@pytest.mark.parametrize("header", ["", "Bearer wrong", "Bearer ", "Basic token-for-tests"])
def test_the_token_is_needed(api, header):
    response = api.get("tools", headers={"authorization": header.strip()})

    assert (response.status_code, response.json()["error"]) == (401, "unauthorized")


def test_a_tool_comes_back_whole_and_can_be_replaced_listed_and_deleted(api):
    tool = api.ok("tools", MOCK | {"effect": "write"})
    assert (tool["confirm"], tool["timeout_s"], tool["max_result_bytes"]) == (True, 10, 16384)
    assert tool["parameters"]["additionalProperties"] is False

    assert api.ok(f"tools/{tool['id']}", tool | {"name": "renamed"}, "PUT") == api.ok(f"tools/{tool['id']}")
    assert api.ok("tools?limit=1&offset=4") == {"items": [tool | {"name": "renamed"}], "count": 5}
    assert api.delete(f"tools/{tool['id']}").status_code == 204
    assert api.get(f"tools/{tool['id']}").status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "told"),
    [
        ("tools", MOCK | {"name": "a.b"}, 422, "A name has"),
        ("tools", MOCK | {"name": "act\n"}, 422, "A name has"),
        ("tools", MOCK | {"confrim": True}, 422, "confrim: there is no such field"),
        ("tools", MOCK | {"timeout_s": 0}, 422, "timeout_s"),
        ("tools", MOCK | {"parameters": {"type": "array"}}, 422, "always an object"),
        (
            "tools",
            MOCK | {"parameters": schema(x={"description": "x" * limits.SCHEMA_BYTES})},
            413,
            "262,144",
        ),
        ("tools", MOCK | {"rules": [{"field": "x", "op": "in", "value": 1}]}, 422, "needs a list"),
        ("tools", MOCK | {"implementation": {"kind": "shell"}}, 422, "mock, python"),
        ("tools", MOCK | {"implementation": {"kind": "mock", "cases": [5]}}, 422, "implementation.cases.0"),
        ("tools", MOCK | {"implementation": {"kind": "python", "source": "#" * 100_001}}, 413, "100000"),
        ("models", {"name": "m", "api": "telepathy"}, 422, "openai-chat"),
        ("models", {"name": "m", "api": "gemini", "base_url": "file:///etc", "model": "m"}, 422, "http://"),
        (
            "models",
            {"name": "m", "api": "gemini", "base_url": "http://a:b@host", "model": "m"},
            422,
            "password",
        ),
        ("models", {"name": "m", "api": "gemini", "model": "m", "api_key": "a\r\nx: y"}, 422, "line breaks"),
        ("sessions", {"tools": [str(uuid.UUID(int=1))]}, 404, "no tool"),
        ("sessions", {"settings": {"max_rounds": 0}}, 422, "settings.max_rounds"),
        ("sessions/not-an-id/messages", {"text": "Hi"}, 404, "Nothing"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_input_is_refused_with_its_cause(api, path, body, status, told):
    response = api.post(path, json=body)

    assert (response.status_code, set(response.json())) == (status, {"error", "message"})
    assert told in response.json()["message"]
    assert not Session.objects.exists()


@pytest.mark.parametrize(
    "content", [b'{"name": ', b"[]", b"[" * 10_000, b'{"name": "\\ud800"}', b"\xff"], ids=len
)
def test_a_body_that_is_not_a_json_object_is_refused(api, content):
    response = api.post("tools", content=content)

    assert (response.status_code, response.json()["error"]) == (400, "invalid_json")


@pytest.mark.parametrize(
    ("text", "status"), [(" \n", 422), ("x" * (limits.MESSAGE_CHARS + 1), 413)], ids=["blank", "long"]
)
def test_a_refused_message_leaves_no_step(api, text, status):
    session = api.chat()

    assert api.post(f"{session.path}/messages", json={"text": text}).status_code == status
    assert session.read()["steps"] == []


def test_names_are_unique_in_a_session_but_not_in_the_library(api):
    twins = [api.mock("act")["id"] for _ in range(2)]

    assert api.post("sessions", json={"tools": twins}).status_code == 422
    assert api.ok("sessions", {"tools": twins[1:]})["tools"] == twins[1:]


def test_a_session_is_named_by_its_first_message_and_can_be_renamed_and_deleted(api):
    session = api.chat()
    session.turn(text="  Two\nlines\0 ")
    assert api.ok("sessions")["items"][0]["title"] == "Two lines"

    session.change(title="Mine")
    session.turn()

    assert session.read()["title"] == "Mine"
    assert api.delete(session.path).status_code == 204
    assert api.ok("sessions") == {"items": [], "count": 0}


def test_another_workspaces_objects_do_not_exist(api, outsider):
    session = api.chat(api.mock("act"))
    mine = session.read()
    for row in (*Session.objects.all(), *Session.objects.get().tools.all(), Session.objects.get().model):
        row.workspace = outsider
        row.save()

    for path in (
        session.path,
        f"{session.path}/steps/2/wire",
        f"tools/{mine['tools'][0]}",
        f"models/{mine['model']}",
    ):
        assert api.get(path).status_code == 404
        assert api.get(f"{api.site}/{path}/").status_code == 404
    for path, body in [
        (f"{session.path}/messages", {"text": "Hi"}),
        (f"{session.path}/stop", {}),
        ("sessions", {"model": mine["model"]}),
    ]:
        assert api.post(path, json=body).status_code == 404


def test_the_openapi_document_lists_the_routes(api):
    assert "/api/sessions/{session_id}/messages" in api.ok("openapi.json")["paths"]


def test_a_wrong_method_is_refused_like_anything_else(api):
    response = api.patch("tools")

    assert (response.status_code, response.json()["error"]) == (405, "method_not_allowed")
    assert "POST" in response.headers["allow"]


def test_a_list_that_is_not_a_table_is_paged_too(api):
    whole = api.ok("lessons")

    assert api.ok("lessons?limit=2&offset=1") == whole | {"items": whole["items"][1:3]}
