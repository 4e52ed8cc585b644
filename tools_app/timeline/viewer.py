"""Who is looking at a session decides what they see and can do."""

from collections.abc import Mapping
from dataclasses import dataclass
from uuid import UUID

from django.http import Http404
from django.shortcuts import get_object_or_404

from tools_app.loop.masking import Mask
from tools_app.models import Session, Workspace

REVEAL_COOKIE = "playground_reveal"


@dataclass(frozen=True)
class Viewer:
    session_id: UUID
    # The address under which this viewer finds the session's steps and socket.
    url: str
    is_owner: bool = False
    reveals: bool = False

    def mask(self, of_session: Mask) -> Mask:
        return Mask() if self.is_owner and self.reveals else of_session


def admit(
    workspace: Workspace | None, cookies: Mapping[str, str], session_id: UUID | None = None, token: str = ""
) -> tuple[Session, Viewer]:
    """Pages and sockets both come through here, with the arguments of their route."""
    if token:
        session = get_object_or_404(Session, share_token=token)
        return session, Viewer(session.id, session.share_url)
    if not workspace:
        raise Http404
    session = get_object_or_404(workspace.sessions, id=session_id)
    return session, Viewer(session.id, session.get_absolute_url(), True, REVEAL_COOKIE in cookies)
