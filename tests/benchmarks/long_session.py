"""One session at 100 turns and at 1,000."""

import json
import sqlite3
from collections import deque
from contextlib import closing
from functools import partial

from tests.benchmarks.common import Figure, answered, median_ms, product

TURNS_SHOWN = 20


def measure():
    with product() as (server, api, setup):
        session, done, figures = api.demo(**setup), 0, []
        for turns in (100, 1000):
            for _ in range(turns - done):
                answered(session)
            done = turns
            figures.append((stored_kb(server), opening_ms(api, session, turns)))
            yield Figure(f"{turns} turns, KB stored", figures[-1][0])
            yield Figure(f"{turns} turns, page and findings, ms", figures[-1][1])
        yield Figure("storage, times", figures[1][0] / figures[0][0], most=10.5)
        yield Figure("opening, times", figures[1][1] / figures[0][1], most=2)
        api.service.asked = deque(maxlen=2)
        turn = median_ms(lambda: answered(session), 5)
        bare = median_ms(partial(encode_and_send, api, [asked.json for asked in api.service.asked]), 5)
        yield Figure("one more turn, ms", turn)
        yield Figure("encoding and sending its two requests, ms", bare)
        yield Figure("the turn, times that", turn / bare, most=3)


def encode_and_send(api, bodies):
    for body in bodies:
        api.post(api.service.url, content=json.dumps(body).encode()).raise_for_status()


def opening_ms(api, session, turns):
    addresses = [session.page, f"{session.page}pins/?since={turns - TURNS_SHOWN + 1}"]
    return median_ms(lambda: [api.get(address).raise_for_status() for address in addresses])


def stored_kb(server):
    with closing(sqlite3.connect(server.home / "playground.sqlite3")) as database:
        query = "SELECT sum(length(body)) + total(length(wire)) FROM tools_app_steprecord"
        return database.execute(query).fetchone()[0] / 1000
