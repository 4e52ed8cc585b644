"""Shares the sandboxes and validators, so that one guest's work queues behind their own and nobody else's."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from contextvars import ContextVar
from uuid import UUID
from weakref import WeakValueDictionary

# The guest whom the current request or run is for. The host is not held back.
guest: ContextVar[UUID | None] = ContextVar("guest", default=None)

_shares: WeakValueDictionary[tuple[UUID, str], asyncio.Semaphore] = WeakValueDictionary()


@asynccontextmanager
async def share_of(resource: str, slots: int) -> AsyncIterator[None]:
    who = guest.get()
    async with _shares.setdefault((who, resource), asyncio.Semaphore(slots)) if who else nullcontext():
        yield
