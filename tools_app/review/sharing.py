"""A workspace's read-only links, to lists of sessions and to single ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Count, QuerySet

from tools_app import limits
from tools_app.models import Session, SharedList, Workspace
from tools_app.refusal import NotFound, TooLarge
from tools_app.runtime import actions
from tools_app.runtime.database import in_chunks, in_pool, in_writer
from tools_app.runtime.live import relay


@dataclass(frozen=True)
class Link:
    # That of its list, or of its only session.
    id: UUID
    path: str
    size: int = 1
    # Only a list has one.
    created: datetime | None = None

    @classmethod
    def to_list(cls, shared: SharedList, size: int) -> "Link":
        return cls(shared.id, shared.get_absolute_url(), size, shared.created)

    @property
    def sessions(self) -> QuerySet[Session]:
        return Session.objects.filter(**{"shared_lists" if self.created else "id": self.id})


def links(workspace: Workspace) -> list[Link]:
    """Returns every link that works: those to lists and then those to single sessions, the newest of each first."""
    lists = workspace.shared_lists.annotate(size=Count("sessions")).order_by("-created")
    # With the workspace in the same query, SQLite would read all of its sessions.
    shared = Session.objects.filter(share_token__gt="").only("workspace", "share_token", "created").order_by()
    own = sorted(
        (each for each in shared if each.workspace_id == workspace.id), key=lambda each: each.created
    )
    return [
        *(Link.to_list(each, each.size) for each in lists),
        *(Link(each.id, each.share_url) for each in reversed(own)),
    ]


def share(workspace: Workspace, ids: Sequence[UUID]) -> Link:
    if len(ids) > limits.SESSIONS_PER_LIST:
        raise TooLarge(f"One link can share {limits.SESSIONS_PER_LIST:,} sessions.")
    if workspace.shared_lists.count() >= limits.SHARED_LISTS:
        raise TooLarge(f"A workspace can have {limits.SHARED_LISTS} links to lists. Revoke some first.")
    with transaction.atomic():
        shared = workspace.shared_lists.create()
        for batch in in_chunks(ids):
            shared.sessions.add(*Session.objects.filter(id__in=batch).only("id"))
    return Link.to_list(shared, shared.sessions.count())


async def revoke(workspace: Workspace, link_id: UUID) -> None:
    """Ends a link, also for the pages that have it open."""
    if shared := await in_pool(workspace.shared_lists.filter(id=link_id).first):
        members = await in_pool(lambda: list(shared.sessions.values_list("id", flat=True)))
        await in_writer(shared.delete)
        for session_id in members:
            relay.announce_change(session_id)
    elif session := await in_pool(workspace.sessions.filter(id=link_id, share_token__isnull=False).first):
        await actions.share(session, False)
    else:
        raise NotFound("There is no such link. It may have been revoked already.")
