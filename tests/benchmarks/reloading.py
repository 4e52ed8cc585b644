"""From a save to the library, for a project that imports three agent frameworks; and the cost of a call."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.common import Figure, milliseconds
from tests.support.projects import SHOP, Project
from tests.support.servers import wait_for
from tests.support.service import Service

SAVES = 10
FRAMEWORKS = "import agents, langchain_core.tools, pydantic_ai\n"


def measure():
    with TemporaryDirectory() as folder, Service() as service:
        project = Project(Path(folder, "project")).write(SHOP | {"shop/__init__.py": FRAMEWORKS})
        with project.served(service, "--tools", "shop/tools.py", *project.with_pages()) as api:
            restart = f"sources/{api.source('shop/tools.py')['id']}/sync"
            yield Figure("a new Python process, ms", milliseconds(api.ok, restart, {"restart": True}))
            for file, tool, word, most in (
                ("shop/tools.py", "order_total", "Give", 2000),
                ("pages.py", "where", "Say", None),
            ):
                times = [_save(api, project, file, tool, word + "!" * count) for count in range(SAVES)]
                yield Figure(f"a save of {file}, median, ms", statistics.median(times))
                yield Figure(f"a save of {file}, slowest, ms", max(times), most)
            calls = [api.result("order_total", order_id="A1")["duration_ms"] for _ in range(25)]
            yield Figure("a call of a Python tool, median, ms", statistics.median(calls))


def _save(api, project, file, tool, word):
    started = time.perf_counter()
    project.edit(file, word, f"{word}!")
    wait_for(lambda: api.named(tool)["description"].startswith(f"{word}!"), 60)
    return (time.perf_counter() - started) * 1000
