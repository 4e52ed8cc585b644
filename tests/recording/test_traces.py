"""Spans that come late, out of order or twice give the sessions that a file of them all would."""

import gzip
import json
import random
import zlib

import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.support.api import Chat
from tests.support.recording import OSLO, TOOLS, Recorded, model_span, new_call_id, tool_span
from tests.support.runs import ANSWER, QUESTION, RESULT, asks, read_all, result, said, span, trace_of, user
from tests.support.sockets import frames_until, watch
from tools_app.loop.steps import STEP
from tools_app.models import KeptSpan, Session
from tools_app.recording import kept_spans

pytestmark = pytest.mark.postgres

ASKED = asks(("call_a", *OSLO))
FIRST = [user(QUESTION)]
SECOND = [*FIRST, ASKED, result("call_a", RESULT)]
THIRD = [*SECOND, said(ANSWER), user("Thanks.")]


def in_one_trace():
    return [
        model_span("a", 0, FIRST, ASKED, parent="root"),
        tool_span("b", 20, "call_a", "{'degrees': 4}", parent="root"),
        model_span("c", 40, SECOND, said(ANSWER), parent="root"),
        span("root", 0, 60, {"http.request.header.authorization": "a-secret-header"}),
    ]


def each_in_its_own():
    return [
        model_span("a", 0, FIRST, ASKED, trace="1"),
        model_span("b", 40, SECOND, said(ANSWER), trace="2"),
        model_span("c", 80, THIRD, said("Bye."), trace="3"),
        model_span("d", 120, [*THIRD, said("Bye."), user("Wait.")], said("Yes?"), trace="4"),
    ]


def kept_by_the_server():
    def respond(key, start_ms, given, reply, previous):
        attributes = {
            "llm.invocation_parameters": {"previous_response_id": previous},
            "output.value": {"id": key, "choices": [{"message": reply}]},
        }
        return model_span(key, start_ms, given, reply, trace=key, attributes=attributes)

    return [
        respond("1", 0, FIRST, ASKED, None),
        respond("2", 40, SECOND[-1:], said(ANSWER), "1"),
        respond("3", 80, THIRD[-1:], said("Bye."), "2"),
    ]


def with_a_sub_agent_and_twins():
    return [
        *in_one_trace()[:3],
        model_span("twin", 1, FIRST, ASKED, parent="a", scope="sdk"),
        span("agent", 21, 26, {}, parent="b"),
        model_span("inner", 22, [user("Look outside.")], said("Sleet."), parent="agent"),
    ]


def with_the_sdks_own_spans_in_other_traces():
    """Anthropic's SDK makes spans without messages, beside those of an instrumentation."""

    def pair(key, start_ms, given, reply):
        named = {"output.value": {"id": key, "choices": [{"message": reply}]}}
        bare = {"gen_ai.operation.name": "chat", "gen_ai.response.id": key}
        yield span(key, start_ms + 1, start_ms + 9, bare, trace=f"{key}1", scope="sdk")
        yield model_span(key, start_ms, given, reply, trace=f"{key}2", attributes=named)

    return [*pair("a", 0, FIRST, ASKED), *pair("b", 40, SECOND, said(ANSWER))]


def with_twins_that_name_no_response():
    return [
        model_span("a", 0, FIRST, said(ANSWER), trace="1"),
        model_span("b", 1, FIRST, said(ANSWER), trace="2", scope="sdk"),
    ]


def with_a_retry():
    failed = model_span("x", -50, FIRST, None, trace="9", error="Busy.", attributes={"output.value": ""})
    return [failed, *each_in_its_own()[:2]]


def parsed(session):
    return list(map(STEP.validate_python, session["steps"]))


@pytest.fixture
def app(api):
    return Recorded(api)


@pytest.mark.parametrize(
    "spans",
    [
        in_one_trace,
        each_in_its_own,
        kept_by_the_server,
        with_a_sub_agent_and_twins,
        with_the_sdks_own_spans_in_other_traces,
        with_twins_that_name_no_response,
        with_a_retry,
    ],
)
def test_the_order_of_arrival_makes_no_difference(api, spans):
    expected = [each.steps for each in read_all(trace_of(*spans()))]
    shuffled = [random.Random(seed).sample(spans(), len(spans())) for seed in range(5)]

    for order in (spans(), spans()[::-1], *shuffled):
        app = Recorded(api)
        for each in [*order, *order[:2]]:
            app.trace(each)

        found = sorted((each.read() for each in app.listed()), key=lambda each: bool(each["caller"]))
        assert list(map(parsed, found)) == expected, [each["spanId"] for each in order]
        assert [(each["caller"], each["caller_seq"]) for each in found[1:]] == [(found[0]["id"], 4)] * len(
            found[1:]
        )
        assert api.ok(app.path)["trouble"] is None


def test_steps_appear_as_their_spans_come_and_nothing_is_missing_meanwhile(app):
    calls = asks(("call_a", *OSLO), ("call_b", "get_weather", {"city": "Rome"}))
    app.trace(model_span("a", 0, FIRST, calls))
    [session] = app.listed()
    with watch(app.api, session.id) as socket:
        app.trace(tool_span("b", 20, "call_a", "Sleet"))
        frames_until(socket, "Sleet")

    assert (session.read().errors, session.findings()) == ([None], [])


def test_a_late_span_redraws_an_open_page_and_a_note_stays_with_its_step(app):
    first, second, _ = kept_by_the_server()
    app.trace(second)
    [session] = app.listed()
    assert session.findings()[0]["code"] == "unchecked_answers"
    app.api.put(f"{session.path}/steps/{session.read().last['seq']}/note", json={"text": "Right."})
    with watch(app.api, session.id) as socket:
        frames_until(socket, "server keeps the start")
        app.trace(first)
        frames_until(socket, QUESTION)

    whole = session.read()
    assert (whole["title"], whole["notes"], session.findings()) == (
        QUESTION,
        {str(whole.last["seq"]): "Right."},
        [],
    )
    assert app.api.ok("sessions?q=keeps")["count"] == 0


def test_users_who_ask_the_same_stay_apart(app):
    for start_ms, messages, reply in ((0, FIRST, ASKED), (400, SECOND, said(ANSWER))):
        for number in range(8):
            app.trace(
                model_span("a", start_ms + 20 * number, messages, reply, trace=f"{start_ms + 1}{number}")
            )

    assert [len(each.of("request")) for each in app.sessions(requests=16)] == [2] * 8


@pytest.mark.parametrize("is_one_trace", [True, False])
def test_a_long_conversation_keeps_only_its_latest_spans(app, monkeypatch, is_one_trace):
    monkeypatch.setattr(kept_spans, "MOST_REQUESTS", 3)
    messages, spans, kept = list(FIRST), [], []
    for number in range(12):
        key, trace = new_call_id(), "1" if is_one_trace else str(number + 1)
        spans += [
            model_span(f"m{number}", 100 * number, messages, asks((key, *OSLO)), trace=trace),
            tool_span(f"t{number}", 100 * number + 20, key, str(number), trace=trace),
        ]
        messages += [asks((key, *OSLO)), result(key, str(number))]
        app.trace(*spans[-2:])
        kept.append(KeptSpan.objects.filter(packed__isnull=False).count())
    app.trace(*spans)

    [whole] = read_all(trace_of(*spans))
    assert parsed(app.only(requests=12)) == whole.steps[:-1]
    assert max(kept) == 6
    assert Session.objects.get().rewrites == 0


def test_a_trace_of_many_conversations_lets_go_of_the_earlier_ones(app, monkeypatch):
    monkeypatch.setattr(kept_spans, "MOST_RUNS", 2)
    for number in range(6):
        app.trace(model_span(str(number), 100 * number, [user(f"Case {number}")], said("Done.")))

    assert len(app.sessions(requests=6)) == 6
    assert KeptSpan.objects.filter(packed__isnull=False).count() == 2


def test_only_what_was_understood_is_kept_and_it_goes_with_its_session(app):
    app.trace(*in_one_trace())

    kept = b"".join(map(zlib.decompress, KeptSpan.objects.values_list("packed", flat=True)))
    assert (QUESTION.encode() in kept, b"a-secret-header" in kept) == (True, False)
    app.api.delete(app.listed()[0].path)
    assert KeptSpan.objects.count() == 0


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_opentelemetrys_own_exporter_posts_to_it(app, monkeypatch, compression):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", app.url)
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(compression=compression)))
    tracer = provider.get_tracer("an application")

    with tracer.start_as_current_span("agent"):
        for messages, reply in ((FIRST, ASKED), (SECOND, said(ANSWER))):
            attributes = {
                "gen_ai.operation.name": "chat",
                "gen_ai.input.messages": json.dumps(messages),
                "gen_ai.output.messages": json.dumps([reply]),
                "gen_ai.tool.definitions": json.dumps(TOOLS),
                "gen_ai.request.temperature": 0.5,
                "gen_ai.response.finish_reasons": ["stop"],
            }
            tracer.start_span("chat", attributes=attributes).end()
    provider.shutdown()

    session = app.only(requests=2)
    assert (session.values, session.last["text"]) == ([{"degrees": 4}], ANSWER)
    assert (session["settings"]["temperature"], session.of("validation")[0]["ok"]) == (0.5, True)
    assert Chat(app.api, session["id"]).findings() == []


@pytest.mark.parametrize(
    ("body", "kind", "cause"),
    [
        (b"{oops", "application/json", "not JSON"),
        (b'{"spans": []}', "application/json", "no `resourceSpans`"),
        (b'{"resourceSpans": [7]}', "application/json", "not in a shape"),
        (b"\n\xff\xff", "application/x-protobuf", "not OTLP in protobuf"),
        (gzip.compress(b"{}", mtime=0)[:-3], "application/json", "damaged or cut off"),
    ],
)
def test_a_body_that_is_no_trace_is_refused_with_its_cause(app, body, kind, cause):
    got = app.post("/v1/traces", body, content_type=kind)

    assert got.status_code == 400
    assert cause in got.text
    assert cause in app.trouble()


def test_spans_that_hold_no_request_or_no_messages_are_explained(app):
    assert app.post("/v1/traces", b"", content_type="application/x-protobuf").status_code == 200
    app.trace(span("web", 0, 1, {"http.method": "GET"}))
    assert "No span is a request to a model" in app.trouble()

    app.trace(span("a", 0, 1, {"gen_ai.operation.name": "chat"}, trace="2"))
    assert "CAPTURE_MESSAGE_CONTENT" in app.trouble()
