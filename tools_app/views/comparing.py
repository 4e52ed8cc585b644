"""Two sessions side by side, a page of steps at a time."""

import re
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from tools_app.comparison.alignment import Alignment, Pair, changes_in, pairs_of
from tools_app.comparison.changes import SetupChange
from tools_app.library.wording import with_places
from tools_app.loop.log import Log
from tools_app.middleware import PageRequest
from tools_app.models import Session, Workspace
from tools_app.review import digests
from tools_app.runtime.access.viewer import Viewer
from tools_app.timeline.rows import Row
from tools_app.views.common import page_of
from tools_app.views.timeline import for_viewer, one_at_a_time

PAIRS_SHOWN = 200
SUGGESTIONS = 12


@dataclass(frozen=True)
class OtherPages:
    """The differences on the pages before this one, or on those after it."""

    count: int
    nearest: int
    is_nearest_first: bool

    @property
    def page(self) -> int:
        return _page_holding(self.nearest)

    @property
    def anchor(self) -> str:
        """The id of the nearest difference on its page."""
        return "first-difference" if self.is_nearest_first else f"pair-{self.nearest}"


@for_viewer
@one_at_a_time
def comparison(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    sessions = request.workspace.sessions
    link = request.GET.get("with", "")
    named = re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", link)
    if not (other := sessions.filter(id__in=named[:1]).first()):
        kin = [*filter(None, [session.parent]), *session.forks.all()[:SUGGESTIONS]]
        recent = sessions.filter(is_listed=True, turns__gt=0).exclude(id=session.id)[:SUGGESTIONS]
        choice = {"session": session, "others": dict.fromkeys([*kin, *recent]), "link": link}
        return render(request, "review/choose.html", choice, status=404 if named else 422 if link else 200)
    is_ready = all([digests.are_ready(session), digests.are_ready(other)])
    context = _page_of_pairs(request, session, other) if is_ready else {"is_comparing": True}
    return render(request, "review/compare.html", context | {"session": session, "other": other})


def _page_of_pairs(request: PageRequest, session: Session, other: Session) -> dict[str, Any]:
    alignment = Alignment(digests.outline_of(session), digests.outline_of(other))
    first = next(iter(alignment.differences), None)
    first_page = _page_holding(first or 0)
    page = page_of(request, range(len(alignment.left_seqs)), PAIRS_SHOWN, default=first_page)
    ours, theirs = (
        [seqs[place] for place in page.items] for seqs in (alignment.left_seqs, alignment.right_seqs)
    )
    left, right = _rounds_holding(session, ours), _rounds_holding(other, theirs)
    mask = session.current_mask.including(other.current_mask.values)
    pairs, left, right = pairs_of(left, ours, right, theirs), mask.log(left), mask.log(right)
    rows = [
        (
            place,
            pair,
            pair.left and Row(left[pair.left.seq], left),
            pair.right and Row(right[pair.right.seq], right),
            _placed(changes, pair, right, request.workspace),
        )
        for place, pair, changes in zip(page.items, pairs, changes_in(pairs, left, right), strict=True)
    ]
    start, stop = (page.number - 1) * PAIRS_SHOWN, page.number * PAIRS_SHOWN
    earlier = [place for place in alignment.differences if place < start]
    later = [place for place in alignment.differences if place >= stop]
    return {
        "rows": rows,
        "page": page,
        "first": first,
        "first_page": first_page,
        "differences": len(alignment.differences),
        "earlier": earlier and OtherPages(len(earlier), earlier[-1], earlier[-1] == first),
        "later": later and OtherPages(len(later), later[0], later[0] == first),
    }


def _placed(changes: list[SetupChange], pair: Pair, right: Log, workspace: Workspace) -> list[SetupChange]:
    round_ = pair.right and right.round_of(pair.right.seq)
    if round_ and any(each.is_copyable for each in changes):
        return with_places(changes, round_.setup.tools, workspace)
    return changes


def _page_holding(place: int) -> int:
    return place // PAIRS_SHOWN + 1


def _rounds_holding(session: Session, seqs: list[int]) -> Log:
    present = list(filter(None, seqs))
    return session.stored_log.rounds(present[0], present[-1]) if present else Log()
