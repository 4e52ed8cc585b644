"""What starts and ends with the server, as an ASGI lifespan application."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from tools_app.executors import mcp_servers, sandbox
from tools_app.net import outbound
from tools_app.runtime import database, recovery, runs
from tools_app.runtime.trials import batches
from tools_app.schema import validation

Message = dict[str, Any]


@asynccontextmanager
async def running() -> AsyncIterator[None]:
    validation.warm_up()
    watch = asyncio.create_task(recovery.keep_watch())
    try:
        yield
    finally:
        watch.cancel()
        await batches.shut_down()
        await asyncio.gather(*(run.cancel("interrupted") for run in runs.active()), return_exceptions=True)
        await asyncio.gather(
            sandbox.shut_down(), mcp_servers.shut_down(), outbound.shut_down(), database.shut_down()
        )
        validation.shut_down()


async def lifespan(
    scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
) -> None:
    await receive()
    async with running():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})
