"""Finding saved sessions. A page of results costs the same however many sessions there are."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, tzinfo
from itertools import islice
from typing import Literal, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field, PrivateAttr

from tools_app.models import Answer, Session, Term, Workspace, disk
from tools_app.models.review import term_after
from tools_app.review import tallies
from tools_app.review.indexing import catch_up, facet, words_of

MAX_WORDS = 8
MAX_COMPLETIONS = 500
# A word of this many letters also finds longer ones, as "product" finds "products".
SHORTEST_STEM = 3
# Terms in more sessions than this count as equally common.
COMMON = 5000
# The calendar's first and last day cannot be turned into UTC from every time zone.
FIRST_DAY, LAST_DAY = date(1, 1, 2), date(9999, 12, 30)
ANSWER_FILTER = r"^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}:(yes|no|unsure|failed))?$"


class SearchResults(NamedTuple):
    sessions: QuerySet[Session]
    # One row for each of them, and quicker to count.
    countable: QuerySet[Session] | QuerySet[Term]
    # The indexed words that the query stood for.
    words: frozenset[str] = frozenset()
    # The time by which they are listed, the latest first. Imported sessions can share one, and then go by id.
    order: str = "created"

    def before(self, session: Session) -> QuerySet[Session]:
        """Returns the results that are listed ahead of a session, the nearest first. It need no longer match itself."""
        return self._beyond(session, "gt").reverse()

    def after(self, session: Session) -> QuerySet[Session]:
        return self._beyond(session, "lt")

    def _beyond(self, session: Session, side: str) -> QuerySet[Session]:
        moment = getattr(session, self.order)
        is_beyond = Q(**{f"{self.order}__{side}": moment}) | Q(**{f"id__{side}": session.id})
        return self.sessions.filter(is_beyond, **{f"{self.order}__{side}e": moment})


class Search(BaseModel):
    """A query for saved sessions: words, and filters."""

    q: str = ""
    tool: str = ""
    model: str = ""
    outcome: str = ""
    tag: str = ""
    since: date | None = None
    until: date | None = None
    # A code or a key, perhaps with a colon and a tool; or "problem", "suspect", or "any" of those two.
    finding: str = ""
    # A tool that a call failed on.
    failed: str = ""
    verdict: Literal["good", "bad", "none", ""] = ""
    recorder: UUID | None = None
    # A question's id, a colon, and what its model answered.
    answer: str = Field(default="", pattern=ANSWER_FILTER)
    # Whose days `since` and `until` are. It is kept, since the search may run in another thread than its request.
    _zone: tzinfo = PrivateAttr(default_factory=timezone.get_current_timezone)

    @property
    def facets(self) -> list[str]:
        """The index terms that its filters stand for. Those that point at a step come first."""
        named = dict(self) | {"tag": self.tag.lower()}
        names = ("finding", "failed", "tool", "model", "outcome", "tag", "verdict")
        return [facet(name, named[name]) for name in names if named[name]]

    @property
    def is_of_few(self) -> bool:
        """Whether it starts from a recorder's or a question's sessions, which are found without the index."""
        return bool(self.recorder or self.answer)

    @property
    def query(self) -> str:
        return self.url_at("").removeprefix("?")

    def url_at(self, path: str, **changes: object) -> str:
        """An address that carries this search."""
        query = urlencode({name: value for name, value in (dict(self) | changes).items() if value})
        return f"{path}?{query}" if query else path

    def steps_in(self, sessions: Sequence[Session]) -> dict[UUID, int]:
        """Returns each session's first step that has the answer, finding, failure or tool that is searched for."""
        if self.answer:
            cited = self._answers.filter(session__in=sessions).values_list("session", "seq")
            return {key: seq for key, seq in cited if seq}
        if not (self.finding or self.failed or self.tool):
            return {}
        return dict(
            Term.objects.filter(session__in=sessions, text=self.facets[0]).values_list("session", "seq")
        )

    def run(self, workspace: Workspace) -> SearchResults:
        """Finds the sessions that pass the filters and hold every word, or a longer word that starts with it."""
        words, dates = words_of(self.q)[:MAX_WORDS], self._dated("created")
        listed = self._listed(workspace).filter(**dates)
        if not words and not self.facets:
            return (
                SearchResults(listed.order_by("-created", "-id"), listed)
                if dates or self.is_of_few
                else SearchResults(listed.order_by("-updated", "-id"), listed, order="updated")
            )
        with disk.skipped_if_full():
            catch_up(workspace.sessions.all())
        if self.finding or self.failed or self.verdict:
            tallies.catch_up_a_few(workspace)
        spellings = [_spellings(workspace, word, is_last=word == words[-1]) for word in words]
        matched = frozenset(term for terms in spellings for term in terms)
        wanted = [*spellings, *([each] for each in self.facets)]
        if self.is_of_few:
            found = listed.filter(*_holding(wanted, "id"))
            return SearchResults(found.order_by("-created", "-id"), found, matched)
        if len(wanted) > 1 or len(wanted[0]) > 1:
            sizes = {
                tuple(terms): workspace.terms.filter(text__in=terms)[:COMMON].count() for terms in wanted
            }
            # The first decides how much of the index is read, and one term alone is read in the right order.
            wanted.sort(key=lambda terms: (sizes[tuple(terms)], len(terms)))
        rarest, *others = wanted
        if len(rarest) == 1:
            leading = {
                "terms__workspace": workspace,
                "terms__text": rarest[0],
                **self._dated("terms__started"),
            }
            return SearchResults(
                Session.objects.filter(*_holding(others, "id"), **leading).order_by("-terms__started", "-id"),
                workspace.terms.filter(
                    *_holding(others, "session"), text=rarest[0], **self._dated("started")
                ),
                matched,
            )
        holders = workspace.terms.filter(text__in=rarest).values("session")
        if sizes[tuple(rarest)] < COMMON:
            found = Session.objects.filter(*_holding(others, "id"), id__in=holders, **dates)
        else:
            found = listed.filter(*_holding(wanted, "id"))
        return SearchResults(found.order_by("-created", "-id"), found, matched)

    @property
    def _answers(self) -> QuerySet[Answer]:
        question, _, value = self.answer.partition(":")
        return Answer.objects.filter(question=UUID(question), value=value)

    def _listed(self, workspace: Workspace) -> QuerySet[Session]:
        if not self.is_of_few:
            return workspace.sessions.filter(is_listed=True)
        sessions = _recorded_by(self.recorder, workspace) if self.recorder else Session.objects.all()
        if self.answer:
            sessions = sessions.filter(
                id__in=self._answers.filter(question__workspace=workspace).values("session")
            )
        return sessions

    def _dated(self, column: str) -> dict[str, datetime]:
        bounds = {"gte": (self.since, time.min), "lte": (self.until, time.max)}
        return {
            f"{column}__{side}": datetime.combine(min(max(day, FIRST_DAY), LAST_DAY), hour, self._zone)
            for side, (day, hour) in bounds.items()
            if day
        }


def values_of_facet(workspace: Workspace, name: str, most: int) -> list[str]:
    """The tools, models or tags that some saved session has."""
    start = facet(name, "")
    return [term.removeprefix(start) for term in islice(_terms_after(workspace, start), most)]


def _recorded_by(recorder_id: UUID, workspace: Workspace) -> QuerySet[Session]:
    # With the workspace in the same query, SQLite would read all of its sessions.
    is_own = workspace.recorders.filter(id=recorder_id).exists()
    return Session.objects.filter(recorder=recorder_id) if is_own else Session.objects.none()


def _spellings(workspace: Workspace, word: str, is_last: bool) -> list[str]:
    """The indexed words that a typed one stands for. A number is whole, unless it may be half typed."""
    is_stem = word.isalpha() and len(word) >= SHORTEST_STEM
    whole = [word, word[:-1]] if is_stem and word.endswith("s") and len(word) > SHORTEST_STEM else [word]
    held = [each for each in whole if workspace.terms.filter(text=each).exists()]
    if not is_stem and (held or not is_last):
        return [word]
    longer = (term for term in _terms_after(workspace, word) if ":" not in term)
    return [*held, *islice(longer, MAX_COMPLETIONS)] or [word]


def _terms_after(workspace: Workspace, start: str) -> Iterator[str]:
    """The different terms that begin so, each found by one step in the index however many sessions hold it."""
    term = start
    while (rows := term_after.rows(workspace.id, term)) and (term := rows[0][0]).startswith(start):
        yield term


def _holding(wanted: list[list[str]], session: str) -> list[Exists]:
    return [Exists(Term.objects.filter(session=OuterRef(session), text__in=terms)) for terms in wanted]
