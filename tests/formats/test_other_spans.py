"""The spans of the AI SDK, Gemini CLI and Langfuse, and what particular libraries do within the conventions."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.test_traces import CALL, CHAT, OFFERED, ROUNDS, SYSTEM, genai, in_parts, requests, tool
from tests.support.recording import Recorded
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
from tests.support.servers import wait_for
from tests.support.strategies import with_one_value_replaced
from tools_app.formats import runs
from tools_app.formats.sessions.transcript import refuse
from tools_app.formats.text.records import of_value
from tools_app.refusal import Refusal

OSLO = {"city": "Oslo"}


def tokens(run, *kinds):
    return [[each["usage"][f"{kind}_tokens"] for kind in kinds] for each in run.of("model_response")]


def runs_in(content):
    return runs.read(of_value(content), refuse)


def ai_sdk(**tool_fields):
    call = {"toolCallId": "a", "toolName": "get_weather"}
    history = [
        *(SYSTEM, user([{"type": "text", "text": QUESTION}])),
        {"role": "assistant", "content": [call | {"type": "tool-call", "input": OSLO}]},
        {
            "role": "tool",
            "content": [call | {"type": "tool-result", "output": {"type": "json", "value": {"degrees": 4}}}],
        },
    ]
    common = {
        "ai.operationId": "ai.streamText.doStream",
        "ai.model.id": "m",
        "gen_ai.request.model": "m",
        "ai.usage.inputTokens": 50,
        "ai.usage.inputTokenDetails.cacheWriteTokens": 8,
        "ai.response.msToFirstChunk": 12.5,
        "ai.prompt.toolChoice": {"type": "tool", "toolName": "get_weather"},
    }
    first = {"ai.prompt.messages": history[:2], "ai.response.toolCalls": [call | {"input": json.dumps(OSLO)}]}
    second = {"ai.prompt.messages": history, "ai.response.text": ANSWER, "ai.response.reasoning": "Hm."}
    ran = {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "get_weather", "ai.toolCall.id": "a"}
    spans = [
        span("turn", 0, 200, {"ai.operationId": "ai.streamText", "ai.usage.inputTokens": 100}),
        span("r0", 1, 40, common | first, parent="turn"),
        span("r1", 100, 140, common | second, parent="turn"),
    ]
    defined = json.dumps({"type": "function", "name": "get_weather", "inputSchema": CITY})
    for each in spans[1:]:
        listed = {"arrayValue": {"values": [{"stringValue": defined}]}}
        each["attributes"].append({"key": "ai.prompt.tools", "value": listed})
    return [*spans, span("t", 50, 75, ran, parent="turn", **tool_fields)]


def test_the_ai_sdks_spans_give_the_whole_run():
    run = read(trace_of(*ai_sdk()))

    assert_is_the_weather_run(run)
    setup, last = run["setup"], run.of("model_response")[-1]
    assert (setup["system"], setup["tools"][0]["parameters"]) == ("Be brief.", CITY)
    assert tokens(run, "input", "cache_write") == [[50, 8]] * 2
    assert (last["reasoning"], last["first_token_ms"], run.results[0]["duration_ms"]) == ("Hm.", 12.5, 25)
    assert setup["settings"]["tool_choice"] == "get_weather"
    assert read(trace_of(*ai_sdk(error="Locked"))).errors == ["tool_error"]


def gemini_cli(is_cut=False, output=RESULT):
    def content(role, *parts):
        return {"role": role, "parts": list(parts)}

    def call(key):
        return {"functionCall": {"id": key, "name": "get_weather", "args": OSLO}}

    own = {"gen_ai.agent.name": "gemini-cli", "gen_ai.conversation.id": "s"}
    asking = own | {
        "gen_ai.operation.name": "llm_call",
        "gen_ai.request.model": "m",
        "gen_ai.prompt.name": "p",
        "gen_ai.system_instructions": json.dumps("Be\nbrief."),
    }
    offering = asking | {"gen_ai.tool.definitions": [{"functionDeclarations": [DEFINITION]}]}
    answered = {
        "functionResponse": {"id": "get_weather_1_0", "name": "get_weather", "response": {"output": output}}
    }
    history = [
        content("user", {"text": "<session_context>Today.</session_context>"}, {"text": QUESTION}),
        content("model", call("get_weather_1_0")),
        content("user", answered),
    ]
    pieces = [content("model", {"text": ANSWER[:5]}), content("model", {"text": ANSWER[5:]})]
    whole = json.dumps(history)[:90] + "...[TRUNCATED: original length 20000]" if is_cut else history
    ran = own | {
        "gen_ai.operation.name": "tool_call",
        "gen_ai.tool.name": "get_weather",
        "gen_ai.tool.call_id": "get_weather__get_weather_1_0",
        "gen_ai.output.messages": {"status": "success", "response": {"responseParts": [answered]}},
    }

    def messages(sent, reply):
        return {"gen_ai.input.messages": sent, "gen_ai.output.messages": reply}

    return [
        span(
            "r0",
            0,
            40,
            offering | messages(history[:1], [content("model", call(ran["gen_ai.tool.call_id"]))]),
        ),
        span("t", 50, 75, ran, trace="2"),
        span(
            "side", 80, 90, asking | messages([content("user", {"text": "Which model?"})], pieces), trace="3"
        ),
        span("r1", 100, 140, offering | messages(whole, pieces), trace="4"),
    ]


def test_gemini_clis_traces_are_one_session_with_its_side_request_linked():
    main, aside = read_all(trace_of(*gemini_cli()))

    assert_is_the_weather_run(run := as_steps(main))
    assert (run["setup"]["system"], len(run.of("context")), run.results[0]["duration_ms"]) == (
        "Be\nbrief.",
        1,
        25,
    )
    assert (aside.title, list(main.sub_runs)) == ("Which model?", [aside.key])


def test_where_gemini_cli_has_cut_a_history_off_the_tools_span_gives_the_result():
    failed = "Output: (empty)\nExit Code: 3\nProcess Group PGID: 7"

    run = as_steps(read_all(trace_of(*gemini_cli(is_cut=True, output=failed)))[0])

    assert (run.results[0]["content"], run.errors, run.last["text"]) == (failed, ["tool_error"], ANSWER)
    assert "10,000 characters" in run["notes"]


def test_a_recorder_joins_gemini_clis_traces_as_they_come(api):
    app = Recorded(api)

    for each in gemini_cli():
        app.trace(each)

    main, aside = app.sessions(requests=3)
    assert (main.values, main.results[0]["duration_ms"], main.last["text"]) == ([{"degrees": 4}], 25, ANSWER)
    assert aside["caller"] == main["id"]


def failed_run(history):
    """As pydantic-ai writes it: the request that fails has no messages, and the run's span has them all."""
    whole = {
        "gen_ai.operation.name": "invoke_agent",
        "pydantic_ai.all_messages": list(map(in_parts, history)),
        "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
    }
    return [
        span("last", 100, 140, OFFERED, parent="run", error="Overloaded"),
        span("run", 0, 150, whole, error="Failed"),
    ]


@pytest.mark.parametrize("rounds", [0, 1])
def test_a_request_of_pydantic_ais_that_fails_gets_its_messages_from_the_runs_span(rounds):
    earlier = requests(genai, at=1, rounds=ROUNDS[:rounds], parent="run")

    run = read(trace_of(*earlier, *failed_run(ROUNDS[rounds][0][1:])))

    assert ([step["text"] for step in run.of("user_message")], run.values) == (
        [QUESTION],
        [{"degrees": 4}] * rounds,
    )
    assert (len(run.of("request")), run.last["message"], run["notes"]) == (rounds + 1, "Overloaded", "")
    assert (run["setup"]["system"], len(run["setup"]["tools"])) == ("Be brief.", 1)


def test_a_recorder_mends_such_a_request_when_the_runs_span_comes(api):
    app = Recorded(api)

    for each in failed_run([user(QUESTION)]):
        app.trace(each)

    assert [step["text"] for step in app.only(requests=1).of("user_message")] == [QUESTION]
    wait_for(lambda: not api.ok(app.path)["trouble"])


def one_request(key, start, system, question, attributes=CHAT):
    messages = genai([{"role": "system", "content": system}, user(question)], said("Yes."))["attributes"]
    del messages["gen_ai.tool.definitions"]
    return span(key, start, start + 5, attributes | messages, parent="batch")


@pytest.mark.parametrize(
    ("others", "linked"),
    [
        ([one_request("a", 0, "Be brief.", "Rome?", OFFERED)], 0),
        ([one_request("a", 0, "Be kind.", "Rome?", OFFERED), one_request("b", 9, "Judge it.", "Safe?")], 0),
        ([one_request("b", 9, "Judge it.", "Safe?")], 1),
    ],
)
def test_conversations_under_one_span_stay_apart_and_only_an_aside_is_linked(others, linked):
    found = runs_in(trace_of(span("batch", 0, 999, {}), *requests(genai, at=20, parent="batch"), *others))

    assert (len(found), sum(len(run.sub_runs) for run in found)) == (1 + len(others), linked)


def test_a_batch_without_tools_stays_apart_too():
    found = runs_in(trace_of(*(one_request(city, 0, "Be brief.", city) for city in ("Oslo", "Rome", "Bern"))))

    assert [run.sub_runs for run in found] == [{}] * 3


def test_a_conversations_id_that_the_server_makes_late_does_not_split_it():
    key = "call_of_some_length"
    rounds = [([user(QUESTION)], asks((key, "get_weather", OSLO))), ([result(key, RESULT)], said(ANSWER))]
    first, second = requests(genai, rounds=rounds)
    second["attributes"].append({"key": "gen_ai.conversation.id", "value": {"stringValue": "thread"}})

    assert_is_the_weather_run(read(trace_of(first, second)))


def test_calls_whose_arguments_the_trace_lacks_are_no_repeats():
    ran = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get_weather"}
    merged = ran | {"gen_ai.tool.name": "(merged tools)"}
    trace = trace_of(
        span("r", 0, 9, CHAT), span("a", 10, 11, ran), span("b", 10, 11, ran), span("c", 12, 13, merged)
    )

    assert len(read(trace).of("tool_call")) == 2
    assert "repeated_call" not in codes_in(trace)


@pytest.mark.parametrize(
    ("choices", "attributes", "kept"),
    [
        ([said("Yes."), said("No.")], {}, ("Yes.", 0)),
        ([CALL, CALL], {"gen_ai.request.choice.count": 2}, ("", 1)),
        ([said("Looking."), CALL], {}, ("Looking.", 1)),
    ],
)
def test_of_several_choices_the_first_is_kept_and_the_items_of_one_reply_all_are(choices, attributes, kept):
    replies = [in_parts(each) | {"finish_reason": "stop"} for each in choices]
    named = genai([user(QUESTION)], CALL)["attributes"] | attributes | {"gen_ai.output.messages": replies}

    run = read(trace_of(span("r", 0, 9, named)))

    assert (run.of("model_response")[0]["text"], len(run.of("tool_call"))) == kept


def test_cache_writes_and_the_first_tokens_time_are_read_and_exported(api):
    newer = {"gen_ai.usage.cache_write.input_tokens": 8, "gen_ai.response.time_to_first_chunk": 0.025}
    session = api.imported(trace_of(span("r", 0, 90, genai(*ROUNDS[1])["attributes"] | newer)))

    for run in (session.read(), read(session.export("otlp"))):
        last = run.of("model_response")[-1]
        assert (last["usage"]["cache_write_tokens"], last["first_token_ms"]) == (8, 25)


def observation(key, kind, start_ms, given=None, output=None, **fields):
    times = {
        name: f"2030-01-01T00:00:00.{at:03}Z"
        for name, at in (("startTime", start_ms), ("endTime", start_ms + 25))
    }
    return (
        {"id": key, "traceId": "1", "type": kind, "name": key, "input": given, "output": output}
        | times
        | fields
    )


def generations(given, output=lambda reply: reply, **fields):
    counts = {"input": 30, "input_cache_read": 20, "output": 5, "output_reasoning": 4, "total": 59}
    settings = {"temperature": 0.5, "max_tokens": "Infinity", "top_p": 1}
    fields = {"model": "m", "usageDetails": counts, "modelParameters": settings} | fields
    return [
        *(
            observation(f"g{number}", "GENERATION", 100 * number, given(sent), output(reply), **fields)
            for number, (sent, reply) in enumerate(ROUNDS)
        ),
        observation("get_weather", "TOOL", 50, OSLO, {"degrees": 4}),
    ]


FUNCTION = {"type": "function", "function": DEFINITION}
WRAPPED = generations(lambda sent: {"messages": sent, "tools": [FUNCTION]})
EXPORTS = {
    "a trace's download": {"trace": {"id": "1"}, "observations": WRAPPED},
    "a page of the API": {"data": WRAPPED},
    "a list": WRAPPED,
    "lines": as_lines(*WRAPPED),
    "values as text": generations(
        lambda sent: json.dumps({"messages": sent, "tools": [FUNCTION]}), json.dumps
    ),
    "counts as text": [
        each | {"usageDetails": {name: str(count) for name, count in each.get("usageDetails", {}).items()}}
        for each in WRAPPED
    ],
    "LangChain's": generations(lambda sent: [*sent, {"role": "tool", "content": FUNCTION}]),
    "a GenAI span's": generations(
        lambda sent: list(map(in_parts, sent)),
        lambda reply: [in_parts(reply)],
        metadata=json.dumps(
            {"attributes": {"gen_ai.operation.name": "chat", "gen_ai.tool.definitions": [FUNCTION]}}
        ),
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_langfuses_observations_give_the_whole_run(name):
    run = read(EXPORTS[name])

    assert_is_the_weather_run(run)
    setup = run["setup"]
    assert (setup["system"], setup["tools"][0]["parameters"]) == ("Be brief.", CITY)
    assert (setup["model"]["model"], setup["settings"]["temperature"]) == ("m", 0.5)
    assert not setup["model"].get("options")
    assert tokens(run, "input", "cached", "output", "reasoning") == [[50, 20, 9, 4]] * 2
    assert run.results[0]["duration_ms"] == 25


def test_the_spans_of_langfuses_sdk_give_it_too():
    def written(sent, reply):
        named = {"type": "generation", "input": sent, "output": reply, "usage_details": {"prompt_tokens": 50}}
        return {"attributes": {f"langfuse.observation.{key}": value for key, value in named.items()}}

    run = read(trace_of(*requests(written), tool()))

    assert_is_the_weather_run(run)
    assert tokens(run, "input") == [[50]] * 2


def test_a_responses_own_counts_come_before_langfuses_and_its_estimates_are_left_out():
    def whole(reply):
        return {"choices": [{"message": reply}], "usage": {"prompt_tokens": 7, "completion_tokens": 1}}

    assert tokens(read(generations(list, whole)), "input") == [[7]] * 2
    assert not read(generations(list, providedUsageDetails={})).of("model_response")[0].get("usage")


def test_langfuses_errors_and_a_generation_under_a_tool_are_kept():
    first, second, ran = WRAPPED
    failed = {"level": "ERROR", "statusMessage": "Overloaded", "output": None}
    inner = observation("i", "GENERATION", 51, "Look it up.", "4", parentObservationId="get_weather")

    main, sub_run = read_all([first, second | failed, ran | failed, inner])

    assert (as_steps(main).errors, as_steps(main).last["message"]) == (["tool_error"], "Overloaded")
    assert main.sub_runs == {sub_run.key: as_steps(main).of("tool_call")[0]["seq"]}
    assert (sub_run.title, as_steps(sub_run).last["text"]) == ("Look it up.", "4")


def test_an_input_that_is_no_messages_is_named_and_the_tools_spans_give_the_results():
    run = read(generations(lambda _: {"args": ["x"]}))

    assert (run.values, run.last["text"]) == ([{"degrees": 4}], ANSWER)
    assert "in a shape that is not known" in run["notes"]


def test_an_export_without_a_generation_is_refused_with_what_it_holds():
    with pytest.raises(Refusal, match="The spans: get_weather"):
        read({"observations": WRAPPED[2:]})


SAMPLES = [
    *(trace_of(*spans) for spans in (ai_sdk(), gemini_cli(), failed_run([user(QUESTION)]))),
    *(each for each in EXPORTS.values() if not isinstance(each, str)),
]


@given(st.data())
def test_a_wrong_value_anywhere_is_read_or_refused_and_never_a_crash(data):
    for _ in range(4):
        with suppress(Refusal):
            assert read_all(with_one_value_replaced(data, SAMPLES))[0].steps
