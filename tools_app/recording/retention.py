"""Deletes a recorder's sessions beyond the limit that was set, except those that someone has shown an interest in."""

from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from tools_app.models import Note, Recorder, Room, Session, SharedList
from tools_app.models.locking import lock
from tools_app.recording import kept_spans
from tools_app.runtime.database import in_pool, in_slices
from tools_app.runtime.live import relay

DELETED_AT_A_TIME = 50


def deletable(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Returns the sessions that may be deleted.

    They have no tag, note or verdict, and are not shared, on a screen or waiting for a reply.
    """
    return sessions.filter(
        ~Exists(Note.objects.filter(session=OuterRef("id"))),
        ~Exists(SharedList.sessions.through.objects.filter(session=OuterRef("id"))),
        ~Exists(Room.objects.filter(on_screen=OuterRef("id"))),
        tags="",
        verdict="",
        share_token=None,
    ).exclude(lease_until__isnull=False)


def surplus(recorder: Recorder, keep: int) -> list[UUID]:
    """Returns the ids of the sessions that a limit of `keep` would delete now."""
    return list(deletable(recorder.sessions.order_by("-updated")).values_list("id", flat=True)[keep:])


async def prune() -> None:
    for changed_id in await in_pool(_prune):
        relay.announce_change(changed_id)


def _prune() -> list[UUID]:
    """Returns the ids of the sessions and recorders that have changed."""
    kept_spans.forget_strays()
    changed: list[UUID] = []
    for recorder in Recorder.objects.filter(needs_pruning=True, keep__isnull=False).only("keep"):
        assert recorder.keep
        Recorder.objects.filter(id=recorder.id).update(needs_pruning=False)
        for batch in in_slices(surplus(recorder, recorder.keep), lambda _: 1, DELETED_AT_A_TIME):
            with transaction.atomic():
                # Someone may have tagged one meanwhile, or raised the limit.
                lock(sessions := Session.objects.filter(id__in=batch))
                deletable(sessions.filter(recorder__keep__lte=recorder.keep)).delete()
            changed += [*batch, recorder.id]
    return changed
