"""Saved sessions: search, overview, audit, rename, delete."""

from uuid import UUID

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from tools_app import limits
from tools_app.forms.search import SearchForm
from tools_app.middleware import PageRequest
from tools_app.models import Session
from tools_app.models.fields import one_line
from tools_app.refusal import Refusal
from tools_app.review import audit, labels, overview, tallies
from tools_app.review.excerpts import excerpts
from tools_app.runtime import actions
from tools_app.runtime.database import in_pool, in_writer
from tools_app.transfer import import_jobs
from tools_app.transfer.exports import File
from tools_app.views.common import go_to, page_of

PAGE_SIZE = 50
SUGGESTIONS = 1000
TOOLS_LISTED = 100


@require_safe
def index(request: PageRequest) -> HttpResponse:
    form, workspace = SearchForm(request.GET), request.workspace
    search = form.search()
    # So that the latest sessions show their problems, and the filters offer what they hold.
    tallies.catch_up_a_few(workspace)
    found = search.run(workspace)
    page = page_of(request, listable(found.sessions), PAGE_SIZE)
    for session in page.items:
        session.workspace = workspace
        session.save_mask()
    form.offer_values_in(workspace, SUGGESTIONS)
    steps = search.steps_in(page.items)
    context = {
        "form": form,
        "search": search,
        "page": page,
        "hits": [
            (session, excerpt, steps.get(session.id))
            for session, excerpt in zip(page.items, excerpts(page.items, found.words), strict=True)
        ],
        "has_sessions": bool(page.items) or workspace.sessions.filter(is_listed=True).exists(),
        "imports": import_jobs.worth_a_notice(workspace),
    }
    return render(request, "sessions/index.html", context)


def listable(sessions: QuerySet[Session]) -> QuerySet[Session]:
    return sessions.select_related("model", "tally").defer(
        "system", "pinned", "model__script", "tally__counts"
    )


@require_safe
def show_overview(request: PageRequest) -> HttpResponse:
    search = SearchForm(request.GET).search()
    context = {
        "search": search,
        "overview": overview.of(search, request.workspace),
        "most_tools": TOOLS_LISTED,
    }
    return render(request, "sessions/overview.html", context)


@require_safe
def list_writes(request: PageRequest) -> HttpResponse:
    if request.GET.get("format") == "csv":
        return File(audit.as_csv(request.workspace), "text/csv", "audit.csv").as_download()
    page = page_of(request, audit.writes(request.workspace, may_lack_latest=True), PAGE_SIZE)
    return render(request, "sessions/audit.html", {"page": page, "entries": list(audit.entries(page.items))})


@require_POST
def rename(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    title = one_line(request.POST.get("title", ""), limits.NAME_CHARS)
    if not title:
        raise Refusal("A title cannot be empty.")
    labels.label(session, title)
    return HttpResponse(status=204, headers={"HX-Refresh": "true"} if "reload" in request.GET else {})


@require_POST
async def delete(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = await in_writer(get_object_or_404, request.workspace.sessions, id=session_id)
    title = await in_pool(str, session)
    await actions.delete(session)
    messages.success(request, f"Deleted “{title}”.")
    return go_to(request, reverse("sessions", query=request.GET))
