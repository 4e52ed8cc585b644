"""The host's side of a workshop."""

import io

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from tools_app.forms.room import RoomForm
from tools_app.middleware import PageRequest
from tools_app.models import Room
from tools_app.runtime.access import signing_in
from tools_app.runtime.access.links import public_url
from tools_app.runtime.database import in_writer
from tools_app.transfer.class_record import record_file
from tools_app.views.room_page import RoomPage
from tools_app.workshops import guests, rooms
from tools_app.workshops.lessons import catalogue


@require_safe
def index(request: PageRequest) -> HttpResponse:
    if not settings.PLAYGROUND_SHARED:
        return render(request, "rooms/not_shared.html")
    rooms.require_host(request.workspace)
    context = {
        "rooms": request.workspace.rooms.all(),
        "has_password": signing_in.host_user().has_usable_password(),
    }
    return render(request, "rooms/index.html", context)


def edit(request: PageRequest, code: str = "") -> HttpResponse:
    rooms.require_host(request.workspace)
    blank = Room(workspace=request.workspace, name="Workshop", lessons=list(catalogue()))
    is_gone = request.method == "POST" and not Room.objects.filter(code=code.upper()).exists()
    form = RoomForm(
        request.POST or None, rooms.hosted(request.workspace, code) if code and not is_gone else blank
    )
    if "HX-Request" in request.headers:
        return render(request, "rooms/warning.html", {"warning": form.warning})
    form.warn_if_deleted()
    if form.save():
        return redirect(form.room)
    return render(request, "rooms/edit.html", {"form": form, "code": "" if is_gone else code})


@require_safe
@never_cache
def show(request: PageRequest, code: str) -> HttpResponse:
    room = rooms.hosted(request.workspace, code)
    page = RoomPage(room, request.GET)
    context = {
        "room": room,
        "page": page,
        "join_url": join_url(request, room),
        "warning": rooms.budget_warning(room),
    }
    return render(request, "rooms/show.html", context)


@require_safe
@never_cache
def download_record(request: PageRequest, code: str) -> HttpResponse:
    return record_file(rooms.hosted(request.workspace, code)).as_download()


@require_safe
def qr_code(request: PageRequest, code: str) -> HttpResponse:
    import segno  # Only a workshop needs it.

    picture = segno.make_qr(join_url(request, rooms.hosted(request.workspace, code)))
    image = io.BytesIO()
    picture.save(image, kind="svg", light="#fff", omitsize=True)
    return HttpResponse(image.getvalue(), content_type="image/svg+xml")


@require_POST
def lock(request: PageRequest, code: str) -> HttpResponse:
    room = rooms.hosted(request.workspace, code)
    room.is_locked = "unlock" not in request.POST
    room.save(update_fields=["is_locked"])
    return redirect(room)


@require_POST
async def send_everyone(request: PageRequest, code: str) -> HttpResponse:
    room = await in_writer(rooms.hosted, request.workspace, code)
    await guests.send_everyone(room, request.POST.get("lesson", ""))
    return HttpResponse(status=204)


@require_http_methods(["GET", "HEAD", "POST"])
async def delete(request: PageRequest, code: str) -> HttpResponse:
    room = await in_writer(rooms.hosted, request.workspace, code)
    if request.method != "POST":
        return render(
            request, "rooms/delete.html", {"room": room, "guests": await in_writer(room.guests.count)}
        )
    await rooms.delete(room)
    messages.success(request, f"Deleted “{room}” and everything that its guests made.")
    return redirect("rooms")


def join_url(request: PageRequest, room: Room) -> str:
    return public_url(request, reverse("join-room", args=[room.code]))
