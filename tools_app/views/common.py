from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.request import split_domain_port
from django.shortcuts import redirect

from tools_app.middleware import PageRequest
from tools_app.models import Session, Tool
from tools_app.runtime import copies
from tools_app.runtime.sessions import blank_session

T = TypeVar("T")

CURRENT_SESSION_COOKIE = "playground_current"


def current_session(request: PageRequest) -> Session:
    return last_opened(request) or blank_session(request.workspace)


def last_opened(request: PageRequest) -> Session | None:
    """The session that this browser last had open."""
    try:
        return request.workspace.sessions.get(id=request.COOKIES.get(CURRENT_SESSION_COOKIE, ""))
    except (Session.DoesNotExist, ValidationError):
        return None


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """Redirect the whole page, whether or not htmx made the request."""
    if "HX-Request" in request.headers:
        return HttpResponse(status=204, headers={"HX-Redirect": url})
    return redirect(url)


def number(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 10 else None


def use_tools(request: PageRequest, tools: list[Tool], alone: bool = False) -> HttpResponse:
    """Go to the workbench with these tools offered: beside the current ones, or alone in a new session."""
    session = current_session(request)
    if alone or copies.foreign_remote_tools(session):
        session = blank_session(request.workspace, like=session)
        session.offer([])
    elif session.pinned.tools:
        copies.unpin(session)
    session.also_offer(tools)
    return go_to(request, session.page_url)


def ids(texts: list[str]) -> list[UUID]:
    try:
        return list(map(UUID, texts))
    except ValueError:
        raise Http404 from None


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    number: int
    has_next: bool


def page_of(
    request: HttpRequest, rows: "Sequence[T] | QuerySet[Any, T]", size: int, default: int = 1
) -> Page[T]:
    """Django's Paginator counts the rows, which takes longer the more there are."""
    wanted = number(request, "page") or default
    items = list(rows[(wanted - 1) * size : wanted * size + 1])
    return Page(items[:size], wanted, len(items) > size)


def public_url(request: HttpRequest, path: str) -> str:
    """An address that works for others, even if the host came by way of localhost."""
    is_loopback = split_domain_port(request.get_host())[0] in ("localhost", "127.0.0.1", "[::1]")
    base: str = settings.PLAYGROUND_URL or (settings.PLAYGROUND_LAN_URL if is_loopback else "")
    return base + path if base else request.build_absolute_uri(path)
