import statistics
import sys
import time
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from websockets.asyncio.client import connect

from tests.support.api import Api, schema
from tests.support.replies import chat
from tests.support.servers import ROOT, ProcessServer
from tests.support.service import Service

CITY = schema("city", city={"type": "string"})
CALL, ANSWER = chat(("get_weather", {"city": "Seattle"})), chat(text="It is 16 degrees.")


@dataclass
class Figure:
    label: str
    value: float
    most: float | None = None

    @property
    def is_missed(self):
        return self.most is not None and self.value > self.most

    def __str__(self):
        target = "" if self.most is None else f"  (at most {self.most:g}{': MISSED' * self.is_missed})"
        return f"{self.label}: {round(self.value, 2):,}{target}"


def instant_model(asked):
    return ANSWER if asked.json["messages"][-1]["role"] == "tool" else CALL


@contextmanager
def product(*flags, checkout=ROOT):
    """A new server, its API, and the set-up of a session in which a model calls a mock tool and then answers."""
    command = [sys.executable, checkout / "manage.py", "serve", *flags]
    with (
        TemporaryDirectory() as home,
        Service() as service,
        ProcessServer(Path(home), command) as server,
        Api(server.url, service) as api,
    ):
        service.otherwise, service.asked = instant_model, deque(maxlen=1)
        tool = api.mock("get_weather", {"temperature": 16}, parameters=CITY)
        yield server, api, {"model": api.model()["id"], "tools": [tool["id"]]}


def answered(session, text="Seattle?"):
    assert session.turn(text=text).last["kind"] == "final_answer"


def guest_socket(site, path, token, after=0, **options):
    url, cookie = (
        f"{site.replace('http', 'ws')}{path}socket/?after={after}",
        {"cookie": f"playground_guest={token}"},
    )
    return connect(url, origin=site, additional_headers=cookie, proxy=None, max_size=None, **options)


def milliseconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - started) * 1000


def median_ms(work, repeats=25):
    return statistics.median(milliseconds(work) for _ in range(repeats))


def cpu_ms(server):
    """So far, with its child processes, living and ended."""
    process, spent = psutil.Process(server.process.pid), 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            times = each.cpu_times()
            spent += times.user + times.system + times.children_user + times.children_system
    return spent * 1000


def megabytes(server):
    """With its child processes, and with shared pages counted in proportion."""
    process = psutil.Process(server.process.pid)
    return sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)]) / 1e6
