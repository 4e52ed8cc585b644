"""Tools imported from Python source."""

import pytest

from tests.support.replies import chat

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
