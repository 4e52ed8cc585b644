import gzip
import socket

import pytest

from tests.support.api import KEY
from tests.support.replies import APIS, chat, delta
from tests.support.service import Answer, as_events, as_json
from tools_app import limits
from tools_app.loop import asking
from tools_app.models import StepRecord

PAGE = Answer([b"<html><title>Welcome to nginx</title></html>"], headers={"content-type": "text/html"})


def error(status, message="Oh no", **headers):
    return as_json({"error": {"message": message}}, status, **headers)


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr(asking, "FIRST_BACKOFF_S", 0.04)


def test_a_busy_server_is_retried_visibly_with_backoff(api):
    session = api.chat()

    done = session.turn(error(503, "Busy"), error(429))

    first, second = done.of("retry")
    assert (first["status"], first["message"], done.last["text"]) == (503, "Busy", "Done.")
    assert 0 < first["delay_s"] < second["delay_s"]
    assert b"Busy" in session.wire(first)
    assert len({asked.body for asked in api.service.asked}) == 1


def test_retries_run_out_and_the_retry_button_carries_on(api):
    session = api.chat(settings={"retries": 1})

    assert session.turn(error(500), error(500, "Still down")).last["message"] == "Still down"
    assert session.post("retry").last["text"] == "Done."
    assert api.post(f"{session.path}/retry").status_code == 409


@pytest.mark.parametrize(
    "answer",
    [
        error(429, retry_after="48"),
        error(429, retry_after="1", retry_after_ms="48000"),
        error(429, retry_after="48", retry_after_ms="soon"),
        as_json({"error": {"message": "Slow", "details": [{"retryDelay": "48s"}]}}, 429),
    ],
)
def test_the_servers_own_delay_is_obeyed_and_can_be_stopped(api, answer):
    session = api.chat()
    session.turn(answer, wait=False)

    assert session.until("retry")["delay_s"] == 48
    assert (session.post("stop").last["error"], len(api.service.asked)) == ("cancelled", 1)


@pytest.mark.parametrize(
    ("answer", "code", "told"),
    [
        (error(401, "Incorrect API key"), "auth", "Incorrect API key"),
        (as_json({"error": {"message": "Pay up", "code": "insufficient_quota"}}, 429), "quota", "Pay up"),
        (error(429, "Come back tomorrow", retry_after="86400"), "rate_limited", "tomorrow"),
        (error(503, x_should_retry="false"), "provider_error", "Oh no"),
        (
            as_json({"error": {"message": "Bad call", "failed_generation": "{oops"}}, 400),
            "provider_error",
            "{oops",
        ),
        (
            as_events(delta(content="Hi"), {"error": {"message": "Overloaded"}}),
            "provider_error",
            "Overloaded",
        ),
        (as_events(delta("stop", refusal="I cannot help.")), "refusal", "I cannot help."),
        (as_events(delta("content_filter")), "refusal", "content_filter"),
        (as_events(b'data: {"choices": [{"del'), "dropped", "cut off"),
        (Answer([], 308, {"location": "/elsewhere"}), "not_the_api", "redirects to /elsewhere"),
    ],
)
def test_a_failure_that_waiting_cannot_mend_ends_the_turn_in_the_providers_words(api, answer, code, told):
    last = api.chat().turn(answer).last

    assert (last["error"], len(api.service.asked)) == (code, 1)
    assert told in last["message"]


@pytest.mark.parametrize(
    ("dialect", "event", "code"),
    [
        ("openai-responses", {"type": "error", "message": "Sorry"}, "provider_error"),
        (
            "openai-responses",
            {"type": "response.failed", "response": {"error": {"message": "Sorry"}}},
            "provider_error",
        ),
        (
            "openai-responses",
            {
                "type": "response.completed",
                "response": {"output": [{"type": "message", "content": [{"refusal": "Sorry"}]}]},
            },
            "refusal",
        ),
        ("anthropic", {"type": "error", "error": {"message": "Sorry"}}, "provider_error"),
        (
            "gemini",
            {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": "Sorry"}]},
            "provider_error",
        ),
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY", "blockReasonMessage": "Sorry"}}, "refusal"),
    ],
)
def test_each_api_has_its_own_ways_to_fail_inside_a_stream(api, dialect, event, code):
    last = api.chat(api=dialect).turn(as_events(event)).last

    assert last["error"] == code
    assert "Sorry" in last["message"]


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize(
    "answer", [PAGE, as_json({"hello": "world"}), as_json([1]), as_events(b"data: 5\n\n")]
)
def test_something_that_is_not_the_api_is_called_that(api, dialect, answer):
    assert api.chat(api=dialect).turn(answer).last["error"] == "not_the_api"


def test_a_closed_port_is_named(api):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        last = api.chat(model=api.model(base_url=f"http://{address}/v1")["id"]).turn().last

    assert (last["error"], address in last["message"]) == ("unreachable", True)


@pytest.mark.parametrize(("limit", "code"), [("STALL_SECONDS", "stalled"), ("RESPONSE_SECONDS", "too_slow")])
def test_time_is_bounded(api, monkeypatch, limit, code):
    monkeypatch.setattr(limits, limit, 0.2)

    assert api.chat().turn(as_events(delta(content="Hi"), api.service.gate())).last["error"] == code


def test_size_is_bounded_after_decompression(api):
    bomb = gzip.compress(b" " * (limits.RESPONSE_BYTES + 1))
    answer = Answer([bomb], headers={"content-type": "application/json", "content-encoding": "gzip"})

    assert api.chat().turn(answer).last["error"] == "too_large"


def test_a_key_that_the_server_echoes_is_kept_out_of_the_log(api):
    session = api.chat()

    failed = session.turn(error(401, f"Incorrect key: {KEY}")).last
    echoed = session.turn(chat(("act", {"key": KEY}), text=KEY)).of("model_response")[0]

    assert failed["message"] == "Incorrect key: [secret]"
    assert KEY.encode() not in session.wire(failed) + session.wire(echoed)
    assert not StepRecord.objects.filter(body__contains=KEY).exists()


def test_a_key_that_comes_in_pieces_is_kept_out_of_a_reply_that_breaks_off(api):
    pieces = [f"Use {KEY[:2]}", KEY[2:12], f"{KEY[12:]} as", " keys"]

    failed = api.chat().turn(as_events(*(delta(content=piece) for piece in pieces))).last

    assert failed["partial_text"] == "Use [secret] as keys"
