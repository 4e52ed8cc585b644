"""Leases: a live process renews those of its runs, and closes the turns of one that died."""

import asyncio
import logging
from contextlib import suppress
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from tools_app.models import Session
from tools_app.refusal import Refusal, StorageFailure
from tools_app.runtime import actions, indexing, news, peers, runs
from tools_app.runtime.database import in_database, in_thread
from tools_app.runtime.journal import LEASE
from tools_app.runtime.trials import batches

INTERVAL_S = 3
INDEXED_AT_A_TIME = 20

logger = logging.getLogger(__name__)


async def keep_watch() -> None:
    while True:
        try:
            await sweep()
            await batches.sweep()
            if not runs.active():
                await in_thread(indexing.catch_up, Session.objects.all(), INDEXED_AT_A_TIME)
        except StorageFailure:
            pass  # It has been logged, and the next round tries again.
        except Exception:
            logger.exception("Could not check for interrupted sessions")
        await asyncio.sleep(INTERVAL_S)


async def sweep() -> None:
    ours = [run.journal for run in runs.active()]
    for session_id in await in_database(
        _renew_and_find_lapsed, [each.session.id for each in ours], [each.writer for each in ours]
    ):
        with suppress(Refusal):
            await actions.close_lapsed_turn(session_id)
    if settings.REDIS_URL:
        await peers.catch_up([*news.watched(), *(each.session.id for each in ours)])


def _renew_and_find_lapsed(session_ids: list[UUID], writers: list[UUID]) -> list[UUID]:
    now = timezone.now()
    Session.objects.filter(id__in=session_ids, writer__in=writers, status=Session.Status.RUNNING).update(
        lease_until=now + LEASE
    )
    return list(Session.objects.filter(lease_until__lt=now).order_by().values_list("id", flat=True))
