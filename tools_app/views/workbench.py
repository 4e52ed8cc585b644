"""The main screen: set-up, timeline and inspector."""

from uuid import UUID

from asgiref.sync import async_to_sync
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from tools_app.forms.setup import SetupForm
from tools_app.middleware import PageRequest
from tools_app.models import Session, Tool
from tools_app.runtime import copies, learning, rooms
from tools_app.runtime.sessions import blank_session
from tools_app.timeline.viewer import Viewer
from tools_app.views.common import CURRENT_SESSION_COOKIE, current_session, go_to
from tools_app.views.timeline import for_viewer, timeline_context

MAX_PROMPTS = 10


@require_safe
def home(request: PageRequest) -> HttpResponse:
    session = current_session(request)
    # A lesson has its own way in, so the workbench's link never leads into one.
    return redirect(blank_session(request.workspace) if session.lesson else session)


@require_POST
def new_session(request: PageRequest) -> HttpResponse:
    before = current_session(request)
    session = blank_session(request.workspace, like=before)
    for room in request.workspace.rooms.filter(on_screen=before):
        async_to_sync(rooms.put_on_screen)(room, session)
    return redirect(session)


@for_viewer
def workbench(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    if session.origin == Session.Origin.TRY:
        return redirect(f"{viewer.url}tries/?{request.GET.urlencode()}")
    form = SetupForm(None, session)
    context = timeline_context(request, session, viewer) | {
        "form": form,
        "prompts": _prompts(session, form.offered),
    }
    if lesson := learning.lesson_of(request.workspace, session):
        exhibits = request.workspace.sessions.filter(lesson=lesson.slug, origin=Session.Origin.EXHIBIT)
        context |= {"lesson": lesson, "exhibits": exhibits.order_by("title")}
    context["rooms"] = request.workspace.rooms.all()
    response = render(request, "lessons/page.html" if lesson else "workbench/page.html", context)
    if session.origin not in (Session.Origin.EXHIBIT, Session.Origin.TRIAL):
        response.set_cookie(CURRENT_SESSION_COOKIE, str(session.id), httponly=True, samesite="Lax")
    return response


@require_http_methods(["GET", "POST"])
def setup(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    typed = SetupForm(request.POST, session) if request.method == "POST" else None
    if typed:
        typed.save()
    form = SetupForm(None, session)
    context = {"session": session, "form": form, "prompts": _prompts(session, form.offered)}
    if not typed:
        return render(request, "workbench/setup_anew.html", context)
    return render(request, "workbench/setup_changed.html", context | {"problems": typed.problems})


@require_POST
def unpin(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    copies.unpin(session)
    return go_to(request, session.get_absolute_url())


def _prompts(session: Session, tools: list[Tool]) -> list[str]:
    """One-click prompts. The user's own tools come first, the latest leading, so none is crowded out."""
    ordered = [tool for tool in reversed(tools) if not (tool.is_example or tool.lesson)] + [
        tool for tool in tools if tool.is_example or tool.lesson
    ]
    prompts = [prompt for tool in ordered for prompt in tool.spec.prompts or [f"Call {tool.name}"]]
    rules = session.model.script.rules if session.model and session.model.is_scripted else []
    return list(dict.fromkeys([*prompts, *(rule.example for rule in rules if rule.example)]))[:MAX_PROMPTS]
