"""What starts and ends with the server, as an ASGI lifespan application."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from django.conf import settings

from tools_app.executors import sandbox
from tools_app.library.sources import following
from tools_app.net import outbound
from tools_app.questions import asking
from tools_app.recording import save_queues
from tools_app.refusal import StorageFailure
from tools_app.runtime import bulk, database, peers, runs
from tools_app.schema import validation
from tools_app.server import chores
from tools_app.transfer import import_jobs
from tools_app.trials import batches

Message = dict[str, Any]

CHORE_PATIENCE_S = 2
# A turn releases the interpreter lock about 100 times, and waits this long for it each time if a thread is busy.
SWITCH_INTERVAL_S = 0.0005


@asynccontextmanager
async def running() -> AsyncIterator[None]:
    validation.warm_up()
    await following.start()
    background = [chores.keep_watch(), *([peers.listen(settings.REDIS_URL)] if settings.REDIS_URL else [])]
    _quieten_collector()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    tasks = list(map(asyncio.create_task, background))
    try:
        yield
    finally:
        # Together, so that the console tells of a backlog at once, even while the database is locked.
        await asyncio.gather(save_queues.shut_down(), _interrupt_work())
        for task in tasks:
            task.cancel()
        # A library can swallow a cancellation, and that must not keep the process alive.
        await asyncio.wait(tasks, timeout=CHORE_PATIENCE_S)
        bulk.shut_down()
        await following.shut_down()
        await asyncio.gather(sandbox.shut_down(), outbound.shut_down(), database.shut_down())
        validation.shut_down()


async def _interrupt_work() -> None:
    with suppress(StorageFailure):
        await asyncio.gather(batches.jobs.shut_down(), asking.jobs.shut_down())
    await import_jobs.shut_down()
    await asyncio.gather(*(run.cancel("interrupted") for run in runs.active()), return_exceptions=True)


def _quieten_collector() -> None:
    """Makes garbage collections rarer, but each a full one.

    At its defaults, the collector takes a sixth of a busy server's time, and dead logs pile up for thousands of turns.
    """
    gc.freeze()
    # A log's rounds and calls refer to each other, and live long enough that only a full collection frees them.
    # Python still skips that until the oldest generation has grown by a quarter.
    gc.set_threshold(10_000, 0, 0)


async def lifespan(
    scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
) -> None:
    await receive()
    async with running():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})
