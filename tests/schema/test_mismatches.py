import pytest

from tests.support.api import schema

TEXT = {"type": "string"}
LINES = {"type": "array", "items": {"$ref": "#/$defs/Line"}}
ORDER = schema("id", id=TEXT, unit={"enum": ["kg", "g"], "default": "g"}, lines=LINES) | {
    "$defs": {"Line": schema(sku=TEXT)}
}
CODES = {"rule_field", "rule_value", "sensitive_path", "signature", "mock_case", "bad_default"}


def rule(field, op="==", value="x"):
    return {"rules": [{"field": field, "op": op, "value": value}]}


def case(**when):
    return {"implementation": {"kind": "mock", "cases": [{"when": when}]}}


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        (rule("id", "!=", 10042), []),
        (rule("lines.0.sku"), []),
        (rule("anything") | {"parameters": {"type": "object"}}, []),
        (rule("id") | {"parameters": {"anyOf": [schema(id=TEXT), schema(name=TEXT)]}}, []),
        (rule("idd"), ["A rule names idd, which is not a parameter"]),
        (rule("idd") | {"parameters": {"properties": {"id": TEXT}}}, ["A rule names idd"]),
        (rule("lines.sku"), ["A rule names lines.sku"]),
        (rule("id.last"), ["A rule names id.last"]),
        (rule("lines", "!="), ['The rule on lines cannot be judged: it compares an array with "x"']),
        (rule("unit", "!=", "kgs"), ['A rule compares unit with "kgs", which it can never be']),
        ({"sensitive": ["id", "lines.sku"]}, []),
        ({"sensitive": ["id.last"]}, ["id.last is marked as sensitive, but is not a parameter"]),
        ({"source": "def act(id, unit, lines=None): pass"}, []),
        ({"source": "def act(id, unit): pass"}, ["The function act does not take the parameter lines"]),
        ({"source": "def act(lines, **rest): pass"}, ["The function act needs lines, which is optional"]),
        (
            {"source": "def do(*, who, **rest): pass\nact = do"},
            ["The function act needs who, which is not a"],
        ),
        ({"source": "def act(id, /, **rest): pass"}, ["The function act takes id only by position"]),
        (case(id="1", unit="g"), []),
        (case(id=1), ["A mock case expects id to be a number"]),
        (case(idd="1"), ["A mock case names idd"]),
        (
            {
                "parameters": schema(a=schema(n={"$ref": "#/$defs/N", "default": 0}))
                | {"$defs": {"N": {"minimum": 1}}}
            },
            ["The default of a.n breaks its own schema: it must be at least 1"],
        ),
    ],
)
def test_the_api_accepts_a_mismatch_and_its_advice_names_it(api, fields, told):
    tool = api.tool("act", **{"parameters": ORDER} | fields)

    found = [
        each["message"] for each in api.ok(f"tools/{tool['id']}/advice")["items"] if each["code"] in CODES
    ]

    assert len(found) == len(told)
    assert all(map(str.startswith, found, told)), found
