import pytest

from tests.support.api import schema
from tests.support.replies import chat

CITY = schema("city", city={"type": "string"}, unit={"enum": ["c", "f"], "default": "c"})


@pytest.mark.parametrize(
    ("name", "arguments", "code", "told"),
    [
        ("nope", {}, "unknown_tool", "offered: weather"),
        ("weather", {}, "invalid_arguments", "city is required"),
        ("weather", "", "invalid_arguments", "city is required"),
        (
            "weather",
            {"city": "Oslo", "admin": True},
            "invalid_arguments",
            "admin is not allowed; expected: city, unit",
        ),
        ("weather", '{"city":', "invalid_json", "ends too early"),
        ("weather", '{"city":"a"}{"city":"b"}', "invalid_json", "more follows the first JSON value"),
        ("weather", '"{\\"city\\":\\"Oslo\\"}"', "invalid_json", "encoded twice"),
        ("weather", '{"city":"a","city":"b"}', "invalid_json", "appears twice"),
        ("weather", '{"city":NaN}', "invalid_json", "NaN"),
        ("weather", '["Oslo"]', "invalid_json", "an array"),
        ("weather", "null", "invalid_json", "null"),
    ],
)
def test_a_refused_call_runs_no_code_and_the_model_is_told_why(api, name, arguments, code, told):
    session = api.chat(api.tool("weather", CITY))

    done = session.turn(chat((name, arguments)), chat(("weather", {"city": "a}{b"})))

    assert done.errors == [code, None]
    assert told in done.values[0]["message"]
    assert done.values[1] == {"city": "a}{b", "unit": "c", "runs": 1}
    assert session.sent_results() == [result["content"] for result in done.results]
    if isinstance(arguments, str):
        assert done.of("tool_call")[0]["raw_arguments"] == arguments


def test_identity_comes_from_the_session_and_not_from_arguments(api):
    session = api.chat(api.tool("refund", roles=["manager"]), identity={"role": "agent"})

    assert session.turn(chat(("refund", {"role": "manager"}))).errors == ["denied"]
    session.change(identity={"role": "manager"})
    assert session.turn(chat(("refund", {}))).values == [{"runs": 1}]


@pytest.mark.parametrize(
    ("rule", "allowed", "denied"),
    [
        ({"op": "<=", "value": 50}, [50, -1, 49.5], [51, "10", True, None]),
        ({"op": ">", "value": "2030-01-01"}, ["2030-01-02"], ["2030-01-01", 5]),
        ({"op": "==", "value": 1}, [1, 1.0], [True, "1"]),
        ({"op": "!=", "value": "root"}, ["ann", None], ["root"]),
        ({"op": "in", "value": ["eu", 0]}, ["eu", 0], ["e", False]),
        ({"op": "==", "value_from": "user"}, ["42", 42], ["43", None]),
    ],
)
def test_a_rule_states_what_is_allowed(api, rule, allowed, denied):
    tool = api.mock("act", rules=[{"field": "order.x", "reason": "not for you", **rule}])
    calls = [("act", {"order": {"x": value}}) for value in allowed + denied] + [("act", {"order": {}})]

    done = api.chat(tool, identity={"user": "42"}).turn(chat(*calls))

    assert done.errors == [None] * len(allowed) + ["denied"] * (len(denied) + 1)
    assert "not for you" in done.results[-1]["content"]


def test_a_rule_is_judged_after_defaults_are_filled_in(api):
    parameters = schema(cents={"type": "integer", "default": 900})
    tool = api.tool("pay", parameters, rules=[{"field": "cents", "op": ">=", "value": 900}])

    assert api.chat(tool).turn(chat(("pay", {}))).values == [{"cents": 900, "runs": 1}]


def test_only_guarded_tools_get_an_authorization_step(api):
    done = api.chat(api.mock("free"), api.mock("guarded", roles=["agent"])).turn(
        chat(("free", {}), ("guarded", {}))
    )

    assert [step["call"] for step in done.of("authorization")] == [done.of("tool_call")[1]["call"]]
