"""Going through a list of sessions: next and previous, a verdict, and confirming or dismissing a finding."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from tools_app.forms.search import SearchForm
from tools_app.middleware import PageRequest
from tools_app.models import Session
from tools_app.review import judging, tallies
from tools_app.views.common import ids


def place_in_list(request: PageRequest, session: Session) -> dict[str, Any]:
    """The context that gives a session's place in the list which the address's filters select."""
    form = SearchForm(request.GET)
    if not session.is_listed or not form.is_valid():
        return {}
    search = form.search()
    found = search.run(request.workspace)
    is_in_list = found.sessions.filter(id=session.id).exists()
    place = {
        "number": found.before(session).count() + 1 if is_in_list else None,
        "count": found.countable.count(),
    }
    return {"search": search, "place": place}


@require_safe
def go_to_neighbour(request: PageRequest, session_id: UUID, is_next: bool) -> HttpResponse:
    """Go to the next or previous session in a list. It is found only now, since the list may have changed.

    The page names the neighbour that its tab has `seen`, which a verdict may have taken out of the list.
    """
    search = SearchForm(request.GET).search()
    if not Session.objects.filter(id=session_id).exists():
        messages.success(
            request, "The session that you were on has been deleted. This is the rest of its list."
        )
        return redirect(search.url_at(reverse("sessions")))
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    found = search.run(request.workspace)
    seen = request.workspace.sessions.filter(id__in=ids(list(filter(None, request.GET.getlist("seen")))))
    if not (other := seen.first() or (found.after(session) if is_next else found.before(session)).first()):
        messages.success(request, f"That was the {'last' if is_next else 'first'} session in this list.")
        return redirect(search.url_at(reverse("sessions")))
    return redirect(
        search.url_at(reverse("review", args=[other.id]), step=search.steps_in([other]).get(other.id))
    )


@require_POST
def give_verdict(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    judging.give_verdict(session, request.POST.get("verdict", ""))
    _count_now(session)
    return render(request, "review/verdict.html", {"session": session})


@require_POST
def rule(request: PageRequest, session_id: UUID, seq: int, finding: str, confirms: bool) -> HttpResponse:
    session = get_object_or_404(request.workspace.sessions, id=session_id)
    judging.rule(session, seq, finding, confirms, is_undone="undo" in request.GET)
    _count_now(session)
    return HttpResponse(status=204, headers={"HX-Trigger": "noted"})


def _count_now(session: Session) -> None:
    """Update a session's tally, so that the next page's list is right. A large one is left to the chores."""
    if not session.is_large:
        tallies.catch_up(Session.objects.filter(id=session.id))
