"""How often the rules cry wolf and how often they miss: `python -m tests.benchmarks.finding_rates FILE_OR_FOLDER…`.

A file has a Chat Completions request on each line, with `metadata.solved`. A folder has agents' logs, which all count
as good. `docs/findings.md` gives the method.
"""

import gzip
import json
import random
import re
import sys
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

from tests.support.runs import found_in, read_all
from tools_app.refusal import Refusal
from tools_app.schema import validation

ID = r"\b[A-Z]+\d{3,}\b"
PRICE = r"(?<=\$)\d{2,}(?:\.\d\d)?\b(?![.,]\d)"
ERRORS = [
    "Error: upstream refused the request",
    '{"error": "no capacity"}',
    '{"ok": false}',
    "TimeoutError: 30 s",
]


def answers_in(messages):
    return [
        at for at, each in enumerate(messages) if each["role"] == "assistant" and not each.get("tool_calls")
    ]


def with_a_wrong_value(messages, pattern, dice):
    """One value that an answer took from a result gets other digits, which occur nowhere."""
    quoted = [
        (at, value)
        for at in answers_in(messages)
        for value in re.findall(pattern, messages[at]["content"] or "")
        if any(value in each["content"] for each in messages[:at] if each["role"] == "tool")
    ]
    if not quoted:
        return None
    (at, value), whole = dice.choice(quoted), json.dumps(messages)
    others = (re.sub(r"\d", lambda _: dice.choice("123456789"), value) for _ in range(1000))
    if wrong := next((each for each in others if each not in whole), None):
        messages[at]["content"] = re.sub(rf"\b{re.escape(value)}\b", wrong, messages[at]["content"])
    return wrong and ("ungrounded_answer", wrong)


def with_a_failed_call(messages, dice):
    """The call just before an answer that says "successfully" gets an error for its result."""
    results = [
        messages[at - 1]
        for at in answers_in(messages)
        if messages[at - 1]["role"] == "tool" and "successfully" in (messages[at]["content"] or "")
    ]
    if results:
        dice.choice(results)["content"] = dice.choice(ERRORS)
    return ("ignored_error", "") if results else None


FAULTS = {
    "invented ids": lambda messages, dice: with_a_wrong_value(messages, ID, dice),
    "misquoted prices": lambda messages, dice: with_a_wrong_value(messages, PRICE, dice),
    "ignored errors": with_a_failed_call,
}


def report_alarms(label, runs):
    levels = [{each.level for each in found_in(run)} for run in runs]
    counts = (f"{sum(level in each for each in levels)} with a {level}" for level in ("problem", "suspect"))
    print(f"  {len(levels)} {label}: {', '.join(counts)}")


def report_conversations(rows):
    for is_solved, label in ((True, "solved"), (False, "unsolved")):
        report_alarms(label, [row for row in rows if row["metadata"]["solved"] == is_solved])
    for name, plant in FAULTS.items():
        caught = []
        for seed, row in enumerate(deepcopy(rows)):
            if planted := plant(row["messages"], random.Random(seed)):
                caught.append(
                    any(each.code == planted[0] and planted[1] in each.message for each in found_in(row))
                )
        print(f"  {name} caught: {sum(caught)} of {len(caught)}")


def readable(paths):
    for path in paths:
        with suppress(Refusal):
            read_all(content := path.read_bytes())
            yield content


def report(path):
    items = sorted(path.iterdir()) if path.is_dir() else conversations_in(path)
    for label, half in (("tuned on", items[::2]), ("unseen", items[1::2])):
        print(f"{path.name}, {label}")
        if path.is_dir():
            report_alarms("sessions", readable(half))
        else:
            report_conversations(half)


def conversations_in(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return list(map(json.loads, lines))


if __name__ == "__main__":
    for each in sys.argv[1:]:
        report(Path(each))
    validation.shut_down()
