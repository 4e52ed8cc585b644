import json

import pytest

from tests.support.api import schema
from tests.support.replies import APIS, chat

ORDER = schema("id", reasoning={"type": "string", "nullable": True}, id={"type": "string", "x-kept": 1})
HEAD = {"name": "find_order", "description": "Find one order."}
FLAT = HEAD | {"parameters": ORDER}


@pytest.fixture
def imported(api):
    def imported(content):
        response = api.upload("tools/import", content)
        assert response.is_success, response.text
        return response.json()

    return imported


@pytest.mark.parametrize(
    "content",
    [
        FLAT,
        {"model": "m", "messages": [], "tools": [{"type": "function", "function": FLAT}]},
        {"functions": [FLAT]},
        [{"type": "function", **FLAT, "strict": True}],
        [HEAD | {"input_schema": ORDER}],
        {"jsonrpc": "2.0", "result": {"tools": [HEAD | {"inputSchema": ORDER}]}},
        {"tools": [{"function_declarations": [HEAD | {"parameters_json_schema": ORDER}]}]},
        "\n".join([json.dumps({"body": {"tools": [FLAT]}})] * 3),
    ],
)
def test_every_shape_gives_the_same_tool_with_its_schema_to_the_letter(imported, content):
    answer = imported(content)

    [tool] = answer["tools"]
    assert json.dumps({key: tool[key] for key in FLAT}) == json.dumps(FLAT)
    assert (answer["problems"], answer["notes"]) == ([], [])


@pytest.mark.parametrize(
    ("written", "legal"),
    [
        ({"type": "float"}, {"type": "number"}),
        ({"type": "tuple", "items": {"type": "dict"}}, {"type": "array", "items": {"type": "object"}}),
        ({"type": "any", "default": {"type": "dict"}}, {"default": {"type": "dict"}}),
        (
            {"type": "integer", "minimum": 0, "exclusiveMinimum": True},
            {"type": "integer", "exclusiveMinimum": 0},
        ),
        ({"type": "string", "required": False}, {"type": "string"}),
    ],
)
def test_a_common_but_illegal_form_is_converted_with_a_note(imported, written, legal):
    answer = imported({"name": "a", "parameters": {"type": "object", "properties": {"type": written}}})

    assert answer["tools"][0]["parameters"]["properties"] == {"type": legal}
    assert answer["notes"]


def test_geminis_own_schemas_become_json_schema(imported):
    field = {"type": "ARRAY", "min_items": "1", "nullable": True, "items": {"type": "STRING"}}

    [tool] = imported({"name": "a", "parameters": {"type": "OBJECT", "properties": {"n": field}}})["tools"]

    assert tool["parameters"]["properties"]["n"] == {
        "type": ["array", "null"],
        "items": {"type": "string"},
        "minItems": 1,
    }


def test_illegal_names_become_legal_and_stay_distinct(imported):
    tools = imported([{"name": name} for name in ("math.sum", "math_sum", "math sum", "3d", "x" * 70)])[
        "tools"
    ]

    assert [tool["name"] for tool in tools] == ["math_sum_2", "math_sum", "math_sum_3", "_3d", "x" * 64]


def test_one_bad_tool_does_not_sink_the_file(imported):
    bad = [
        {"name": "b", "parameters": {"required": 5}},
        {"type": "web_search"},
        7,
        {"name": "c", "description": 5},
    ]

    answer = imported([*bad, FLAT])

    assert ([tool["name"] for tool in answer["tools"]], len(answer["problems"])) == (["find_order"], 4)


def test_a_definition_gets_a_mock_that_fits_its_result_schema(api, imported):
    [tool] = imported(
        HEAD | {"inputSchema": {}, "outputSchema": schema("n", n={"type": "integer", "minimum": 3})}
    )["tools"]

    assert api.chat(tool).turn(chat(("find_order", {}))).values == [{"n": 3}]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("Dear diary", "No tool"),
        ({"name": "my-package", "version": "1.0"}, "No tool"),
        ({"swagger": "2.0"}, "OpenAPI 2.0"),
        ({"format": "tool-playground/tools", "version": 2, "tools": []}, "newer"),
        ([{"name": f"t{n}"} for n in range(10_001)], "at most 10,000"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(api, content, told):
    assert told in api.upload("tools/import", content).json()["message"]


@pytest.mark.parametrize("shape", [*APIS, "mcp", "playground"])
def test_an_export_imports_again(api, imported, shape):
    before = api.ok("tools")["items"]

    after = imported(api.get("tools/export", params={"format": shape}).content)["tools"]

    kept = before[0].keys() - {"id"} if shape == "playground" else FLAT.keys()
    assert json.dumps([[tool[key] for key in kept] for tool in after]) == json.dumps(
        [[tool[key] for key in kept] for tool in before]
    )


FUNCTIONS = '''
import math
import requests
from typing import Annotated, Literal, Optional
from pydantic import Field

RATE = 2

class Stop(TypedDict):
    city: str

def _rounded(value):
    return math.ceil(value)

@mcp.tool()
def price_trip(stops: list[Stop], mode: Literal["bus", "rail"] = "bus", note: Optional[str] = None,
               seats: int = Field(1, ge=1), *, km: Annotated[float, "How far."]) -> dict:
    """Price a trip.

    DOCUMENTED
    """
    return {"price": _rounded(km * RATE * seats), "stops": len(stops)}

@tool
def fetch(url: str):
    return requests.get(url)
'''


@pytest.mark.parametrize(
    "documented",
    [
        "Args:\n        stops (list): Where to\n            stop: in order.\n\n    Returns:\n        price: cents",
        ":param list stops: Where to\n        stop: in order.\n    :returns: cents",
        "Parameters\n    ----------\n    stops : list\n        Where to\n        stop: in order.\n"
        "\n    Returns\n    -------\n    dict",
    ],
)
def test_a_python_function_becomes_schema_and_implementation(api, imported, documented):
    answer = imported(FUNCTIONS.replace("DOCUMENTED", documented))

    trip, fetch = answer["tools"]
    assert (trip["description"], trip["parameters"]["required"]) == ("Price a trip.", ["stops", "km"])
    assert trip["parameters"]["properties"] == {
        "stops": {
            "type": "array",
            "items": {"$ref": "#/$defs/Stop"},
            "description": "Where to stop: in order.",
        },
        "mode": {"type": "string", "enum": ["bus", "rail"], "default": "bus"},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
        "seats": {"type": "integer", "minimum": 1, "default": 1},
        "km": {"type": "number", "description": "How far."},
    }
    done = api.chat(trip).turn(chat(("price_trip", {"stops": [{"city": "Oslo"}], "km": 1.2})))
    assert done.values == [{"price": 3, "stops": 1}]
    assert fetch["implementation"]["kind"] == "mock"
    assert "requests" in answer["notes"][-1]["message"]


def test_definitions_beside_functions_take_the_code_of_their_name(api, imported):
    [tool] = imported(f"def find_order(id):\n    return id * 2\n\ntools = [{FLAT!r}]")["tools"]

    assert tool["parameters"] == ORDER
    assert api.chat(tool).turn(chat(("find_order", {"id": "ab"}))).results[0]["content"] == "abab"


def test_code_in_a_python_list_costs_only_its_own_tool(imported):
    source = """tools = [
        {"name": "a", "description": "One " + "two"},
        {"name": "b", "parameters": Order.model_json_schema()},
        types.FunctionDeclaration(name="c", description="Three", parameters=None),
    ]"""

    answer = imported(source)

    assert [(tool["name"], tool["description"]) for tool in answer["tools"]] == [
        ("a", "One two"),
        ("c", "Three"),
    ]
    assert "line 3 holds code" in answer["problems"][0]["message"]


SHOP = '''
STOCK = {"tea": 10}
STOCK.update({"coffee": 3})
for name in ["milk"]:
    STOCK[name] = 1

def take(n: int):
    """Take tea."""
    STOCK["tea"] -= n
    result = dict(STOCK)
    return result

result = take(4)
if __name__ == "__main__":
    STOCK.clear()
'''


def test_a_function_comes_with_what_fills_its_tables_and_without_the_files_demo(api, imported):
    [tool] = imported(SHOP)["tools"]

    assert api.chat(tool).turn(chat(("take", {"n": 1}))).values == [{"tea": 9, "coffee": 3, "milk": 1}]


TYPED = """
class Known(TypedDict):
    id: int
    note: NotRequired[str]

class Filter(Known, total=False):
    colour: str
    size: Required[int]

def find(city: Annotated[str, Doc("The city")], n: Annotated[int, Gt(0)], where: Filter,
         tags: list = Field(default_factory=list)):
    return tags
"""


def test_markers_and_inheritance_decide_what_is_required(imported):
    parameters = imported(TYPED)["tools"][0]["parameters"]

    fields, where = parameters["properties"], parameters["$defs"]["Filter"]
    assert parameters["required"] == ["city", "n", "where"]
    assert [fields[name] for name in ("city", "n", "tags")] == [
        {"type": "string", "description": "The city"},
        {"type": "integer", "exclusiveMinimum": 0},
        {"type": "array", "default": []},
    ]
    assert (list(where["properties"]), where["required"]) == (
        ["id", "note", "colour", "size"],
        ["id", "size"],
    )


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "function", "function": FLAT | {"strict": True}}],
        [{"type": "function", "function": FLAT, "strict": True}],
        [{"type": "function", **FLAT, "strict": True}],
        [HEAD | {"input_schema": ORDER, "strict": True}],
        "@function_tool(strict_mode=True)\ndef find_order(id: str): pass",
    ],
)
def test_strict_is_kept_also_through_a_whole_export(api, imported, content):
    [tool] = imported(content)["tools"]

    [again] = imported(api.get("tools/export", params={"id": tool["id"]}).content)["tools"]

    assert (tool["strict"], again["strict"]) == (True, True)


def test_a_file_from_before_strict_is_read_and_written_as_it_was(api, imported):
    whole = FLAT | {"implementation": {"kind": "manual"}, "effect": "read", "confirm": False}
    file = {"format": "tool-playground/tools", "version": 1, "tools": [whole]}

    [tool] = imported(file)["tools"]

    assert (tool["strict"], api.ok(f"tools/export?id={tool['id']}")) == (False, file)


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        ({"cache_control": {"type": "ephemeral"}, "input_examples": [{}]}, "cache_control, input_examples"),
        ({"annotations": {"readOnlyHint": True, "title": "Find"}, "icons": None}, "annotations.title"),
        ({"implementation": {"kind": "manual"}, "id": "x", "rulez": [1]}, "rulez"),
    ],
)
def test_a_field_that_is_dropped_is_named(imported, extra, named):
    [note] = imported(FLAT | extra)["notes"]

    assert note["message"].endswith(f": {named}.")


@pytest.mark.parametrize(
    ("source", "kept", "left_out"),
    [
        ('def a():\n    "Does."\ndef b(): pass\ndef _c(): pass', ["a"], {"b": "no docstring"}),
        ('@tool\ndef _a(): pass\ndef b():\n    "Does."', ["_a"], {"b": "no @tool mark"}),
        ("@functools.cache\ndef a(): pass\ndef b(): pass", ["a", "b"], {}),
        ("def a(): pass\nclass Kit:\n    @tool\n    def b(self): pass", ["a"], {"b": "inside a class"}),
        (
            f"def find_order(id, reasoning=''): pass\ndef b(): pass\ncities = ['Oslo']\n"
            f"tools = [{FLAT!r}, {{'name': 'ping'}}, {{'type': 'web_search'}}]",
            ["find_order", "ping"],
            {"web_search": "built-in", "b": "No definition"},
        ),
    ],
)
def test_a_function_that_is_left_out_is_listed(imported, source, kept, left_out):
    answer = imported(source)

    assert [tool["name"] for tool in answer["tools"]] == kept
    assert [problem["name"] for problem in answer["problems"]] == list(left_out)
    assert all(left_out[problem["name"]] in problem["message"] for problem in answer["problems"])


@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ('tool("twice", description=TOLD, return_direct=True)', "twice"),
        ('mcp.tool(name="math.twice", description=TOLD, return_direct=True)', "math_twice"),
        ('function_tool(name_override="by-two", description_override=TOLD, return_direct=True)', "by-two"),
    ],
)
def test_a_decorator_names_and_describes_its_tool(api, imported, mark, name):
    answer = imported(f'TOLD = "Doubles."\n@{mark}\ndef double(n: int):\n    "For us."\n    return n * 2')

    [tool] = answer["tools"]
    assert (tool["name"], tool["description"]) == (name, "Doubles.")
    assert api.chat(tool).turn(chat((name, {"n": 4}))).values == [8]
    assert "return_direct was left out" in answer["notes"][0]["message"]


def test_a_new_name_never_takes_the_place_of_something_that_the_code_calls(imported):
    answer = imported('@tool("sum", description="Adds.")\ndef add(ns: list):\n    return sum(ns)')

    assert answer["tools"][0]["implementation"]["kind"] == "mock"
    assert "uses the name sum" in answer["notes"][0]["message"]


@pytest.mark.parametrize(
    "signature",
    [
        "ctx, n: int = 1",
        "ctx: RunContext[Deps], /, n: int = Field(1)",
        "n: int = 1, context: Optional[mcp.Context] = None",
        "n: int = 1,\n    *, who: Annotated[dict, InjectedState]",
    ],
)
@pytest.mark.parametrize("body", [" return n * 2", "\n    # Twice.\n    return n * 2"])
def test_a_context_parameter_is_not_an_argument(api, imported, signature, body):
    [tool] = imported(f"@tool\nasync def double({signature}):{body}")["tools"]

    assert list(tool["parameters"]["properties"]) == ["n"]
    assert api.chat(tool).turn(chat(("double", {"n": 4}))).values == [8]
    assert tool["implementation"]["source"].count("# Twice.") == body.count("# Twice.")


def test_a_parameter_that_only_sounds_like_a_context_stays(imported):
    source = "class Context(TypedDict):\n    city: str\ndef ask(context: str, ctx: int, where: Context): pass"

    assert imported(source)["tools"][0]["parameters"]["required"] == ["context", "ctx", "where"]


def test_code_that_needs_its_context_gets_a_mock_and_says_so(imported):
    answer = imported('def who(ctx: Context):\n    "Tells who."\n    return ctx.client_id')

    assert answer["tools"][0]["implementation"]["kind"] == "mock"
    assert "Its code uses ctx" in answer["notes"][-1]["message"]


@pytest.mark.parametrize("shape", ["openai-chat", "openai-responses", "anthropic"])
def test_strict_is_exported_in_each_vendors_shape_that_has_it(api, imported, shape):
    tools = imported([FLAT | {"strict": True}, FLAT | {"name": "loose"}])["tools"]

    file = api.get("tools/export", params={"format": shape, "id": [tool["id"] for tool in tools]})

    assert [tool["strict"] for tool in imported(file.content)["tools"]] == [True, False]
