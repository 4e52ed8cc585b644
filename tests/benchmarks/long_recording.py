"""What one more request costs as a recorded conversation grows, with and without a time in its system prompt."""

import random
import sqlite3
import time
from contextlib import closing
from itertools import count

from tests.benchmarks.common import ROOT, Figure, cpu_ms, megabytes, product
from tests.benchmarks.long_session import stored_kb
from tests.support.recording import PATHS, Recorded
from tests.support.replies import as_events
from tests.support.runs import user
from tests.support.servers import wait_for

LENGTHS, MEASURED = (30, 300, 1000), 20


def prose(seed, sentences):
    noise = random.Random(seed)
    return " ".join(" ".join(noise.randbytes(3).hex() for _ in range(14)) + "." for _ in range(sentences))


# 60 KB and 20 KB, about as much as a coding agent sends.
TOOLS = [{"type": "function", "name": f"tool_{n}", "description": prose(n, 30)} for n in range(20)]
PROMPT = prose("start", 100), prose("end", 100)


def answer(number):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    return as_events(
        {"type": "response.completed", "response": {"id": f"resp_{number}", "output": [message]}}
    )


class Agent:
    """It leaves its history to the server, so that each request is as large as the last."""

    def __init__(self, server, api, model, has_time):
        self.server, self.app, self.has_time, self.sent = server, Recorded(api, model=model), has_time, 0
        numbers = count(1)
        api.service.otherwise = lambda _: answer(next(numbers))

    def ask(self):
        body = {
            "model": "m",
            "stream": True,
            "tools": TOOLS,
            "instructions": f" It is 10:{self.sent * self.has_time}. ".join(PROMPT),
            "input": [user(f"Task {self.sent}.")],
            "previous_response_id": f"resp_{self.sent}" if self.sent else None,
        }
        assert self.app.post(PATHS["openai-responses"], body).is_success
        self.sent += 1

    def wait_until_saved(self):
        with closing(sqlite3.connect(self.server.home / "playground.sqlite3")) as database:
            query = "SELECT sum(last_seq) FROM tools_app_session"
            wait_for(lambda: database.execute(query).fetchone()[0] == 4 * self.sent, 600)


def measure(checkout=ROOT):
    for has_time in (False, True):
        with product(checkout=checkout) as (server, api, setup):
            agent, costs = Agent(server, api, setup["model"], has_time), []
            label = "a time in the prompt" if has_time else "one prompt"
            for length in LENGTHS:
                while agent.sent < length - MEASURED:
                    agent.ask()
                agent.wait_until_saved()
                before = cpu_ms(server)
                for _ in range(MEASURED):
                    agent.ask()
                    agent.wait_until_saved()
                    time.sleep(0.06)  # So that each has a batch of its own, as it does with a real model.
                costs.append((cpu_ms(server) - before) / MEASURED)
                yield Figure(f"{label}, request {length:,}, ms of CPU", costs[-1])
                yield Figure(f"{label}, {length:,} requests, KB stored", stored_kb(server))
                yield Figure(f"{label}, {length:,} requests, MB of memory", megabytes(server))
            yield Figure(f"{label}, CPU of the last against the first, times", costs[-1] / costs[0], most=1.5)
