"""The way to the database from async code: threads that keep their connections.

`sync_to_async` would use the thread of whichever request started a run, and a run outlives its request.

One thread writes all turns, and commits that wait share a transaction: SQLite has one writer, and a commit costs more
than its rows. SQLite is set to WAL mode with `synchronous=NORMAL`, so a crash of the server loses nothing, while a
power cut can lose the last commits, except those of `in_durable_transaction`.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any, NamedTuple, ParamSpec, TypeVar

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction

from tools_app.refusal import DiskFull, Refusal, StorageFailure

P = ParamSpec("P")
T = TypeVar("T")

READERS = 8
KEYS_PER_QUERY = 500
LONGEST_PAUSE_S = 0.1
LONGEST_STANDSTILL_S = 0.02

logger = logging.getLogger(__name__)


@dataclass
class _Job:
    work: Callable[[], Any]
    outcome: asyncio.Future[Any]
    shares_transaction: bool

    def run(self) -> None:
        try:
            self.report(self.outcome.set_result, _run(self.work))
        except Exception as error:
            self.report(self.outcome.set_exception, error)

    def report(self, settle: Callable[[Any], None], value: Any) -> None:
        def unless_cancelled() -> None:
            if not self.outcome.cancelled():
                settle(value)

        with suppress(RuntimeError):  # Its event loop has closed.
            self.outcome.get_loop().call_soon_threadsafe(unless_cancelled)


class _Batch(NamedTuple):
    jobs: list[_Job]
    done: Event


_batches: SimpleQueue[_Batch] = SimpleQueue()
_latest: _Batch | None = None
# The jobs that each event loop has asked for in its present pass.
_gathered: dict[asyncio.AbstractEventLoop, list[_Job]] = {}
_readers = ThreadPoolExecutor(READERS, thread_name_prefix="reader")


def in_writer(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """Runs a job in the one thread that commits turns, so it must be short. Cancelling the wait does not cancel it."""
    return _queue(partial(job, *args, **kwargs), shares_transaction=False)


def in_shared_transaction(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """Runs a job in the writing thread, in one transaction with the others that wait.

    If that fails, each is run again alone.
    """
    return _queue(partial(job, *args, **kwargs), shares_transaction=True)


def in_durable_transaction(job: Callable[[], T]) -> asyncio.Future[T]:
    """Runs a job in the writing thread, in a transaction of its own that a power cut cannot undo."""

    def work() -> T:
        with _synced_to_disk(), transaction.atomic():
            return job()

    return in_writer(work)


@contextmanager
def _synced_to_disk() -> Iterator[None]:
    """Makes SQLite wait for the disk at a commit, as PostgreSQL always does."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous=FULL")
        try:
            yield
        finally:
            cursor.execute("PRAGMA synchronous=NORMAL")


async def in_pool(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs a job in a pool of other threads, for reading, parsing, rendering or long writes.

    In the writing thread, these would hold up every commit.
    """

    def read() -> T:
        try:
            return job(*args, **kwargs)
        finally:
            if connection.settings_dict["OPTIONS"].get("pool"):
                connection.close()

    return await asyncio.get_running_loop().run_in_executor(_readers, _run, read)


def in_chunks(items: Iterable[T], size: int = KEYS_PER_QUERY) -> Iterator[Sequence[T]]:
    """Splits the items into lists that are short enough for one query each."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def in_slices(rows: Iterable[T], weigh: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Yields the rows of a big write in slices, and pauses between them so that other writers get a turn.

    Each slice weighs about `most`, and is to be one short transaction.
    """
    batch: list[T] = []
    weight = 0
    for row in rows:
        if weight >= most:
            started = time.monotonic()
            yield batch
            # SQLite keeps no queue of writers. One that is waiting gets in only if it finds the lock free.
            time.sleep(
                0 if connection.in_atomic_block else min(2 * (time.monotonic() - started), LONGEST_PAUSE_S)
            )
            batch, weight = [], 0
        batch.append(row)
        weight += weigh(row)
    if batch:
        yield batch


async def shut_down() -> None:
    await in_writer(lambda: connection.close())


def as_refusal(error: BaseException) -> Refusal | None:
    if not isinstance(error, InterfaceError | OperationalError):
        return error if isinstance(error, Refusal) else None
    logger.error("The database failed: %s", error)
    if DiskFull.is_cause_of(error):
        return DiskFull(
            "The server's disk is full or cannot be written, so this was not saved. Earlier work is safe. "
            "Delete some sessions, or make room on the disk."
        )
    return StorageFailure(
        "The database cannot be reached, so this may not have been saved. Try again in a moment."
    )


def _queue(work: Callable[[], T], shares_transaction: bool) -> asyncio.Future[T]:
    _start_thread()
    loop = asyncio.get_running_loop()
    if loop not in _gathered:
        _gathered[loop] = []
        loop.call_soon(_hand_over, loop)
    outcome = loop.create_future()
    _gathered[loop].append(_Job(work, outcome, shares_transaction))
    return outcome


def _hand_over(loop: asyncio.AbstractEventLoop) -> None:
    """Passes the jobs that an event loop has gathered to the writing thread.

    With SQLite, the loop then stands still for a moment while the writer works. They cannot run Python side by side
    anyway, and SQLite gives up the interpreter lock several times in each query. Passing it back and forth took a fifth
    of a turn's time. The queries do not run on the loop itself, where a locked database would stop everything.
    """
    global _latest
    is_idle = not _latest or _latest.done.is_set()
    batch = _latest = _Batch(_gathered.pop(loop), Event())
    _batches.put(batch)
    if is_idle and "sqlite" in settings.DATABASES["default"]["ENGINE"]:
        batch.done.wait(LONGEST_STANDSTILL_S)


@cache
def _start_thread() -> None:
    Thread(target=_serve, name="database", daemon=True).start()


def _serve() -> None:
    while True:
        batches = [_batches.get(), *(_batches.get() for _ in range(_batches.qsize()))]
        waiting = [job for batch in batches for job in batch.jobs]
        _commit_together([job for job in waiting if job.shares_transaction])
        for job in waiting:
            if not job.shares_transaction:
                job.run()
        for batch in batches:
            batch.done.set()


def _commit_together(jobs: list[_Job]) -> None:
    def work() -> list[Any]:
        with transaction.atomic():
            return [job.work() for job in jobs]

    try:
        results = _run(work) if jobs else []
    except Exception as error:
        if len(jobs) == 1:
            jobs[0].report(jobs[0].outcome.set_exception, error)
        else:
            for job in jobs:
                _commit_together([job])
    else:
        for job, result in zip(jobs, results, strict=True):
            job.report(job.outcome.set_result, result)


def _run(job: Callable[[], T]) -> T:
    try:
        return job()
    except (InterfaceError, OperationalError) as error:
        # On a full disk, SQLite can still read through a connection that it has, but cannot open another.
        if connection.connection and not connection.is_usable():
            connection.close()
        raise as_refusal(error) or error from None
