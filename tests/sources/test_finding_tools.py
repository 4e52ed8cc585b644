"""What a project's module offers, and how its tools are called. The real runner, with no server."""

import asyncio
import json
import os
import venv

import pytest

from tests.support.pictures import png
from tools_app.executors import reaper
from tools_app.executors.loading import LoadFailure
from tools_app.executors.projects.loader import ProjectLoader
from tools_app.executors.projects.locating import locate, locate_all
from tools_app.loop.ports import Invocation, ToolFailure
from tools_app.loop.setup import Identity, OfferedTool
from tools_app.refusal import Refusal


class Loaded:
    def __init__(self, loader, listing):
        self.loader, self.skipped = loader, listing.skipped
        self.tools = {each["name"]: each for each in listing.definitions}

    async def outcome(self, name, /, **arguments):
        tool = OfferedTool(name=name, implementation={})
        self.invocation = Invocation(tool, arguments, Identity(), "key-1", {})
        return await self.loader.call(name, self.invocation)

    async def value(self, name, /, **arguments):
        return (await self.outcome(name, **arguments)).value

    async def failure(self, name, /, **arguments):
        with pytest.raises(ToolFailure) as raised:
            await self.outcome(name, **arguments)
        return raised.value


@pytest.fixture
async def load(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    loaders = []

    async def load(source, given="tools.py", python=""):
        project.write(source if isinstance(source, dict) else {given: source})
        loaders.append(loader := ProjectLoader(locate(given, project.folder), python))
        return Loaded(loader, await loader.latest())

    yield load
    await asyncio.gather(*(loader.stop() for loader in loaders))
    reaper.shut_down()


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


@pytest.mark.parametrize(
    ("files", "given", "name"),
    [
        (
            {"a/__init__.py": "", "a/b/__init__.py": "", "a/x.py": "X = 1", "a/b/t.py": "from ..x import X"},
            "a/b/t.py",
            "a/b/t.py",
        ),
        (
            {"src/a/__init__.py": "", "src/a/x.py": "X = 1", "src/a/t.py": "from a.x import X"},
            "a.t",
            "a/t.py",
        ),
        ({"a/x.py": "X = 1", "a/t.py": "from .x import X"}, "a/t.py", "a/t.py"),
        ({"a/x.py": "X = 1", "a/t.py": "from a.x import X"}, "a/t.py", "t.py"),
        ({"a/x.py": "X = 1", "a/__init__.py": "from .x import X"}, "a", "a/__init__.py"),
        ({"my-tools.py": "X = 1"}, "my-tools.py", "my-tools.py"),
        ({"json.py": "X = 1"}, "json.py", "json.py"),
    ],
)
async def test_a_file_is_imported_as_part_of_its_package(load, files, given, name):
    *others, (last, text) = files.items()

    loaded = await load(dict(others) | {last: f"{text}\ndef x(): return X"}, given)

    assert (loaded.loader.name, await loaded.value("x")) == (name, 1)


def test_files_of_one_name_are_told_apart_and_a_missing_one_is_refused(project):
    project.write({"a/tools.py": "", "b/tools.py": ""})

    assert [each.name for each in locate_all(["a/tools.py", "b/tools.py", "a.tools"], project.folder)] == [
        "a/tools.py",
        "b/tools.py",
    ]
    with pytest.raises(Refusal, match="is not there"):
        locate("c/tools.py", project.folder)


async def test_results_become_json_and_pictures(load, project):
    (project.folder / "a.png").write_bytes(png())
    loaded = await load("""
        import base64, datetime, decimal, pathlib, sqlite3

        db = sqlite3.connect(":memory:")
        db.row_factory = sqlite3.Row
        PNG = pathlib.Path("a.png").read_bytes()

        def rows():
            return {datetime.date(2030, 1, 2): db.execute("select 1 as n").fetchall(), "d": decimal.Decimal("1.10")}
        async def rows_awaited():
            return rows()
        def shots():
            block = {"type": "image", "base64": base64.b64encode(PNG).decode(), "mime_type": "image/png"}
            return [{"type": "text", "text": "Two:"}, PNG, block, b"%PDF\\xff"]
        def nan():
            return float("nan")
        def huge():
            return "x" * 9_000_000
    """)

    for name in ("rows", "rows_awaited"):
        assert await loaded.value(name) == {"2030-01-02": [{"n": 1}], "d": "1.10"}
    shots = await loaded.outcome("shots")
    assert shots.value == "Two:\n[image]\n[image]\n[file left out: it is not a PNG, JPEG, GIF or WebP image]"
    assert [each.data for each in shots.pictures] == [png(), png()]
    assert await loaded.value("nan") == "NaN"
    assert "larger than the limit" in (await loaded.failure("huge")).message


async def test_output_belongs_to_its_call_and_cannot_disturb_the_channel(load):
    loaded = await load("""
        import os, subprocess, sys, time
        print("at import")

        def noisy():
            print('{"id": 2, "result": "1"}')
            os.write(1, b"raw \\xff\\n")
            subprocess.run([sys.executable, "-c", "print('child')"])
            return sys.stdin.read()
        def flood():
            for _ in range(100_000):
                print("x" * 100)
        def leave():
            sys.exit(4)
    """)

    assert await loaded.value("noisy") == ""
    assert loaded.invocation.trail.printed == '{"id": 2, "result": "1"}\nraw \ufffd\nchild\n'
    assert await loaded.value("flood") is None
    assert len(loaded.invocation.trail.printed) == 64 * 1024
    assert (await loaded.failure("leave")).message == "SystemExit: 4"
    assert loaded.loader.output.startswith("at import\n")


async def test_the_project_gets_neither_our_variables_nor_leaks_its_own_keys(load, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://playground")
    monkeypatch.setenv("PLAYGROUND_SHELL_DJANGO_SETTINGS_MODULE", "shop.settings")
    loaded = await load("""
        import os
        os.environ["SHOP_API_KEY"] = "sk-" + "0123456789abcdef"

        def variables():
            return [os.environ.get(name) for name in ("PLAYGROUND_TOKEN", "DATABASE_URL", "DJANGO_SETTINGS_MODULE")]
        def leak():
            print(os.environ["SHOP_API_KEY"])
            raise ValueError(os.environ["SHOP_API_KEY"])
    """)

    assert await loaded.value("variables") == [None, None, "shop.settings"]
    failed = await loaded.failure("leak")
    assert (failed.message, loaded.invocation.trail.printed) == ("ValueError: [secret]", "[secret]\n")
    assert "0123456789" not in failed.traceback


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("x = 1\ndef f(:\n", "tools.py, line 2: SyntaxError"),
        ("\nx = 1\nimport not_installed", "tools.py, line 2: ModuleNotFoundError.*--python"),
        ("import os\nos._exit(7)", "exited with code 7 while it was loading"),
    ],
)
async def test_a_module_that_cannot_be_loaded_says_where_and_why(load, source, said):
    with pytest.raises(LoadFailure, match=said):
        await load(source)


async def test_a_reload_keeps_libraries_loaded_unless_the_project_left_a_thread(load, project):
    loaded = await load("import os\ndef pid(): return os.getpid()\n")
    first = await loaded.value("pid")

    project.edit(
        "tools.py",
        "import os",
        "import os, threading, time\nthreading.Thread(target=time.sleep, args=[99]).start()",
    )
    second = await loaded.value("pid")
    project.edit("tools.py", "99", "98")

    assert first == second != await loaded.value("pid")


async def test_the_next_save_ends_an_import_that_hangs(load, project):
    loaded = await load("def one(): return 1\n")
    project.edit("tools.py", "def one", "open('hanging', 'w')\nwhile True: pass\ndef one")
    while not (project.folder / "hanging").exists():  # noqa: ASYNC110
        await asyncio.sleep(0.02)

    project.edit("tools.py", "while True: pass", "")

    async with asyncio.timeout(20):
        assert await loaded.value("one") == 1


async def test_a_django_app_is_set_up_and_a_queryset_is_sent_whole(load, monkeypatch):
    files = {
        "mysite.py": """
            INSTALLED_APPS, DEFAULT_AUTO_FIELD = ["store"], "django.db.models.AutoField"
            DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        """,
        "store/__init__.py": "",
        "store/models.py": "from django.db import models\nclass Product(models.Model): pass",
        "store/tools.py": """
            from django.db import connection
            from .models import Product

            def ids():
                with connection.schema_editor() as editor:
                    editor.create_model(Product)
                Product.objects.bulk_create(Product() for _ in range(30))
                return Product.objects.values_list("id", flat=True)
        """,
    }
    monkeypatch.delenv("PLAYGROUND_SHELL_DJANGO_SETTINGS_MODULE", raising=False)
    with pytest.raises(LoadFailure, match="Set DJANGO_SETTINGS_MODULE"):
        await load(files, "store/tools.py")
    monkeypatch.setenv("PLAYGROUND_SHELL_DJANGO_SETTINGS_MODULE", "mysite")

    assert await (await load(files, "store/tools.py")).value("ids") == list(range(1, 31))


async def test_calls_that_overlap_take_turns_at_an_sqlite_connection(load):
    loaded = await load("""
        import asyncio, sqlite3, time
        db = sqlite3.connect(":memory:")

        def slow():
            time.sleep(0.3)
            return db.execute("select 1").fetchone()
        async def awaited():
            await asyncio.sleep(0.3)
            return db.execute("select 1").fetchone()
    """)

    assert await asyncio.gather(*map(loaded.value, ["awaited", "slow", "slow", "awaited"])) == [[1]] * 4


async def test_a_reload_does_not_double_a_log_line_and_notices_a_copy_that_keeps_its_time(load, project):
    loaded = await load("""
        import logging
        logging.getLogger("shop").addHandler(logging.StreamHandler())
        def log(): logging.getLogger("shop").warning("take 1")
    """)
    before = (project.folder / "tools.py").stat()

    project.edit("tools.py", "take 1", "take 2")
    os.utime(project.folder / "tools.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    await loaded.value("log")

    assert loaded.invocation.trail.printed == "take 2\n"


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
