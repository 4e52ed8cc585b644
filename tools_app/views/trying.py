"""“Try it”: a tool's form beside the timeline of its tries."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from tools_app.forms.trying import TryForm
from tools_app.library import tries
from tools_app.loop.setup import Identity
from tools_app.middleware import PageRequest
from tools_app.models import Session
from tools_app.runtime.access.viewer import Viewer
from tools_app.runtime.database import in_writer
from tools_app.views.common import ids, onward
from tools_app.views.timeline import for_viewer, timeline_context


@require_safe
def start(request: PageRequest, tool_id: UUID) -> HttpResponse:
    tool = get_object_or_404(request.workspace.tools, id=tool_id)
    return redirect(onward(request, reverse("tries", args=[tries.session_for(tool).id])))


@for_viewer
def show(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    tool = session.tools.first()
    if not tool:
        # The tool was deleted, so there is no form, but its tries are still on record.
        return redirect(f"{viewer.url}review/?{request.GET.urlencode()}")
    context = {"tool": tool, "form": TryForm(None, tool.spec, session.identity)}
    return render(request, "tools/try.html", timeline_context(request, session, viewer) | context)


@require_POST
async def run(request: PageRequest, tool_id: UUID) -> HttpResponse:
    tool = await in_writer(get_object_or_404, request.workspace.tools, id=tool_id)
    on_screen = ids(request.GET.getlist("session"))
    session = await in_writer(
        get_object_or_404, tool.sessions, id__in=on_screen[:1], origin=Session.Origin.TRY
    )
    form = TryForm(request.POST, tool.spec, Identity(role=request.POST.get("role", "")[:100]))
    if form.is_valid():
        await tries.call(tool, form.raw_arguments, form.identity, session)
    return render(request, "tools/try_fields.html", {"form": form})


@require_POST
def clear(request: PageRequest, tool_id: UUID) -> HttpResponse:
    session = tries.start_afresh(get_object_or_404(request.workspace.tools, id=tool_id))
    return redirect(onward(request, reverse("tries", args=[session.id])))
