"""Calls, and how each ends. The loop and the exported program are both held to this one table."""

import json

from tests.support.api import schema

RUNS = None
ECHO = "def {name}(**arguments):\n    return arguments"


def _ruled(**rule):
    return {"rules": [{"field": "x", **rule}]}


def _typed(field, **more):
    return {"parameters": schema(x=field) | more}


def _returning(expression, **fields):
    return {"source": "import datetime\ndef {name}():\n    return " + expression, **fields}


_TEXT = {"type": "string"}
_STOCK = {"type": "object", "properties": {"stock": {"type": "integer", "default": 900}}}

TOOLS = {
    "anything": {},
    "at_most_50": _ruled(op="<=", value=50),
    "after_new_year": _ruled(op=">", value="2030-01-01"),
    "text_at_most_500": _typed(_TEXT) | _ruled(op="<=", value="0500"),
    "text_before_noon": _typed(_TEXT) | _ruled(op="<", value="12:00"),
    "text_until_then": _typed(_TEXT) | _ruled(op="<=", value="2030-01-01T12:00:00Z"),
    "grade_c_or_better": _typed(_TEXT) | _ruled(op="<=", value="c"),
    "not_those_ids": _typed(_TEXT) | _ruled(op="!=", value="10042, 10043"),
    "not_that_id": _typed(_TEXT) | _ruled(op="!=", value="'10042'"),
    "is_1": _ruled(op="==", value=1),
    "is_not_1": _ruled(op="!=", value=1),
    "is_list_of_1": _ruled(op="==", value=[1]),
    "in_list": _ruled(op="in", value=["eu", 0]),
    "is_user": _ruled(op="==", value_from="user"),
    "first_is_small": {"rules": [{"field": "x.0.n", "op": "<", "value": 5}]},
    "nested_is_small": {"rules": [{"field": "x.n", "op": "<", "value": 5}]},
    "for_admins": {"roles": ["admin"]},
    "small_stock": _typed({"$ref": "#/$defs/Item"}, **{"$defs": {"Item": _STOCK}})
    | {"rules": [{"field": "x.stock", "op": "<", "value": 100}]},
    "with_stock": _typed({"type": "array", "items": _STOCK}),
    "bounded": _typed({"type": "number", "maximum": 50}),
    "whole": _typed({"type": "integer"}),
    "five_digits": _typed({"type": "string", "pattern": r"^\d{5}$"}),
    "letters": _typed({"type": "string", "pattern": r"^\p{L}+$"}),
    "cents": _typed({"multipleOf": 0.01}),
    "instant": _typed({"type": "string", "format": "date-time"}),
    "card": _typed({"type": "string"}) | {"sensitive": ["x"]},
    "dated": _returning(
        "{{'on': datetime.date(2030, 1, 2), 'ids': (1,)}}",
        result_schema=schema(on={"type": "string"}, ids={"type": "array"}),
    ),
    "misshapen": _returning("{{'n': True}}", result_schema=schema(n={"type": "integer"})),
    "long": _returning("{{'total': 1, 'text': 'é' * 500}}", max_result_bytes=128),
    "canned": {"implementation": {"kind": "mock", "cases": [{"when": {"x": 1}, "result": {"ok": True}}]}},
}

_BY_VALUE = {
    "at_most_50": {RUNS: [50, -1, 49.5], "denied": [51, "10", True, None, [1]]},
    "after_new_year": {
        RUNS: ["2030-01-02", "2030-01-02T08:00Z"],
        "denied": ["2030-01-01", "2030-01-01T23:00", "9/9/1999", "tomorrow", 5],
    },
    "text_at_most_500": {RUNS: ["500", "60"], "denied": ["01000", "$100", "1,000", ""]},
    "text_before_noon": {RUNS: ["09:30"], "denied": ["12:00", "1 pm", "0900"]},
    "text_until_then": {
        RUNS: ["2030-01-01T13:00:00+02:00"],
        "denied": ["2030-01-01T11:00:00-05:00", "2030-01-01T11:00"],
    },
    "grade_c_or_better": {RUNS: ["B", "c"], "denied": ["F", "1"]},
    "not_those_ids": {RUNS: ["10044", "1004"], "denied": ["10042", "10043", "10042, 10043"]},
    "not_that_id": {RUNS: ["10043"], "denied": ["10042"]},
    "is_1": {RUNS: [1, 1.0], "denied": [True, "1"]},
    "is_not_1": {RUNS: [True, None], "denied": [1, 1.0]},
    "is_list_of_1": {RUNS: [[1]], "denied": [[True]]},
    "in_list": {RUNS: ["eu", 0], "denied": ["e", False]},
    "is_user": {RUNS: ["42", 42], "denied": ["43", None, [42]]},
    "first_is_small": {RUNS: [[{"n": 1}]], "denied": [[{"n": 9}], []]},
    "small_stock": {RUNS: [{"stock": 1}], "denied": [{}]},
    "with_stock": {RUNS: [[{}, {"stock": 1}]]},
    "bounded": {RUNS: [50], "invalid_arguments": [51, True]},
    "whole": {RUNS: [2.0], "invalid_arguments": [2.5, False]},
    "five_digits": {RUNS: ["10042"], "invalid_arguments": ["10042\n", "١٢٣٤٥"]},
    "letters": {RUNS: ["Łódź"], "invalid_arguments": ["a1"]},
    "cents": {RUNS: [19.99], "invalid_arguments": [19.999]},
    "instant": {RUNS: ["2030-01-01T00:00:00Z"], "invalid_arguments": ["tomorrow"]},
    "card": {"invalid_arguments": ["••••"]},
    "canned": {RUNS: [1], "tool_error": [True]},
}

# A tool, its arguments as text, and the error's code.
CASES = [
    *(
        (tool, json.dumps({"x": value}), code)
        for tool, endings in _BY_VALUE.items()
        for code, values in endings.items()
        for value in values
    ),
    ("at_most_50", "{}", "denied"),
    ("is_not_1", "{}", "denied"),
    ("nested_is_small", '{"x": {"n": 1}}', RUNS),
    ("nested_is_small", '{"x.n": 1, "x": {"n": 9}}', "denied"),
    ("for_admins", '{"role": "admin"}', "denied"),
    ("whole", '{"y": 1}', "invalid_arguments"),
    ("missing", "{}", "unknown_tool"),
    ("misshapen", "{}", "invalid_result"),
    ("dated", "{}", RUNS),
    ("long", "{}", RUNS),
    ("bounded", '{"x": NaN}', "invalid_json"),
    ("at_most_50", '{"x": -Infinity}', "invalid_json"),
    ("anything", '{"x": ' + "[" * 70 + "]" * 70 + "}", "invalid_json"),
]
HALF_A_CHARACTER = [("anything", '{"x": "\\ud800"}', "invalid_json")]
REPEATED_KEYS = [
    ("at_most_50", '{"x": 900, "x": 1}', "invalid_json"),
    ("anything", '{"x": [{"a": 1, "a": 2}]}', "invalid_json"),
]
ONLY_AS_TEXT = [
    ("anything", "", RUNS),
    *(("anything", text, "invalid_json") for text in ('{"x": 1e999}', '{"x":', "{}{}", '"{}"', "[]", "null")),
]
CASES += HALF_A_CHARACTER + REPEATED_KEYS + ONLY_AS_TEXT


def spellable_in(dialect):
    """Three APIs carry arguments as an object inside their reply, which rules some faults out."""
    impossible = {
        "anthropic": ONLY_AS_TEXT,
        "gemini": ONLY_AS_TEXT + REPEATED_KEYS,
        "gemini-interactions": ONLY_AS_TEXT + REPEATED_KEYS + HALF_A_CHARACTER,
    }.get(dialect, [])
    return [case for case in CASES if case not in impossible]


def session_of(client, **options):
    tools = [
        client.tool(name, **fields | {"source": fields.get("source", ECHO).format(name=name)})
        for name, fields in TOOLS.items()
    ]
    return client.chat(*tools, identity={"user": "42"}, **options)


def calls(cases):
    return [(tool, arguments) for tool, arguments, _ in cases]


def outcomes(cases, codes):
    """The cases as they did end, to compare with how they should."""
    return [(tool, arguments, code) for (tool, arguments, _), code in zip(cases, codes, strict=True)]
