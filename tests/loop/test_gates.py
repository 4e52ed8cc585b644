import pytest

from tests.support import gate_cases
from tests.support.api import schema
from tests.support.loop import Loop, calls, counter, mock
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
def test_a_refused_call_runs_no_code_and_the_model_is_told_why(name, arguments, code, told):
    session = Loop(counter("weather", CITY))

    done = session.turn(calls((name, arguments)), calls(("weather", {"city": "a}{b"})))

    assert done.errors == [code, None]
    assert told in done.values[0]["message"]
    assert done.values[1] == {"city": "a}{b", "unit": "c", "runs": 1}
    assert session.sent_results() == [result["content"] for result in done.results]
    if isinstance(arguments, str):
        assert done.of("tool_call")[0]["raw_arguments"] == arguments


def test_identity_comes_from_the_session_and_not_from_arguments():
    session = Loop(counter("refund", roles=["manager"]), identity={"role": "agent"})

    assert session.turn(calls(("refund", {"role": "manager"}))).errors == ["denied"]
    session.change(identity={"role": "manager"})
    assert session.turn(calls(("refund", {}))).values == [{"runs": 1}]


def test_each_call_in_the_table_runs_or_is_refused(api):
    session = gate_cases.session_of(api)

    done = session.turn(chat(*gate_cases.calls(gate_cases.CASES)))

    assert gate_cases.outcomes(gate_cases.CASES, done.errors) == gate_cases.CASES


def test_a_denied_call_gets_the_rules_own_reason_and_its_field_is_marked():
    tool = mock("act", rules=[{"field": "order.x", "op": "<", "value": 1, "reason": "not for you"}])

    done = Loop(tool).turn(calls(("act", {"order": {"x": 1}})))

    assert (done.values[0]["message"], done.of("authorization")[0]["path"]) == ("not for you", "/order/x")


def test_a_rule_is_judged_after_defaults_are_filled_in():
    parameters = schema(cents={"type": "integer", "default": 900})
    tool = counter("pay", parameters, rules=[{"field": "cents", "op": ">=", "value": 900}])

    assert Loop(tool).turn(calls(("pay", {}))).values == [{"cents": 900, "runs": 1}]


def test_only_guarded_tools_get_an_authorization_step():
    done = Loop(mock("free"), mock("guarded", roles=["agent"])).turn(calls(("free", {}), ("guarded", {})))

    assert [step["call"] for step in done.of("authorization")] == [done.of("tool_call")[1]["call"]]


@pytest.mark.parametrize(
    ("op", "value", "allowed", "denied"),
    [
        ("!=", 10042, ["10043"], ["10042"]),
        ("!=", 1.5, ["2", "x"], ["1.5", "1.50"]),
        ("in", [1, 2], ["1"], ["3"]),
        ("<=", 5000, ["5000", "900", "12.50"], ["10000", "5000.01", "", "1e9"]),
        ("!=", ["a"], [], ["a", "b"]),
    ],
)
def test_a_rule_on_text_holds_whatever_type_its_value_was_saved_in(op, value, allowed, denied):
    rules = [{"field": "it", "op": op, "value": value}]
    tool = counter("act", schema(it={"type": "string"}), rules=rules)

    done = Loop(tool).turn(calls(*[("act", {"it": each}) for each in allowed + denied]))

    assert done.errors == [None] * len(allowed) + ["denied"] * len(denied)


def test_a_value_that_a_rule_cannot_compare_is_not_said_to_break_it():
    rules = [{"field": "at", "op": "<", "value": "09:30", "reason": "too late"}]
    tool = counter("book", schema(at={"type": "string"}), rules=rules)

    done = Loop(tool).turn(calls(("book", {"at": "9:00"}), ("book", {"at": "10:00"})))

    unreadable, late = (step["reason"] for step in done.of("authorization"))
    assert (unreadable.startswith("at cannot be compared"), late) == (True, "too late")


@pytest.mark.parametrize(
    ("parameters", "received"),
    [
        (schema(n={"type": "integer", "maximum": 10, "default": 999}, m={"default": 1}), {"m": 1}),
        (schema(n={"type": "string", "default": None}), {}),
        (schema(n={"type": "string", "pattern": "^a", "default": "b"}, m={"default": 1}), {"m": 1}),
        (schema(n={"$ref": "#/$defs/N", "maximum": 1}) | {"$defs": {"N": {"default": 5}}}, {}),
        (schema(n={"default": 1}, m={}) | {"dependentRequired": {"n": ["m"]}}, {}),
    ],
)
def test_a_default_that_would_break_the_schema_is_not_filled_in(parameters, received):
    assert Loop(counter("a", parameters)).turn(calls(("a", {}))).values == [received | {"runs": 1}]
