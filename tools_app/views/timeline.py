"""What every page that shows a timeline asks for: earlier turns, findings, the inspector and exact bodies."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.access.viewer import REVEAL_COOKIE, ROUTE_ARGUMENTS, Viewer, admit
from tools_app.forms.fork import ForkForm
from tools_app.middleware import PageRequest
from tools_app.models import Session
from tools_app.models.review import notes_on
from tools_app.providers import DIALECTS
from tools_app.refusal import Refusal
from tools_app.review.diagnosis import findings_of
from tools_app.runtime.database import in_reader
from tools_app.timeline.frames import window_context
from tools_app.timeline.inspector import Inspection
from tools_app.timeline.rows import Row
from tools_app.views.common import number

REVEAL_SECONDS = 600

View = Callable[..., HttpResponse]


def for_viewer(view: View) -> View:
    """A page that only reads. It gets the session and the viewer in place of the route's id or token."""

    @require_safe
    @never_cache
    @wraps(view)
    def admitted(request: PageRequest, **route: Any) -> HttpResponse:
        address = {name: route.pop(name) for name in ROUTE_ARGUMENTS if name in route}
        return view(request, *admit(request.visitor, request.COOKIES, **address), **route)

    return admitted


def in_reader_thread(view: View) -> Callable[..., Coroutine[Any, Any, HttpResponse]]:
    """For what every turn asks for. Django would start a thread and open a connection each time."""

    @wraps(view)
    async def delegated(request: PageRequest, **route: Any) -> HttpResponse:
        return await in_reader(view, request, **route)

    return delegated


def timeline_context(request: PageRequest, session: Session, viewer: Viewer) -> dict[str, Any]:
    linked_turn = session.turn_of(number(request, "step") or 0)
    return window_context(session, viewer, session.turns, linked_turn)


def remarks(session: Session, viewer: Viewer, first_turn: int = 1) -> dict[str, Any]:
    mask = viewer.mask(session.current_mask)
    notes = {seq: mask.text(text) for seq, text in notes_on.rows(session.id)}
    return {"findings": findings_of(session, first_turn, viewer.reveals), "notes": notes}


@for_viewer
def earlier_turns(request: PageRequest, session: Session, viewer: Viewer, before: int) -> HttpResponse:
    return render(
        request, "timeline/window.html", window_context(session, viewer, min(before - 1, session.turns))
    )


@in_reader_thread
@for_viewer
def pins(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    return render(request, "timeline/pins.html", remarks(session, viewer, number(request, "since") or 1))


@for_viewer
def inspect(request: PageRequest, session: Session, viewer: Viewer, seq: int) -> HttpResponse:
    turn = session.turn_of(seq)
    if turn is None:
        raise Http404
    mask = viewer.mask(session.current_mask)
    log = session.shown(turn, turn, viewer.reveals)
    it = Inspection(session, mask, Row(log[seq], log), request.GET.get("tab", ""), request.GET.get("api", ""))
    context = {"session": session, "viewer": viewer, "it": it, "step": log[seq], "call": it.row.call}
    if viewer.is_owner or viewer.may_fork:
        context["fork"] = ForkForm(None, request.workspace, log[seq])
    link = request.build_absolute_uri(f"{viewer.url}?step={seq}")
    return render(request, "inspector/panel.html", context | {"dialects": DIALECTS, "link": link})


@for_viewer
def wire(request: PageRequest, session: Session, viewer: Viewer, seq: int) -> HttpResponse:
    if viewer.mask(session.current_mask).values:
        raise Refusal("The exact bytes hold sensitive values, which are masked.")
    body = session.steps.wire_of(seq)
    if body is None:
        raise Http404
    return HttpResponse(body, content_type="text/plain; charset=utf-8")


@require_POST
def toggle_reveal(request: PageRequest, session_id: UUID) -> HttpResponse:
    """The cookie's path covers this session's pages and socket, and no other's."""
    _, viewer = admit(request.workspace, request.COOKIES, session_id)
    response = HttpResponse(status=204, headers={"HX-Refresh": "true"})
    seconds = 0 if viewer.reveals else REVEAL_SECONDS
    response.set_cookie(REVEAL_COOKIE, "1", seconds, path=viewer.url, httponly=True, samesite="Lax")
    return response
