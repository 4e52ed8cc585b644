"""How long others wait while a session of 20,000 messages is imported, forked, exported or opened."""

import json
import time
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
            made.append(Chat(api, api.upload("sessions/import", transcript).raise_for_status().json()["id"]))
            time.sleep(AFTERWARDS_S)

        def fork():
            api.post(f"{made[0].path}/fork?wait=false", json={"at": LAST_REQUEST}).raise_for_status()
            time.sleep(AFTERWARDS_S)

        def get(address):
            return api.get(made[0].page + address).raise_for_status()

        def open_together():
            with ThreadPoolExecutor(OPENERS) as people:
                list(people.map(lambda _: [get("review/"), get("pins/?listed")], range(OPENERS)))

        jobs = {
            "import": import_,
            "fork": fork,
            "export as JSON": lambda: get("export/?format=json"),
            "export as a page": lambda: get("export/?format=html"),
            "read through the API": lambda: api.get(made[0].path).raise_for_status(),
            "its last request as curl": lambda: get(f"steps/{LAST_REQUEST}/curl/"),
            "ten people open it": open_together,
            "delete": lambda: api.delete(made[0].path).raise_for_status(),
        }
        for name, job in jobs.items():
            seconds, health, turn = _longest_waits(job, other, setup)
            yield Figure(f"{name} ({seconds:.1f} s), longest /healthz, ms", health, most=250)
            yield Figure(f"{name}, longest turn, ms", turn, most=250)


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
