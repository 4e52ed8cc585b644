"""Gemini's Interactions API: what its SDK can send and receive, imported and recorded."""

import json
from contextlib import suppress
from typing import get_args

import pytest
from google import genai
from google.genai import interactions as sdk
from google.genai import types
from hypothesis import given
from hypothesis import strategies as st

from tests.support import replies
from tests.support.programs_on_sdks import on_interactions
from tests.support.recording import OSLO, Recorded
from tests.support.runs import (
    ANSWER,
    DEFINITION,
    QUESTION,
    as_lines,
    assert_is_the_weather_run,
    codes_in,
    read,
    read_all,
)
from tests.support.service import as_events, as_json
from tests.support.strategies import with_one_value_replaced
from tools_app.apis import DIALECTS
from tools_app.apis.received import ReceivedReply
from tools_app.findings import findings
from tools_app.loop.log import Log
from tools_app.loop.ports import TurnFailure
from tools_app.refusal import Refusal

API = "gemini-interactions"
TOOL = {"type": "function", **DEFINITION}
CALL = {"type": "function_call", "id": "k3x9", "name": "get_weather", "arguments": {"city": "Oslo"}}
RESULT = {"type": "function_result", "call_id": "k3x9", "name": "get_weather", "result": {"degrees": 4}}
USAGE = {
    "total_input_tokens": 50,
    "total_cached_tokens": 20,
    "total_output_tokens": 7,
    "total_thought_tokens": 3,
}
# The model sees more of these than a request or a reply holds.
UNSEEN = {
    *("audio", "document", "image", "video"),
    *(
        f"{tool}_result"
        for tool in ("file_search", "google_maps", "google_search", "processing", "retrieval")
    ),
    "url_context_result",
}
FIELDS = {
    "arguments": {},
    "call_id": "v",
    "id": "v",
    "name": "look",
    "result": [],
    "server_name": "shop",
    "signature": "U0lHTkVE",
    "text": "A note.",
    "data": "AAAA",
}


def says(kind, text):
    return {"type": kind, "content": [{"type": "text", "text": text}]}


def interaction(key, *steps, status="completed", **fields):
    return {"id": key, "model": "m", "status": status, "steps": list(steps), "usage": USAGE} | fields


def request(*steps, **fields):
    return {"model": "m", "tools": [TOOL], "input": list(steps)} | fields


ASKED, ANSWERED = says("user_input", QUESTION), says("model_output", ANSWER)


def samples(union, but=()):
    """One of each type in a union of the SDK's, as the SDK writes it."""
    kinds = [each for each in get_args(get_args(union)[0]) if not each.__name__.startswith("Unknown")]
    made = [
        each.model_validate({key: value for key, value in FIELDS.items() if key in each.model_fields})
        for each in kinds
    ]
    return [pytest.param(each.model_dump(mode="json"), id=each.type) for each in made if each.type not in but]


def assert_is_understood(content, kind):
    """With an answer that nothing supports, which is found unless the checks are off."""
    [saved] = read_all(content)
    found = [each.code for each in findings(Log(saved.steps)) if each.level != "note"]
    assert found == ([] if kind in UNSEEN else ["ungrounded_answer"])
    assert "not understood" not in str(saved.notes)
    assert saved.setup.model.api == API


INVENTED = says("model_output", "It is 731 degrees in Oslo.")


@pytest.mark.parametrize("step", samples(sdk.Step, but=("function_call", "function_result")))
def test_each_type_of_step_is_understood_in_a_history_and_in_a_reply(step):
    assert_is_understood(request(ASKED, CALL, RESULT, step, INVENTED), step["type"])
    if not step["type"].endswith("_input"):
        line = {"request": request(ASKED, CALL, RESULT), "response": interaction("a", step, INVENTED)}
        assert_is_understood(line, step["type"])
        is_a_tools = step["type"].endswith(("_call", "_result"))
        assert len(read(line).of("model_response")[-1].get("vendor_tools", ())) == is_a_tools


@pytest.mark.parametrize("part", samples(sdk.FunctionResultSubcontent))
def test_each_type_of_content_is_understood_in_a_result(part):
    result = RESULT | {"result": [{"type": "text", "text": "4"}, part]}

    run = read(request(ASKED, CALL, result, INVENTED))

    assert run.results[0]["content"].startswith("4\n")
    assert run["notes"] == ""
    assert_is_understood(request(ASKED, CALL, result, INVENTED), part["type"])


@pytest.mark.parametrize("part", samples(sdk.Content))
def test_each_type_of_content_can_be_the_whole_input(part):
    for sent in (part, [part], [{"type": "user_input", "content": [part]}]):
        run = read({"model": "m", "input": sent})

        assert [step["text"] for step in run.of("user_message")] == [part.get("text", f"[{part['type']}]")]
        assert (run["setup"]["model"]["api"], run["notes"]) == (API, "")


@pytest.mark.parametrize("tool", samples(sdk.Tool, but=("function",)))
def test_no_type_of_tool_is_taken_for_a_function_or_stops_validation(tool):
    content = request(ASKED, CALL | {"arguments": {}}, tools=[TOOL, tool])

    assert [each["name"] for each in read(content)["setup"]["tools"]] == ["get_weather"]
    assert codes_in(content) == ["invalid_arguments"]
    assert_is_understood(request(ASKED, CALL, RESULT, INVENTED, tools=[TOOL, tool]), "")


def test_tools_that_come_and_go_in_the_history_are_those_that_calls_are_judged_by():
    search = {"type": "tool_search", "execution": "client", "name": "find"}
    finding = [
        CALL | {"id": "f", "name": "find"},
        RESULT | {"call_id": "f", "name": "find", "result": [TOOL]},
    ]
    added, removed = ({"type": "system_input", key: [TOOL]} for key in ("added_tools", "removed_tools"))

    assert codes_in(request(ASKED, *finding, CALL, RESULT, ANSWERED, tools=[search])) == []
    assert codes_in(request(ASKED, added, CALL, RESULT, ANSWERED, tools=[search])) == []
    assert codes_in(request(ASKED, removed, CALL, tools=[search, TOOL])) == ["unknown_tool"]


CALLED = interaction("a", CALL, status="requires_action")
LOGS = {
    "a whole history": request(ASKED, CALL, RESULT, ANSWERED),
    "its steps alone": [ASKED, {"type": "thought", "signature": "U0lH"}, CALL, RESULT, ANSWERED],
    "requests that repeat it": as_lines(
        {"request": request(ASKED), "response": CALLED},
        {"request": request(ASKED, CALL, RESULT), "response": interaction("b", ANSWERED)},
    ),
    "requests that leave it to the server": as_lines(
        {"request": request(input=QUESTION), "response": CALLED},
        {"request": request(RESULT, previous_interaction_id="a"), "response": interaction("b", ANSWERED)},
    ),
    "interactions that list their input": as_lines(
        CALLED | {"input": QUESTION}, interaction("b", RESULT, ANSWERED, previous_interaction_id="a")
    ),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_conversation_is_imported_from(name):
    run = read(LOGS[name])

    assert_is_the_weather_run(run)
    assert run["setup"]["model"]["api"] == API


@given(st.data())
def test_a_wrong_value_anywhere_is_read_or_refused_and_never_a_crash(data):
    samples = [CALLED | {"input": QUESTION}, {"request": request(ASKED, CALL, RESULT), "response": CALLED}]
    for _ in range(4):
        with suppress(Refusal):
            assert read_all(with_one_value_replaced(data, samples))[0].steps


def test_settings_tokens_and_a_reply_that_was_cut_off_are_kept():
    choice = {"allowed_tools": {"mode": "any", "tools": ["get_weather"]}}
    config = {"thinking_level": "low", "max_output_tokens": 9, "tool_choice": choice}
    asked = request(ASKED, system_instruction="Be brief.", generation_config=config)

    run = read({"request": asked, "response": interaction("a", ANSWERED, status="incomplete")})

    settings, [response] = run["setup"]["settings"], run.of("model_response")
    assert [settings[key] for key in ("reasoning_effort", "max_tokens", "tool_choice")] == [
        "low",
        9,
        "get_weather",
    ]
    assert (run["setup"]["system"], response["truncated"]) == ("Be brief.", True)
    counts = [response["usage"][f"{kind}_tokens"] for kind in ("input", "cached", "output", "reasoning")]
    assert counts == [50, 20, 10, 3]


def test_what_one_of_googles_agents_ran_itself_is_not_the_applications_to_answer():
    line = {
        "request": {"agent": "researcher", "input": QUESTION},
        "response": interaction("a", CALL, RESULT, ANSWERED),
    }

    run = read(line)

    assert (run.of("tool_call"), run.last["text"], codes_in(line)) == ([], ANSWER, [])
    assert [each["name"] for each in run.of("model_response")[0]["vendor_tools"]] == ["get_weather"]
    assert run["setup"]["model"]["model"] == "researcher"


def streamed(*steps, status="completed"):
    """Each step is its start, and then its deltas."""
    events = []
    for index, (start, *deltas) in enumerate(steps):
        events.append({"event_type": "step.start", "index": index, "step": start})
        events += [{"event_type": "step.delta", "index": index, "delta": each} for each in deltas]
    received = ReceivedReply(DIALECTS[API], lambda *_: None)
    ending = {"event_type": "interaction.completed", "interaction": {"id": "a", "status": status}}
    received.add(as_events(*events, ending).body)
    return received.reply()


def test_a_stream_is_put_together_as_the_whole_reply_would_be():
    search = {"type": "google_search_call", "id": "s"}
    query = {"arguments": {"queries": ["Oslo"]}, "signature": "U0lH"}

    reply = streamed(
        [search | {"signature": ""}, {"type": "google_search_call"} | query],
        [
            says("model_output", "It is "),
            {"type": "text", "text": "cold."},
            {"type": "text_annotation_delta"},
        ],
        [CALL],
    )

    assert reply.native[:2] == [search | query, says("model_output", "It is cold.")]
    assert (reply.text, json.loads(reply.calls[0].arguments)) == ("It is cold.", {"city": "Oslo"})


@pytest.mark.parametrize(
    ("step", "status", "words"),
    [
        (
            {"type": "model_output", "error": {"code": 8, "message": "Overloaded."}},
            "completed",
            "Overloaded.",
        ),
        (ANSWERED, "budget_exceeded", "budget_exceeded"),
        (ANSWERED, "in_progress", "broke off"),
    ],
)
def test_an_interaction_that_did_not_succeed_is_a_failure(step, status, words):
    with pytest.raises(TurnFailure, match=words):
        streamed([step], status=status)


@pytest.mark.parametrize("is_streamed", [True, False])
def test_the_script_answers_an_application_that_keeps_the_history_itself(api, is_streamed):
    app = Recorded(api)

    answer = on_interactions(app.url, "What is the weather in Oslo?", is_streamed, is_stored=False)

    session = app.only(requests=2)
    assert (answer, app.problems(session)) == (session.last["text"], [])
    assert [each["history"] for each in session.of("request") if each.get("history")] == []


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_gemini_model_gets_the_requests_and_the_session_can_be_rerun(api, service, is_stored):
    app = Recorded.on(api, "gemini")
    service.answers += [as_json(CALLED), as_json(interaction("b", ANSWERED))]

    assert on_interactions(app.url, QUESTION, False, is_stored) == ANSWER

    session = app.only(requests=2)
    assert [each.path for each in service.asked] == ["/v1/interactions"] * 2
    assert (session.values[0]["conditions"], session.last["text"]) == ("sleet", ANSWER)
    assert app.problems(session) == []
    service.otherwise = lambda asked: replies.reply(
        API if "interactions" in asked.path else "gemini", text="Cold."
    )
    rerun = app.listed()[0].fork(session.of("request")[1])
    assert rerun.until("final_answer")["text"] == "Cold."
    assert b"sleet" in service.asked[-1].body


def test_a_reply_that_the_sdk_continues_stays_in_its_session(api, service):
    app = Recorded.on(api, "gemini")
    begun = interaction("a", says("model_output", "It is "), status="requires_continuation")
    service.answers += [
        as_json(begun | {"continuation_token": "t"}),
        as_json(interaction("b", says("model_output", "cold."))),
    ]

    assert on_interactions(app.url, QUESTION, False) == "cold."

    session = app.only(requests=2)
    assert [each["text"] for each in session.of("model_response")] == ["It is ", "cold."]
    assert (len(session.of("user_message")), app.problems(session)) == (1, [])


def test_the_sdk_reads_our_errors_and_the_servers_are_recorded(api, service):
    scripted, real = Recorded(api), Recorded.on(api, "gemini")
    service.answers += [
        as_json({"error": {"message": "No such level.", "code": "invalid_request"}}, 400),
        as_events(
            *replies.interactions(OSLO).chunks[:2], {"event_type": "error", "error": {"message": "Too late."}}
        ),
    ]

    def ask(app, text, **fields):
        with genai.Client(api_key="unused", http_options=types.HttpOptions(base_url=app.url)) as client:
            return list(client.interactions.create(model="m", input=text, stream=True, **fields))

    # The classes of these errors are not public.
    with pytest.raises(Exception, match="a response that this recorder does not have"):
        ask(scripted, "Hi.", previous_interaction_id="v1_unknown")
    with pytest.raises(Exception, match="No such level"):
        ask(real, "One.")
    assert ask(real, "Two.")[-1].error.message == "Too late."

    assert [each.last["message"] for each in real.sessions(requests=2)] == ["No such level.", "Too late."]
