"""Messages as frameworks and coding agents write them."""

import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.agent_logs import gemini_chat
from tests.support.recording import opening
from tests.support.replies import APIS, reply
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
    user,
    weather,
)
from tests.support.shapes import (
    OSLO,
    PARSED,
    ai_sdk,
    ai_sdk_interface,
    bedrock,
    class_name,
    claude,
    claude_code,
    codex,
    langchain,
    printed,
    pydantic_ai,
    tool_result,
    tool_use,
)
from tests.support.strategies import with_one_value_replaced
from tools_app.refusal import Refusal

SHAPES = {
    "LangChain, model_dump": langchain(),
    "LangChain, messages_to_dict": [{"type": each["type"], "data": each} for each in langchain()],
    "LangChain, dumps": [
        {"lc": 1, "id": ["langchain", class_name(each)], "kwargs": each} for each in langchain()
    ],
    "LangChain on Anthropic": langchain(
        [{"type": "tool_use", "id": "a", "name": "get_weather", "input": OSLO}]
    ),
    "LangChain on Responses": langchain([{"type": "function_call", "call_id": "a", "name": "get_weather"}]),
    "LangChain on Bedrock": langchain([{"type": "reasoning_content", "reasoning_content": {"text": "Hm."}}]),
    "LangChain on Gemini": langchain(additional_kwargs={"function_call": {"name": "get_weather"}}),
    "LangGraph, saved state": {"values": {"messages": [["user", QUESTION], *langchain()[1:]]}},
    "LangGraph, streamed": [{"node": {"messages": [each]}} for each in langchain()],
    "pydantic-ai": pydantic_ai(),
    "AI SDK": ai_sdk(output={"type": "json", "value": {"degrees": 4}}),
    "AI SDK 4": ai_sdk("args", result={"degrees": 4}),
    "AI SDK, interface": ai_sdk_interface(state="output-available", output={"degrees": 4}),
    "Bedrock": bedrock(),
    "Claude Code": claude_code(),
    "Codex": codex(),
    "Gemini CLI": gemini_chat(),
    "a role that is the tool's name": [
        *(user(QUESTION), said("") | {"tool_calls": [PARSED]}),
        *({"role": "get_weather", "content": RESULT}, said(ANSWER)),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_run_with_no_problem(shape):
    assert_is_the_weather_run(read(SHAPES[shape]))
    assert codes_in(SHAPES[shape]) == []


@pytest.mark.parametrize(
    "save", [lambda text: text, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")]
)
@pytest.mark.parametrize("log", [claude_code(), codex()])
def test_a_log_is_read_line_by_line(log, save):
    assert_is_the_weather_run(read(save(as_lines(*log))))


def test_printed_objects_are_known_by_their_classes():
    time = "timestamp=datetime.datetime(2030, 1, 1, 0, 0, {}, tzinfo=datetime.timezone.utc)".format
    run = read(
        f"[ModelRequest(parts=[UserPromptPart(content='Hi', {time(0)})]), "
        f"ModelResponse(parts=[TextPart(content='Hello')], {time(3)})]"
    )

    assert_is_the_weather_run(read(f"{{'messages': [{', '.join(map(printed, langchain()))}]}}"))
    assert (run.last["text"], run.of("model_response")[0]["duration_ms"]) == ("Hello", 3000)


@pytest.mark.parametrize(
    "content",
    [
        [*langchain()[:2], langchain()[2] | {"status": "error"}],
        pydantic_ai({"part_kind": "retry-prompt", "content": "No such city."}),
        pydantic_ai({"part_kind": "tool-return", "content": "No.", "outcome": "failed"}),
        ai_sdk(output={"type": "error-text", "value": "Down."}),
        ai_sdk_interface(state="output-error", errorText="Down."),
        bedrock("error"),
        claude_code(is_error=True),
        codex("Exit code: 2\nOutput:\nNo."),
        codex('{"output": "No.", "metadata": {"exit_code": 1}}'),
    ],
)
def test_an_error_flag_is_kept(content):
    assert read(content).errors == ["tool_error"]


@pytest.mark.parametrize(
    "content",
    [
        pydantic_ai({"part_kind": "tool-return", "content": "No.", "outcome": "denied"}),
        ai_sdk(output={"type": "execution-denied", "reason": "No."}),
        ai_sdk_interface(state="output-denied"),
    ],
)
def test_a_persons_no_is_not_the_tools_error(content):
    assert read(content).errors == ["declined"]


def test_bedrock_keeps_its_definitions_settings_and_usage():
    run = read(bedrock())
    setup = run["setup"]

    assert (setup["system"], setup["tools"][0]["parameters"], setup["model"]["model"]) == (
        "Be brief.",
        CITY,
        "m",
    )
    assert (setup["settings"]["max_tokens"], setup["settings"]["tool_choice"]) == (99, "required")
    assert setup["model"]["options"] == {"top_p": 0.5}
    assert run.of("model_response")[1]["usage"].items() >= {"input_tokens": 50, "cached_tokens": 45}.items()


@pytest.mark.parametrize("kind", APIS)
@pytest.mark.parametrize("as_list", [False, True])
def test_a_logged_stream_is_read_as_it_is_live(kind, as_list):
    stream = reply(kind, ("get_weather", {"city": "Oslo"}), text="Let me look.").body.decode()
    events = [json.loads(each.removeprefix("data: ")) for each in stream.split("\n\n") if "{" in each]
    run = read({"request": opening(kind), "response": events if as_list else stream})

    [response], [call] = run.of("model_response"), run.of("tool_call")
    assert (response["text"], response["usage"]["output_tokens"]) == ("Let me look.", 100)
    assert (call["arguments"], run["setup"]["model"]["api"]) == ({"city": "Oslo"}, kind)


def test_bedrocks_own_tool_is_no_call_of_the_applications():
    use = {"toolUseId": "t", "name": "nova_grounding", "input": {}, "type": "server_tool_use"}
    answer = {"role": "assistant", "content": [{"toolUse": use}, {"text": "Four degrees."}]}
    run = read({"modelId": "m", "messages": [{"role": "user", "content": [{"text": "Oslo?"}]}, answer]})

    assert (run.of("tool_call"), len(run.of("model_response")[0]["vendor_tools"])) == ([], 1)


def test_times_are_the_files_own():
    run = read(pydantic_ai())

    assert run["steps"][0]["at"] == "2030-01-01T00:00:00Z"
    assert [step["duration_ms"] for step in run["steps"] if "duration_ms" in step] == [2000, 500, 500]
    assert run["setup"]["system"] == "Be brief."


def test_a_broken_call_that_langchain_set_aside_is_shown_as_sent():
    broken = {"id": "b", "name": "get_weather", "args": "{oops", "error": "Not JSON."}

    assert [
        call["raw_arguments"] for call in read(langchain(invalid_tool_calls=[broken])).of("tool_call")
    ] == [
        '{"city":"Oslo"}',
        "{oops",
    ]


def test_the_blocks_of_one_claude_reply_stay_together_around_a_result():
    lines = [user(QUESTION), tool_use("a"), tool_result("a"), tool_use("b"), tool_result("b"), said(ANSWER)]

    run = read([claude(str(at), each) for at, each in enumerate(lines)])

    assert (len(run.of("request")), run.errors) == (2, [None, None])


def test_turns_that_were_rewound_are_left_out_and_named():
    wrong = [claude("6", user("Oops"), parentUuid="5"), claude("7", said("What?"))]

    run = read(as_lines(*claude_code(), *wrong, claude("8", user("Thanks"), parentUuid="5")))

    assert [step["text"] for step in run.of("user_message")] == [QUESTION, "Thanks"]
    assert "Line 7 begins turns that were rewound" in run["notes"]


@pytest.mark.parametrize("named", [{"agentId": "x"}, {}], ids=["by id", "by prompt"])
def test_a_sub_agents_lines_make_a_run_of_their_own(named):
    inner = [
        each | {"isSidechain": True, "uuid": f"s{at}", "parentUuid": f"s{at - 1}", **named}
        for at, each in enumerate(claude_code()[1:])
    ]
    outer = [claude("1", user("Ask.")), claude("2", tool_use("t", "Task", {"prompt": QUESTION}))]

    main, sub_run = read_all([*outer, *inner, claude("3", tool_result("t", ANSWER), toolUseResult=named)])

    assert_is_the_weather_run(as_steps(sub_run))
    assert main.sub_runs == {sub_run.key: as_steps(main).of("tool_call")[0]["seq"]}


@pytest.mark.parametrize(
    "odd",
    [
        said([{"zork": {"verb": "get_weather"}}]),
        said([{"type": "zork", "key": "sk-secret"}]),
        said("") | {"toolCalls": [{"zork": "get_weather"}]},
        user([{"zork": 1}]),
        {"type": "zork"},
        {"kind": "response", "parts": [{"part_kind": "zork"}]},
    ],
)
def test_what_no_reader_knows_is_listed_and_put_in_nobodys_mouth(odd):
    run = read([user(QUESTION), odd])

    assert "Message 2" in run["notes"]
    assert "zork" in run["notes"]
    assert "sk-secret" not in run["notes"]
    assert "zork" not in json.dumps(run["steps"])


def test_a_later_system_message_is_context_and_leaves_the_set_up_alone():
    run = read(
        [
            {"role": "system", "content": "A"},
            user("1"),
            said("1"),
            {"role": "system", "content": "B"},
            user("2"),
            said("2"),
        ]
    )

    assert [step["setup"] and step["setup"]["system"] for step in run.of("request")] == ["A", None]
    assert [step["texts"] for step in run.of("context")] == [["B"]]


def test_a_failed_request_and_its_repeat_are_a_retry():
    request = {"messages": [user(QUESTION)], "tools": [DEFINITION]}
    log = [
        {"request": request, "response": {"error": {"message": "Too busy."}}},
        {"request": request, "response": {"choices": [{"message": said("Hello.")}]}},
    ]

    assert read(log).kinds == [
        "user_message",
        "request",
        "error",
        "retry",
        "request",
        "model_response",
        "final_answer",
    ]


def test_free_text_for_a_custom_tool_is_no_broken_json():
    call = {"type": "custom_tool_call", "call_id": "a", "name": "apply_patch", "input": "*** Begin"}

    assert (
        codes_in([user("Fix it."), call, {"type": "custom_tool_call_output", "call_id": "a", "output": "ok"}])
        == []
    )


def test_a_stray_result_can_be_inspected_exported_and_forked(api, client):
    session = api.imported(
        [user(QUESTION), asks(("a", "get_weather", OSLO)), result("b", RESULT), said(ANSWER)]
    )
    [stray] = session.read().of("stray_result")

    assert "degrees" in client.get(f"/{session.path}/steps/{stray['seq']}/").text
    assert api.imported(session.export("json")).read().kinds == session.read().kinds
    assert RESULT not in [
        each.get("content") for each in json.loads(session.export("openai-chat"))["messages"]
    ]
    assert session.fork(stray).read().last["kind"] == "final_answer"


def test_a_packed_file_is_read_and_a_damaged_one_refused(api):
    packed = gzip.compress(json.dumps(weather()).encode())

    assert api.imported(packed).read().last["text"] == ANSWER
    assert "damaged" in api.upload("sessions/import", packed[:-20]).json()["message"]


def test_a_call_that_the_person_interrupted_in_codex_is_not_missing_its_result():
    log = [*codex()[:7], {"type": "event_msg", "payload": {"type": "turn_aborted"}}, *codex()[2:3]]

    assert (read(log).errors, codes_in(log)) == (["cancelled"], [])


@given(st.data())
def test_a_wrong_value_anywhere_is_read_or_refused_and_never_a_crash(data):
    for _ in range(8):
        with suppress(Refusal):
            assert read_all(with_one_value_replaced(data, list(SHAPES.values())))[0].steps


@pytest.mark.parametrize(("name", "value"), [("temperature", "n/a"), ("temperature", 7), ("max_tokens", -1)])
def test_a_setting_that_cannot_be_used_gets_a_note(name, value):
    run = read({"model": "m", name: value, "reasoning_effort": "low", "messages": [user("Hi")]})

    assert (
        run["notes"]
        == f"The setting {name} is {json.dumps(value)}, which we cannot use. A rerun leaves it out."
    )
    assert run["setup"]["settings"]["reasoning_effort"] == "low"
