"""How often the rules cry wolf and how often they miss: `python -m tests.benchmarks.finding_rates FILE`.

The file has a Chat Completions request on each line, with `metadata.solved`. `docs/findings.md` gives the method.
"""

import gzip
import json
import random
import re
import sys
from copy import deepcopy
from pathlib import Path

from tests.support.runs import found_in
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


def report(rows):
    for is_solved, label in ((True, "solved"), (False, "unsolved")):
        flagged = [bool(found_in(row)) for row in rows if row["metadata"]["solved"] == is_solved]
        print(f"{label}, with a problem: {sum(flagged)} of {len(flagged)}")
    for name, plant in FAULTS.items():
        caught = []
        for seed, row in enumerate(deepcopy(rows)):
            if planted := plant(row["messages"], random.Random(seed)):
                caught.append(
                    any(each.code == planted[0] and planted[1] in each.message for each in found_in(row))
                )
        print(f"{name} caught: {sum(caught)} of {len(caught)}")


if __name__ == "__main__":
    path = Path(sys.argv[1])
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        report(list(map(json.loads, lines)))
    validation.shut_down()
