"""What a guest tells the host, and what the host does for one guest."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.middleware import PageRequest
from tools_app.models import Workspace
from tools_app.refusal import Forbidden
from tools_app.runtime.database import in_writer
from tools_app.views.common import go_to
from tools_app.workshops import guests, rooms, standings


@require_POST
async def set_own_hand(request: PageRequest) -> HttpResponse:
    await guests.set_hand(_own(request), is_raised="raise" in request.POST)
    return HttpResponse(status=204)


@require_POST
async def stay(request: PageRequest) -> HttpResponse:
    await guests.stop_sending(_own(request), request.POST.get("lesson", ""))
    return HttpResponse(status=204)


@require_POST
async def note_following(request: PageRequest) -> HttpResponse:
    await guests.note_following(_own(request))
    return HttpResponse(status=204)


@require_safe
@never_cache
def open_work(request: PageRequest, code: str, guest_id: UUID, slug: str = "") -> HttpResponse:
    """Goes to a guest's session in a lesson, or else to the one that they were last in."""
    guest = _hosted(request, code, guest_id)
    alone = Workspace.objects.filter(id=guest.id)
    if (
        session_id := standings.session_of(guest, slug)
        if slug
        else standings.latest_sessions(alone).get(guest.id)
    ):
        return redirect("watch", session_id)
    messages.success(request, f"{guest.name} has no session {'of that lesson here' if slug else 'yet'}.")
    return redirect(_panel_of(code, guest))


@require_POST
async def lower_hand(request: PageRequest, code: str, guest_id: UUID) -> HttpResponse:
    await guests.set_hand(await in_writer(_hosted, request, code, guest_id), is_raised=False)
    return HttpResponse(status=204)


@require_POST
async def renew_code(request: PageRequest, code: str, guest_id: UUID) -> HttpResponse:
    await guests.renew_code(guest := await in_writer(_hosted, request, code, guest_id))
    return go_to(request, _panel_of(code, guest) + "&renewed=1")


@require_POST
async def remove(request: PageRequest, code: str, guest_id: UUID) -> HttpResponse:
    await rooms.remove_guest(await in_writer(_hosted, request, code, guest_id))
    return go_to(request, reverse("room", args=[code]))


def _own(request: PageRequest) -> Workspace:
    if not request.workspace.room_id:
        raise Forbidden("Only a guest can do that.")
    return request.workspace


def _hosted(request: PageRequest, code: str, guest_id: UUID) -> Workspace:
    return get_object_or_404(rooms.hosted(request.workspace, code).guests, id=guest_id)


def _panel_of(code: str, guest: Workspace) -> str:
    return reverse("room", args=[code], query={"guest": guest.id})
