from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any, Generic, TypeVar
from uuid import UUID

from asgiref.sync import async_to_sync
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from tools_app.library import pinned
from tools_app.library.sessions import blank_session
from tools_app.middleware import PageRequest
from tools_app.models import Session, Tool
from tools_app.models.offer import check_offerable
from tools_app.runtime import setups
from tools_app.runtime.access.links import with_origin

M = TypeVar("M", bound=Model)
T = TypeVar("T")

CURRENT_SESSION_COOKIE = "playground_current"


def current_session(request: PageRequest) -> Session:
    """The session that the page's address names, or else the last one opened outside a lesson."""
    if "session" in request.GET:
        return named_session(request) or blank_session(request.workspace)
    last = last_opened(request)
    return last if last and not last.lesson else blank_session(request.workspace)


def named_session(request: PageRequest) -> Session | None:
    """The session from which a person came to this page, and to which they go back."""
    session = _own_session(request, request.GET.get("session", ""))
    if session and session.origin == Session.Origin.EXHIBIT:
        return request.workspace.sessions.filter(origin=Session.Origin.LESSON, lesson=session.lesson).first()
    return session if session and session.origin not in Session.UNLISTED and not session.is_observed else None


def last_opened(request: PageRequest) -> Session | None:
    """The session that this browser last had open."""
    return _own_session(request, request.COOKIES.get(CURRENT_SESSION_COOKIE, ""))


def _own_session(request: PageRequest, session_id: str) -> Session | None:
    try:
        return request.workspace.sessions.get(id=session_id)
    except (Session.DoesNotExist, ValidationError):
        return None


def row_to_edit(request: PageRequest, rows: "QuerySet[M]", row_id: UUID) -> M | None:
    """The row that an editor is for. None if it was deleted meanwhile, so that what was typed can still be saved."""
    is_gone = request.method == "POST" and not rows.model._default_manager.filter(pk=row_id).exists()
    return None if is_gone else get_object_or_404(rows, pk=row_id)


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """Redirect the whole page, whether or not htmx made the request."""
    if "HX-Request" in request.headers:
        return HttpResponse(status=204, headers={"HX-Redirect": url})
    return redirect(url)


def onward(request: HttpRequest, url: str) -> str:
    return with_origin(url, request.GET.get("session"))


def back_to(request: HttpRequest, session: Session) -> HttpResponse:
    """Go back to a session whose set-up has changed, and tell its open pages."""
    transaction.on_commit(partial(async_to_sync(setups.changed), session))
    return go_to(request, session.page_url)


def after_saving(request: PageRequest, name: str, list_url: str) -> HttpResponse:
    """Go where a plain Save leads: to the lesson that the editor was opened from, or else to the list."""
    session = named_session(request)
    if session and session.lesson:
        return go_to(request, session.page_url)
    messages.success(request, f"Saved {name}.")
    return go_to(request, onward(request, list_url))


def number(request: HttpRequest, name: str) -> int | None:
    return next(iter(numbers([request.GET.get(name, "")])), None)


def numbers(texts: list[str]) -> list[int]:
    """The texts that are whole numbers small enough for a database, as numbers."""
    return [int(text) for text in texts if text.isascii() and text.isdecimal() and len(text) < 10]


def use_tools(request: PageRequest, tools: list[Tool], alone: bool = False) -> HttpResponse:
    """Go to the workbench with these tools offered: beside the current ones, or alone in a new session."""
    session = current_session(request)
    if alone or pinned.foreign_remote_tools(session):
        check_offerable(tools)
        return go_to(request, blank_session(request.workspace, session, tools).page_url)
    if session.pinned.tools:
        pinned.unpin(session)
    session.also_offer(tools)
    return back_to(request, session)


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
    # The number of the last page, where it is known.
    last: int | None = None


def page_of(
    request: HttpRequest, rows: "Sequence[T] | QuerySet[Any, T]", size: int, default: int = 1
) -> Page[T]:
    """The page of rows that the address asks for.

    Unlike Django's Paginator it never counts a query's rows, so only a sequence has a known last page.
    """
    wanted, last = number(request, "page") or default, None
    if not isinstance(rows, QuerySet):
        last = ceil(len(rows) / size) or 1
        wanted = min(wanted, last)
    items = list(rows[(wanted - 1) * size : wanted * size + 1])
    return Page(items[:size], wanted, len(items) > size, last)
