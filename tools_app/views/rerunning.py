"""Rerunning from a step: once as a fork, or many times as a trial."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from tools_app.forms.rerun import RerunForm
from tools_app.middleware import PageRequest
from tools_app.models import Session, StoredPlayback
from tools_app.refusal import Conflict
from tools_app.reruns import forks
from tools_app.reruns.rerun import Rerun
from tools_app.runtime import bulk
from tools_app.runtime.access.viewer import Viewer, admit, own_session
from tools_app.runtime.database import in_pool
from tools_app.trials.repeats import repeating
from tools_app.views.common import go_to
from tools_app.views.timeline import for_viewer


@for_viewer
def panel(request: PageRequest, session: Session, viewer: Viewer, seq: int) -> HttpResponse:
    form = RerunForm(None, request.workspace, session, viewer, seq, request.GET.get("finding", ""))
    context = {"form": form, "point": form.point, "viewer": viewer}
    return render(request, "review/rerun.html", context | form.preview())


@require_POST
def preview(request: PageRequest, seq: int, **address: Any) -> HttpResponse:
    session, viewer = admit(request.workspace, request.COOKIES, **address)
    form = RerunForm(request.POST, request.workspace, session, viewer, seq)
    del form.fields["repeat"]
    form.fields["model"].required = False
    return render(request, "review/rerun_forecast.html", form.preview())


@require_POST
async def fork(request: PageRequest, seq: int, **address: Any) -> HttpResponse:
    def typed() -> Rerun:
        session, viewer = admit(request.workspace, request.COOKIES, **address)
        form = RerunForm(request.POST, request.workspace, session, viewer, seq)
        del form.fields["repeat"]
        return form.rerun()

    run = await forks.fork(await in_pool(typed))
    return go_to(request, run.journal.session.get_absolute_url())


@require_POST
def repeat(request: PageRequest, session_id: UUID, seq: int) -> HttpResponse:
    session, viewer = admit(request.workspace, request.COOKIES, session_id)
    form = RerunForm(request.POST, request.workspace, session, viewer, seq)
    rerun, data = form.rerun(), form.cleaned_data
    times = data["repeat"] or repeating.USUAL_REPEAT
    trial = bulk.call(session.is_large, repeating.repeat, rerun, times, data["finding"])
    return go_to(request, trial.get_absolute_url())


@require_POST
def use_live_results(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = own_session(request.workspace, session_id)
    if session.status == Session.Status.RUNNING:
        raise Conflict("The loop is still running. Wait for it, or stop it.")
    StoredPlayback.objects.filter(session=session).delete()
    return go_to(request, session.get_absolute_url())
