"""The loop's way to the database: one thread, one kept connection, jobs in the order given.

`sync_to_async` would use the thread of whichever request started a run, and a run outlives its request.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import InterfaceError, OperationalError, connection

P = ParamSpec("P")
T = TypeVar("T")

_thread = ThreadPoolExecutor(1, thread_name_prefix="database")


def in_database(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """Queue a job now. Cancelling the wait for it does not cancel the job."""

    def run() -> T:
        try:
            return job(*args, **kwargs)
        except (InterfaceError, OperationalError):
            connection.close()
            raise

    return asyncio.shield(asyncio.get_running_loop().run_in_executor(_thread, run))


async def in_thread(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """For a long read, which would hold up every run's commits. It uses the request's own thread."""
    return await sync_to_async(job)(*args, **kwargs)


async def shut_down() -> None:
    await in_database(lambda: connection.close())
