"""800 calls with a page open, each with a new value in a parameter that is marked sensitive, or is not."""

from itertools import count
from threading import Thread

import psutil

from tests.benchmarks.common import ANSWER, Figure, product
from tests.support.api import schema
from tests.support.replies import chat
from tests.support.sockets import watch

TURNS, CALLS_PER_TURN = 100, 8


def measure():
    (plain_s, plain_kb), (marked_s, marked_kb) = _cost([]), _cost(["card"])
    yield Figure("unmarked, CPU s", plain_s)
    yield Figure("marked, CPU s", marked_s)
    yield Figure("CPU, times", marked_s / plain_s, most=1.5)
    yield Figure("sent to the page, times", marked_kb / plain_kb, most=1.5)


def _cost(sensitive):
    cards = (str(4_000_000_000_000_000 + number * 7_919_311) for number in count())

    def model(asked):
        calls = [("charge", {"card": next(cards)}) for _ in range(CALLS_PER_TURN)]
        return ANSWER if asked.json["messages"][-1]["role"] == "tool" else chat(*calls)

    with product() as (server, api, setup):
        tool = api.mock("charge", parameters=schema("card", card={"type": "string"}), sensitive=sensitive)
        session, sizes = api.demo(**setup | {"tools": [tool["id"]]}), []
        api.service.otherwise = model
        process = psutil.Process(server.process.pid)
        with watch(api, session.id) as socket:
            Thread(target=lambda: sizes.extend(map(len, socket)), daemon=True).start()
            before = sum(process.cpu_times()[:2])
            for turn in range(1, TURNS + 1):
                assert len(session.turn().results) == CALLS_PER_TURN
                api.get(f"{session.page}pins/?since={turn}").raise_for_status()
            return sum(process.cpu_times()[:2]) - before, sum(sizes) / 1000
