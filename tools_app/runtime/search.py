"""Finding saved sessions. A page of results costs the same however many sessions there are."""

from datetime import UTC, date, datetime, time
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from pydantic import BaseModel

from tools_app.models import Session, Term, Workspace
from tools_app.runtime.indexing import catch_up, facet, words_of

MAX_WORDS = 8
MAX_COMPLETIONS = 500
# Terms in more sessions than this count as equally common.
COMMON = 5000


class Found(NamedTuple):
    sessions: QuerySet[Session]
    # One row for each of them, and quicker to count.
    countable: QuerySet[Session] | QuerySet[Term]


class Search(BaseModel):
    q: str = ""
    tool: str = ""
    model: str = ""
    outcome: str = ""
    tag: str = ""
    since: date | None = None
    until: date | None = None

    def run(self, workspace: Workspace) -> Found:
        """Those that hold every word. The last may be the start of a word, if no session holds it whole."""
        facets = {"tool": self.tool, "model": self.model, "outcome": self.outcome, "tag": self.tag.lower()}
        words = words_of(self.q)[:MAX_WORDS]
        terms = [*words, *(facet(name, value) for name, value in facets.items() if value)]
        dates = self._dated("created")
        if not terms:
            listed = workspace.sessions.filter(is_listed=True, **dates)
            return Found(listed.order_by("-created") if dates else listed, listed)
        catch_up(workspace.sessions.all())
        if words and not workspace.terms.filter(text=words[-1]).exists():
            start = terms.pop(len(words) - 1)
            # Read on from that place in the index. An upper bound would depend on the database's collation.
            following = workspace.terms.filter(text__gt=start).order_by("text").values_list("text", "session")
            ids = [session for text, session in following[:MAX_COMPLETIONS] if text.startswith(start)]
            found = Session.objects.filter(*_holding(terms, "id"), id__in=ids, **dates)
            return Found(found.order_by("-created"), found)
        if len(terms) > 1:
            # The first term decides how much of the index is read.
            terms.sort(key=lambda term: workspace.terms.filter(text=term)[:COMMON].count())
        rarest, *others = terms
        leading = {"terms__workspace": workspace, "terms__text": rarest, **self._dated("terms__started")}
        return Found(
            Session.objects.filter(*_holding(others, "id"), **leading).order_by("-terms__started"),
            workspace.terms.filter(*_holding(others, "session"), text=rarest, **self._dated("started")),
        )

    def _dated(self, column: str) -> dict[str, datetime]:
        bounds = {"gte": (self.since, time.min), "lte": (self.until, time.max)}
        return {
            f"{column}__{side}": datetime.combine(day, hour, UTC)
            for side, (day, hour) in bounds.items()
            if day
        }


def _holding(terms: list[str], session: str) -> list[Exists]:
    return [Exists(Term.objects.filter(session=OuterRef(session), text=term)) for term in terms]
