"""Findings, notes and models' opinions, for the steps that a page holds."""

import re
from typing import Any

from django.http import HttpResponse, JsonResponse
from django.shortcuts import render

from tools_app.middleware import PageRequest
from tools_app.models import Answer, Session, disk
from tools_app.models.question import any_answer_on
from tools_app.models.review import notes_on
from tools_app.refusal import Conflict, NotFound
from tools_app.review import digests
from tools_app.review.diagnosis import Diagnosis
from tools_app.runtime.access.viewer import Viewer
from tools_app.views.common import number
from tools_app.views.timeline import for_viewer, in_pool_thread

FINDINGS_LISTED = 50
MOST_GAPS = 200
MOST_SUB_RUNS = 500
MOST_ANSWERS = 20


@in_pool_thread
@for_viewer
def pins(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    context = remarks_context(session, viewer, is_listed="listed" in request.GET)
    if "diagnosis" in context:
        context["findings"] = context["diagnosis"].within(_spans(request, session))
    return render(request, "timeline/pins.html", context)


@for_viewer
def more_findings(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    listed = _listed(_diagnosis(session), number(request, "after") or 0)
    return render(request, "review/findings.html", listed | {"viewer": viewer})


@for_viewer
def problem(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    """Answer with the step of the next problem `after` a given step, or of the last one `before` it."""
    diagnosis, before = _diagnosis(session), number(request, "before")
    seq = (
        diagnosis.step_after(number(request, "after") or 0)
        if before is None
        else diagnosis.step_before(before)
    )
    if not seq:
        raise NotFound(
            "Findings are shown once you have passed the lesson."
            if diagnosis.is_withheld
            else "No step has a problem or a suspect."
        )
    return JsonResponse({"seq": seq})


def remarks_context(session: Session, viewer: Viewer, is_listed: bool) -> dict[str, Any]:
    """The context for a session's findings and notes. It has no `diagnosis` until a long session has been analysed."""
    mask = viewer.mask(session.current_mask)
    context = {
        "session": session,
        "viewer": viewer,
        "notes": {seq: mask.text(text) for seq, text in notes_on.rows(session.id)},
    }
    if viewer.is_owner and session.origin in (Session.Origin.IMPORT, Session.Origin.RECORDING):
        context["sub_runs"] = list(
            session.sub_runs.order_by("caller_seq").select_related("workspace")[:MOST_SUB_RUNS]
        )
    if viewer.is_owner and any_answer_on.rows(session.id):
        given = session.answers.exclude(value__in=[Answer.Value.WAITING, Answer.Value.FAILED])
        context["answers"] = list(given.select_related("question").reverse()[:MOST_ANSWERS])
    are_ready = None
    with disk.skipped_if_full():
        are_ready = digests.are_ready(session)
    if not are_ready:
        return context | {"is_diagnosing": True, "is_disk_full": are_ready is None}
    diagnosis = Diagnosis.of(session)
    listed = _listed(diagnosis, 0) | {"counts": dict(diagnosis.counts())} if is_listed else {}
    return context | listed | {"diagnosis": diagnosis}


def _listed(diagnosis: Diagnosis, after: int) -> dict[str, Any]:
    found = diagnosis.after(after, 2 * FINDINGS_LISTED)
    # The list goes on after a step, so the findings of one step stay together.
    last_seq = found[FINDINGS_LISTED - 1].seq if len(found) > FINDINGS_LISTED else diagnosis.session.last_seq
    listed = [finding for finding in found if finding.seq <= last_seq]
    return {"listed": listed, "more_after": last_seq if len(listed) < len(found) else None}


def _diagnosis(session: Session) -> Diagnosis:
    if not digests.are_ready(session):
        raise Conflict("This session is still being looked through. Try again in a moment.")
    return Diagnosis.of(session)


def _spans(request: PageRequest, session: Session) -> list[range]:
    """The steps that a page holds: those from the turn `since` on, less each `gap=first-last`."""
    start, spans = session.stored_log.start_of_turn(number(request, "since") or 1) or 1, []
    gaps = re.findall(r"([0-9]{1,9})-([0-9]{1,9})", " ".join(request.GET.getlist("gap")[:MOST_GAPS]))
    for first, last in gaps:
        spans.append(range(start, int(first)))
        start = int(last) + 1
    return [span for span in (*spans, range(start, session.last_seq + 1)) if span]
