"""How a project is imported, and what its calls give back. The real runner, with no server."""

import asyncio
import os

import pytest

from tests.support.pictures import png
from tools_app.executors.loading import LoadFailure
from tools_app.executors.projects.locating import locate, locate_all
from tools_app.refusal import Refusal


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
