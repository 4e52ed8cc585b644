"""What an application and its model's server see of a recorder: as little as can be."""

import gzip
import json
import socket
import sqlite3
from contextlib import closing
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest
from django.db import connection

from tests.support.api import KEY, Chat
from tests.support.recording import OSLO, OWN_KEY, PATHS, Recorded, opening
from tests.support.replies import APIS, chat, delta, reply
from tests.support.runs import user
from tests.support.servers import free_port, wait_for
from tests.support.service import Answer, as_events, as_json
from tools_app import limits
from tools_app.apis import VENDORS
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.recording import admission, write_batch
from tools_app.refusal import StorageFailure

pytestmark = pytest.mark.postgres

CHAT = PATHS["openai-chat"]


@pytest.mark.parametrize("kind", APIS)
@pytest.mark.parametrize("is_streamed", [True, False])
def test_bytes_status_and_headers_pass_unchanged_and_are_kept(api, service, kind, is_streamed):
    app, sent = Recorded.on(api, kind), json.dumps(opening(kind) | {"unheard_of": 1.0}, indent=3).encode()
    whole = VENDORS[kind].whole(Reply(calls=[ProposedCall("a", "get_weather", '{"city":"Oslo"}')]), "m")
    answer = reply(kind, OSLO) if is_streamed else as_json(whole, 201)
    answer.headers |= {"x-request-id": "req_1", "x-ratelimit-remaining-tokens": "7"}

    got = app.post(PATHS[kind], sent, answer, anthropic_beta="new", anthropic_version="2023-06-01")

    assert (got.status_code, got.content) == (answer.status, answer.body)
    assert answer.headers.items() <= dict(got.headers).items()
    [asked] = service.asked
    assert (asked.path, asked.body) == (PATHS[kind], sent)
    assert (asked.headers["anthropic-beta"], asked.headers["anthropic-version"]) == ("new", "2023-06-01")
    assert KEY in str(asked.headers)
    assert OWN_KEY not in str(asked.headers)
    session = app.only(requests=1)
    assert session.kinds == ["user_message", "request", "model_response", "tool_call", "validation"]
    assert (session.of("tool_call")[0]["arguments"], session.last["ok"]) == ({"city": "Oslo"}, True)
    assert [Chat(api, session["id"]).wire({"seq": seq}) for seq in (2, 3)] == [sent, answer.body]


def test_each_piece_goes_on_as_it_arrives(api, service):
    app, gate = Recorded.on(api), service.gate()
    service.answers.append(as_events(delta(content="So far"), gate, delta("stop")))

    with api.stream("POST", app.url + CHAT, json=opening("openai-chat")) as answer:
        pieces = answer.iter_raw()
        assert b"So far" in next(pieces)
        wait_for(lambda: [each for each in app.listed() if each.read()["status"] == "running"])
        gate.set()
        assert b"stop" in b"".join(pieces)

    assert app.only(requests=1).last["text"] == "So far"


@pytest.mark.parametrize("has_begun", [True, False])
def test_when_the_application_hangs_up_so_does_the_recorder(api, has_begun):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(10)
        app = Recorded.on(api, base_url=f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
        address, body = urlsplit(app.url), json.dumps(opening("openai-chat"))
        with socket.create_connection((address.hostname, address.port), 10) as client:
            client.sendall(
                f"POST {address.path}{CHAT} HTTP/1.1\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
            )
            upstream, _ = listener.accept()
            if has_begun:
                upstream.sendall(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
                upstream.sendall(as_events(delta(content="So far")).body)
                wait_for(lambda: b"So far" in client.recv(9999))
        with upstream:
            upstream.settimeout(10)
            while upstream.recv(9999):
                pass

    ending = app.only(requests=1).last
    assert (ending["error"], ending["partial_text"]) == ("hung_up", "So far" * has_begun)


def test_a_stream_that_breaks_off_breaks_off_for_the_application_too(api):
    app = Recorded.on(api)
    cut = Answer(as_events(delta(content="So far")).chunks, headers={"content-type": "text/event-stream"})
    cut.headers["content-length"] = "9999"

    with pytest.raises(Exception, match="without sending complete message body"):
        app.chat([user("Hi")], cut)

    assert app.only(requests=1).last["error"] == "dropped"


def test_a_vendors_error_comes_back_as_it_is_with_no_retry_and_is_shown(api, service):
    app, refusal = Recorded.on(api), as_json({"error": {"message": "Slow down."}}, 429, retry_after="3")

    got = app.chat([user("Hi")], refusal)

    assert (got.status_code, got.content, got.headers["retry-after"]) == (429, refusal.body, "3")
    assert len(service.asked) == 1
    ending = app.only(requests=1).last
    assert (ending["error"], ending["status"], ending["message"]) == ("rate_limited", 429, "Slow down.")
    assert app.trouble() == "Slow down."


def test_a_server_that_cannot_be_reached_is_named(api):
    app = Recorded.on(api, base_url=f"http://127.0.0.1:{free_port()}/v1")

    got = app.chat([user("Hi")])

    assert (got.status_code, got.json()["error"]["code"]) == (502, "unreachable")
    assert "Could not connect" in app.only(requests=1).last["message"]


@pytest.mark.parametrize("kind", APIS)
def test_an_api_that_the_model_does_not_speak_is_refused_in_its_own_shape(api, service, kind):
    app = Recorded.on(api, "gemini" if kind == "anthropic" else "anthropic")

    got = app.post(PATHS[kind], opening(kind))

    error = got.json()["error"]
    marks = {
        "anthropic": got.json().get("type") == "error",
        "gemini": error.get("status") == "INVALID_ARGUMENT",
        "gemini-interactions": error.get("code") == "invalid",
    }
    assert marks.get(kind, error.get("type") == "invalid_request_error")
    assert (got.status_code, service.asked) == (400, [])
    assert "does not translate" in error["message"]
    assert "does not translate" in app.only(requests=1).last["message"]


def test_a_server_of_one_of_openais_apis_is_asked_for_the_other(api):
    app, kind = Recorded.on(api), "openai-responses"

    assert app.post(PATHS[kind], opening(kind), reply(kind, text="Hello.")).is_success
    lacking = app.post(PATHS[kind], opening(kind), Answer([b"Not Found"], 404))

    assert lacking.status_code == 400
    assert "speaks OpenAI Chat Completions. Its server answered 404." in lacking.json()["error"]["message"]


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("openai-chat", "/v1/embeddings?x=a%20b"),
        ("anthropic", "/v1/messages/count_tokens"),
        ("gemini", "/v1beta/models/m:countTokens"),
    ],
)
def test_other_paths_pass_unrecorded(api, service, kind, path):
    app = Recorded.on(api, kind)

    assert app.post(path, b"\xff anything", as_json({"n": 1})).json() == {"n": 1}
    app.post(PATHS[kind], opening(kind), reply(kind, text="Done."))

    assert (service.asked[0].path, service.asked[0].body) == (path, b"\xff anything")
    app.only(requests=1)


def test_no_path_leads_out_of_the_base_url_and_no_telemetry_reaches_the_model(api, service):
    app = Recorded.on(api)

    assert app.post("/v1/%2e%2e/admin", {}).status_code == 404
    assert [app.post(path, {}).status_code for path in ("/v1/metrics", "/v1/logs")] == [200, 200]
    assert service.asked == []


def test_the_playgrounds_cookies_stay_here_and_a_servers_page_cannot_run(api, service):
    page = Answer([b"<script></script>"], headers={"content-type": "text/html", "set-cookie": "a=b"})

    got = Recorded.on(api).post("/v1/anything", {}, page, cookie="playground_host=secret")

    assert "cookie" not in service.asked[0].headers
    assert "set-cookie" not in got.headers
    assert got.headers["content-security-policy"].startswith("sandbox")


def test_a_compressed_reply_is_readable_for_both(api):
    plain = chat(text="Packed.")
    packed = Answer([gzip.compress(plain.body)], headers=plain.headers | {"content-encoding": "gzip"})
    app = Recorded.on(api)

    assert app.chat([user("Hi")], packed).content == plain.body
    assert app.only(requests=1).last["text"] == "Packed."


@pytest.mark.parametrize("saved_key", [KEY, ""])
def test_no_key_is_stored_or_shown(api, service, saved_key):
    app, in_query = Recorded.on(api, "gemini", api_key=saved_key), "a-key-in-the-query"
    body = opening("gemini", f"My key is {OWN_KEY}") | {
        "servers": [{"authorization_token": "an-mcp-servers-key"}]
    }

    def echo(asked):
        return as_json({"error": {"message": f"Wrong key: {asked.headers} {asked.path}"}}, 401)

    got = app.post(f"{PATHS['gemini']}&key={in_query}", body, echo)

    assert KEY not in got.text
    assert (OWN_KEY in got.text, in_query in service.asked[0].path) == (not saved_key, not saved_key)
    session = Chat(api, app.only(requests=1)["id"])
    kept = str([session.read(), app.trouble(), session.wire({"seq": 2}), session.wire({"seq": 3})])
    assert "Wrong key" in kept
    assert not [key for key in (KEY, OWN_KEY, in_query, "an-mcp-servers-key") if key in kept]


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"{oops", "not JSON"), (b"[]", "no `messages`"), (b'{"messages": [{"role": "wizard"}]}', "wizard")],
)
def test_a_request_that_cannot_be_read_passes_and_the_cause_is_shown(api, service, body, cause):
    app = Recorded.on(api)

    assert app.post(CHAT, body).content == service.otherwise.body
    assert cause in app.trouble()
    assert app.listed() == []


def test_a_failure_to_save_fails_no_request_and_the_next_makes_up_for_it(api, monkeypatch):
    app, messages = Recorded.on(api), [user("Hi")]

    with monkeypatch.context() as patch:
        patch.setattr(write_batch.WriteBatch, "_create", Mock(side_effect=[ValueError, None, None]))
        messages += app.ask_for_a_call(messages)
        assert "could not be saved" in app.trouble()
    app.chat(messages)

    assert app.only(requests=2).values == [{"degrees": 4}]
    assert api.ok(app.path)["unrecorded"] == 1


def test_requests_pass_while_the_recorder_cannot_be_read(api, monkeypatch):
    app = Recorded.on(api)
    app.api.get(f"{app.url}/v1/models")
    monkeypatch.setattr(admission, "_read", Mock(side_effect=StorageFailure("It cannot be reached.")))

    assert app.chat([user("Hi")]).is_success
    assert app.only(requests=1).last["text"] == "Done."


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It locks SQLite's file.")
def test_a_locked_database_holds_up_no_request(product, product_api):
    app = Recorded.on(product_api)

    with closing(sqlite3.connect(product.home / "playground.sqlite3", timeout=10)) as database:
        database.execute("BEGIN IMMEDIATE")
        answers = [app.chat([user(str(number))]) for number in range(5)]

    assert max(answer.elapsed.total_seconds() for answer in answers) < 5
    assert len(app.sessions(requests=5)) == 5


def test_the_limits_on_size_and_rate_are_stated_in_the_vendors_shape(api, service, monkeypatch):
    app = Recorded.on(api, "anthropic")
    monkeypatch.setattr(limits, "RECORDED_REQUEST_BYTES", 1000)
    large = app.post(PATHS["anthropic"], opening("anthropic", "x" * 100_000))
    monkeypatch.setattr(admission._host_rate, "per_minute", 0)
    fast = app.post(PATHS["anthropic"], opening("anthropic"))

    assert (large.status_code, large.json()["error"]["type"]) == (413, "request_too_large")
    assert "1,000 bytes" in large.text
    assert (fast.status_code, fast.json()["error"]["type"]) == (429, "rate_limit_error")
    assert service.asked == []


def test_a_renewed_or_deleted_url_leads_nowhere_and_the_sessions_stay(api, service):
    old = Recorded.on(api)
    new = Recorded(api, api.ok(f"{old.path}/renew", {}))

    assert (old.chat([user("Hi")]).status_code, new.chat([user("Hi")]).status_code) == (404, 200)
    session = new.only(requests=1)
    assert api.delete(new.path).status_code == 204

    assert (new.chat([user("Hi")]).status_code, len(service.asked)) == (404, 1)
    kept = api.ok(f"sessions/{session['id']}")
    assert (kept["is_observed"], kept["recorder"], kept["steps"]) == (True, None, session["steps"])
    assert "has been deleted" in api.get(f"{api.site}/sessions/{session['id']}/").text


def test_a_recorder_whose_model_was_deleted_says_so(api):
    app = Recorded.on(api)
    api.delete(f"models/{app.recorder['model']}")

    assert "model has been deleted" in app.chat([user("Hi")]).json()["error"]["message"]
