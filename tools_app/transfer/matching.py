"""Telling which conversations of a file a workspace has already, whole or in part.

Signs only name sessions to look at; their logs decide. Where it is not clear which session a conversation is, it is
none of them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from tools_app.formats.sessions.saved import SavedSession
from tools_app.loop.setup import Setup
from tools_app.loop.steps import STEP
from tools_app.models import Session, StepRecord, StoredSign, Workspace
from tools_app.runtime.database import in_chunks
from tools_app.transfer import growing, rereading, reviews
from tools_app.transfer.conversation import Conversation
from tools_app.transfer.facts import Facts, may_be_same

# Thousands of conversations can begin alike, and each that is looked at is read whole.
MOST_CANDIDATES = 30
# The one sign of a session that an earlier release imported.
UNSIGNED = 0


class Match(NamedTuple):
    """A session that is the same conversation, as it was earlier or later."""

    session: Session
    # The file holds more than the session.
    has_grown: bool = False
    # How many facts the two have in common.
    shared: int = 0
    # More than their words says that they are one.
    is_sure: bool = False
    # An earlier version read the session from this log, so none of its steps stay.
    is_reread: bool = False

    def join(self, conversation: Conversation) -> reviews.Merged:
        """Gives the session the steps and the review that it lacks."""
        if self.has_grown:
            growing.extend(self.session, conversation, self.is_reread)
        # Our note on what a log leaves out is not written again, since a person may have deleted it.
        has_news = self.has_grown or conversation.saved.is_export
        return reviews.add(self.session, conversation.saved) if has_news else reviews.Merged()


class Matcher:
    """Finds the conversations of one file among a workspace's sessions. Each session stands for at most one."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.taken: set[UUID] = set()
        self._earlier = rereading.EarlierReadings(workspace)
        self._facts = lru_cache(MOST_CANDIDATES)(lambda session, _writer: Facts.of(session.log()))

    def matches(self, conversations: Sequence[Conversation]) -> list[Match | None]:
        same = [self.take_same(each) for each in conversations]
        others = iter(
            self.take_related([each for each, at in zip(conversations, same, strict=True) if not at])
        )
        return [Match(session) if session else next(others) for session in same]

    def take_same(self, conversation: Conversation) -> Session | None:
        """Returns a session that is just this conversation, and counts it as taken."""
        signed = self._signed(conversation, conversation.signs_of_whole).order_by("id")
        for session in self._untaken(chain(self._made_here(conversation), signed)):
            if self._is_same(conversation, session):
                self.taken.add(session.id)
                return session
        return None

    def has_related(self, conversation: Conversation) -> bool:
        return bool(self._closest(conversation))

    def take_related(self, conversations: Sequence[Conversation]) -> list[Match | None]:
        """Returns the longer or shorter session of each conversation, where it is clear which that is.

        They must be all that are left of the file once the same ones are taken, since two may want one session.
        """
        options = list(map(self._closest, conversations))
        wanted = Counter(match.session.id for matches in options for match in matches)
        chosen: list[Match | None] = [None] * len(options)
        for at in sorted(range(len(options)), key=lambda at: -len(conversations[at].facts)):
            for match in options[at]:
                # Sessions that it goes on from are copies of each other, so any of them will do.
                spare = len(options[at]) - wanted[match.session.id]
                is_clear = match.is_sure or spare == 0 or (spare > 0 and match.has_grown)
                if is_clear and match.session.id not in self.taken:
                    self.taken.add(match.session.id)
                    chosen[at] = match
                    break
        return chosen

    def _is_same(self, conversation: Conversation, session: Session) -> bool:
        if not conversation.facts:
            return not session.last_seq and _is_prepared_as(session, conversation.saved)
        ours = self._facts(session, session.writer)
        if _has_same_start(ours, conversation) and not conversation.began_as(session):
            return False
        match = self._compared(conversation, session)
        return bool(
            match and not match.has_grown and conversation.facts.holds(ours, conversation.has_own_times)
        )

    def _closest(self, conversation: Conversation) -> list[Match]:
        """Returns the untaken sessions that have the most in common with a conversation, the oldest first."""
        if not conversation.facts:
            return []
        signed = (
            key
            for leads in in_chunks(conversation.leads())
            for key in self._signed(conversation, leads).order_by("-seq", "id")[:MOST_CANDIDATES]
        )
        sessions = self._untaken(chain(self._made_here(conversation), islice(signed, MOST_CANDIDATES)))
        found = [match for session in sessions if (match := self._compared(conversation, session))]
        found = found or list(self._read_earlier(conversation))
        best = max(((match.shared, match.is_sure) for match in found), default=None)
        return [match for match in found if (match.shared, match.is_sure) == best]

    def _read_earlier(self, conversation: Conversation) -> Iterator[Match]:
        for session in self._untaken(self._earlier.candidates(conversation)):
            log = session.log()
            shared = rereading.likeness(log, conversation.log)
            if session.last_seq == session.inherited_seq and rereading.is_within(log, conversation.log):
                if growing.can_grow(session, conversation):
                    yield Match(session, has_grown=True, shared=shared, is_sure=True, is_reread=True)
            elif rereading.is_within(conversation.log, log):
                yield Match(session, shared=shared, is_sure=True)

    def _compared(self, conversation: Conversation, session: Session) -> Match | None:
        ours, theirs = self._facts(session, session.writer), conversation.facts
        is_held, is_within = (
            longer.holds(shorter, conversation.has_own_times)
            for longer, shorter in [(ours, theirs), (theirs, ours)]
        )
        has_same_start = _has_same_start(ours, conversation)
        if is_held and is_within:
            is_same = bool(conversation.log.rounds) or _has_same_prompt(session, conversation.saved)
            has_grown = theirs.details > ours.details and growing.can_grow(session, conversation)
            return Match(session, has_grown, len(ours), is_sure=True) if is_same else None
        if not (is_held or (is_within and ours and growing.can_grow(session, conversation))):
            return None
        if has_same_start and not conversation.began_as(session):
            return None
        is_sure = (
            has_same_start
            or bool(session.source_key and session.source_key == conversation.source_key)
            or (is_held and session.signs.filter(digest__in=conversation.signs_of_whole).exists())
        )
        # Many people ask the same, so a question alone does not say whose conversation it is.
        shorter = theirs if is_held else ours
        return Match(session, not is_held, len(shorter), is_sure) if is_sure or shorter.has_reply else None

    def _signed(self, conversation: Conversation, signs: Sequence[int]) -> QuerySet[StoredSign, UUID]:
        rows = StoredSign.objects.filter(digest__in=signs).exclude(session__origin=Session.Origin.ARRIVING)
        if conversation.source_key:
            rows = rows.filter(session__source_key__in=("", conversation.source_key))
        return rows.values_list("session", flat=True)

    def _untaken(self, ids: Iterable[UUID]) -> Iterator[Session]:
        for key in dict.fromkeys(ids):
            if key not in self.taken:
                yield from self.workspace.sessions.filter(_MAY_MATCH, id=key)

    def _made_here(self, conversation: Conversation) -> list[UUID]:
        """Returns the sessions without signs that begin at the same moment. Only an export can hold one of those."""
        return self._by_first_step.get(conversation.first_at, []) if conversation.saved.is_export else []

    @cached_property
    def _by_first_step(self) -> dict[datetime | None, list[UUID]]:
        sessions = self.workspace.sessions.filter(_MAY_MATCH).exclude(origin=Session.Origin.IMPORT)
        bodies = dict(StepRecord.objects.filter(session__in=sessions, seq=1).values_list("session", "body"))
        found = defaultdict(list)
        for key in sessions.order_by("created").values_list("id", flat=True):
            found[STEP.validate_json(bodies[key]).at if key in bodies else None].append(key)
        return found


_MAY_MATCH = Q(is_listed=True) | ~Q(lesson="")


def unsigned(workspace: Workspace) -> QuerySet[StoredSign]:
    return StoredSign.objects.filter(digest=UNSIGNED, session__workspace=workspace)


def sign_earlier_imports(workspace: Workspace) -> None:
    """Gives signs, and their own dates, to the sessions that an earlier release imported."""
    for key in list(unsigned(workspace).values_list("session", flat=True)):
        with transaction.atomic():
            mark = StoredSign.objects.filter(session=key, digest=UNSIGNED)
            if (session := Session.objects.filter(id=key).select_for_update().first()) and mark.delete()[0]:
                steps = session.log().steps[: session.inherited_seq]
                (conversation := Conversation(workspace, SavedSession(steps))).sign(session)
                if began := conversation.dates.get("created"):
                    Session.objects.filter(id=key).update(created=began)
                    session.terms.update(started=began)


def _has_same_start(facts: Facts, conversation: Conversation) -> bool:
    return any(fact.at == conversation.first_at for fact in islice(facts.values(), 1))


def _has_same_prompt(session: Session, saved: SavedSession) -> bool:
    """Compares the system prompt of a conversation that has no request to hold it."""
    return not saved.setup or may_be_same(session.system, saved.setup.system)


def _is_prepared_as(session: Session, saved: SavedSession) -> bool:
    def facts(setup: Setup) -> object:
        return setup.system, setup.identity, setup.settings, [tool.spec for tool in setup.tools]

    is_alike = not saved.setup or facts(session.setup(saved.setup.model)) == facts(saved.setup)
    return is_alike and session.title == saved.title
