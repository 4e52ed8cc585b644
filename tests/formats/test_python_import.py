"""Tools imported from Python source."""

import json

import pytest

from tests.support.replies import chat
from tests.support.runs import CITY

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
    assert trip["description"].split("\n\n")[0] == "Price a trip."
    assert trip["parameters"]["required"] == ["stops", "km"]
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


TYPES = """
import datetime
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum, StrEnum, auto
from pydantic import BaseModel

class Unit(StrEnum):
    KG = auto()

class Guest(BaseModel):
    age: int

class Span(TypedDict):
    start: date

@dataclass
class Stay:
    start: date
    rooms: list[int] = field(default_factory=list)
    then: "Stay | None" = None

@dataclass
class LongStay(Stay):
    weeks: int = 1

Days = list[date]
"""
DAY = "2030-01-15"


@pytest.mark.parametrize(
    ("parameter", "code", "sent", "result"),
    [
        ("date", "it.weekday()", DAY, 1),
        ("datetime.datetime | None", "it.hour", f"{DAY}T09:30:00Z", 9),
        ("Optional[date]", "[it]", None, [None]),
        ("date = date(2031, 1, 1)", "it.year", ..., 2031),
        ("Annotated[Days, 'When.']", "[day.month for day in it]", [DAY], [1]),
        ("dict[int, tuple[date, int]]", "it[7][0].day", {"7": [DAY, 2]}, 15),
        ("set[int]", "sorted(it | {3})", [1], [1, 3]),
        ("Decimal", "[it * Decimal(3)]", 0.1, ["0.3"]),
        ("Span", "it['start'].year", {"start": DAY}, 2030),
        ("Stay", "[it.rooms, it.then.start.day]", {"start": DAY, "then": {"start": DAY}}, [[], 15]),
        ("Unit", "{'kg': 1000}[it]", "kg", 1000),
    ],
)
@pytest.mark.parametrize("body", [" ", '\n    """Uses it."""\n    '])
def test_a_function_gets_the_types_that_it_names(api, imported, parameter, code, sent, result, body):
    [tool] = imported(f"{TYPES}\ndef use(it: {parameter}):{body}return {code}")["tools"]

    assert api.chat(tool).turn(chat(("use", {} if sent is ... else {"it": sent}))).values == [result]


@pytest.mark.parametrize(
    ("parameter", "code", "reason"),
    [
        ("Unit", "it.value", "needs a real Unit"),
        ("Unit", "it == Unit.KG", "needs a real Unit"),
        ("list[Guest]", "[guest.age for guest in it]", "needs a real Guest"),
        ("LongStay", "it.start", "needs a real LongStay"),
        ("UUID", "it.hex", "needs a real UUID"),
        ("Stay | date", "it.start", "needs a real Stay or date"),
    ],
)
def test_code_that_needs_a_type_which_the_sandbox_cannot_make_gets_a_mock(imported, parameter, code, reason):
    answer = imported(f"{TYPES}\ndef use(it: {parameter}):\n    return {code}")

    assert answer["tools"][0]["implementation"]["kind"] == "mock"
    assert reason in answer["notes"][-1]["message"]


WEATHER = json.dumps(
    {"name": "weather", "description": "Sun 🌞", "strict": True, "parameters": CITY}, indent=1
)
DOUBLE = "def double(n: int):\n    return n * 2"


@pytest.mark.parametrize(
    "paste",
    [
        f"{WEATHER}\n\n{DOUBLE}",
        f"[{WEATHER}]\n{DOUBLE}",
        f"{DOUBLE}\n\n{WEATHER}",
        f"```json\n{WEATHER}\n```\n\n```python\n{DOUBLE}\n```",
    ],
)
def test_definitions_and_a_function_in_one_paste_are_both_offered(imported, paste):
    answer = imported(paste)

    assert [(tool["name"], tool["implementation"]["kind"]) for tool in answer["tools"]] == [
        ("weather", "mock"),
        ("double", "python"),
    ]
    assert (answer["tools"][0]["description"], answer["problems"]) == ("Sun 🌞", [])


def test_faulty_definitions_beside_a_function_are_not_passed_over(api):
    refused = api.upload("tools/import", f'{DOUBLE}\n{{"name": "a", "name": "b"}}')

    assert "starts at line 3 cannot be read" in refused.text


def test_a_pasted_definition_takes_the_code_of_its_function(api, imported):
    [tool] = imported(f"{WEATHER}\ndef weather(city):\n    return len(city)")["tools"]

    assert api.chat(tool).turn(chat(("weather", {"city": "Oslo"}))).values == [4]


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


def test_a_default_that_is_an_enums_member_or_a_decimal_is_in_the_schema(api, imported):
    source = """
from decimal import Decimal
from enum import Enum

class Speed(str, Enum):
    SLOW = "slow"
    FAST = "fast"

def quote(speed: Speed = Speed.FAST, rate: Decimal = Decimal("1.50"), pi: Decimal = Decimal("3.14159265358979323846")):
    return 1
"""

    [tool] = imported(source)["tools"]

    assert [each.get("default") for each in tool["parameters"]["properties"].values()] == ["fast", 1.5, None]
    assert tool["parameters"]["required"] == []
