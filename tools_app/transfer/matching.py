"""Telling which sessions of one of our own files a workspace has already."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Q

from tools_app.formats.sessions.saved import SavedSession
from tools_app.loop.setup import Setup
from tools_app.loop.steps import STEP, Step
from tools_app.models import Session, StepRecord, Workspace
from tools_app.review import labels


class Matcher:
    """Finds the sessions of a file among those of a workspace."""

    def __init__(self, workspace: Workspace) -> None:
        # The sessions that no session of the file has been matched with yet, by the time of their first step.
        self.unmatched: defaultdict[datetime | None, list[Session]] = defaultdict(list)
        sessions = workspace.sessions.filter(Q(is_listed=True) | ~Q(lesson="")).order_by("last_seq")
        first_steps = dict(
            StepRecord.objects.filter(session__in=sessions, seq=1).values_list("session", "body")
        )
        for session in sessions:
            body = first_steps.get(session.id)
            self.unmatched[STEP.validate_json(body).at if body else None].append(session)

    def matches(
        self, saved: list[tuple[SavedSession, int]], places: Sequence[int]
    ) -> dict[int, Session | None]:
        # The longest first, or a fork with no steps of its own could be taken for its parent.
        found = {at: self.same_as(*saved[at]) for at in sorted(places, key=lambda at: -saved[at][1])}
        return {at: found[at] for at in places}

    def same_as(self, saved: SavedSession, length: int) -> Session | None:
        """Returns a session not yet matched that has the file's steps, and perhaps more since.

        It then counts as matched.
        """
        alike = self.unmatched[saved.steps[0].at if length else None]
        for session in alike:
            if _holds(session, saved.steps[length - 1]) if length else _is_prepared_as(session, saved):
                alike.remove(session)
                return session
        return None


def add_missing_notes(session: Session, notes: dict[int, str]) -> None:
    for seq in notes and notes.keys() - set(session.notes.values_list("seq", flat=True)):
        if seq <= session.last_seq:
            labels.note(session, seq, notes[seq])


def _holds(session: Session, step: Step) -> bool:
    """Whether a session has this very step, going by its kind and time.

    Masking leaves a step's time alone, and no two sessions reach the same step in the same microsecond.
    """
    own = session.steps.filter(seq=step.seq).parsed() if step.seq <= session.last_seq else []
    return any((each.kind, each.at, each.edited) == (step.kind, step.at, step.edited) for each in own)


def _is_prepared_as(session: Session, saved: SavedSession) -> bool:
    def facts(setup: Setup) -> object:
        return setup.system, setup.identity, setup.settings, [tool.spec for tool in setup.tools]

    is_alike = not saved.setup or facts(session.setup(saved.setup.model)) == facts(saved.setup)
    return is_alike and session.title == saved.title
