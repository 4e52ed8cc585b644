"""A trial of 500 cases on 10 set-ups, run with its grid closed and with it open."""

import html
import re
import time

from tests.benchmarks.common import CITY, Figure, product

CASES, SETUPS, TOOLS = 500, 10, 20


def measure():
    (closed_s, kilobytes), (open_s, _) = _run(_wait), _run(_watch)
    yield Figure("grid closed, s", closed_s)
    yield Figure("grid open, s", open_s)
    yield Figure("time, times", open_s / closed_s, most=1.2)
    yield Figure(f"database for each run, with {TOOLS} KB of tools, KB", kilobytes, most=TOOLS / 2)


def _run(wait):
    with product() as (server, api, setup):
        api.timeout = 300
        others = [api.mock(f"tool_{n}", parameters=CITY, description="Words. " * 80) for n in range(TOOLS)]
        setup["tools"] += [tool["id"] for tool in others]
        plan = {
            "setups": [setup | {"name": f"Set-up {number}"} for number in range(SETUPS)],
            "cases": [
                {"message": f"Question {number}?", "checks": [{"kind": "calls", "tool": "get_weather"}]}
                for number in range(CASES)
            ],
            "repeat": 1,
            "concurrency": 8,
        }
        started = time.perf_counter()
        trial_id = api.ok("trials?wait=false", plan)["id"]
        wait(api, trial_id)
        seconds = time.perf_counter() - started
        assert api.get(f"{api.site}/trials/{trial_id}/").text.count(">1 of 1<") == CASES * SETUPS
        size = sum(file.stat().st_size for file in server.home.rglob("*.sqlite3"))
        assert size
        return seconds, size / 1000 / (CASES * SETUPS)


def _wait(api, trial_id):
    last = f"trials/{trial_id}/attempts?offset={CASES * SETUPS - 1}"
    while not api.ok(last)["items"][0]["report"]:
        time.sleep(1)


def _watch(api, trial_id):
    """As a browser does: the page, then whatever it says to ask for next."""
    page = api.get(f"{api.site}/trials/{trial_id}/").raise_for_status().text
    while look := re.search(r'hx-trigger="every (\d+)s"[^>]*hx-get="([^"]+)"', page):
        time.sleep(int(look[1]))
        page = api.get(api.site + html.unescape(look[2])).raise_for_status().text
