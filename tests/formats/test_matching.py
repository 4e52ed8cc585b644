"""Many users' requests, shuffled together, come apart again."""

import json
import random
from itertools import count

import pytest

from tests.support.runs import asks, result, said, user
from tools_app.formats import runs
from tools_app.formats.runs.matching.points import words_of
from tools_app.formats.sessions.transcript import refuse
from tools_app.formats.text.records import Record

NAMES = ["Ada", "Bo", "Cy", "Di"]


def requests_of(name, chance, ids, has_time, has_ids, window):
    """A user's lines of a log. All say the same at first, and their own name only later."""
    history = []
    for turn in range(chance.randint(1, 5)):
        history.append(user("hi" if turn < 2 else f"I am {name}."))
        calls = [
            asks((f"call_{next(ids):020}" if has_ids else "c", "look", {}))
            for _ in range(chance.randint(0, 2))
        ]
        for reply in [*calls, said("Hello! How can I help you today?")]:
            prompt = f"Serve {name}." + f" It is 10:{next(ids) % 60:02}." * has_time
            start = [at for at, each in enumerate(history) if each["role"] == "user"][-window:][0]
            request = {"model": "m", "messages": [{"role": "system", "content": prompt}, *history[start:]]}
            if chance.random() < 0.2:
                yield {"request": request, "response": {"error": {"message": "Busy."}}}
            yield {
                "request": request,
                "response": {"choices": [{"message": reply}], "usage": {"prompt_tokens": 1}},
            }
            history += [reply, *(result(call["id"], name) for call in reply.get("tool_calls", ()))]


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("window", [2, 99], ids=["a window", "whole histories"])
def test_no_conversation_holds_anothers_words_and_no_reply_is_counted_twice(seed, window):
    chance, ids = random.Random(seed), count()
    habits = (seed % 2, seed % 4 > 1, window)
    waiting = [list(requests_of(name, chance, ids, *habits)) for name in NAMES]
    order = [each for each in waiting for _ in each]
    chance.shuffle(order)
    lines = [json.loads(json.dumps(each.pop(0))) for each in order]

    found = runs.read([Record("", line) for line in lines], refuse)

    for run in found:
        words = " ".join(
            text for each in run.exchanges for text in (each.preamble.system, *map(words_of, each.given))
        )
        assert sum(name in words for name in NAMES) == 1
    paid = [each for run in found for each in run.exchanges if each.reply and each.reply.usage]
    assert len(paid) == sum("choices" in line["response"] for line in lines)
    assert len(found) == len(NAMES) or window == 2  # A window may leave too little to go by.
