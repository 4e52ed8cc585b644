"""Saved sessions: search, import, audit, rename, delete."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from tools_app import limits
from tools_app.forms.base import SourceForm
from tools_app.forms.search import SearchForm
from tools_app.middleware import PageRequest
from tools_app.models.fields import one_line
from tools_app.refusal import Refusal
from tools_app.review import audit, imports, indexing
from tools_app.review.excerpts import excerpts
from tools_app.review.exports import File
from tools_app.runtime import actions
from tools_app.runtime.database import in_reader, in_writer
from tools_app.views.common import go_to, page_of

PAGE_SIZE = 50
SUGGESTIONS = 1000
INDEXED_FOR_FILTERS = 20


@require_safe
def index(request: PageRequest) -> HttpResponse:
    form, workspace = SearchForm(request.GET), request.workspace
    found = form.search().run(workspace)
    rows = found.sessions.select_related("model").defer("system", "pinned", "model__script")
    page = page_of(request, rows, PAGE_SIZE)
    for session in page.items:
        session.workspace = workspace
    # So that the filters offer what the latest sessions hold.
    indexing.catch_up(workspace.sessions.filter(last_seq__lte=limits.LARGE_STEPS), INDEXED_FOR_FILTERS)
    form.offer_values_in(workspace, SUGGESTIONS)
    context = {
        "form": form,
        "page": page,
        "hits": zip(page.items, excerpts(page.items, found.words), strict=True),
    }
    return render(request, "sessions/index.html", context)


async def import_file(request: PageRequest) -> HttpResponse:
    form = SourceForm(request.POST or None, request.FILES or None)
    if not form.is_bound:
        return render(request, "sessions/import.html", {"form": form})
    session = await imports.add(request.workspace, await in_reader(form.source))
    return go_to(request, session.get_absolute_url())


@require_safe
def list_writes(request: PageRequest) -> HttpResponse:
    if request.GET.get("format") == "csv":
        return File(audit.as_csv(request.workspace), "text/csv", "audit.csv").as_download()
    page = page_of(request, audit.writes(request.workspace), PAGE_SIZE)
    return render(request, "sessions/audit.html", {"page": page, "entries": list(audit.entries(page.items))})


@require_POST
def rename(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    title = one_line(request.POST.get("title", ""), limits.NAME_CHARS)
    if not title:
        raise Refusal("A title cannot be empty.")
    session.label(title)
    return HttpResponse(status=204, headers={"HX-Refresh": "true"} if "reload" in request.GET else {})


@require_POST
async def delete(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = await in_writer(get_object_or_404, request.workspace.sessions, id=session_id)
    title = await in_reader(str, session)
    await actions.delete(session)
    messages.success(request, f"Deleted “{title}”.")
    return go_to(request, reverse("sessions"))
