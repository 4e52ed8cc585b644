"""Work on a large session or file, in a child process.

A thread would not do: parsing or writing megabytes holds Python's one interpreter lock, and every turn would wait.
"""

import asyncio
import gc
import inspect
import multiprocessing
import os
import signal
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Lock, Thread
from time import monotonic
from typing import Any, TypeVar

import django
from django.conf import global_settings, settings
from django.db import connection

from tools_app import fairness
from tools_app.executors import sandbox
from tools_app.refusal import TooLarge
from tools_app.runtime.database import as_refusal, in_pool

T = TypeVar("T")

PROCESSES = 2
# A child takes a second to start, and keeps the memory of its largest job until it ends.
IDLE_S = 30


class _Children:
    def __init__(self) -> None:
        # They end when this end of the pipe closes, which it also does if the server is killed.
        theirs, self.lifeline = multiprocessing.Pipe(duplex=False)
        # Flags and tests change settings after they are read, so a child cannot read them anew.
        given = {name: getattr(settings, name) for name in dir(settings) if _is_ours(name)}
        spawn = multiprocessing.get_context("spawn")
        self.pool = ProcessPoolExecutor(PROCESSES, spawn, _start_child, (given, theirs))
        self.jobs: set[Future[Any]] = set()
        self.last_used = monotonic()


_children: _Children | None = None
_lock = Lock()
_is_child = False


async def run(is_large: bool, job: Callable[..., T], *args: object) -> T:
    """Runs a job in the thread pool or, if it is large, in a child process.

    For a child, the job, its arguments and its result are pickled.
    """
    if not is_large or _is_child:
        return await in_pool(job, *args)
    async with fairness.share_of("bulk", 1):
        return await asyncio.wrap_future(start(job, *args))


async def run_async(is_large: bool, job: Callable[..., Awaitable[T]], *args: object) -> T:
    result: Any = await (run(True, job, *args) if is_large and not _is_child else job(*args))
    return result  # type: ignore[no-any-return]


def call(is_large: bool, job: Callable[..., T], *args: object) -> T:
    """Runs a job in this thread or, if it is large, in a child process, and blocks until it is done."""
    return start(job, *args).result() if is_large and not _is_child else job(*args)


def start(job: Callable[..., T], *args: object) -> Future[T]:
    global _children
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()
    with _lock:
        children = _children = _children or _Children()
        running: Future[Any] = children.pool.submit(_do, job, args)
        children.jobs.add(running)

    def report(_: object) -> None:
        children.jobs.discard(running)
        children.last_used = monotonic()
        if isinstance(error := running.exception(), BrokenProcessPool):
            _let_go(children)
            error = TooLarge(
                "The process that did this was ended before it finished, most likely for lack of memory."
            )
        outcome.set_exception(error) if error else outcome.set_result(running.result())

    running.add_done_callback(report)
    return outcome


def shut_down(only_if_idle: bool = False) -> None:
    if children := _children:
        _let_go(children, only_if_idle)


def _let_go(children: _Children, only_if_idle: bool = False) -> None:
    global _children
    with _lock:
        if _children is not children or (
            only_if_idle and (children.jobs or monotonic() < children.last_used + IDLE_S)
        ):
            return
        _children = None
    children.lifeline.close()


def _is_ours(setting: str) -> bool:
    return setting.isupper() and getattr(settings, setting) != getattr(global_settings, setting, ...)


def _start_child(given: dict[str, Any], lifeline: Connection) -> None:
    global _is_child
    _is_child = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server, which then ends this.
    Thread(target=_exit_when_closed, args=[lifeline], daemon=True).start()
    settings.configure(**given)
    django.setup()
    # A job makes objects by the million and keeps them, so frequent collections would find nothing.
    gc.set_threshold(100_000)


def _exit_when_closed(lifeline: Connection) -> None:
    with suppress(EOFError):
        lifeline.recv()
    os._exit(0)


def _do(job: Callable[..., object], args: tuple[object, ...]) -> object:
    try:
        result = job(*args)
        return asyncio.run(_with_sandbox(result)) if inspect.isawaitable(result) else result
    except Exception as error:
        if refusal := as_refusal(error):
            raise refusal from None
        raise
    finally:
        connection.close()


async def _with_sandbox(work: Awaitable[T]) -> T:
    """Awaits the work, and then shuts the sandbox down.

    Imported tools are checked in the sandbox, whose processes belong to one event loop.
    """
    try:
        return await work
    finally:
        await sandbox.shut_down()
