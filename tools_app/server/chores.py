"""What the server does every few seconds: it renews leases, takes up jobs, checks lessons and tidies sessions up."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from tools_app.library.sources import following
from tools_app.models import Session, Tally, disk, picture
from tools_app.questions import asking
from tools_app.recording import retention, save_queues
from tools_app.refusal import StorageFailure
from tools_app.review import tallies
from tools_app.runtime import bulk, recent_logs, recovery, runs
from tools_app.runtime.database import in_pool, in_writer
from tools_app.runtime.live import news
from tools_app.transfer import import_jobs
from tools_app.trials import batches
from tools_app.workshops import checking

INTERVAL_S = 3
QUIET_S = 1
INDEXED_AT_A_TIME = 10
BACKLOG, BACKLOG_AT_A_TIME = 300, 100

logger = logging.getLogger(__name__)


async def keep_watch() -> None:
    marks_versions: dict[UUID, int] = {}
    checked = timezone.now()

    async def look_after_runs() -> None:
        await recovery.sweep(save_queues.journals_held())
        await batches.jobs.sweep()
        await asking.jobs.sweep()
        await import_jobs.sweep()
        await _announce_new_marks(marks_versions)

    async def check_lessons() -> None:
        nonlocal checked
        started = timezone.now()
        # A run is saved a moment after the time that it bears.
        await checking.catch_up(since=checked - timedelta(seconds=INTERVAL_S))
        checked = started

    # Apart, since indexing can take longer than a lease lasts.
    await asyncio.gather(
        *map(
            _repeat,
            (look_after_runs, _tidy_up, retention.prune, _fill_reserve, check_lessons, following.keep_up),
        )
    )


async def _repeat(chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except StorageFailure:
            pass  # It has been logged, and the next round tries again.
        except Exception:
            logger.exception("A chore failed: %s", chore.__name__)
        await asyncio.sleep(INTERVAL_S)


async def _tidy_up() -> None:
    bulk.shut_down(only_if_idle=True)
    recent_logs.forget_old()
    if not _is_quiet():
        return
    await in_pool(picture.forget_unused)
    for _ in range(BACKLOG // INDEXED_AT_A_TIME):
        if await in_pool(_count_some, INDEXED_AT_A_TIME) < INDEXED_AT_A_TIME or not _is_quiet():
            return
    # A backlog, as after an upgrade, is worked off in a child, where it slows no turn.
    while await bulk.run(True, _count_some, BACKLOG_AT_A_TIME) >= INDEXED_AT_A_TIME:
        pass


async def _fill_reserve() -> None:
    await in_pool(disk.fill_reserve)


def _is_quiet() -> bool:
    """Whether nothing is running or being recorded, and some time has passed since the last step.

    A busy server has moments with no run too.
    """
    return not (runs.active() or save_queues.is_any_writing()) and news.seconds_since_any() > QUIET_S


def _count_some(most: int) -> int:
    tallies.forget_deleted(Tally.objects.all())
    return tallies.catch_up(Session.objects.all(), most)


async def _announce_new_marks(announced: dict[UUID, int]) -> None:
    """Has open pages read their sessions again when the sensitive marks have changed.

    So a page such as a projector masks a parameter that has just been marked.
    """
    watched = Session.objects.filter(id__in=news.watched()).order_by().values_list("id", "workspace__marks")
    versions = {key: marks.version for key, marks in await in_writer(lambda: list(watched))}
    for session_id, version in versions.items():
        if version != announced.get(session_id, 0):
            news.announce_change(session_id)
    announced.clear()
    announced.update(versions)
