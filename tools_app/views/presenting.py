"""The projector, and following along on one's own device."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.loop.values import parse
from tools_app.middleware import PageRequest
from tools_app.models import Room, Session
from tools_app.models.room import Slide
from tools_app.recording import recorders
from tools_app.runtime.access.links import public_url
from tools_app.runtime.access.viewer import Viewer, admit
from tools_app.runtime.database import in_writer
from tools_app.views.common import ids, numbers
from tools_app.views.rooms import join_url
from tools_app.views.timeline import for_viewer, one_at_a_time, timeline_context
from tools_app.workshops import learning, rooms, screens
from tools_app.workshops.results import result_of
from tools_app.workshops.standings import session_of


@for_viewer
@one_at_a_time
def present(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    return render(request, "rooms/projector.html", timeline_context(request, session, viewer))


@for_viewer
@one_at_a_time
def watch(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    """Show the host a guest's session. The page polls for its goals, its place on the screen and a newer session."""
    # A session leaves its lesson when the guest starts again, so a poll names the one that the page was opened in.
    guest, slug = session.workspace, request.GET.get("lesson") or (session.recorder or session).lesson
    context: dict[str, Any] = {"room": guest.room, "guest": guest, "session": session}
    if lesson := learning.offered_to(guest).get(slug) if guest.room else None:
        context |= {"lesson": lesson, "progress": guest.progress.filter(lesson=slug).first()}
    if "HX-Request" not in request.headers:
        return render(request, "rooms/watch.html", timeline_context(request, session, viewer) | context)
    latest = None
    if session.recorder:
        latest = recorders.latest_sessions(session.recorder).values_list("id", flat=True).first()
    elif lesson and session.origin != Session.Origin.EXHIBIT:
        latest = session_of(guest, slug)
    return render(
        request, "rooms/watched.html", context | {"newer": latest if latest != session.id else None}
    )


@require_safe
@never_cache
def screen(request: PageRequest, code: str) -> HttpResponse:
    """Whatever the host has put on the room's screen; until then, how to join."""
    try:
        room = rooms.hosted(request.workspace, code)
    except Http404:
        return render(request, "rooms/closed.html", status=404)
    return _screen(request, room, "rooms/projector.html", "rooms/invitation.html", slide_context(room))


@require_safe
@never_cache
def follow(request: PageRequest) -> HttpResponse:
    room = request.workspace.room
    return (
        _screen(request, room, "rooms/follow.html", "rooms/nothing_on_screen.html", {})
        if room
        else redirect("rooms")
    )


@for_viewer
def follow_link(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    return redirect(f"{reverse('follow')}?{request.GET.urlencode()}")


@require_POST
async def put_on_screen(request: PageRequest, code: str) -> HttpResponse:
    room = await in_writer(rooms.hosted, request.workspace, code)
    wanted = ids(request.POST.getlist("session"))
    await screens.put_on(
        room, await in_writer(get_object_or_404, screens.showable(room), id=wanted[0]) if wanted else None
    )
    return HttpResponse(status=204, headers={"HX-Refresh": "true"})


@require_POST
async def show_step(request: PageRequest, code: str, followed: UUID) -> HttpResponse:
    room = await in_writer(rooms.hosted, request.workspace, code)
    await screens.show_step(room, followed, next(iter(numbers(request.POST.getlist("step"))), None))
    return HttpResponse(status=204)


@require_POST
async def show_slide(request: PageRequest, code: str) -> HttpResponse:
    room = await in_writer(rooms.hosted, request.workspace, code)
    await screens.show_slide(room, parse(Slide, request.GET.dict()) if request.GET else None)
    return HttpResponse(status=204)


def slide_context(room: Room) -> dict[str, Any]:
    if not (slide := screens.slide_of(room)) or slide.question is None:
        return {"slide": slide}
    result, why = result_of(room, slide.lesson), slide.lesson.goals[slide.question].why
    return {"slide": slide, "question": result.goals[slide.question], "why": why, "guests": result.guests}


def _screen(request: PageRequest, room: Room, showing: str, empty: str, more: dict[str, Any]) -> HttpResponse:
    context = {
        "room": room,
        "join_url": join_url(request, room),
        "site_url": public_url(request, "/").rstrip("/"),
        "follows_screen": True,
    } | more
    if not room.on_screen_id:
        return render(request, empty, context)
    code = room.code if request.workspace.is_host else ""
    session, viewer = admit(request.workspace, {}, followed=room.on_screen_id, code=code)
    return render(request, showing, context | timeline_context(request, session, viewer))
