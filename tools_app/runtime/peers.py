"""Acting on what other workers did: showing their steps to watchers here, and giving up a run that they ended."""

import asyncio
from contextlib import suppress
from uuid import UUID

from tools_app.models import Session
from tools_app.refusal import StorageFailure
from tools_app.runtime import runs
from tools_app.runtime.database import in_writer
from tools_app.runtime.live import news, relay
from tools_app.runtime.live.news import News
from tools_app.schema.strict_json import JsonObject

# A watcher that lacks more than this reads the database for itself.
STEPS_READ = 50

# What the watchers here have been told of each session that another worker writes.
_shown: dict[UUID, News] = {}
_stale: set[UUID] = set()


async def listen(url: str) -> None:
    woken = asyncio.Event()

    def look_again(*session_ids: UUID) -> None:
        _stale.update(session_ids)
        woken.set()

    def hear(message: JsonObject) -> None:
        match message["kind"]:
            case "all":
                news.announce_change_to_all()
            case "setup":
                news.announce_setup(UUID(message["session"]))
            case "change":
                news.announce_change(UUID(message["session"]))
                look_again(UUID(message["session"]))
            case "commit":
                look_again(UUID(message["session"]))
            case "draft":
                _extend_draft(UUID(message["session"]), message)

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(relay.keep_connected(url, hear, news.announce_change_to_all))
        while await woken.wait():
            woken.clear()
            session_ids = list(_stale)
            _stale.clear()
            with suppress(StorageFailure):
                await catch_up(session_ids)


async def catch_up(session_ids: list[UUID]) -> None:
    """Shows watchers here what other workers have committed to these sessions, and gives up the runs that they ended.

    It is also called every few seconds for everything, in case Redis lost a message.
    """
    watched = set(news.watched())
    for session_id in _shown.keys() - watched:
        del _shown[session_id]
    await runs.give_up_overtaken(session_ids)
    wanted = [each for each in session_ids if each in watched and not runs.of(each)]
    known = {key: (shown.seq, shown.is_paused) for key, shown in _shown.items()}
    for session_id, latest in (await in_writer(_read, wanted, known) if wanted else {}).items():
        if not latest:
            news.announce_change(session_id)
        elif not runs.of(session_id):
            _shown[session_id] = latest
            news.publish(session_id, latest)
            news.conclude(session_id)


def _extend_draft(session_id: UUID, message: JsonObject) -> None:
    shown = _shown.get(session_id)
    if shown and (shown.seq, len(shown.draft)) == (message["seq"], message["start"]):
        news.extend_draft(session_id, shown, [(channel, text) for channel, text in message["pieces"]])
        news.conclude(session_id)


def _read(session_ids: list[UUID], known: dict[UUID, tuple[int, bool]]) -> dict[UUID, News | None]:
    """Reads the news of each session that has moved on from what is `known`. A session that is gone has None."""
    found: dict[UUID, News | None] = dict.fromkeys(session_ids)
    for session in Session.objects.filter(id__in=session_ids).select_related("workspace"):
        if session.last_seq and known.get(session.id) != (session.last_seq, session.is_paused):
            first_seq = max(known.get(session.id, (0,))[0], session.last_seq - STEPS_READ)
            log = session.stored_log.rounds(first_seq, session.last_seq)
            found[session.id] = News(
                log, log.last_seq, session.totals, session.current_mask, log.is_paused, session.title
            )
        else:
            del found[session.id]
    return found
