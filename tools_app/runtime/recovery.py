"""Leases: a live process renews those of its runs, and closes the turns of one that died."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from django.conf import settings

from tools_app.models import Session, lease
from tools_app.refusal import Refusal
from tools_app.runtime import actions, peers, runs
from tools_app.runtime.database import in_writer
from tools_app.runtime.journal import DatabaseJournal
from tools_app.runtime.live import news


async def sweep(recorded: Sequence[DatabaseJournal] = ()) -> None:
    """Renews the leases of this process's sessions, and closes as `interrupted` the turns whose leases have lapsed.

    `recorded` are the journals of the applications' requests that this process holds.
    """
    ours = [*recorded, *(run.journal for run in runs.active())]
    for session_id in await in_writer(
        _renew_and_find_lapsed, [each.session.id for each in ours], [each.writer for each in ours]
    ):
        with suppress(Refusal):
            await actions.close_lapsed_turn(session_id)
    if settings.REDIS_URL:
        await peers.catch_up([*news.watched(), *(each.session.id for each in ours)])


def _renew_and_find_lapsed(session_ids: list[UUID], writers: list[UUID]) -> list[UUID]:
    lease.renew(Session.objects.filter(id__in=session_ids, writer__in=writers))
    lapsed = dict(lease.lapsed(Session.objects.all()).values_list("id", "origin"))
    # What is left of an import or a fork whose process was killed.
    for key in [key for key, origin in lapsed.items() if origin == Session.Origin.ARRIVING][:1]:
        Session.objects.filter(id=key).delete()
    return [key for key, origin in lapsed.items() if origin != Session.Origin.ARRIVING]
