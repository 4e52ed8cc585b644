"""The list and its search, at 10,000 saved sessions and at 100,000."""

import sqlite3
from contextlib import closing

from tests.benchmarks.common import Figure, answered, median_ms, product
from tests.support.servers import wait_for

ORIGINALS = 100
PAGES = {
    "list": "",
    "a word in every session": "q=degrees",
    "two words": "q=town7+degrees",
    "two words in every session": "q=weather+degrees",
    "the start of a word": "q=tow",
    "a word in none": "q=atlantis",
    "tool and outcome": "tool=get_weather&outcome=answered",
    "dates with no session": "until=2001-01-01",
}


def measure():
    with product() as (server, api, setup):
        for number in range(ORIGINALS):
            answered(api.demo(**setup), f"Weather in town{number}?")
        wait_for(lambda: not api.ok("findings")["not_yet_counted"])
        addresses = {name: f"{api.site}/sessions/?{query}" for name, query in PAGES.items()}
        addresses |= {"list, by API": "sessions", "search, by API": "sessions?q=degrees"}
        times = []
        for count in (10_000, 100_000):
            multiply(server, count)
            times.append({name: page_ms(api, address) for name, address in addresses.items()})
    for name, before in times[0].items():
        yield Figure(
            f"{name}, {before:.0f} ms and {times[1][name]:.0f} ms, times", times[1][name] / before, most=2
        )


def page_ms(api, address):
    return median_ms(lambda: api.get(address).raise_for_status())


def multiply(server, count):
    """Copies the real sessions, with their search terms and the steps that a search quotes from."""
    with closing(sqlite3.connect(server.home / "playground.sqlite3", timeout=60)) as database, database:
        [[present]] = database.execute("SELECT count(*) FROM tools_app_session")
        database.execute(
            "CREATE TEMP TABLE copies AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < ?) "
            "SELECT lower(hex(randomblob(16))) AS copy, id AS original "
            "FROM n, (SELECT id FROM tools_app_session ORDER BY rowid LIMIT ?)",
            [(count - present) // ORIGINALS, ORIGINALS],
        )
        copy_rows(database, "tools_app_session", "id")
        copy_rows(database, "tools_app_term", "session_id")
        copy_rows(database, "tools_app_steprecord", "session_id")


def copy_rows(database, table, session_column):
    columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
    names = ", ".join(f'"{column}"' for column in columns if column not in ("id", session_column))
    database.execute(
        f"INSERT INTO {table} ({session_column}, {names}) "
        f"SELECT copy, {names} FROM copies JOIN {table} ON {session_column} = original"
    )
