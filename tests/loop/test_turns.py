import json

import pytest

from tests.support.loop import Loop, calls, mock
from tests.support.replies import chat, delta
from tests.support.servers import wait_for
from tests.support.service import as_events
from tools_app import limits
from tools_app.runtime.live import news

pytestmark = pytest.mark.postgres


def order_of_events(done):
    names = {step["call"]: step["name"] for step in done.of("tool_call")}
    verbs = {"execution": "start", "tool_result": "end"}
    return [f"{verbs[step['kind']]} {names[step['call']]}" for step in done["steps"] if step["kind"] in verbs]


def test_reads_overlap_and_are_answered_in_call_order():
    session = Loop(mock("slow", "slow", delay_ms=300), mock("fast", "fast"))

    done = session.turn(calls(("slow", {}), ("fast", {})))

    assert order_of_events(done) == ["start slow", "start fast", "end fast", "end slow"]
    assert session.sent_results() == ["slow", "fast"]


@pytest.mark.parametrize(
    ("policy", "settings"), [({"effect": "write", "confirm": False}, {}), ({}, {"parallel": False})]
)
def test_writes_and_sequential_reads_take_turns(api, policy, settings):
    session = api.chat(
        api.mock("slow", delay_ms=100, **policy), api.mock("fast", **policy), settings=settings
    )

    done = session.turn(chat(("slow", {}), ("fast", {})))

    assert order_of_events(done) == ["start slow", "end slow", "start fast", "end fast"]


def test_parallel_calls_lose_no_change_to_the_state(api):
    done = api.chat(api.tool("count")).turn(chat(*[("count", {})] * 5))

    assert [value["runs"] for value in done.values] == [1, 2, 3, 4, 5]


def test_the_round_limit_ends_the_turn_and_retry_starts_a_new_count(api):
    session = api.chat(api.mock("again"), settings={"max_rounds": 2})
    api.service.otherwise = chat(("again", {}))

    assert (session.turn().last["error"], len(api.service.asked)) == ("max_rounds", 2)
    assert (session.post("retry").last["error"], len(api.service.asked)) == ("max_rounds", 4)
    assert len(session.sent_results()) == 3


def test_stop_cancels_a_running_tool_before_the_next_message(api):
    spinning = api.tool("spin", source="def spin():\n    while True: pass", timeout_s=600)
    session = api.chat(spinning, api.mock("pay", effect="write", confirm=False))
    session.turn(chat(("spin", {}), ("pay", {})), wait=False)
    session.until("execution")

    stopped = session.post("stop")
    session.turn(text="Never mind.")

    assert (stopped["status"], stopped.errors) == ("idle", ["cancelled", "cancelled"])
    assert len(stopped.of("execution")) == 1
    assert [message["role"] for message in api.service.last["messages"]] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "user",
    ]


def test_stop_during_a_reply_keeps_the_text_so_far(api):
    session = api.chat()
    session.turn(as_events(delta(content="Once upon"), api.service.gate()), wait=False)
    wait_for(lambda: any(each.draft for each in news._in_progress.values()))

    last = session.post("stop").last

    assert (last["error"], last["partial_text"]) == ("cancelled", "Once upon")


def test_stop_leaves_an_idle_session_as_it_is(api):
    session = api.chat()
    before = session.turn()["steps"]

    assert session.post("stop")["steps"] == before


def test_an_edit_takes_effect_from_the_next_request_and_spares_the_past(api):
    tool = api.mock("look", "old", description="Old.")
    session = api.chat(tool)
    first = session.turn(chat(("look", {})))
    api.ok(
        f"tools/{tool['id']}",
        tool | {"description": "New.", "implementation": {"kind": "mock", "default": "new"}},
        "PUT",
    )

    session.turn(chat(("look", {})))

    assert session.sent_results() == ["old", "new"]
    assert session.read()["steps"][: len(first["steps"])] == first["steps"]
    assert [
        step["setup"] and step["setup"]["tools"][0]["description"] for step in session.read().of("request")
    ] == ["Old.", None, "New.", None]


def test_a_rename_that_clashes_is_reported_before_anything_is_sent(api):
    second = api.mock("second")
    session = api.chat(api.mock("first"), second)
    api.ok(f"tools/{second['id']}", second | {"name": "first"}, "PUT")

    assert "Two offered tools are named first" in session.turn().last["message"]
    assert api.service.asked == []


def test_a_deleted_model_ends_the_turn_with_advice(api):
    session = api.chat()
    api.delete(f"models/{session.read()['model']}")

    assert "Choose one" in session.turn().last["message"]


def test_a_flood_of_calls_is_refused_whole(api):
    done = api.chat(api.mock("act")).turn(chat(*[("act", {})] * (limits.CALLS_PER_REPLY + 1)))

    assert (done.last["error"], done.of("tool_call")) == ("too_many_calls", [])


def test_results_reach_the_model_unescaped_and_with_every_digit(api):
    session = api.chat(api.mock("text", '<b> & "é"'), api.tool("echo"))

    session.turn(chat(("text", {}), ("echo", '{"lot":9007199254740993,"nul":"\\u0000"}')))

    text, echoed = session.sent_results()
    assert text == '<b> & "é"'
    assert json.loads(echoed) == {"lot": 9007199254740993, "nul": "\0", "runs": 1}
