"""Runs users' Python in pydantic-monty: another process, with no files, network or environment."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Literal

from pydantic_monty import (
    AsyncMonty,
    AsyncMontySession,
    MontyError,
    MontyRuntimeError,
    MontySyntaxError,
    ResourceLimits,
)

from tools_app import fairness, limits
from tools_app.executors import reaper
from tools_app.schema.strict_json import Json, JsonObject

MAX_PROCESSES = 64
PROCESSES_PER_GUEST = 2
# A guest's code that runs longer than this gets only the time that nobody else wants.
FULL_SPEED_S = 0.1
RECURSION_DEPTH = 200

# Monty names each feed by its position, and the user's source is the second.
_SOURCE_FILE = "<python-input-1>"

_PRELUDE = """
import json as _json

state = _json.loads(_state)
context = _context
_builtin_next = next

# Monty turns a generator expression into a list, which `next` would refuse.
def next(iterable, *default):
    return _builtin_next(iter(iterable), *default)

def _plain(value):
    kind = type(value).__name__
    if hasattr(value, "__dataclass_fields__") and kind != "type":
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if kind in ("set", "frozenset", "deque"):
        return list(value)
    if kind in ("date", "datetime", "time"):
        return value.isoformat()
    if kind == "Decimal":
        return str(value)
    raise TypeError(f"a value of type {kind} cannot be sent as JSON")

def _serialised(value):
    return _json.dumps(value, default=_plain, allow_nan=False, ensure_ascii=False)
"""

_pools: dict[bool, AsyncMonty] = {}


@dataclass
class CodeError(Exception):
    message: str
    line: int | None = None
    traceback: str = ""
    printed: str = ""
    after_source: bool = False

    @property
    def is_out_of_time(self) -> bool:
        """Whether Monty refused a sleep, as it does at once with one that would pass the deadline."""
        return self.message.startswith("TimeoutError: sleep limit")


class _Printed:
    """Keeps the start of what is printed. Monty's own collector would fail a chatty tool."""

    def __init__(self) -> None:
        self.text = ""

    def __call__(self, stream: Literal["stdout", "stderr"], text: str) -> None:
        self.text += text[: limits.PRINTED_BYTES - len(self.text)]


async def run(source: str, expression: str, inputs: JsonObject, seconds: float) -> tuple[Json, str]:
    """Run the source, then the expression. Returns the expression's value and what was printed."""
    budget = ResourceLimits(
        max_feed_duration_secs=seconds,
        max_total_sleep_secs=seconds,
        max_memory=limits.SANDBOX_MEMORY_BYTES,
        max_recursion_depth=RECURSION_DEPTH,
    )
    printed, after_source = _Printed(), False
    try:
        async with _session(budget) as session:
            await session.feed_run(_PRELUDE, inputs=inputs)
            await session.feed_run(source, print_callback=printed)
            after_source = True
            value = await session.feed_run(expression, print_callback=printed)
    except MontyError as error:
        raise _fault(error, printed.text, after_source) from None
    return value, printed.text


async def shut_down() -> None:
    while _pools:
        await _pools.popitem()[1].__aexit__(None, None, None)
    reaper.shut_down()


@asynccontextmanager
async def _session(budget: ResourceLimits) -> AsyncIterator[AsyncMontySession]:
    is_guest = fairness.guest.get() is not None
    async with (
        fairness.share_of("sandbox", PROCESSES_PER_GUEST),
        (await _open_pool(is_guest)).checkout(limits=budget) as session,
    ):
        pid = session.worker_pid
        assert pid
        slowing = asyncio.get_running_loop().call_later(FULL_SPEED_S, _give_way, pid if is_guest else None)
        try:
            with reaper.watching(pid):
                yield session
        finally:
            slowing.cancel()


def _give_way(pid: int | None) -> None:
    if pid and hasattr(os, "setpriority"):
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, pid, 19)


async def _open_pool(for_guests: bool) -> AsyncMonty:
    if for_guests not in _pools:
        # The interpreter is the only boundary between guests, so each of their calls gets a new process.
        # That is worth its share of a turn's time.
        pool = AsyncMonty(
            min_processes=0, max_processes=MAX_PROCESSES, max_checkouts_per_worker=1 if for_guests else None
        )
        _pools.setdefault(for_guests, await asyncio.shield(pool.__aenter__()))
    return _pools[for_guests]


def _fault(error: MontyError, printed: str, after_source: bool) -> CodeError:
    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return CodeError(f"the sandbox stopped: {error}", printed=printed)
    message = error.display("type-msg")
    frames = [frame for frame in error.traceback() if frame.filename == _SOURCE_FILE]
    places = [
        f"  Line {frame.line}, in {frame.function_name}\n    {(frame.source_line or '').strip()}"
        for frame in frames
    ]
    traceback = "\n".join(["Traceback (most recent call last):", *places, message]) if frames else ""
    return CodeError(message, frames[-1].line if frames else None, traceback, printed, after_source)
