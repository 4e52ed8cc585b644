"""The main screen: set-up, timeline and inspector."""

from uuid import UUID

from asgiref.sync import async_to_sync
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from tools_app.forms.setup import SetupForm
from tools_app.library import pinned
from tools_app.library.sessions import blank_session
from tools_app.middleware import PageRequest
from tools_app.models import Session, Tool
from tools_app.runtime import setups
from tools_app.runtime.access.viewer import Viewer, own_session
from tools_app.views import recorders
from tools_app.views.common import CURRENT_SESSION_COOKIE, back_to, current_session
from tools_app.views.timeline import for_viewer, one_at_a_time, timeline_context
from tools_app.workshops import learning, screens

MAX_PROMPTS = 10


@require_safe
def home(request: PageRequest) -> HttpResponse:
    return redirect(current_session(request))


@require_POST
def new_session(request: PageRequest) -> HttpResponse:
    before = current_session(request)
    session = blank_session(request.workspace, like=before)
    for room in before.screens.all():
        async_to_sync(screens.put_on)(room, session)
    return redirect(session)


@for_viewer
@one_at_a_time
def workbench(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    if session.origin == Session.Origin.TRY:
        return redirect(f"{viewer.url}tries/?{request.GET.urlencode()}")
    if session.is_observed:
        return recorders.recorded_page(request, session.recorder, session, viewer)
    if (lesson := learning.lesson_of(request.workspace, session)) and lesson.program:
        return redirect("lesson", lesson.slug)
    form = SetupForm(None, session)
    context = timeline_context(request, session, viewer) | {
        "form": form,
        "prompts": _prompts(session, form.offered),
    }
    if lesson:
        exhibits = request.workspace.sessions.filter(lesson=lesson.slug, origin=Session.Origin.EXHIBIT)
        context |= {"lesson": lesson, "exhibits": exhibits.order_by("title")}
    if not request.workspace.is_host:
        Session.objects.filter(id=session.id).update(visited=timezone.now())
    context["rooms"] = request.workspace.rooms.all()
    response = render(request, "lessons/page.html" if lesson else "workbench/page.html", context)
    if not session.lesson and session.origin != Session.Origin.TRIAL:
        response.set_cookie(CURRENT_SESSION_COOKIE, str(session.id), httponly=True, samesite="Lax")
    return response


@require_http_methods(["GET", "POST"])
def setup(request: PageRequest, session_id: UUID) -> HttpResponse:
    """Save the set-up fields that were posted. Answer with the form as it now stands, and any refused changes."""
    typed = None
    if request.method == "POST":
        typed = SetupForm.apply(request.POST, request.workspace, session_id)
        async_to_sync(setups.changed)(typed.session)
    form = SetupForm(None, own_session(request.workspace, session_id))
    context = {"session": form.session, "form": form, "prompts": _prompts(form.session, form.offered)}
    return render(request, "workbench/setup_saved.html", context | {"typed": typed})


@require_POST
def unpin(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    pinned.unpin(session)
    return back_to(request, session)


def _prompts(session: Session, tools: list[Tool]) -> list[str]:
    """One-click prompts. The user's own tools come first, the latest leading, so none is crowded out."""
    ordered = [tool for tool in reversed(tools) if not (tool.is_example or tool.lesson)] + [
        tool for tool in tools if tool.is_example or tool.lesson
    ]
    prompts = [
        prompt
        for tool in ordered
        if not tool.is_gone
        for prompt in tool.spec.prompts or [f"Call {tool.name}"]
    ]
    if session.model and session.model.is_scripted:
        script, offered = session.model.script, {tool.name for tool in session.pinned.tools or tools}
        # A lesson's prompt may be waiting for a tool that the learner has yet to write.
        prompts += [rule.example for rule in script.rules] if session.lesson else script.examples_for(offered)
    return list(dict.fromkeys(filter(None, prompts)))[:MAX_PROMPTS]
