"""The way to the database from async code: threads that keep their connections.

`sync_to_async` would use the thread of whichever request started a run, and a run outlives its request.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection

from tools_app.refusal import Refusal, StorageFailure

P = ParamSpec("P")
T = TypeVar("T")

READERS = 4

logger = logging.getLogger(__name__)

_thread = ThreadPoolExecutor(1, thread_name_prefix="database")
_readers = ThreadPoolExecutor(READERS, thread_name_prefix="reader")


def in_database(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """Queue a short job now, after those before it. Cancelling the wait for it does not cancel the job."""
    return asyncio.shield(
        asyncio.get_running_loop().run_in_executor(_thread, _run, lambda: job(*args, **kwargs))
    )


async def in_thread(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """For a long read, which would hold up every run's commits."""

    def read() -> T:
        try:
            return job(*args, **kwargs)
        finally:
            connection.close()

    return await asyncio.get_running_loop().run_in_executor(_readers, _run, read)


async def shut_down() -> None:
    await in_database(lambda: connection.close())


def as_refusal(error: BaseException) -> Refusal | None:
    if not isinstance(error, InterfaceError | OperationalError):
        return error if isinstance(error, Refusal) else None
    logger.error("The database failed: %s", error)
    if any(words in str(error).lower() for words in ("disk", "no space")):
        return StorageFailure(
            "The server's disk is full or cannot be written, so this was not saved. Earlier work is safe."
        )
    return StorageFailure(
        "The database cannot be reached, so this may not have been saved. Try again in a moment."
    )


def _run(job: Callable[[], T]) -> T:
    try:
        return job()
    except (InterfaceError, OperationalError) as error:
        connection.close()
        raise as_refusal(error) or error from None
