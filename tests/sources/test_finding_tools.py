"""What a project's module offers as tools. The real runner, with no server."""

import json
import venv


async def test_plain_functions_need_nothing_installed(load, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    loaded = await load(
        """
        from __future__ import annotations
        import datetime, enum, importlib.util, sys
        from dataclasses import dataclass, field
        from typing import Annotated, Literal, Optional, TypedDict

        class Size(enum.Enum):
            SMALL = "s"
            LARGE = "l"

        class Place(TypedDict):
            city: str

        @dataclass
        class Line:
            size: Size
            count: int = 1
            notes: list[str] = field(default_factory=list)

        async def order(lines: list[Line], to: Place, by: Optional[datetime.date] = None,
                        speed: Annotated[Literal["slow", "fast"], "How soon."] = "slow"):
            return [repr(lines), to, repr(by), speed]

        def interpreter():
            return [sys.prefix, importlib.util.find_spec("pydantic"), importlib.util.find_spec("shapes")]
        """,
        python=str(tmp_path / "bare/bin/python"),
    )

    line = {
        "size": {"type": "string", "enum": ["s", "l"]},
        "count": {"type": "integer", "default": 1},
        "notes": {"type": "array", "items": {"type": "string"}},
    }
    closed = {"type": "object", "additionalProperties": False}
    assert loaded.tools["order"]["parameters"] == closed | {
        "properties": {
            "lines": {"type": "array", "items": closed | {"properties": line, "required": ["size"]}},
            "to": closed | {"properties": {"city": {"type": "string"}}, "required": ["city"]},
            "by": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
            "speed": {
                "type": "string",
                "enum": ["slow", "fast"],
                "description": "How soon.",
                "default": "slow",
            },
        },
        "required": ["lines", "to"],
    }
    assert await loaded.value(
        "order", lines=[{"size": "l", "count": 2.0}], to={"city": "Oslo"}, by="2030-01-02"
    ) == [
        "[Line(size=<Size.LARGE: 'l'>, count=2, notes=[])]",
        {"city": "Oslo"},
        "datetime.date(2030, 1, 2)",
        "slow",
    ]
    assert await loaded.value("interpreter") == [str(tmp_path / "bare"), None, None]


async def test_pydantic_models_and_fields_arrive_as_the_function_expects(load):
    loaded = await load("""
        from pydantic import BaseModel, Field

        class Item(BaseModel):
            cents: int = Field(gt=0)

        class Basket(BaseModel):
            items: list[Item]

        def total(basket: Basket, tip: int = Field(5, le=10, description="In cents.")):
            return Item(cents=sum(item.cents for item in basket.items) + tip)
    """)

    parameters = loaded.tools["total"]["parameters"]
    assert parameters["properties"]["basket"]["properties"]["items"]["items"] == {"$ref": "#/$defs/Item"}
    assert parameters["$defs"]["Item"]["properties"]["cents"]["exclusiveMinimum"] == 0
    assert parameters["properties"]["tip"] == {
        "type": "integer",
        "maximum": 10,
        "description": "In cents.",
        "default": 5,
    }
    assert await loaded.value("total", basket={"items": [{"cents": 7}]}) == {"cents": 12}


async def test_each_frameworks_tools_are_described_and_run_as_it_would(load):
    loaded = await load('''
        from types import SimpleNamespace
        from typing import Annotated
        import agents
        from langchain_core.runnables import RunnableConfig
        from langchain_core.tools import InjectedToolCallId, StructuredTool, tool
        from langchain_core.utils.function_calling import convert_to_openai_tool
        from pydantic_ai import Agent, RunContext, Tool

        playground_context = SimpleNamespace(user="ann")

        @tool("lc_add", parse_docstring=True)
        def add(a: int, config: RunnableConfig, call: Annotated[str, InjectedToolCallId], b: int = 2) -> dict:
            """Add.

            Args:
                a: The first.
                b: The second.
            """
            return {"sum": a + b, "call": call}

        async def shout(word: str) -> str:
            """Shout."""
            return word.upper()

        TOOLS = [StructuredTool.from_function(coroutine=shout, name="lc_shout")]

        @agents.function_tool(name_override="oa_divide")
        def divide(ctx: agents.RunContextWrapper, by: int) -> str:
            """Divide."""
            return f"{ctx.context.user} has {10 // by}"

        agent = Agent()

        @agent.tool
        def pa_greet(ctx: RunContext, name: str) -> str:
            """Greet.

            Args:
                name: Whom.
            """
            return f"{ctx.deps.user} greets {name}"

        def bare(ctx: RunContext[None], word: str):
            return [ctx.deps.user, word]

        def as_sent():
            return [
                convert_to_openai_tool(add)["function"],
                {"name": divide.name, "description": divide.description, "parameters": divide.params_json_schema},
                Tool(pa_greet).tool_def.parameters_json_schema,
            ]
    ''')

    tools, sent = loaded.tools, await loaded.value("as_sent")
    assert set(tools) == {"lc_add", "lc_shout", "oa_divide", "pa_greet", "bare", "as_sent"}
    for name, theirs in zip(("lc_add", "oa_divide"), sent, strict=False):
        assert {key: tools[name][key] for key in theirs} == theirs
    assert (tools["pa_greet"]["parameters"], tools["pa_greet"]["description"]) == (sent[2], "Greet.")
    assert [list(tools[name]["parameters"]["properties"]) for name in ("lc_add", "oa_divide", "bare")] == [
        ["a", "b"],
        ["by"],
        ["word"],
    ]
    assert (tools["oa_divide"]["strict"], tools["oa_divide"]["place"]) == (True, "tools.py:27")
    assert loaded.skipped == {"shout": "It is the code of the tool lc_shout."}
    assert json.loads(await loaded.value("lc_add", a=1)) == {"sum": 3, "call": "key-1"}
    assert await loaded.value("lc_shout", word="hi") == "HI"
    assert await loaded.value("oa_divide", by=2) == "ann has 5"
    assert await loaded.value("pa_greet", name="Bo") == "ann greets Bo"
    assert await loaded.value("bare", word="x") == ["ann", "x"]
    failed = await loaded.failure("oa_divide", by=0)
    assert (failed.message.partition(":")[0], "10 // by" in failed.traceback) == ("ZeroDivisionError", True)


async def test_what_is_no_tool_is_listed_with_the_reason(load):
    loaded = await load(
        {
            "helpers.py": "def helper(): ...\ndef timed(f): return lambda *given, **named: f(*given, **named)",
            "tools.py": """
                import functools, socket
                from os.path import join
                from helpers import helper, timed as _timed

                bound = functools.partial(helper)
                @_timed
                def hidden(city: str): ...
                agent = type("Agent", (), {"system_prompt": lambda self, function: function})()
                @agent.system_prompt
                def prompt(): ...

                LIMIT = 3
                class Order: ...
                def _private(): ...
                def pages():
                    yield 1
                def send(to: socket.socket): ...
                def fetch(url: str, via: socket.socket = None): ...
                @functools.lru_cache
                def cached(n: int): ...
            """,
        }
    )

    assert list(loaded.tools) == ["fetch", "cached"]
    assert list(loaded.tools["fetch"]["parameters"]["properties"]) == ["url"]
    assert loaded.skipped == {
        "helper": "It is imported from helpers. Name it in __all__ to offer it.",
        "_timed": "It is imported from helpers. Name it in __all__ to offer it.",
        "bound": "It is not a function. Write one that calls it.",
        "hidden": "Its decorator hides its parameters. Use functools.wraps in the decorator.",
        "prompt": "It is an agent’s system_prompt.",
        "Order": "It is a class.",
        "_private": "Its name starts with _.",
        "pages": "It is a generator, and a tool returns one result.",
        "send": "Its parameter to cannot be given as JSON: its type is socket.",
    }


async def test_a_wrapped_toolsets_tools_have_the_names_that_its_model_sees(load):
    loaded = await load("""
        from pydantic_ai import Agent, FunctionToolset

        weather, date = FunctionToolset(), FunctionToolset()

        @weather.tool_plain
        def now(city: str): return f"rain in {city}"
        date.add_function(lambda: "Monday", name="now")

        agent = Agent(toolsets=[weather.prefixed("weather"), date.renamed({"today": "now"})])
    """)

    assert (list(loaded.tools), list(loaded.skipped)) == (["weather_now", "today"], ["now"])
    assert [await loaded.value("weather_now", city="Oslo"), await loaded.value("today")] == [
        "rain in Oslo",
        "Monday",
    ]
