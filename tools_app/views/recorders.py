"""Recorders: their list, and the page on which an application's sessions arrive."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from tools_app.forms.recorder import LinesForm, RecorderForm
from tools_app.middleware import PageRequest
from tools_app.models import Recorder, Session
from tools_app.recording import recorders, retention, save_queues
from tools_app.runtime.access.viewer import Viewer, admit
from tools_app.runtime.database import in_pool, in_writer
from tools_app.views.common import go_to, page_of
from tools_app.views.timeline import timeline_context

PAGE_SIZE = 50
SESSIONS_LISTED = 8


@require_http_methods(["GET", "HEAD", "POST"])
def index(request: PageRequest) -> HttpResponse:
    workspace = request.workspace
    if request.method == "POST":
        typed = RecorderForm(request.POST, workspace).checked_data()
        return go_to(
            request, recorders.create(workspace, typed["name"], typed["model"].id).get_absolute_url()
        )
    form = RecorderForm(None, workspace)
    form.initial["model"] = request.GET.get("model")
    page = page_of(request, workspace.recorders.select_related("model"), PAGE_SIZE)
    return render(request, "recorders/index.html", {"form": form, "page": page})


@require_safe
@never_cache
def show(request: PageRequest, recorder_id: UUID) -> HttpResponse:
    return latest_page(request, _own(request, recorder_id))


def latest_page(
    request: PageRequest, recorder: Recorder, template: str = "recorders/page.html", **more: Any
) -> HttpResponse:
    """The page of a recorder's latest session. It moves on to each new session that begins."""
    latest = recorders.latest_sessions(recorder).values_list("id", flat=True).first()
    session, viewer = admit(request.workspace, request.COOKIES, latest) if latest else (None, None)
    return recorded_page(request, recorder, session, viewer, template, follows_latest=True, **more)


def recorded_page(
    request: PageRequest,
    recorder: Recorder | None,
    session: Session | None,
    viewer: Viewer | None,
    template: str = "recorders/page.html",
    **more: Any,
) -> HttpResponse:
    context = timeline_context(request, session, viewer) if session and viewer else {"session": None}
    if recorder:
        context |= _settings(request, recorder) | arrivals_context(recorder)
    return render(request, template, context | {"rooms": request.workspace.rooms.all()} | more)


def arrivals_context(recorder: Recorder) -> dict[str, Any]:
    latest = list(recorders.latest_sessions(recorder).defer("system", "pinned")[:SESSIONS_LISTED])
    for session in latest:
        session.workspace = recorder.workspace
        session.save_mask()
    return {"recorder": recorder, "latest": latest, "stall": save_queues.stall_of(recorder.id)}


@require_safe
@never_cache
def lines(request: PageRequest, recorder_id: UUID) -> HttpResponse:
    return render(request, "recorders/lines.html", _settings(request, _own(request, recorder_id)))


@require_POST
async def change(request: PageRequest, recorder_id: UUID) -> HttpResponse:
    recorder = await in_writer(_own, request, recorder_id)
    form = await in_pool(RecorderForm, request.POST, request.workspace, recorder)
    typed = await in_pool(form.checked_data)
    if keep := form.unconfirmed_limit:
        surplus = len(await in_pool(retention.surplus, recorder, keep))
        return render(request, "recorders/keep_question.html", {"keep": keep, "surplus": surplus})
    if typed:
        await recorders.change(recorder, **typed)
    return HttpResponse()


@require_POST
async def renew(request: PageRequest, recorder_id: UUID) -> HttpResponse:
    await recorders.renew(await in_writer(_own, request, recorder_id))
    return HttpResponse(status=204)


@require_POST
async def delete(request: PageRequest, recorder_id: UUID) -> HttpResponse:
    await recorders.delete(recorder := await in_writer(_own, request, recorder_id))
    messages.success(request, f"Deleted the recorder “{recorder}”. Its sessions stay.")
    return go_to(request, reverse("recorders"))


def _own(request: PageRequest, recorder_id: UUID) -> Recorder:
    return get_object_or_404(request.workspace.recorders, id=recorder_id)


def _settings(request: PageRequest, recorder: Recorder) -> dict[str, Any]:
    return {
        "recorder": recorder,
        "form": RecorderForm(None, request.workspace, recorder),
        "lines": LinesForm(request.GET, recorder, recorders.url_of(recorder, request)),
    }
