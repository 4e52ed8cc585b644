"""What a batch does when the database fails: give up at once, or wait until it is back."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from tools_app.refusal import StorageFailure

T = TypeVar("T")

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 5


class Attempt(Protocol):
    """Runs one query or transaction, which must be safe to run again after it has failed."""

    async def __call__(self, job: Callable[[], Awaitable[T]], /) -> T: ...


async def once(job: Callable[[], Awaitable[T]]) -> T:
    return await job()


class Patience:
    """Tries a job until the database takes it."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        # Why the job that is being tried again last failed.
        self.failure: StorageFailure | None = None
        self._on_change = on_change

    async def __call__(self, job: Callable[[], Awaitable[T]]) -> T:
        pause: float = FIRST_PAUSE_S
        try:
            while True:
                try:
                    return await job()
                except StorageFailure as failure:
                    self.failure = failure
                    self._on_change()
                await asyncio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE_S)
        finally:
            if self.failure:
                self.failure = None
                self._on_change()
