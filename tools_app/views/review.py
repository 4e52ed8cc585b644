"""Looking back at one session: replay, time, comparison, notes, forks, sharing and export."""

import re
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from tools_app.access.links import public_url
from tools_app.access.viewer import Viewer, admit
from tools_app.analysis.comparison import compare
from tools_app.forms.fork import ForkForm
from tools_app.middleware import PageRequest
from tools_app.models import Session
from tools_app.refusal import NotFound
from tools_app.review import exports, forks
from tools_app.runtime import actions
from tools_app.runtime.database import in_writer
from tools_app.schema.typed_text import lines
from tools_app.timeline.frames import window_context
from tools_app.timeline.rows import Row
from tools_app.timeline.waterfall import waterfalls
from tools_app.views.common import go_to, number, page_of
from tools_app.views.timeline import for_viewer, remarks

TURNS_REPLAYED = 100
TURNS_TIMED = 20
PAIRS_SHOWN = 500
SUGGESTIONS = 12


@for_viewer
def replay(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    linked_turn = session.turn_of(number(request, "step") or 0) or session.turns
    first_turn = max(min(linked_turn, session.turns - TURNS_REPLAYED + 1), 1)
    context = window_context(session, viewer, session.turns, first_turn) | remarks(session, viewer)
    if viewer.is_owner:
        context |= {"formats": exports.FORMATS, "share_url": public_url(request, session.share_url)}
    return render(request, "review/replay.html", context)


@for_viewer
def timing(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    page = page_of(request, range(1, session.turns + 1), TURNS_TIMED)
    log = session.shown(min(page.items, default=1), max(page.items, default=1), viewer.reveals)
    context = {
        "session": session,
        "viewer": viewer,
        "turns": waterfalls(log, session.inherited_seq),
        "page": page,
    }
    return render(request, "review/time.html", context)


@for_viewer
def comparison(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    sessions = request.workspace.sessions
    link = request.GET.get("with", "")
    named = re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", link)
    if not (other := sessions.filter(id__in=named[:1]).first()):
        kin = [*filter(None, [session.parent]), *session.forks.all()[:SUGGESTIONS]]
        recent = sessions.filter(is_listed=True, turns__gt=0).exclude(id=session.id)[:SUGGESTIONS]
        choice = {"session": session, "others": dict.fromkeys([*kin, *recent]), "link": link}
        return render(request, "review/choose.html", choice, status=404 if named else 422 if link else 200)
    mask = session.current_mask.including(other.current_mask.values)
    left, right = session.log(), other.log()
    pairs, left, right = compare(left, right), mask.log(left), mask.log(right)
    first = next((pair for pair in pairs if pair.differs), None)
    page = page_of(request, pairs, PAIRS_SHOWN, default=pairs.index(first) // PAIRS_SHOWN + 1 if first else 1)
    rows = [
        (pair, pair.left and Row(left[pair.left.seq], left), pair.right and Row(right[pair.right.seq], right))
        for pair in page.items
    ]
    context = {"session": session, "other": other, "rows": rows, "first": first, "page": page}
    return render(
        request, "review/compare.html", context | {"differences": sum(pair.differs for pair in pairs)}
    )


@for_viewer
def export(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    return exports.export(session, request.GET.get("format", "json")).as_download()


@require_POST
async def fork(request: PageRequest, seq: int, **address: Any) -> HttpResponse:
    def typed() -> tuple[Session, ForkForm]:
        session, viewer = admit(request.workspace, request.COOKIES, **address)
        if not (turn := session.turn_of(seq)):
            raise NotFound("This session has no such step.")
        form = ForkForm(request.POST, request.workspace, session.shown(turn, turn, viewer.reveals)[seq])
        form.checked_data()
        return session, form

    parent, form = await in_writer(typed)
    run = await forks.fork(
        request.workspace,
        parent,
        seq,
        form.edit(),
        form.cleaned_data["model"],
        form.cleaned_data["current_tools"],
    )
    return go_to(request, run.journal.session.get_absolute_url())


@require_POST
def note(request: PageRequest, session_id: UUID, seq: int) -> HttpResponse:
    get_object_or_404(request.workspace.sessions, id=session_id).note(seq, lines(request.POST.get("text")))
    return HttpResponse(status=204, headers={"HX-Trigger": "noted"})


@require_POST
def tag(request: PageRequest, session_id: UUID) -> HttpResponse:
    get_object_or_404(request.workspace.sessions, id=session_id).label(
        tags=request.POST.get("tags", "").split(",")
    )
    return go_to(request, reverse("review", args=[session_id]))


@require_POST
async def share(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = await in_writer(get_object_or_404, request.workspace.sessions, id=session_id)
    await actions.share(session, "revoke" not in request.POST)
    return redirect("review", session_id)
