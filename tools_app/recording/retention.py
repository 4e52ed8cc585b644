"""Deletes a recorder's sessions beyond the limit that was set, except those that someone has shown an interest in."""

import json
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from tools_app import limits
from tools_app.models import Note, Recorder, Room, Session, SharedList, StepRecord
from tools_app.models.fields import one_line
from tools_app.models.locking import lock
from tools_app.recording import kept_spans
from tools_app.runtime.database import in_chunks, in_pool, in_slices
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
    older = deletable(recorder.sessions.order_by("-updated")).values_list("id", flat=True)[keep:]
    return [key for batch in in_chunks(list(older)) for key in _not_renamed(batch)]


def _not_renamed(ids: Sequence[UUID]) -> list[UUID]:
    """Returns those of the sessions whose title is still a user's message in them, as a recorder makes it."""
    titles = dict(Session.objects.filter(id__in=ids).values_list("id", "title"))
    said = StepRecord.objects.filter(session__in=ids, kind="user_message").values_list("session", "body")
    usual = {key for key, title in titles.items() if not title}
    for key, body in said.iterator():
        if key not in usual and one_line(json.loads(body)["text"], limits.NAME_CHARS) == titles.get(key):
            usual.add(key)
    return [key for key in ids if key in usual]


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
                # Someone may have tagged or renamed one meanwhile, or raised the limit.
                lock(sessions := Session.objects.filter(id__in=batch))
                deletable(
                    sessions.filter(id__in=_not_renamed(batch), recorder__keep__lte=recorder.keep)
                ).delete()
            changed += [*batch, recorder.id]
    return changed
