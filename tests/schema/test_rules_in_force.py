import pytest

from tests.support.api import schema
from tools_app.loop.setup import OfferedTool
from tools_app.loop.values import MASK

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
DEFINITIONS = {"$defs": {"Id": TEXT, "Order": schema(id={"$ref": "#/$defs/Id"})}}


def in_force(parameters, field="it", **rule):
    tool = OfferedTool(name="a", parameters=parameters, implementation={}, rules=[{"field": field, **rule}])
    stored = tool.model_dump_json()
    rules = tool.rules_in_force
    assert tool.model_dump_json() == stored
    return [each.model_dump(exclude={"field"}, exclude_defaults=True) for each in rules]


@pytest.mark.parametrize(
    ("declared", "path"),
    [
        (TEXT, "it"),
        ({"type": ["string", "null"]}, "it"),
        ({"anyOf": [{"$ref": "#/$defs/Id"}, {"type": "null"}]}, "it"),
        ({"enum": ["10042", "10043"]}, "it"),
        ({"allOf": [{"minLength": 1}, TEXT]}, "it"),
        ({"anyOf": [{"$ref": "#/$defs/Order"}, {"type": "null"}]}, "it.id"),
        ({"type": "array", "items": {"$ref": "#/$defs/Order"}}, "it.0.id"),
        ({"type": "array", "prefixItems": [WHOLE, TEXT]}, "it.1"),
        ({"type": "object", "additionalProperties": TEXT}, "it.any"),
        (WHOLE, "dotted.name"),
    ],
)
def test_a_number_becomes_text_wherever_the_parameter_is_text(declared, path):
    parameters = schema(it=declared, **{"dotted.name": TEXT}) | DEFINITIONS

    assert in_force(parameters, path, op="!=", value=10042) == [{"op": "!=", "value": "10042"}]


@pytest.mark.parametrize(
    ("declared", "op", "value", "values"),
    [
        (TEXT, "in", [1, "b", True], [["1", "b", "true"]]),
        (WHOLE, "!=", "007", [7]),
        ({"type": "number"}, "<=", "1.50", [1.5]),
        ({"type": "boolean"}, "!=", "True", [True]),
        (TEXT, ">", "2030-01-01", ["2030-01-01"]),
        ({"type": ["string", "integer"]}, "!=", 7, [7, "7"]),
        ({}, "!=", "7", ["7", 7]),
        ({}, "==", 7, [7]),
        ({"type": ["string", "null"]}, "!=", None, [None]),
        (WHOLE, "!=", None, [None]),
    ],
)
def test_a_value_takes_the_parameters_type(declared, op, value, values):
    rules = in_force(schema(it=declared), op=op, value=value)

    assert repr([rule.get("value") for rule in rules]) == repr(values)
    assert {rule["op"] for rule in rules} == {op}


def test_a_bound_on_text_stays_a_number_since_as_text_10000_is_below_5000():
    assert in_force(schema(it=TEXT), op="<=", value=5000) == [
        {"op": "<=", "value": 5000, "reads_text_as_number": True}
    ]


def test_a_fraction_that_is_ruled_out_is_ruled_out_in_any_spelling():
    assert in_force(schema(it=TEXT), op="!=", value=1.5) == [
        {"op": "!=", "value": "1.5"},
        {"op": "!=", "value": 1.5, "reads_text_as_number": True},
    ]


@pytest.mark.parametrize(
    ("declared", "rule"),
    [
        (WHOLE, {"op": "!=", "value": "5,000"}),
        (TEXT, {"op": "!=", "value": ["a", "b"]}),
        ({"type": "array"}, {"op": "!=", "value": "admin"}),
        ({"type": "array"}, {"op": "!=", "value_from": "user"}),
        ({"type": "boolean"}, {"op": "!=", "value": 1}),
        ({"type": "boolean"}, {"op": "<", "value": "true"}),
    ],
)
def test_a_rule_between_types_that_never_meet_allows_nothing_and_says_why(declared, rule):
    [closed] = in_force(schema(it=declared), **rule)

    assert (closed["op"], closed["value"]) == ("in", [])
    assert closed["reason"].startswith("the rule on it cannot be judged: it compares")


@pytest.mark.parametrize("op", ["!=", "<="])
def test_a_rule_whose_value_was_masked_allows_nothing(op):
    [closed] = in_force(schema(it=TEXT), op=op, value=MASK)

    assert closed == {
        "op": "in",
        "value": [],
        "reason": "the rule on it cannot be judged: its value was masked",
    }


@pytest.mark.parametrize(
    "parameters",
    [
        {"$ref": "#"},
        {"properties": 5, "anyOf": "x", "type": [{}]},
        {
            "$ref": "#/$defs/0",
            "$defs": {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(3000)},
        },
    ],
)
def test_a_schema_that_says_nothing_usable_leaves_the_rule_as_it_is(parameters):
    assert in_force(parameters, op="==", value=7) == [{"op": "==", "value": 7}]


@pytest.mark.parametrize("bound", ["5,000", "$50", "5k", "1e3", "1.2.3", "31/12/2030", "2030-13-01", "5 000"])
def test_an_unclear_bound_on_text_is_refused_when_saved_and_denies_if_it_was_stored(api, bound):
    tool = {"name": "a", "parameters": schema(it=TEXT), "implementation": {"kind": "mock", "default": 1}}
    tool["rules"] = [{"field": "it", "op": "<=", "value": bound}]

    refused = api.post("tools", json=tool)
    file = {"format": "tool-playground/tools", "version": 1, "tools": [tool]}
    [stored] = api.upload("tools/import", file).json()["tools"]
    tried = api.ok(f"tools/{stored['id']}/try", {"arguments": {"it": "0"}})

    assert (refused.status_code, "a plain number" in refused.text) == (422, True)
    assert "cannot be judged" in next(step["reason"] for step in tried["steps"] if "reason" in step)


def test_a_call_that_lacks_a_rules_field_is_told_so_and_the_author_is_warned(api):
    rules = [{"field": "it", "op": "<=", "value": 5, "reason": "over the limit"}]
    tool = api.mock("a", parameters=schema(it=WHOLE), rules=rules)

    steps = api.ok(f"tools/{tool['id']}/try", {})["steps"]

    assert [step["reason"] for step in steps if "reason" in step] == [
        "the call has no it, and a rule needs it"
    ]
    assert api.ok(f"tools/{tool['id']}/advice")["items"][0]["code"] == "rule_optional"
    for parameters in (schema("it", it=WHOLE), schema(it=WHOLE | {"default": 1})):
        api.ok(f"tools/{tool['id']}", tool | {"parameters": parameters}, "PUT")
        assert "rule_optional" not in api.get(f"tools/{tool['id']}/advice").text
