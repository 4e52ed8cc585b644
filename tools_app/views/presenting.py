"""The projector, and following along on one's own device."""

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from tools_app.middleware import PageRequest
from tools_app.models import Room, Session
from tools_app.recording import recorders
from tools_app.runtime.access.viewer import Viewer, admit
from tools_app.views.common import go_to
from tools_app.views.rooms import join_url
from tools_app.views.timeline import for_viewer, one_at_a_time, timeline_context
from tools_app.workshops import rooms


@for_viewer
@one_at_a_time
def present(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    return render(request, "rooms/projector.html", timeline_context(request, session, viewer))


@for_viewer
@one_at_a_time
def watch(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    """Show the host a guest's session. Each run of a guest's program is a session, so the page polls for newer ones."""
    if "HX-Request" in request.headers:
        latest = recorders.latest_sessions(session.recorder).first() if session.recorder else None
        return render(request, "rooms/newer.html", {"newer": latest if latest != session else None})
    return render(
        request,
        "rooms/watch.html",
        timeline_context(request, session, viewer) | {"room": session.workspace.room},
    )


@require_safe
@never_cache
def screen(request: PageRequest, code: str) -> HttpResponse:
    """Whatever the host has put on the room's screen; until then, how to join."""
    try:
        room = rooms.hosted(request.workspace, code)
    except Http404:
        if "HX-Request" in request.headers:
            return go_to(request, request.path)
        return render(request, "rooms/closed.html", status=404)
    return _screen(request, room, "rooms/projector.html", "rooms/invitation.html")


@require_safe
@never_cache
def follow(request: PageRequest) -> HttpResponse:
    room = request.workspace.room
    return (
        _screen(request, room, "rooms/watch.html", "rooms/nothing_on_screen.html")
        if room
        else redirect("rooms")
    )


@for_viewer
def follow_link(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    return redirect(f"{reverse('follow')}?{request.GET.urlencode()}")


def _screen(request: PageRequest, room: Room, showing: str, empty: str) -> HttpResponse:
    if "HX-Request" in request.headers:
        is_current = request.GET.get("state", f"None-{room.is_locked}") == room.screen_state
        return HttpResponse(status=204) if is_current else go_to(request, request.path)
    context = {"room": room, "join_url": join_url(request, room), "follows_screen": True}
    if not room.on_screen_id:
        return render(request, empty, context)
    code = room.code if request.workspace.is_host else ""
    session, viewer = admit(request.workspace, {}, followed=room.on_screen_id, code=code)
    return render(request, showing, context | timeline_context(request, session, viewer))
