"""The loop's rules hold whatever the model proposes and whatever a person does."""

import random
from collections import Counter

import pytest

from tests.support.api import schema
from tests.support.replies import chat
from tests.support.service import as_json

NAMES = ["look", "pay", "pay", "guarded", "slow", "by_hand", "missing"]
ARGUMENTS = [{"n": 1}, {"n": 2}, {"n": 2}, {"n": 900}, {"n": "x"}, {"n": 1, "admin": True}, '{"n": ', {}]
FAULTS = ["broken_json", "missing_argument", "unknown_tool", "timeout", "tool_error", "hostile_result"]


def some_reply(dice):
    calls = [(dice.choice(NAMES), dice.choice(ARGUMENTS)) for _ in range(dice.choice([0, 1, 1, 2, 4]))]
    replies = [chat(*calls, text="Well."), chat(*calls, finish="length"), as_json({"error": "No."}, 400)]
    return dice.choices(replies, [8, 1, 1])[0]


def some_action(dice, now):
    call = dice.choice(now["pending"] or [step["call"] for step in now.of("tool_call")] or ["none"])
    fitting = {"idle": ["messages"], "running": ["stop"]}.get(now["status"], ["decision", "result", "next"])
    action = dice.choice([*fitting * 4, "messages", "decision", "continue", "retry", "stop"])
    bodies = {
        "messages": {"text": "Go on."},
        "decision": {
            "approve": dice.random() < 0.7,
            "arguments": dice.choice([None, None, {"n": 3}, {"n": "x"}]),
        },
        "result": {"result": 5},
    }
    path = f"calls/{call}/{action}" if action in ("decision", "result") else action
    return f"{path}?wait={dice.random() < 0.8}", bodies.get(action, {})


@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_of_replies_and_actions_keeps_the_rules(api, seed):
    dice, number = random.Random(seed), schema("n", n={"type": "integer"})
    session = api.chat(
        api.tool("look", number),
        api.tool("pay", number, effect="write", rules=[{"field": "n", "op": "<", "value": 100}]),
        api.tool("guarded", number, roles=["admin"]),
        api.mock("slow", delay_ms=40),
        api.tool("by_hand", implementation={"kind": "manual"}),
    )
    api.service.answers.extend(some_reply(dice) for _ in range(200))
    earlier = []

    for _ in range(40):
        now = session.read()
        assert now["steps"][: len(earlier)] == earlier
        earlier = now["steps"]
        if dice.random() < 0.15:
            session.change(
                fault=dice.choice(FAULTS),
                pauses={"stepping": dice.random() < 0.2},
                settings={"parallel": dice.random() < 0.5},
            )
        path, body = some_action(dice, now)
        assert api.post(f"{session.path}/{path}", json=body).status_code in (200, 404, 409)
    log = session.post("stop")

    assert [step["seq"] for step in log["steps"]] == list(range(1, len(log["steps"]) + 1))
    assert Counter(step["call"] for step in log.of("tool_result")) == Counter(
        step["call"] for step in log.of("tool_call")
    )
    assert log.of("execution")
    for call in log.of("tool_call"):
        latest = {step["kind"]: step for step in log["steps"] if step.get("call") == call["call"]}
        if "execution" in latest:
            assert [step["call"] for step in log.of("execution")].count(call["call"]) == 1
            assert (latest["validation"]["ok"], call["name"] != "guarded") == (True, True)
            if call["name"] == "pay":
                assert (latest["authorization"]["ok"], latest["confirmation"]["approved"]) == (True, True)
                assert latest["validation"]["arguments"]["n"] < 100
    api.service.answers.clear()
    session.change(fault=None, pauses={"stepping": False})
    assert session.turn().last["text"] == "Done."
    assert len(session.sent_results()) == len(log.results)
