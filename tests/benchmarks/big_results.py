"""Findings over five results of 1 MB, for an answer that they support and for one that they do not."""

import random
import statistics

from tests.benchmarks.common import Figure, milliseconds, product
from tests.support.replies import chat
from tools_app import limits

ROWS = 9000
ANSWERS = {
    "a supported answer": "There are 9000 rows, and Item 17 is in stock.",
    "an invented answer": "XK-99812Z costs 123456.78 and is kept at -4 degrees.",
}


def measure():
    with product() as (_, api, setup):
        tools = [
            api.mock(f"list_{part}", _rows(part), max_result_bytes=limits.RESULT_BYTES) for part in range(5)
        ]
        for name, answer in ANSWERS.items():
            runs = [
                _times(api.demo(**setup | {"tools": [tool["id"] for tool in tools]}), tools, answer)
                for _ in range(5)
            ]
            turn, first, again = map(statistics.median, zip(*runs, strict=True))
            yield Figure(f"{name}, the turn, ms", turn)
            yield Figure(f"{name}, its findings, ms", first, most=round(turn))
            yield Figure(f"{name}, its findings again, ms", again, most=50)


def _times(session, tools, answer):
    replies = chat(*((tool["name"], {}) for tool in tools)), chat(text=answer)
    return (
        milliseconds(session.turn, *replies),
        milliseconds(session.findings),
        milliseconds(session.findings),
    )


def _rows(seed):
    chance = random.Random(seed)
    return [
        {
            "id": seed * 10**6 + row,
            "name": f"Item {row}",
            "price": round(chance.random() * 1000, 2),
            "sku": f"SKU-{chance.randrange(10**8)}",
            "note": "in stock at the main warehouse",
        }
        for row in range(ROWS)
    ]
