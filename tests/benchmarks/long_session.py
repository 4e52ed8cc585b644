"""One session at 100 turns and at 1,000."""

import sqlite3
from contextlib import closing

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
        yield Figure("one more turn, ms", median_ms(lambda: answered(session), 5))


def opening_ms(api, session, turns):
    addresses = [session.page, f"{session.page}pins/?since={turns - TURNS_SHOWN + 1}"]
    return median_ms(lambda: [api.get(address).raise_for_status() for address in addresses])


def stored_kb(server):
    with closing(sqlite3.connect(server.home / "playground.sqlite3")) as database:
        query = "SELECT sum(length(body)) + sum(length(wire)) FROM tools_app_steprecord"
        return database.execute(query).fetchone()[0] / 1000
