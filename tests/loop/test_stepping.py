from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import schema
from tests.support.replies import APIS, chat, reply

CITY = schema("city", city={"type": "string"})


def test_step_mode_pauses_before_each_stage_and_leaves_the_same_log(api):
    tool = api.tool("act", roles=["agent"])
    stepped, plain = api.chat(tool, pauses={"stepping": True}), api.chat(tool)
    done, pauses = stepped.turn(chat(("act", {}))), []
    assert api.service.asked == []

    while done["status"] == "waiting":
        pauses.append(done["paused_before"].split()[0])
        assert stepped.read()["paused_before"] == done["paused_before"]
        done = stepped.post("next")

    assert pauses == ["send", "check", "judge", "run", "send"]
    assert stepped.read().kinds == plain.turn(chat(("act", {}))).kinds


def test_continue_lasts_for_the_turn_but_stops_at_a_breakpoint(api):
    tools = api.tool("look"), api.tool("act")
    session = api.chat(*tools, pauses={"stepping": True, "breakpoints": ["act"]})
    session.turn(chat(("look", {})), chat(("act", {})))

    assert session.post("continue")["paused_before"] == "run act"
    assert session.post("continue").last["kind"] == "final_answer"
    assert session.turn()["paused_before"]


def test_a_pause_is_resumed_once_refuses_messages_and_can_be_stopped(api):
    session = api.chat(api.mock("act", delay_ms=200), pauses={"breakpoints": ["act"]})
    session.turn(chat(("act", {})))
    assert api.post(f"{session.path}/messages", json={"text": "Hi"}).status_code == 409

    with ThreadPoolExecutor(4) as pool:
        statuses = sorted(pool.map(lambda _: api.post(f"{session.path}/continue").status_code, range(4)))
    session.turn(chat(("act", {})))

    assert statuses == [200, 409, 409, 409]
    assert session.post("stop").errors == [None, "cancelled"]
    assert session.turn()["status"] == "idle"


def test_a_pause_survives_a_crash(product, product_api):
    session = product_api.chat(product_api.tool("act"), pauses={"breakpoints": ["act"]})
    session.turn(chat(("act", {})))

    product.crash()
    product.start()

    assert session.post("continue").values == [{"runs": 1}]


def test_a_person_can_be_the_model_and_the_tool(api):
    model = api.ok("models", {"name": "Me", "api": "manual"})
    tool = api.tool("ask", CITY, implementation={"kind": "manual"}, result_schema={"type": "integer"})
    session = api.demo(model=model["id"], tools=[tool["id"]])

    asked = session.turn(text="Weather?")
    assert (asked["status"], asked["awaits_reply"]) == ("waiting", True)
    assert b"Weather?" in session.wire(asked.last)
    calls = [{"name": "ask", "arguments": each} for each in ({"city": "A"}, {"city": "B"}, "{oops")]
    first, second = session.post("reply", {"calls": calls})["pending"]
    assert api.post(f"{session.path}/calls/{first}/decision", json={"approve": True}).status_code == 409
    session.post(f"calls/{second}/result", {"result": "warm"})
    session.post(f"calls/{first}/result", {"result": 4})

    assert session.post("reply", {"text": "It is 4."}).last["kind"] == "final_answer"
    assert session.read().errors == [None, "invalid_result", "invalid_json"]
    assert api.post(f"{session.path}/reply", json={"text": "More."}).status_code == 409


@pytest.mark.parametrize(
    ("fault", "error", "runs"),
    [
        ("broken_json", "invalid_json", 1),
        ("missing_argument", "invalid_arguments", 1),
        ("extra_argument", "invalid_arguments", 1),
        ("unknown_tool", "unknown_tool", 1),
        ("timeout", "timeout", 1),
        ("tool_error", "tool_error", 1),
        ("huge_result", None, 1),
        ("hostile_result", None, 2),
    ],
)
def test_a_fault_strikes_the_next_call_only_and_is_marked(api, fault, error, runs):
    session = api.chat(api.tool("act", CITY), fault=fault)
    session.turn(text="No call yet.")

    done = session.turn(*[chat(("act", {"city": "Oslo"}))] * 2)

    assert (done.errors, done.values[1]) == ([error, None], {"city": "Oslo", "runs": runs})
    assert [step["injected"] for step in done["steps"] if step.get("injected")] == [fault]
    assert session.sent_results()[0] == done.results[0]["content"]
    assert session.read()["fault"] is None


@pytest.mark.parametrize("dialect", APIS)
def test_every_api_is_sent_the_call_as_it_was_injected(api, dialect):
    session = api.chat(api.tool("act", CITY), api=dialect, fault="extra_argument")

    assert session.turn(reply(dialect, ("act", {"city": "Oslo"}))).last["kind"] == "final_answer"
    assert api.service.asked[-1].body.count(b"admin") == 2
