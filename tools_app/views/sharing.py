"""The list of read-only links, and the page that a link to several sessions opens."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.middleware import PageRequest
from tools_app.models import SharedList
from tools_app.review import sharing
from tools_app.runtime.access.links import public_url
from tools_app.views.common import go_to, page_of
from tools_app.views.sessions import PAGE_SIZE, listable

TITLES_SHOWN = 3


@require_safe
def index(request: PageRequest) -> HttpResponse:
    page = page_of(request, sharing.links(request.workspace), PAGE_SIZE)
    rows = [
        (link, public_url(request, link.path), listable(link.sessions)[:TITLES_SHOWN]) for link in page.items
    ]
    return render(request, "sessions/links.html", {"page": page, "rows": rows})


@require_POST
async def revoke(request: PageRequest, link_id: UUID) -> HttpResponse:
    await sharing.revoke(request.workspace, link_id)
    messages.success(request, "The link no longer works.")
    return go_to(request, reverse("links"))


@require_safe
@never_cache
def show_list(request: PageRequest, token: str) -> HttpResponse:
    shared = get_object_or_404(SharedList, token=token)
    page = page_of(
        request, listable(shared.sessions.order_by("-created")).select_related("workspace"), PAGE_SIZE
    )
    for session in page.items:
        session.save_mask()
    return render(request, "sessions/shared_list.html", {"shared": shared, "page": page})
