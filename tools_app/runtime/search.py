"""Finding saved sessions. A page of results costs the same however many sessions there are."""

from datetime import UTC, date, datetime, time

from django.db.models import Exists, OuterRef, QuerySet
from pydantic import BaseModel

from tools_app.models import Session, Term, Workspace
from tools_app.runtime.indexing import catch_up, facet, words_of

MAX_WORDS = 8
MAX_COMPLETIONS = 500


class Search(BaseModel):
    q: str = ""
    tool: str = ""
    model: str = ""
    outcome: str = ""
    tag: str = ""
    since: date | None = None
    until: date | None = None

    def sessions(self, workspace: Workspace) -> QuerySet[Session]:
        """Those that hold every word. The last may be the start of a word, if no session holds it whole."""
        facets = {"tool": self.tool, "model": self.model, "outcome": self.outcome, "tag": self.tag.lower()}
        words = words_of(self.q)[:MAX_WORDS]
        terms = [*words, *(facet(name, value) for name, value in facets.items() if value)]
        if not terms:
            return workspace.sessions.filter(is_listed=True, **self._dated("created"))
        catch_up(workspace.sessions.all())
        if words and not workspace.terms.filter(text=words[-1]).exists():
            start = terms.pop(len(words) - 1)
            # Read on from that place in the index. An upper bound would depend on the database's collation.
            following = workspace.terms.filter(text__gt=start).order_by("text").values_list("text", "session")
            ids = [session for text, session in following[:MAX_COMPLETIONS] if text.startswith(start)]
            found = Session.objects.filter(id__in=ids, **self._dated("created")).order_by("-created")
        else:
            # A longer term is usually rarer, and the first one decides how much of the index is read.
            terms.sort(key=lambda term: (":" not in term, len(term)))
            leading = {
                "terms__workspace": workspace,
                "terms__text": terms.pop(),
                **self._dated("terms__started"),
            }
            found = Session.objects.filter(**leading).order_by("-terms__started")
        return found.filter(
            *(Exists(Term.objects.filter(session=OuterRef("id"), text=term)) for term in terms)
        )

    def _dated(self, column: str) -> dict[str, datetime]:
        bounds = {"gte": (self.since, time.min), "lte": (self.until, time.max)}
        return {
            f"{column}__{side}": datetime.combine(day, hour, UTC)
            for side, (day, hour) in bounds.items()
            if day
        }
