"""Deletes a recorder's sessions beyond its latest, except those that someone has shown an interest in."""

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


async def prune() -> None:
    for session_id in await in_pool(_prune):
        relay.announce_change(session_id)


def _prune() -> list[UUID]:
    kept_spans.forget_strays()
    surplus: list[UUID] = []
    for recorder in Recorder.objects.filter(needs_pruning=True).only("keep"):
        Recorder.objects.filter(id=recorder.id).update(needs_pruning=False)
        surplus += deletable(recorder.sessions.order_by("-updated")).values_list("id", flat=True)[
            recorder.keep :
        ]
    for batch in in_slices(surplus, lambda _: 1, DELETED_AT_A_TIME):
        with transaction.atomic():
            # Someone may have tagged one meanwhile.
            lock(sessions := Session.objects.filter(id__in=batch))
            deletable(sessions).delete()
    return surplus
