"""The loop in memory: real gates and executors, with no database, server or wire."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import COUNTER, Steps
from tools_app.executors import sandbox
from tools_app.executors.checks import implementation_of
from tools_app.loop import engine
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.memory_journal import MemoryJournal
from tools_app.loop.ports import Access
from tools_app.loop.setup import ModelSpec, OfferedTool, Setup
from tools_app.loop.steps import UserMessage
from tools_app.schema.strict_json import dumps


def counter(name, parameters=None, **fields):
    """A Python tool that returns its arguments, and how many times tool code has run."""
    implementation = {"kind": "python", "source": COUNTER.format(name=name)}
    return OfferedTool(
        name=name, parameters=parameters or {"type": "object"}, implementation=implementation, **fields
    )


def mock(name, default="ok", delay_ms=0, **fields):
    implementation = {"kind": "mock", "default": default, "delay_ms": delay_ms}
    return OfferedTool(
        **{"parameters": {"type": "object"}} | fields, name=name, implementation=implementation
    )


def calls(*proposed):
    """A reply with calls, each a name and its arguments. Text is taken as the model wrote it."""
    return Reply(
        calls=[
            ProposedCall(name=name, arguments=given if isinstance(given, str) else dumps(given))
            for name, given in proposed
        ]
    )


class Loop:
    """It is the loop's environment and its model, which gives the replies that it is handed and then an answer."""

    def __init__(self, *tools, **setup):
        self.setup = Setup(model=ModelSpec(name="test", api="test"), tools=tools, **setup)
        self.journal = MemoryJournal()
        self.log = self.journal.log
        self.replies, self.last_prompt = [], None

    def asks_before_writing(self, tool):
        return False

    def change(self, **fields):
        self.setup = Setup(**dict(self.setup) | fields)

    def turn(self, *replies, text="Go on."):
        """Its steps, as the API would give them."""
        self.replies, before = list(replies), self.log.last_seq
        self.journal.add(UserMessage(text=text))
        # Playwright keeps an event loop running in the tests' own thread.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, self._run()).result()
        return Steps(steps=[step.model_dump(mode="json") for step in self.log.after(before)])

    def sent_results(self):
        return [
            call.content
            for turn in self.last_prompt.turns
            if isinstance(turn, Reply)
            for call in turn.results
        ]

    async def _run(self):
        try:
            await engine.run(self.journal, self)
        finally:
            await sandbox.shut_down()

    async def current(self):
        return self.setup, self

    async def as_it_is_today(self, tool):
        return self.setup.tool(tool.name)

    def executor(self, tool):
        return implementation_of(tool)

    async def access(self, tool):
        return Access()

    def encode(self, prompt):
        return b""

    async def send(self, prompt, body, on_delta):
        self.last_prompt = prompt
        return self.replies.pop(0) if self.replies else Reply(text="Done.")
