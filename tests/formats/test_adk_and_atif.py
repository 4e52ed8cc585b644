"""Sessions of Google's ADK, and ATIF trajectories."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.runs import (
    ANSWER,
    CITY,
    DEFINITION,
    QUESTION,
    RESULT,
    as_lines,
    as_steps,
    assert_is_the_weather_run,
    codes_in,
    read,
    read_all,
)
from tests.support.strategies import with_one_value_replaced
from tools_app.refusal import Refusal

OSLO = {"city": "Oslo"}
COUNTS = {
    "promptTokenCount": 50,
    "cachedContentTokenCount": 20,
    "candidatesTokenCount": 5,
    "thoughtsTokenCount": 4,
}


def event(role, *parts, **fields):
    of_model = {"modelVersion": "m", "usageMetadata": COUNTS} if role == "model" else {}
    content = {"content": {"role": role, "parts": list(parts)}} if parts else {}
    return {"author": "agent", "invocationId": "one", "timestamp": 1.9e9} | content | of_model | fields


def calls(key="a", name="get_weather", **fields):
    return event("model", {"functionCall": {"id": key, "name": name, "args": OSLO}}, **fields)


def returns(key="a", name="get_weather", response=None, **fields):
    result = {"id": key, "name": name, "response": response or {"degrees": 4}}
    return event("user", {"functionResponse": result}, **fields)


def session(*events, key="s"):
    return {"id": key, "appName": "shop", "events": list(events)}


ASKED, ANSWERED = event("user", {"text": QUESTION}, author="user"), event("model", {"text": ANSWER})
EVENTS = [ASKED, calls(), returns(), ANSWERED]
WAITING = returns(response={"error": "Confirm it."}, actions={"requestedToolConfirmations": {"a": {}}})
UNDONE = [event(role, {"text": "Oops."}, invocationId="two") for role in ("user", "model")]
SESSIONS = {
    "a session": session(*EVENTS),
    "in snake case": json.loads(
        re.sub(r"(?<=[a-z])[A-Z]", lambda at: f"_{at[0].lower()}", json.dumps(session(*EVENTS)))
    ),
    "its events": EVENTS,
    "after a transfer": session(ASKED, calls(branch="a"), returns(branch="a"), ANSWERED | {"branch": "a.b"}),
    "streamed": session(*EVENTS[:3], event("model", {"text": "It is"}, partial=True), ANSWERED),
    "with a change of state": session(*EVENTS, event("", actions={"stateDelta": {"n": 1}})),
    "with a confirmation": session(
        *EVENTS[:2],
        *(calls("c", "adk_request_confirmation"), WAITING, returns("c", "adk_request_confirmation")),
        *EVENTS[2:],
    ),
}


@pytest.mark.parametrize("name", SESSIONS)
def test_adks_events_give_the_whole_run(name):
    run = read(SESSIONS[name])

    assert_is_the_weather_run(run)
    assert (run["setup"]["model"]["api"], run["setup"]["model"]["model"]) == ("gemini", "m")
    usage = run.of("model_response")[-1]["usage"]
    assert [usage[f"{kind}_tokens"] for kind in ("input", "cached", "output")] == [50, 20, 9]


def test_adks_failures_are_kept():
    failed = event("", errorCode="SAFETY", errorMessage="Blocked.")

    run = read(session(ASKED, calls(), returns(response={"error": "No such city."}), failed))

    assert (run.errors, run.last["kind"], run.last["message"]) == (["tool_error"], "error", "Blocked.")


def test_agents_that_ran_side_by_side_get_sessions_of_their_own():
    mixed = [each | {"branch": f"both.{agent}"} for each in EVENTS[1:] for agent in "ab"]

    main, *agents = read_all(session(ASKED, *mixed, ANSWERED))

    for agent in agents:
        assert_is_the_weather_run(as_steps(agent))
    assert (len(agents), list(main.sub_runs)) == (2, [agent.key for agent in agents])
    assert (as_steps(main).of("context")[0]["texts"], as_steps(main).last["text"]) == ([ANSWER] * 2, ANSWER)


def test_a_long_calls_later_result_is_not_unmatched():
    content = session(
        ASKED, calls(longRunningToolIds=["a"]), returns(), ANSWERED, returns(author="user"), ANSWERED
    )

    assert (len(read(content).of("request")), codes_in(content)) == (3, [])


def test_a_rewound_turn_is_left_out_and_a_compaction_is_marked():
    summary = {"compaction": {"compactedContent": {"role": "model", "parts": [{"text": "It was cold."}]}}}
    rewind = event("", invocationId="three", actions={"rewindBeforeInvocationId": "two"})

    run = read(session(*EVENTS, event("", actions=summary), *UNDONE, rewind, ASKED, ANSWERED))

    assert [step["text"] for step in run.of("user_message")] == [QUESTION] * 2
    assert (run.of("request")[-1]["history"], run.of("context")[0]["texts"]) == (
        "compacted",
        ["It was cold."],
    )
    assert "rewound" in run["notes"]


def test_each_session_of_a_file_is_a_conversation():
    with pytest.raises(Refusal, match="but of 2"):
        read(as_lines(session(*EVENTS), session(*EVENTS, key="other")))


METRICS = {"prompt_tokens": 50, "cached_tokens": 20, "completion_tokens": 9, "cost_usd": 0.25}


def says(source, message, **fields):
    return (
        {"source": source, "message": message} | ({"metrics": METRICS} if source == "agent" else {}) | fields
    )


def acts(*results, ids=("a",), arguments=OSLO):
    proposed = [
        {
            "tool_call_id": key,
            "function_name": "get_weather",
            "arguments": arguments if key == "a" else {"city": key},
        }
        for key in ids
    ]
    return says("agent", "", tool_calls=proposed, observation={"results": list(results)})


def trajectory(*steps, name="any", **fields):
    agent = {
        "name": name,
        "model_name": "m",
        "tool_definitions": [{"type": "function", "function": DEFINITION}],
    }
    numbered = [step | {"step_id": number} for number, step in enumerate(steps, 1)]
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": agent, "steps": numbered} | fields


TASK, DONE, OBSERVED = (
    says("user", QUESTION),
    says("agent", ANSWER),
    {"source_call_id": "a", "content": RESULT},
)
INNER = trajectory(says("user", "Look it up."), says("agent", "4"), trajectory_id="inner")
NESTED = trajectory(
    *(TASK, acts(OBSERVED | {"subagent_trajectory_ref": [{"trajectory_id": "inner"}]}), DONE),
    subagent_trajectories=[INNER],
)


@pytest.mark.parametrize("observed", [OBSERVED, {"content": [{"type": "text", "text": RESULT}]}])
def test_a_trajectory_gives_the_whole_run(observed):
    run = read(trajectory(says("system", "Be brief."), TASK, acts(observed), DONE))

    assert_is_the_weather_run(run)
    setup, last = run["setup"], run.of("model_response")[-1]
    assert (setup["system"], setup["tools"][0]["parameters"], setup["model"]["model"]) == (
        "Be brief.",
        CITY,
        "m",
    )
    assert ([last["usage"][f"{kind}_tokens"] for kind in ("input", "cached", "output")]) == [50, 20, 9]
    assert last["cost_usd"] == 0.25


@pytest.mark.parametrize(
    ("name", "failed"),
    [
        ("any", {"extra": {"tool_result_is_error": True}}),
        ("gemini-cli", {"content": "Output: no\nExit Code: 1\nProcess Group PGID: 7"}),
    ],
)
def test_a_failed_result_is_known_by_its_mark_or_its_agents_words(name, failed):
    assert read(trajectory(TASK, acts(OBSERVED | failed), DONE, name=name)).errors == ["tool_error"]


def test_one_observation_for_several_calls_is_context_and_nobody_is_blamed():
    content = trajectory(TASK, acts({"content": RESULT}, ids=("a", "b")), DONE)

    assert (read(content).of("context")[0]["texts"], read(content).errors) == ([RESULT], [None, None])
    assert codes_in(content) == []


def test_steps_that_were_copied_from_another_trajectory_are_not_paid_for_again():
    run = read(trajectory(TASK, DONE | {"is_copied_context": True}, TASK, DONE))

    assert [bool(each.get("usage")) for each in run.of("model_response")] == [False, True]


def test_a_sub_agent_is_linked_to_its_call_whether_it_is_embedded_or_among_the_steps():
    side = [step | {"extra": {"is_sidechain": True, "agent_id": "x"}} for step in INNER["steps"]]
    mixed = trajectory(TASK, acts(OBSERVED, arguments={"prompt": "Look it up."}), *side, DONE)

    for content in (NESTED, mixed):
        main, sub_run = read_all(content)

        assert main.sub_runs == {sub_run.key: as_steps(main).of("tool_call")[0]["seq"]}
        assert (len(as_steps(main).of("request")), sub_run.title) == (2, "Look it up.")


@pytest.mark.parametrize(
    "content",
    [{"events": [{"author": "me"}]}, {"schema_version": "ATIF-v2.0", "steps": [TASK]}, {"steps": [TASK]}],
)
def test_something_that_only_looks_alike_is_refused(content):
    with pytest.raises(Refusal, match="no transcript"):
        read(content)


@given(st.data())
def test_a_wrong_value_anywhere_is_read_or_refused_and_never_a_crash(data):
    for _ in range(4):
        with suppress(Refusal):
            assert read_all(with_one_value_replaced(data, [*SESSIONS.values(), NESTED]))[0].steps
