"""The main screen: set-up, timeline and inspector."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.forms.setup import SetupForm
from tools_app.middleware import PageRequest
from tools_app.models import Session, Tool
from tools_app.providers import DIALECTS
from tools_app.runtime.sessions import blank_session
from tools_app.timeline.inspector import Inspection
from tools_app.timeline.rows import Row, rows_after
from tools_app.timeline.tail import Tail
from tools_app.views.common import CURRENT_SESSION_COOKIE, current_session, number

TURNS_SHOWN = 20
MAX_PROMPTS = 10


@require_safe
def home(request: PageRequest) -> HttpResponse:
    return redirect(current_session(request))


@require_POST
def new_session(request: PageRequest) -> HttpResponse:
    return redirect(blank_session(request.workspace, like=current_session(request)))


@require_safe
@never_cache
def workbench(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    linked_turn = session.steps.turn_of(number(request, "step") or 0)
    first_turn = min(max(session.turns - TURNS_SHOWN + 1, 1), linked_turn or session.turns + 1)
    log, form = session.steps.window(first_turn, session.turns), SetupForm(None, session)
    context = {
        "session": session,
        "session_id": session.id,
        "form": form,
        "prompts": _prompts(session, form.offered),
        "rows": rows_after(log),
        "first_turn": first_turn,
        "tail": Tail(log),
        "totals": session.totals,
    }
    response = render(request, "workbench/page.html", context)
    response.set_cookie(CURRENT_SESSION_COOKIE, str(session.id), httponly=True, samesite="Lax")
    return response


@require_safe
def earlier_turns(request: PageRequest, session_id: UUID, before: int) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    last_turn = min(before - 1, session.turns)
    first_turn = max(last_turn - TURNS_SHOWN + 1, 1)
    rows = rows_after(session.steps.window(first_turn, last_turn))
    return render(
        request, "timeline/window.html", {"session_id": session.id, "rows": rows, "first_turn": first_turn}
    )


@require_POST
def change_setup(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    typed = SetupForm(request.POST, session)
    typed.save()
    form = SetupForm(None, session)
    context = {"problems": typed.problems, "form": form, "prompts": _prompts(session, form.offered)}
    return render(request, "workbench/setup_changed.html", context)


@require_safe
def inspect(request: PageRequest, session_id: UUID, seq: int) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    turn = session.steps.turn_of(seq)
    if turn is None:
        raise Http404
    log = session.steps.window(turn, turn)
    inspection = Inspection(
        session, Row(log[seq], log), request.GET.get("tab", ""), request.GET.get("api", "")
    )
    context = {
        "session": session,
        "it": inspection,
        "step": log[seq],
        "call": inspection.row.call,
        "dialects": DIALECTS,
    }
    return render(request, "inspector/panel.html", context)


@require_safe
def wire(request: PageRequest, session_id: UUID, seq: int) -> HttpResponse:
    body = get_object_or_404(request.workspace.sessions, id=session_id).steps.wire_of(seq)
    if body is None:
        raise Http404
    return HttpResponse(body, content_type="text/plain; charset=utf-8")


def _prompts(session: Session, tools: list[Tool]) -> list[str]:
    """One-click prompts. The user's own tools come first, the latest leading, so none is crowded out."""
    ordered = [tool for tool in reversed(tools) if not tool.is_example] + [
        tool for tool in tools if tool.is_example
    ]
    prompts = [prompt for tool in ordered for prompt in tool.spec.prompts or [f"Call {tool.name}"]]
    rules = session.model.script.rules if session.model and session.model.is_scripted else []
    return list(dict.fromkeys([*prompts, *(rule.example for rule in rules if rule.example)]))[:MAX_PROMPTS]
