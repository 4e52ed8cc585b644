"""What every page that shows a timeline asks for: earlier turns, the inspector and exact bodies."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from tools_app.middleware import PageRequest
from tools_app.models import Session
from tools_app.providers import DIALECTS
from tools_app.refusal import Refusal
from tools_app.timeline.frames import window_context
from tools_app.timeline.inspector import Inspection
from tools_app.timeline.rows import Row
from tools_app.timeline.viewer import REVEAL_COOKIE, Viewer
from tools_app.views.common import number

REVEAL_SECONDS = 600


def owned(request: PageRequest, session_id: UUID) -> tuple[Session, Viewer]:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    return session, Viewer(session.id, session.get_absolute_url(), True, REVEAL_COOKIE in request.COOKIES)


def timeline_context(request: PageRequest, session: Session, viewer: Viewer) -> dict[str, Any]:
    linked_turn = session.steps.turn_of(number(request, "step") or 0)
    return window_context(session, viewer, session.turns, linked_turn)


@require_safe
def earlier_turns(request: PageRequest, session_id: UUID, before: int) -> HttpResponse:
    session, viewer = owned(request, session_id)
    return render(
        request, "timeline/window.html", window_context(session, viewer, min(before - 1, session.turns))
    )


@require_safe
def inspect(request: PageRequest, session_id: UUID, seq: int) -> HttpResponse:
    session, viewer = owned(request, session_id)
    turn = session.steps.turn_of(seq)
    if turn is None:
        raise Http404
    mask = viewer.mask(session.mask)
    log = mask.log(session.steps.window(turn, turn))
    it = Inspection(session, mask, Row(log[seq], log), request.GET.get("tab", ""), request.GET.get("api", ""))
    context = {"session": session, "viewer": viewer, "it": it, "step": log[seq], "call": it.row.call}
    return render(request, "inspector/panel.html", context | {"dialects": DIALECTS})


@require_safe
def wire(request: PageRequest, session_id: UUID, seq: int) -> HttpResponse:
    session, viewer = owned(request, session_id)
    if viewer.mask(session.mask).values:
        raise Refusal("The exact bytes hold sensitive values, which are masked.")
    body = session.steps.wire_of(seq)
    if body is None:
        raise Http404
    return HttpResponse(body, content_type="text/plain; charset=utf-8")


@require_POST
def toggle_reveal(request: PageRequest, session_id: UUID) -> HttpResponse:
    """The cookie's path covers this session's pages and socket, and no other's."""
    _, viewer = owned(request, session_id)
    response = HttpResponse(status=204, headers={"HX-Refresh": "true"})
    seconds = 0 if viewer.reveals else REVEAL_SECONDS
    response.set_cookie(REVEAL_COOKIE, "1", seconds, path=viewer.url, httponly=True, samesite="Lax")
    return response
