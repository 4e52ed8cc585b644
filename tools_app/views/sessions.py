"""Saved sessions: list, rename, delete."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from tools_app import limits
from tools_app.middleware import PageRequest
from tools_app.models.fields import one_line
from tools_app.refusal import Refusal
from tools_app.runtime import actions
from tools_app.runtime.database import in_database
from tools_app.views.common import go_to

PAGE_SIZE = 50


@require_safe
def index(request: PageRequest) -> HttpResponse:
    query = one_line(request.GET.get("q", ""), 200)
    sessions = (
        request.workspace.sessions.filter(last_seq__gt=0, title__icontains=query)
        .exclude(origin="try")
        .select_related("model")
    )
    page = Paginator(sessions.defer("system", "model__script"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "sessions/index.html", {"page": page, "query": query})


@require_POST
def rename(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    session.title = one_line(request.POST.get("title", ""), limits.NAME_CHARS)
    if not session.title:
        raise Refusal("A title cannot be empty.")
    session.save(update_fields=["title"])
    return HttpResponse(status=204, headers={"HX-Refresh": "true"} if "reload" in request.GET else {})


@require_POST
async def delete(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = await in_database(get_object_or_404, request.workspace.sessions, id=session_id)
    await actions.delete(session)
    messages.success(request, f"Deleted “{session}”.")
    return go_to(request, reverse("sessions"))
