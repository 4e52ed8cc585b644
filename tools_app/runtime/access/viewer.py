"""Which session a route leads to, and what its visitor may see and do there."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse

from tools_app.loop.masking import NO_MASK, Mask
from tools_app.models import Session, Workspace
from tools_app.models.session import session_with_id

REVEAL_COOKIE = "playground_reveal"
ROUTE_ARGUMENTS = ("session_id", "token", "member", "watched", "followed", "code")


@dataclass(frozen=True)
class Viewer:
    """One visitor's rights in one session."""

    session_id: UUID
    # The address under which this viewer finds the session's steps and socket.
    url: str
    is_owner: bool = False
    reveals: bool = False
    # Whether they may copy the session into their own workspace, as a fork.
    may_fork: bool = False
    # The shared list that they came through.
    list_url: str = ""
    # Someone's application runs the session, so nobody here can act in it.
    is_observed: bool = False

    @classmethod
    def of(cls, session: Session, url: str, **rights: Any) -> "Viewer":
        return cls(session.id, url, is_observed=session.is_observed, **rights)

    @property
    def may_rerun(self) -> bool:
        return self.is_owner or self.may_fork

    def mask(self, of_session: Mask) -> Mask:
        return NO_MASK if self.is_owner and self.reveals else of_session


def own_session(workspace: Workspace, session_id: UUID) -> Session:
    session = session_with_id.first(session_id)
    if not session or session.workspace_id != workspace.id:
        raise Http404
    session.workspace = workspace
    return session


def admit(
    workspace: Workspace | None,
    cookies: Mapping[str, str],
    session_id: UUID | None = None,
    token: str = "",
    watched: UUID | None = None,
    followed: UUID | None = None,
    code: str = "",
    member: UUID | None = None,
) -> tuple[Session, Viewer]:
    """Returns the session that a page's or a socket's route names, and this visitor's rights in it, or raises a 404."""
    if token and member:
        session = get_object_or_404(Session, id=member, shared_lists__token=token)
        url, list_url = reverse("shared-member", args=[token, member]), reverse("shared-list", args=[token])
        return session, Viewer.of(session, url, list_url=list_url)
    if token:
        session = get_object_or_404(Session, share_token=token)
        return session, Viewer.of(session, session.share_url)
    if not workspace:
        raise Http404
    if session_id:
        session = own_session(workspace, session_id)
        return session, Viewer.of(
            session, session.get_absolute_url(), is_owner=True, reveals=REVEAL_COOKIE in cookies
        )
    if watched:
        # A host may watch their own sessions, and those of the guests in their rooms.
        seen, url = (
            Q(workspace=workspace) | Q(workspace__room__workspace=workspace),
            reverse("watch", args=[watched]),
        )
    elif code:
        # A projector's route names its room, so it loses a session that only another room still shows.
        seen, url = (
            Q(screens__workspace=workspace, screens__code=code),
            reverse("on-screen", args=[code, followed]),
        )
    else:
        seen = Q(screens__workspace=workspace) if workspace.is_host else Q(screens__guests=workspace)
        url = reverse("follow-session", args=[followed])
    session = get_object_or_404(Session.objects.filter(seen & Q(id=watched or followed))[:1])
    return session, Viewer.of(session, url, is_owner=session.workspace_id == workspace.id, may_fork=True)
