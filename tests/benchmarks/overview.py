"""Importing conversations in bulk, and their overview at 1,000 sessions and at 10,000."""

import random

from tests.benchmarks.common import Figure, median_ms, milliseconds, product
from tests.support.runs import as_lines, said, used, user

TOOLS = [f"{verb}_{noun}" for verb in ("get", "cancel") for noun in ("order", "user", "item", "card", "trip")]
TAGS = 5
SUMMED = {"all": "", "a tag": "tag=batch-0", "a tag and a problem": "tag=batch-0&finding=ignored_error"}
ADDED_UP = {"a tool": "tool=get_order", "a word in every session": "q=please"}


def conversation(number, dice):
    """One in ten of its calls fails, and one answer in ten invents a number."""
    messages = [user(f"Please see to case {number}.")]
    for name in dice.sample(TOOLS, 3):
        messages += used(name, {"case": number}, "Error: down" if dice.random() < 0.1 else {"ok": True})
    messages.append(said("It is done." + " It costs $777,777." * (dice.random() < 0.1)))
    seconds = 0
    for message in messages:
        message["timestamp"] = 1_900_000_000 + (seconds := seconds + dice.lognormvariate(-2, 1))
    return {"model": f"model-{number % 2}", "messages": messages}


def measure():
    dice, times, done = random.Random(1), [], 0
    with product() as (_, api, _):
        api.timeout = 600
        for count in (1000, 10_000):
            files = [
                as_lines(*(conversation(n, dice) for n in range(done + at, count, TAGS)))
                for at in range(TAGS)
            ]
            took = sum(
                milliseconds(api.upload, f"sessions/import?many=true&tag=batch-{at}", file)
                for at, file in enumerate(files)
            )
            yield Figure(f"conversations imported a second, up to {count:,}", (count - done) * 1000 / took)
            assert api.ok("findings")["sessions"] == count
            done = count
            times.append({name: page_ms(api, query) for name, query in (SUMMED | ADDED_UP).items()})
    for name, before in times[0].items():
        label = f"overview of {name}, {before:.0f} ms and {times[1][name]:.0f} ms, times"
        yield Figure(label, times[1][name] / before, most=2 if name in SUMMED else None)


def page_ms(api, query):
    return median_ms(lambda: api.get(f"{api.site}/sessions/overview/?{query}").raise_for_status())
