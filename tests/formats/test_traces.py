"""OTLP traces in each convention, with the oddities that real instrumentations have."""

import base64
import json
from contextlib import suppress

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from tests.support.api import Steps
from tests.support.replies import chat
from tests.support.runs import (
    ANSWER,
    CITY,
    DEFINITION,
    QUESTION,
    RESULT,
    as_lines,
    as_steps,
    asks,
    assert_is_the_weather_run,
    codes_in,
    read,
    read_all,
    result,
    said,
    span,
    trace_of,
    user,
)
from tests.support.strategies import with_one_value_replaced
from tools_app.refusal import Refusal

pytestmark = pytest.mark.postgres

SYSTEM = {"role": "system", "content": "Be brief."}
CALL = asks(("a", "get_weather", {"city": "Oslo"}))
ROUNDS = [
    ([SYSTEM, user(QUESTION)], CALL),
    ([SYSTEM, user(QUESTION), CALL, result("a", RESULT)], said(ANSWER)),
]
CHAT = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "m",
    "gen_ai.request.temperature": 0.5,
    "gen_ai.usage.input_tokens": 50,
    "gen_ai.usage.output_tokens": 9,
}
OFFERED = CHAT | {"gen_ai.tool.definitions": [DEFINITION]}


def flattened(value, prefix):
    if not isinstance(value, dict | list):
        return {prefix: value}
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return {
        key: leaf for name, child in children for key, leaf in flattened(child, f"{prefix}.{name}").items()
    }


def in_parts(message):
    parts = [
        {"type": "tool_call", "id": call["id"], **call["function"]} for call in message.get("tool_calls", [])
    ]
    if message["role"] == "tool":
        parts = [
            {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
        ]
    return {"role": message["role"], "parts": parts or [{"type": "text", "content": message["content"]}]}


def genai(sent, reply):
    messages = {
        "gen_ai.input.messages": list(map(in_parts, sent)),
        "gen_ai.output.messages": [in_parts(reply)],
    }
    return {"attributes": OFFERED | messages}


def genai_in_one_event(sent, reply):
    details = genai(sent, reply)["attributes"]
    return {"attributes": CHAT, "events": [("gen_ai.client.inference.operation.details", details)]}


def genai_events(sent, reply):
    events = [
        (f"gen_ai.{each['role']}.message", each | {"id": each.get("tool_call_id", "")}) for each in sent
    ]
    return {"attributes": OFFERED, "events": [*events, ("gen_ai.choice", {"index": 0, "message": reply})]}


def genai_events_with_a_body(sent, reply):
    events = [(name, {"gen_ai.event.content": body}) for name, body in genai_events(sent, reply)["events"]]
    return {"attributes": OFFERED, "events": events}


def openllmetry(sent, reply):
    def plain(message):
        return message | {
            "tool_calls": [{"id": call["id"], **call["function"]} for call in message.get("tool_calls", [])]
        }

    named = {"gen_ai.prompt": list(map(plain, sent)), "gen_ai.completion": [plain(reply)]}
    named["llm.request.functions"] = [DEFINITION | {"parameters": json.dumps(CITY)}]
    return {
        "attributes": CHAT
        | {key: leaf for name in named for key, leaf in flattened(named[name], name).items()}
    }


def openinference(sent, reply):
    def wrapped(message):
        return {
            "message": message
            | {"tool_calls": [{"tool_call": call} for call in message.get("tool_calls", [])]}
        }

    llm = {
        "input_messages": list(map(wrapped, sent)),
        "output_messages": [wrapped(reply)],
        "tools": [{"tool": {"json_schema": json.dumps(DEFINITION)}}],
        "invocation_parameters": json.dumps({"model": "m", "temperature": 0.5, "api_key": "sk-secret"}),
        "token_count": {"prompt": 50, "completion": 9},
    }
    return {"attributes": {"openinference.span.kind": "LLM", **flattened(llm, "llm")}}


def blank(sent, reply):
    return {"attributes": CHAT}


def requests(convention, name="r", at=0, rounds=ROUNDS, **fields):
    return [
        span(f"{name}{number}", at + 100 * number, 100 * number + 40 + at, **convention(*round_), **fields)
        for number, round_ in enumerate(rounds)
    ]


def tool(key="t", start=50, end=75, name="get_weather", call_id="a", content=RESULT, **fields):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": {"city": "Oslo"},
        "gen_ai.tool.call.result": content,
    }
    return span(key, start, end, attributes, **fields)


CONVENTIONS = [genai, genai_in_one_event, genai_events, genai_events_with_a_body, openllmetry, openinference]


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_every_convention_gives_the_same_run(convention):
    run = read(trace_of(*reversed(requests(convention)), tool()))

    assert_is_the_weather_run(run)
    setup = run["setup"]
    assert (setup["system"], setup["tools"][0]["parameters"]) == ("Be brief.", CITY)
    assert (setup["model"]["model"], setup["settings"]["temperature"]) == ("m", 0.5)
    assert [(each["usage"]["input_tokens"], each["duration_ms"]) for each in run.of("model_response")] == [
        (50, 40)
    ] * 2
    assert run.results[0]["duration_ms"] == 25
    assert "sk-secret" not in json.dumps(run)


def test_protobuf_and_batches_that_come_twice_give_the_same():
    first, second = requests(genai)
    spelled = [
        each | {"traceId": base64.b64encode(bytes(16)).decode(), "spanId": f"AAA{at}"}
        for at, each in enumerate([first, second])
    ]

    assert_is_the_weather_run(read(ParseDict(trace_of(*spelled), TracesData()).SerializeToString()))
    assert_is_the_weather_run(read(as_lines(trace_of(second), trace_of(first), trace_of(second))))
    assert_is_the_weather_run(read("\n" + json.dumps(trace_of(first, second))))


@pytest.mark.parametrize("inner", [genai, blank])
@pytest.mark.parametrize("place", ["child", "sibling", "another trace"])
def test_two_instrumentations_of_one_request_give_one(inner, place):
    others = requests(inner, "s", at=1, scope="two", trace="2" if place == "another trace" else "1")
    if place == "child":
        others = [each | {"parentSpanId": f"r{number}"} for number, each in enumerate(others)]

    assert_is_the_weather_run(read(trace_of(*requests(openinference), *others)))


def test_the_batches_of_one_trace_in_several_files_are_one_run(api, client):
    files = [
        SimpleUploadedFile("batch.json", json.dumps(trace_of(each)).encode())
        for each in (*requests(genai), tool())
    ]

    response = client.post("/sessions/import/", {"file": files})

    run = Steps(api.ok(response.url.strip("/")))
    assert (api.ok("sessions")["count"], run.results[0]["duration_ms"], run.last["text"]) == (1, 25, ANSWER)


def test_two_users_who_ask_the_same_at_once_stay_apart(api):
    both = trace_of(*requests(genai), *requests(genai, "s", at=1, trace="2"))

    assert "not all of one conversation, but of 2" in api.upload("sessions/import", both).json()["message"]
    assert [each["turns"] for each in api.upload("sessions/import?many=true", both).json()["items"]] == [1, 1]


def test_requests_in_traces_of_their_own_are_joined_by_their_history():
    first, second = requests(genai)

    assert_is_the_weather_run(read(trace_of(first, second | {"traceId": "f" * 32})))


@pytest.mark.parametrize("kept", [slice(2, None), slice(3, None)], ids=["trimmed", "kept by the server"])
def test_a_request_without_its_whole_history_is_joined_by_its_calls(kept):
    assert_is_the_weather_run(
        read(trace_of(*requests(genai, rounds=[ROUNDS[0], (ROUNDS[1][0][kept], said(ANSWER))])))
    )


def test_an_items_id_in_place_of_the_calls_is_no_unmatched_result():
    call = asks(("fc_1", "get_weather", {"city": "Oslo"}))
    rounds = [([user(QUESTION)], call), ([user(QUESTION), call, result("call_1", RESULT)], said(ANSWER))]

    assert_is_the_weather_run(read(trace_of(*requests(genai, rounds=rounds))))


def test_a_call_that_langchain_lists_twice_is_one_call():
    twice = {"role": "assistant", "tool_calls": [CALL["tool_calls"][0] | {"id": ""}, *CALL["tool_calls"]]}

    assert_is_the_weather_run(read(trace_of(*requests(genai, rounds=[(ROUNDS[0][0], twice), ROUNDS[1]]))))


def test_a_vendors_block_written_as_text_is_not_the_models_words():
    attributes = genai(*ROUNDS[0])["attributes"]
    blocks = [{"thinking": "Hm.", "type": "thinking"}, {"id": "a", "type": "tool_use"}]
    attributes["gen_ai.output.messages"][0]["parts"] += [
        {"type": "text", "content": json.dumps(each)} for each in blocks
    ]

    [response] = read(trace_of(span("r", 0, 1, attributes))).of("model_response")

    assert (response["text"], response["reasoning"]) == ("", "Hm.")


def test_a_request_under_a_tool_is_a_sub_agents_and_is_linked(api, client):
    ask = asks(("d", "delegate", {}))
    rounds = [([user("Ask.")], ask), ([user("Ask."), ask, result("d", ANSWER)], said(ANSWER))]
    first, second = requests(genai, "o", rounds=rounds)
    later = {key: str(int(second[key]) + 10**9) for key in ("startTimeUnixNano", "endTimeUnixNano")}
    trace = trace_of(
        first, second | later, tool("d", 45, 500, "delegate", "d"), *requests(genai, at=50, parent="d")
    )

    main = api.imported(trace).read()
    sub_run = api.ok(f"sessions/{main['sub_runs'][0]}")

    assert_is_the_weather_run(as_steps(read_all(trace)[1]))
    assert (sub_run["caller"], sub_run["caller_seq"]) == (main["id"], main.of("tool_call")[0]["seq"])
    assert sub_run["id"] in client.get(f"/sessions/{main['id']}/pins/").text
    assert api.delete(f"sessions/{main['id']}").is_success
    assert client.get(f"/sessions/{sub_run['id']}/review/").status_code == 200


def test_a_tools_span_gives_its_error_and_a_result_that_no_request_carried():
    run = read(trace_of(requests(genai)[0], tool(call_id="", content="No route.", error="ConnectError")))

    assert [(each["error"], each["content"]) for each in run.results] == [("tool_error", "No route.")]


@pytest.mark.parametrize("convention", ["OpenInference", "OpenLLMetry"])
def test_langchains_message_in_a_tools_span_is_unwrapped(convention):
    message = {"type": "tool", "tool_call_id": "a", "content": "No route.", "status": "error"}
    attributes = {
        "OpenInference": {"openinference.span.kind": "TOOL", "output.value": {"data": message}},
        "OpenLLMetry": {
            "traceloop.span.kind": "tool",
            "traceloop.entity.output": {"output": {"kwargs": message}},
        },
    }[convention]

    run = read(trace_of(requests(genai)[0], span("t", 50, 75, attributes)))

    assert [(each["error"], each["content"]) for each in run.results] == [("tool_error", "No route.")]


def test_a_result_that_the_application_dropped_is_missing_though_the_tool_ran():
    rounds = [ROUNDS[0], (ROUNDS[1][0][:-1], said("Hello."))]

    assert codes_in(trace_of(*requests(genai, rounds=rounds), tool())) == ["missing_result"]


def test_a_failed_request_is_shown_with_its_cause():
    failed = span(
        "f",
        -50,
        -40,
        OFFERED | {"gen_ai.input.messages": list(map(in_parts, ROUNDS[0][0]))},
        error="Too busy.",
    )

    run = read(trace_of(failed, *requests(genai)))

    assert (run.of("error")[0]["message"], len(run.of("retry")), run.last["text"]) == ("Too busy.", 1, ANSWER)


def test_a_trace_without_messages_keeps_its_calls_and_says_why_it_has_no_more():
    trace = trace_of(*requests(blank), tool())
    run = read(trace)

    assert (run.of("tool_call")[0]["arguments"], run.values) == ({"city": "Oslo"}, [{"degrees": 4}])
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in run["notes"]
    assert codes_in(trace) == []


def test_messages_that_a_length_limit_cut_off_are_named_and_nothing_is_blamed_on_the_run():
    def cut(sent, reply):
        attributes = genai(sent, reply)["attributes"]
        return {
            "attributes": attributes
            | {"gen_ai.input.messages": json.dumps(attributes["gen_ai.input.messages"])[:30]}
        }

    trace = trace_of(*requests(cut))
    run = read(trace)

    assert (run["title"], run.last["text"], codes_in(trace)) == (
        "[The trace does not hold the message.]",
        ANSWER,
        [],
    )
    assert "cut off" in run["notes"]


def test_a_trace_of_something_else_is_refused_with_what_it_holds():
    with pytest.raises(Refusal, match=r"No span is a request to a model.*span db"):
        read(trace_of(span("db", 0, 1, {"db.system": "sqlite"})))


def test_our_own_trace_comes_back_whole(api):
    session = api.chat(api.mock("look", {"degrees": 4}, parameters=CITY), system="Be brief.")
    session.turn(chat(("look", {"city": "Oslo"}), ("look", "{oops"), text="Looking."), chat(text=ANSWER))
    session.turn(chat(text="Any time."), text="Thanks.")

    before, after = session.read(), api.imported(session.export("otlp")).read()

    def facts(run):
        kinds = ("user_message", "model_response", "tool_call", "final_answer")
        fields = ("kind", "text", "raw_arguments", "usage")
        steps = [[step.get(name) for name in fields] for step in run["steps"] if step["kind"] in kinds]
        return steps, run.errors, [each["content"] for each in run.results], run["system"], run["notes"]

    assert facts(after) == facts(before)
    assert [bool(step["setup"]) for step in after.of("request")] == [True, False, False]


TRACES = [trace_of(*requests(convention), tool()) for convention in CONVENTIONS]


@given(st.data())
def test_a_wrong_value_anywhere_is_read_or_refused_and_never_a_crash(data):
    for _ in range(4):
        with suppress(Refusal):
            assert read_all(with_one_value_replaced(data, TRACES))[0].steps
