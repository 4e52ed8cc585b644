"""How long others wait while a session of 20,000 messages is imported, forked, exported or opened."""

import json
import re
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.common import Figure, answered, milliseconds, product
from tests.support.api import Api, Chat
from tests.support.long_runs import last_seq_of, long_turn

MESSAGES = 20_000
LAST_REQUEST = last_seq_of(MESSAGES) - 2
OPENERS = 10
# The indexer follows an import or a fork, and must not hold anyone up either.
AFTERWARDS_S = 10


def measure():
    transcript = json.dumps(long_turn(MESSAGES)).encode()
    with product() as (server, api, setup), Api(server.url, api.service) as other:
        api.timeout = 300
        answered(other.demo(**setup))
        made = []

        def import_():
            start = _start_of(api, "POST", "sessions/import", content=transcript)
            made.append(Chat(api, re.search(r'"id": "([^"]+)"', start)[1]))
            time.sleep(AFTERWARDS_S)

        def fork():
            _start_of(api, "POST", f"{made[0].path}/fork?wait=false", json={"at": LAST_REQUEST})
            time.sleep(AFTERWARDS_S)

        def get(address):
            _start_of(api, "GET", made[0].page + address)

        def open_together():
            with ThreadPoolExecutor(OPENERS) as people:
                list(people.map(lambda _: [get("review/"), get("pins/?listed")], range(OPENERS)))

        jobs = {
            "import": import_,
            "fork": fork,
            "export as JSON": lambda: get("export/?format=json"),
            "export as a page": lambda: get("export/?format=html"),
            "read through the API": lambda: _start_of(api, "GET", made[0].path),
            "its last request as curl": lambda: get(f"steps/{LAST_REQUEST}/curl/"),
            "ten people open it": open_together,
            "delete": lambda: api.delete(made[0].path).raise_for_status(),
        }
        for name, job in jobs.items():
            seconds, health, turn = _longest_waits(job, other, setup)
            yield Figure(f"{name} ({seconds:.1f} s), longest /healthz, ms", health, most=250)
            # Deleting is one transaction, and has no target.
            yield Figure(f"{name}, longest turn, ms", turn, most=None if name == "delete" else 250)


def _start_of(api, method, address, **body):
    """The rest is read and dropped: parsing it here would hold up the model and the clock, which share this process."""
    with api.stream(method, address, **body) as response:
        pieces = response.raise_for_status().iter_raw()
        start = next(pieces)
        deque(pieces, maxlen=0)
    return start.decode("latin-1")


def _longest_waits(job, other, setup):
    health, turns, started = [], [], time.perf_counter()
    session = other.demo(**setup)
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(job)
        while not turns or not running.done():
            health.append(milliseconds(lambda: other.get(f"{other.site}/healthz").raise_for_status()))
            turns.append(milliseconds(answered, session))
            session = other.demo(**setup)
            time.sleep(0.05)
        running.result()
    return time.perf_counter() - started, max(health), max(turns)
