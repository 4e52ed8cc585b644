"""Tells other workers what happened here, through Redis. It is only a hint: the database holds the truth.

They read the steps from the database, so a lost message only makes a page late. While Redis cannot be reached, a socket
checks its viewer's access before each frame.
"""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID, uuid4

from django.conf import settings

from tools_app.runtime.live import news
from tools_app.runtime.live.news import Piece
from tools_app.schema.strict_json import JsonObject

CHANNEL = "tool-playground"
RECONNECT_S = 0.5
BACKLOG = 10_000

logger = logging.getLogger(__name__)

_sender = uuid4().hex
_outbox: asyncio.Queue[str] | None = None
_is_listening = False


def tell_commit(session_id: UUID) -> None:
    _tell(kind="commit", session=str(session_id))


def tell_draft(session_id: UUID, seq: int, start: int, pieces: list[Piece]) -> None:
    _tell(kind="draft", session=str(session_id), seq=seq, start=start, pieces=pieces)


def announce_change(session_id: UUID) -> None:
    """Have the watchers in every worker look at the database again."""
    news.announce_change(session_id)
    _tell(kind="change", session=str(session_id))


def announce_setup(session_id: UUID) -> None:
    news.announce_setup(session_id)
    _tell(kind="setup", session=str(session_id))


def announce_change_to_all() -> None:
    news.announce_change_to_all()
    _tell(kind="all")


def is_cut_off() -> bool:
    """Whether other workers may be doing things that this one does not hear of."""
    return bool(settings.REDIS_URL) and not _is_listening


async def keep_connected(
    url: str, hear: Callable[[JsonObject], None], on_connect: Callable[[], None]
) -> None:
    from redis.asyncio import Redis  # A single worker never needs it.

    global _outbox, _is_listening

    async def send(client: Redis, outbox: asyncio.Queue[str]) -> None:
        while True:
            await client.publish(CHANNEL, await outbox.get())

    while True:
        outbox = _outbox = asyncio.Queue(BACKLOG)
        try:
            async with (
                Redis.from_url(url, health_check_interval=10) as client,
                client.pubsub() as inbox,
                asyncio.TaskGroup() as tasks,
            ):
                await inbox.subscribe(CHANNEL)
                tasks.create_task(send(client, outbox))
                _is_listening = True
                on_connect()
                async for message in inbox.listen():
                    if (
                        message["type"] == "message"
                        and (told := json.loads(message["data"]))["sender"] != _sender
                    ):
                        hear(told)
        except Exception as error:
            logger.warning("Redis cannot be reached, so other workers' news is slow: %r", error)
        finally:
            _outbox, _is_listening = None, False
        await asyncio.sleep(RECONNECT_S)


def _tell(**message: object) -> None:
    if _outbox:
        with suppress(asyncio.QueueFull):
            _outbox.put_nowait(json.dumps({"sender": _sender, **message}))
