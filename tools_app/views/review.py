"""Looking back at one session: replay, time, notes, sharing and export."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from tools_app.loop.log import Log
from tools_app.middleware import CONTENT_POLICY, PageRequest
from tools_app.models import Session
from tools_app.review import labels
from tools_app.runtime import actions, bulk
from tools_app.runtime.access.links import public_url
from tools_app.runtime.access.viewer import Viewer
from tools_app.runtime.database import in_writer
from tools_app.schema.typed_text import lines
from tools_app.timeline.inlining import hash_source, static_text
from tools_app.timeline.waterfall import waterfalls
from tools_app.transfer import exports
from tools_app.views.common import go_to, page_of
from tools_app.views.judging import place_in_list
from tools_app.views.remarks import remarks_context
from tools_app.views.timeline import for_viewer, one_at_a_time, timeline_context

STEPS_TIMED = 200


@for_viewer
@one_at_a_time
def replay(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    context = timeline_context(request, session, viewer) | remarks_context(session, viewer, is_listed=True)
    if viewer.is_owner:
        context |= {"formats": exports.FORMATS, "share_url": public_url(request, session.share_url)}
        context |= place_in_list(request, session)
    early_keys = static_text("js/early-keys.js")
    response = render(request, "review/replay.html", context | {"early_keys": early_keys})
    response["Content-Security-Policy"] = f"{CONTENT_POLICY}; script-src 'self' {hash_source(early_keys)}"
    return response


@for_viewer
@one_at_a_time
def timing(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    page = page_of(request, range(1, session.last_seq + 1), STEPS_TIMED)
    first_seq = _page_break(session, page.items[0]) if page.items else 1
    last_seq = _page_break(session, page.items[-1] + 1) - 1 if page.items else 0
    log = session.shown_rounds(first_seq, last_seq, viewer.reveals) if first_seq <= last_seq else Log()
    context = {
        "session": session,
        "viewer": viewer,
        "replay_url": reverse("review", args=[session.id]) if viewer.is_owner else viewer.url,
        "turns": waterfalls(log, session.inherited_seq),
        "ends_in_a_turn": session.turn_of(last_seq) == session.turn_of(last_seq + 1),
        "page": page,
    }
    return render(request, "review/time.html", context)


def _page_break(session: Session, seq: int) -> int:
    """The step at which a page of timings begins: the start of this step's turn, or of its round in a long turn."""
    if not (turn := session.turn_of(seq)):
        return seq
    start = session.stored_log.start_of_turn(turn) or 1
    return start if seq - start < STEPS_TIMED else session.stored_log.start_of_round(seq)


@for_viewer
def export(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    return bulk.call(session.is_large, exports.download, session, request.GET.get("format", "json"))


@require_POST
def note(request: PageRequest, session_id: UUID, seq: int) -> HttpResponse:
    labels.note(
        get_object_or_404(request.workspace.sessions, id=session_id), seq, lines(request.POST.get("text"))
    )
    return HttpResponse(status=204, headers={"HX-Trigger": "noted"})


@require_POST
def tag(request: PageRequest, session_id: UUID) -> HttpResponse:
    labels.label(
        get_object_or_404(request.workspace.sessions, id=session_id),
        tags=request.POST.get("tags", "").split(","),
    )
    return go_to(request, _review_url(request, session_id))


@require_POST
async def share(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = await in_writer(get_object_or_404, request.workspace.sessions, id=session_id)
    await actions.share(session, "revoke" not in request.POST)
    return redirect(_review_url(request, session_id))


def _review_url(request: PageRequest, session_id: UUID) -> str:
    """A session's review page, with the filters of the list that is being gone through."""
    return reverse("review", args=[session_id], query=request.GET)
