"""What can be done to many sessions at once. `existing` checks whose they are, and the rest go by id alone.

With the workspace in the same query, SQLite would read all of its sessions for each slice.
"""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction

from tools_app import limits
from tools_app.models import Session, Tally, Workspace
from tools_app.models.fields import as_tags
from tools_app.refusal import Refusal
from tools_app.review import indexing, tallies
from tools_app.runtime import runs
from tools_app.runtime.database import in_chunks, in_pool, in_slices
from tools_app.runtime.live import relay

WRITTEN_AT_A_TIME = 100
DELETED_AT_A_TIME = 10


def existing(workspace: Workspace, ids: Sequence[UUID]) -> list[UUID]:
    """Returns the ids of the workspace's listed sessions, each once, without any that are deleted or someone else's."""
    listed = Session.objects.filter(is_listed=True).order_by().values_list("id", "workspace")
    there = {
        key for batch in in_chunks(ids) for key, owner in listed.filter(id__in=batch) if owner == workspace.id
    }
    return [key for key in dict.fromkeys(ids) if key in there]


def one_tag(text: str) -> str:
    return as_tags([text])


def add_tag(ids: Sequence[UUID], text: str) -> int:
    """Tags the sessions. Returns the number that have no room for another tag, and are left as they were."""
    if not (tag := one_tag(text)):
        raise Refusal("Type the tag to add.", field="tag")
    full = 0
    for batch in in_slices(ids, lambda _: 1, WRITTEN_AT_A_TIME):
        with transaction.atomic():
            rows = Session.objects.filter(id__in=batch).order_by("id").select_for_update(no_key=True)
            lacking = [
                session
                for session in rows.defer("system", "pinned").prefetch_related("workspace")
                if tag not in session.tag_list
            ]
            fitting = [session for session in lacking if len(f"{session.tags}, {tag}") <= limits.TAGS_CHARS]
            for session in fitting:
                session.tags, session.tallied_rules = as_tags([*session.tag_list, tag]), 0
            Session.objects.bulk_update(fitting, ["tags", "tallied_rules"])
            indexing.add_tag(fitting, tag)
        full += len(lacking) - len(fitting)
    return full


async def delete(workspace: Workspace, ids: Sequence[UUID]) -> None:
    for session_id in ids:
        if run := runs.of(session_id):
            await run.cancel("cancelled")
    await in_pool(_delete, workspace, ids)
    for session_id in ids:
        relay.announce_change(session_id)


def _delete(workspace: Workspace, ids: Sequence[UUID]) -> None:
    for batch in in_slices(ids, lambda _: 1, DELETED_AT_A_TIME):
        Session.objects.filter(id__in=batch).delete()
        tallies.forget_deleted(Tally.objects.filter(sum__workspace=workspace))
