"""Two workers under load, while workers are killed, Redis and PostgreSQL restart, and sockets are dropped.

The load is turns that call an HTTP tool and a project's tool, whose file is saved meanwhile, and `outside_load.py`.
"""

import itertools
import os
import random
import re
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import psutil
from websockets.exceptions import WebSocketException

from tests.benchmarks.common import ANSWER, Figure, instant_model
from tests.benchmarks.outside_load import OutsideLoad
from tests.support import backends
from tests.support.api import Chat, Steps
from tests.support.projects import Project, SourcesApi
from tests.support.recording import OSLO, new_call_id
from tests.support.replies import chat
from tests.support.servers import is_alive
from tests.support.service import Service, as_json
from tests.support.sockets import watch

SEED, KILLS = int(os.environ.get("SEED", 1)), int(os.environ.get("KILLS", 100))
USERS, WATCHERS, SESSIONS = 4, 3, 60
# A lease, a sweep, and some slack.
RECOVERY_S = 25
ROW = re.compile(r'id="step-(\d+)" class="[^"]* is-(\w+)" data-seq="\d+" data-at="([^"]+)"')
LEDGER = """
def book(payment: int):
    with open("booked.txt", "a") as file:
        print(payment, file=file)
"""


class Storm:
    def __init__(self, apis, project):
        self.apis, self.project, self.is_over = apis, project, threading.Event()
        # What any client was shown of each session, as a step's number, kind and time.
        self.shown, self.statuses = defaultdict(set), Counter()
        self.payments = itertools.count()
        host = apis[0]
        host.service.otherwise = self.answer
        pay = {"kind": "http", "method": "POST", "url": f"{host.service.url}/pay"}
        tools = [host.tool("pay", implementation=pay, effect="write"), host.tool("look"), host.named("book")]
        self.model = host.model()["id"]
        setup = {"model": self.model, "tools": [tool["id"] for tool in tools]}
        self.sessions = [host.demo(**setup).id for _ in range(SESSIONS)]

    def answer(self, asked):
        """Both the model and the payment service. Each dawdles, so that kills land in the middle of things."""
        time.sleep(random.Random(asked.body).uniform(0, 0.3))
        if asked.path == "/pay":
            return as_json({"paid": True})
        if instant_model(asked) is ANSWER:
            return ANSWER
        if "x-session-id" in asked.headers:
            return chat(OSLO, ids=[new_call_id()])
        payment = {"payment": next(self.payments)}
        return chat(("look", {}), ("pay", payment), ("book", payment))

    def edit(self, dice):
        while not self.is_over.wait(dice.uniform(1, 5)):
            self.project.edit("ledger.py", "def book", "# Saved.\ndef book")

    def use(self, dice):
        while not self.is_over.is_set():
            session = dice.choice(self.sessions)
            with suppress(httpx2.TransportError):
                progress = self.post(dice, session, "messages", {"text": "Pay."}) or self.post(
                    dice, session, ""
                )
                for call in progress["pending"] if progress else []:
                    action = "stop" if dice.random() < 0.1 else f"calls/{call}/decision"
                    self.post(dice, session, action, {"approve": True})
            time.sleep(0.05)

    def post(self, dice, session, action, body=None):
        path = f"sessions/{session}/{action}".rstrip("/")
        response = dice.choice(self.apis).request("POST" if action else "GET", path, json=body)
        self.statuses[response.status_code] += 1
        if response.is_success:
            self.shown[session] |= marks(response.json()["steps"])
            return response.json()
        return None

    def look_on(self, dice):
        while not self.is_over.is_set():
            session = dice.choice(self.sessions)
            after = max((seq for seq, *_ in self.shown[session].copy()), default=0)
            with (
                suppress(OSError, WebSocketException),
                watch(dice.choice(self.apis), session, after) as socket,
            ):
                for _ in range(dice.randint(1, 6)):
                    rows = ROW.findall(socket.recv(3))
                    self.statuses["rows on sockets"] += len(rows)
                    self.shown[session] |= {(int(seq), kind, at[:19]) for seq, kind, at in rows}
                socket.socket.shutdown(2)
            time.sleep(0.05)


def marks(steps):
    return {(step["seq"], step["kind"], step["at"][:19]) for step in steps}


def measure():
    with ExitStack() as stack:
        postgres, redis, service = map(
            stack.enter_context, [backends.Postgres(), backends.Redis(), Service()]
        )
        env = backends.shared_by_workers(postgres, redis) | {"PLAYGROUND_SHARED": "false"}
        project = Project(Path(stack.enter_context(TemporaryDirectory())) / "project").write(
            {"ledger.py": LEDGER}
        )
        workers = [stack.enter_context(project.playground("--tools", "ledger.py", env=env)) for _ in range(2)]
        storm = Storm([stack.enter_context(SourcesApi(worker.url, service)) for worker in workers], project)
        outside = OutsideLoad(storm, storm.model)
        parts = [storm.use] * USERS + [storm.look_on] * WATCHERS + [storm.edit]
        parts += [outside.converse, outside.converse, outside.send_traces, outside.import_files]
        with ThreadPoolExecutor(len(parts)) as pool:
            load = [pool.submit(part, random.Random(f"{SEED} {n}")) for n, part in enumerate(parts)]
            try:
                orphans = wreak(random.Random(SEED), workers, postgres, redis)
            finally:
                storm.is_over.set()
        for each in load:
            each.result()
        outside.go_on(random.Random(SEED))
        time.sleep(RECOVERY_S)
        yield from judge(storm, service)
        yield from outside.judge()
        yield Figure("child processes left", sum(map(is_alive, orphans)), most=0)


def wreak(dice, workers, postgres, redis):
    """Returns the children of the workers that it killed."""
    orphans = []
    for number in range(KILLS):
        time.sleep(dice.uniform(0.2, 2))
        worker = dice.choice(workers)
        orphans += psutil.Process(worker.process.pid).children(recursive=True)
        worker.crash()
        worker.start()
        if backend := {3: redis, 7: postgres}.get(number % 10):
            backend.stop()
            time.sleep(dice.uniform(0, 2))
            backend.start()
    return orphans


def judge(storm, service):
    sessions = [Chat(storm.apis[0], session) for session in storm.sessions]
    stuck = sum(session.read()["status"] == "running" for session in sessions)
    logs = {session.id: session.post("stop") for session in sessions}
    stuck += sum(session.turn()["status"] != "waiting" for session in sessions)
    whole = Steps(
        steps=[step | {"call": (key, step.get("call"))} for key, log in logs.items() for step in log["steps"]]
    )
    results = Counter(step["call"] for step in whole.of("tool_result"))
    paid = [asked for asked in service.asked if asked.path == "/pay" and asked.body]
    booked = (storm.project.folder / "booked.txt").read_text().split()
    intents = {step["idempotency_key"] for step in whole.of("execution")}

    yield Figure("turns", len(whole.of("user_message")))
    yield Figure("turns interrupted", sum(step["error"] == "interrupted" for step in whole.of("error")))
    yield Figure("writes received over HTTP", len(paid))
    yield Figure("writes made by the project's tool", len(booked))
    yield Figure("steps seen on sockets", storm.statuses["rows on sockets"])
    yield Figure(
        "shown steps missing",
        sum(len(storm.shown[key] - marks(log["steps"])) for key, log in logs.items()),
        most=0,
    )
    yield Figure(
        "writes run twice", len(paid + booked) - len({*(asked.body for asked in paid), *booked}), most=0
    )
    yield Figure(
        "writes with no saved intent",
        sum(asked.headers["idempotency-key"].strip('"') not in intents for asked in paid),
        most=0,
    )
    yield Figure(
        "calls without exactly one result",
        sum(results[step["call"]] != 1 for step in whole.of("tool_call")),
        most=0,
    )
    yield Figure("sessions stuck", stuck, most=0)
    yield Figure("answers of 500", storm.statuses[500], most=0)
