"""What starts and ends with the server, as an ASGI lifespan application."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from tools_app.executors import mcp_servers, sandbox
from tools_app.net import outbound
from tools_app.runtime import database, recovery, runs
from tools_app.schema import validation

Message = dict[str, Any]


async def lifespan(
    scope: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
) -> None:
    await receive()
    validation.warm_up()
    watch = asyncio.create_task(recovery.keep_watch())
    await send({"type": "lifespan.startup.complete"})

    await receive()
    watch.cancel()
    await asyncio.gather(*(run.cancel("interrupted") for run in runs.active()), return_exceptions=True)
    await asyncio.gather(
        sandbox.shut_down(), mcp_servers.shut_down(), outbound.shut_down(), database.shut_down()
    )
    validation.shut_down()
    await send({"type": "lifespan.shutdown.complete"})
