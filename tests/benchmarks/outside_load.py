"""What other people's applications send during `faults`: requests and traces to recorders, and bulk imports."""

import itertools
import json
import time
from collections import Counter
from contextlib import suppress

import httpx2

from tests.benchmarks.common import Figure
from tests.benchmarks.recording import trace
from tests.support.api import Chat
from tests.support.recording import Recorded
from tests.support.runs import as_lines, asks, result, said, trace_of, user, weather

TURNS, IMPORTED_AT_ONCE = 3, 40


class OutsideLoad:
    """Each part sends again whatever was not answered, as an SDK or a person would."""

    def __init__(self, storm, model):
        self.storm, self.host = storm, storm.apis[0]
        self.proxied, self.traced = (Recorded(self.host, model=model, keep=100_000) for _ in range(2))
        self.numbers = itertools.count()
        self.conversations, self.traces, self.files = {}, 0, 0

    def until_answered(self, dice, send):
        while True:
            with suppress(httpx2.TransportError):
                response = send(dice.choice(self.storm.apis))
                self.storm.statuses[response.status_code] += 1
                if response.is_success:
                    return response
            time.sleep(0.2)

    def converse(self, dice):
        while not self.storm.is_over.is_set():
            name = f"Conversation {next(self.numbers)}"
            messages = self.conversations[name] = []
            for turn in range(TURNS):
                messages.append(user(f"{name}, turn {turn}"))
                events = self.ask(dice, name).text.split("data: ")
                call = json.loads(events[2])["choices"][0]["delta"]["tool_calls"][0]
                messages += [
                    asks((call["id"], "get_weather", {"city": "Oslo"})),
                    result(call["id"], str(turn)),
                ]
                self.ask(dice, name)
                messages.append(said("It is 16 degrees."))

    def ask(self, dice, name):
        messages = self.conversations[name]
        return self.until_answered(
            dice, lambda api: self.proxied.through(api).chat(messages, x_session_id=name)
        )

    def send_traces(self, dice):
        while not self.storm.is_over.is_set():
            body = trace_of(*trace(self.traces))
            self.until_answered(
                dice, lambda api, body=body: self.traced.through(api).post("/v1/traces", body)
            )
            self.traces += 1
            time.sleep(0.5)

    def import_files(self, dice):
        while not self.storm.is_over.is_set():
            text = as_lines(*(weather(f"Town {self.files}.{n}") for n in range(IMPORTED_AT_ONCE)))
            self.until_answered(
                dice, lambda api, text=text: api.upload("sessions/import?many=true&tag=bulk", text)
            )
            self.files += 1
            time.sleep(5)

    def go_on(self, dice):
        """A recorder may lose its last requests in a crash, and the next one's history must make up for them."""
        for name, messages in self.conversations.items():
            messages.append(user(f"{name}, at last"))
            self.ask(dice, name)

    def judge(self):
        proxied, traced = (self.read(f"recorder={each.id}") for each in (self.proxied, self.traced))
        imported = self.read("tag=bulk")
        whole = sum(each.values == list(range(TURNS)) for each in proxied)
        yield Figure("recorded conversations", len(self.conversations))
        yield Figure(
            "of those, not one whole session", self.misfits(len(self.conversations), proxied, whole), most=0
        )
        for label, count, sessions in [
            ("traces", self.traces, traced),
            ("imported conversations", self.files * IMPORTED_AT_ONCE, imported),
        ]:
            once = Counter(
                each["steps"][0]["text"] for each in sessions if each.last["kind"] == "final_answer"
            )
            yield Figure(label, count)
            yield Figure(
                "of those, missing, partial or doubled", self.misfits(count, sessions, len(once)), most=0
            )

    def misfits(self, sent, sessions, whole):
        return max(sent, len(sessions)) - whole

    def read(self, query):
        count = self.host.ok(f"sessions?{query}")["count"]
        pages = (
            self.host.ok(f"sessions?{query}&limit=100&offset={offset}") for offset in range(0, count, 100)
        )
        return [Chat(self.host, each["id"]).read() for page in pages for each in page["items"]]
