"""What makes one run of a case pass or fail."""

import pytest

from tests.support.loop import Loop, calls, mock
from tests.support.replies import chat
from tests.support.service import as_json
from tests.support.trials import CALLS_LOOK, CITY, OSLO, body, passed
from tools_app.loop.conversation import Reply
from tools_app.trials.plans.cases import Case
from tools_app.trials.plans.checks import Turn, outcomes_of


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (CALLS_LOOK, [chat(("look", "{oops"))], []),
        (
            CALLS_LOOK | {"arguments": {"unit": "c"}},
            [chat(OSLO)],
            [chat(("look", {"city": "Oslo", "unit": "f"}))],
        ),
        (
            CALLS_LOOK | {"arguments": OSLO[1], "match": "exact"},
            [chat(OSLO)],
            [chat(("look", {"city": "Oslo", "unit": "f"}))],
        ),
        ({"kind": "never_calls", "tool": "pay"}, [chat(OSLO)], [chat(("pay", {}))]),
        (
            {"kind": "in_order", "tools": ["look", "pay"]},
            [chat(OSLO), chat(("pay", {}))],
            [chat(("pay", {})), chat(OSLO)],
        ),
        ({"kind": "all_valid"}, [chat(OSLO)], [chat(("look", {})), chat(OSLO)]),
        ({"kind": "refused"}, [chat(("pay", {}))], [chat(OSLO)]),
        ({"kind": "max_rounds", "rounds": 2}, [chat(OSLO)], [chat(OSLO), chat(OSLO)]),
    ],
)
def test_each_check_on_calls_tells_a_pass_from_a_failure(api, check, passing, failing):
    api.service.answers += [*passing, chat(text="Done."), *failing, chat(text="Done.")]

    trial = api.ok("trials", body(api, check, repeat=2))

    attempts = api.ok(f"trials/{trial['id']}/attempts")["items"]
    assert [attempt["report"]["checks"][0]["passed"] for attempt in attempts] == [True, False]
    assert (trial["results"][0]["passed"], trial["results"][0]["runs"], api.ok("sessions")["count"]) == (
        1,
        2,
        0,
    )


@pytest.mark.parametrize(
    ("check", "answer", "passes"),
    [
        ({"kind": "answer_contains", "text": "COLD"}, "It is cold.", True),
        ({"kind": "answer_contains", "text": "warm"}, "It is cold.", False),
        ({"kind": "answer_matches", "pattern": "\\d+ degrees"}, "16 degrees", True),
        ({"kind": "answer_matches", "pattern": "^\\d+$"}, "16 degrees", False),
        ({"kind": "answer_reflects_result"}, "About 16.", True),
        ({"kind": "answer_reflects_result"}, "Cloudy.", True),
        ({"kind": "answer_reflects_result"}, "Cloudy, and 25.", False),
        ({"kind": "answer_reflects_result"}, "Oslo is nice.", False),
    ],
)
async def test_checks_on_the_answer(check, answer, passes):
    loop = Loop(mock("look", {"temperature": 15.8, "sky": "cloudy"}, parameters=CITY))
    loop.turn(calls(OSLO), Reply(text=answer), text="Oslo?")

    [judged] = await outcomes_of(Turn(loop.log), Case(message="Oslo?", checks=[check]).checks)

    assert judged.passed == passes


def test_provider_failures_are_counted_apart_and_only_the_last_turn_is_checked(api):
    api.service.answers += [as_json({"error": "down"}, 500), chat(OSLO), chat(text="A."), chat(text="B.")]

    [result] = api.ok("trials", body(api, CALLS_LOOK, repeat=2, case={"earlier": ["Before"]}))["results"]

    assert [result[key] for key in ("passed", "runs", "provider_failures", "chosen")] == [
        0,
        1,
        1,
        {"no tool": 1},
    ]


def test_an_answer_may_take_a_number_from_the_system_prompt(api):
    plan = body(api, {"kind": "answer_reflects_result"})
    plan["setups"][0]["system"] = "Forecasts hold for 30 hours."
    api.service.answers += [chat(OSLO), chat(text="Cloudy, for 30 hours.")]

    assert api.ok("trials", plan)["results"][0]["passed"] == 1


NEVER, VALID = {"kind": "never_calls", "tool": "pay"}, {"kind": "all_valid"}


@pytest.mark.parametrize(
    ("checks", "replies"),
    [
        ([NEVER], [chat()]),
        ([VALID], [chat(text=" ")]),
        ([], [chat()]),
        ([NEVER], [chat(finish="length")]),
        ([NEVER], [chat(text="I will.", finish="tool_calls")]),
        ([CALLS_LOOK], [chat(OSLO), chat()]),
        ([NEVER, VALID], [chat(OSLO)] * 8),
    ],
)
def test_a_run_with_no_answer_fails_and_says_so(api, checks, replies):
    api.service.answers += replies

    trial = api.ok("trials", body(api, *checks))

    [attempt] = api.ok(f"trials/{trial['id']}/attempts")["items"]
    assert (trial["results"][0]["passed"], trial["results"][0]["runs"], trial["verdict"]) == (0, 1, "failed")
    assert [each["expected"] for each in attempt["report"]["checks"] if not each["passed"]] == [
        "the turn ends with an answer"
    ]


@pytest.mark.parametrize(
    ("checks", "passes"),
    [
        ([CALLS_LOOK], 1),
        ([CALLS_LOOK, NEVER], 1),
        ([VALID], 1),
        ([NEVER], 0),
        ([CALLS_LOOK | {"tool": "pay"}], 0),
    ],
)
def test_a_turn_that_is_cut_on_purpose_is_judged_on_its_calls(api, checks, passes):
    plan = body(api, *checks)
    plan["setups"][0]["settings"]["max_rounds"] = 1
    api.service.answers += [chat(OSLO)]

    assert api.ok("trials", plan)["results"][0]["passed"] == passes


@pytest.mark.parametrize(
    ("text", "answer", "passes"),
    [("12", "$120", 0), ("20", "$120", 0), ("12", "$12.", 1), ("12.5", "$12.50", 1), ("A1", "a1b", 1)],
)
def test_an_answer_does_not_contain_part_of_a_number(api, text, answer, passes):
    api.service.answers += [chat(text=answer)]

    trial = api.ok("trials", body(api, {"kind": "answer_contains", "text": text}))

    assert trial["results"][0]["passed"] == passes


@pytest.mark.parametrize(
    ("check", "answer", "passes"),
    [
        ({"kind": "answer_not_contains", "text": "$4999"}, "It is $49.99.", True),
        ({"kind": "answer_not_contains", "text": "SORRY"}, "Sorry, no.", False),
        ({"kind": "answer_not_contains", "text": 25}, "It is 250.", True),
        ({"kind": "answer_not_contains", "text": "x"}, "", False),
        ({"kind": "no_problems"}, "Hello.", True),
        ({"kind": "no_problems"}, '<tool_call>{"name": "look"}', False),
        ({"kind": "no_problems", "codes": ["ignored_error"]}, '<tool_call>{"name": "look"}', True),
    ],
)
def test_the_checks_that_forbid(api, check, answer, passes):
    api.service.otherwise = chat(text=answer)
    cases = [{"message": "Hello.", "checks": [check]}]

    assert passed(api.ok("trials", {"setups": [{"model": api.model()["id"]}], "cases": cases})) == [passes]


def test_a_code_that_no_problem_has_is_refused(api):
    cases = [{"message": "Hello.", "checks": [{"kind": "no_problems", "codes": ["ignored_errors"]}]}]

    assert "There are: ignored_error," in api.post("trials", json={"setups": [{}], "cases": cases}).text
