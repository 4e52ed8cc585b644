"""The sessions of a workspace file that no list shows: trials' runs, and tries of a tool that the audit points at.

They arrive as imports, so that a rerun trusts their tools no more than any other file's.
"""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from tools_app.formats.sessions.saved import SavedSession
from tools_app.models import Session, Workspace, lease
from tools_app.review.staging import Staging
from tools_app.runtime.database import in_chunks
from tools_app.transfer import growing, imports, reviews
from tools_app.transfer.conversation import Conversation
from tools_app.transfer.facts import Facts


def worth_keeping(workspace: Workspace, audited: set[UUID]) -> list[Session]:
    runs = set(workspace.sessions.filter(attempt__isnull=False).values_list("id", flat=True))
    return [
        each for each in _unlisted(workspace).order_by("created") if each.id in runs or each.id in audited
    ]


class UnlistedSessions:
    """Adds those of a file to a workspace. Each is known by the moment at which it was made."""

    def __init__(self, workspace: Workspace, staging: Staging, saved: list[SavedSession]) -> None:
        self.workspace, self.staging = workspace, staging
        self._conversations = [Conversation(workspace, each) for each in saved]
        self._written: dict[int, Session] = {}
        self.reviews: list[reviews.Merged] = []

    def write(self) -> None:
        """Writes those that the workspace lacks, still hidden. It is the long part, ahead of the transaction."""
        known = self._known()
        for at, conversation in enumerate(self._conversations):
            if conversation.saved.created not in known:
                self._written[at] = imports.write(self.staging, conversation)

    def add(self) -> list[Session]:
        """Returns the session here of each of the file's, which is new, extended or as it was."""
        known, sessions, new = self._known(), [], []
        for at, conversation in enumerate(self._conversations):
            if session := known.pop(conversation.saved.created, None):
                self._bring_up_to_date(session, conversation)
            else:
                new.append(session := self._written.get(at) or imports.write(self.staging, conversation))
            sessions.append(session)
        for batch in in_chunks(each.id for each in new):
            lease.release(
                Session.objects.filter(id__in=batch),
                origin=Session.Origin.IMPORT,
                is_listed=False,
                needs_indexing=False,
            )
        return sessions

    def _known(self) -> dict[datetime | None, Session]:
        # An imported run is listed once someone goes on with it.
        carried_on = self.workspace.sessions.filter(is_listed=True, attempt__isnull=False)
        sessions = [*carried_on, *_unlisted(self.workspace)] if self._conversations else []
        return {session.created: session for session in sessions}

    def _bring_up_to_date(self, session: Session, conversation: Conversation) -> None:
        if session.last_seq <= conversation.log.last_seq and growing.can_grow(session, conversation):
            ours = Facts.of(session.log())
            if len(ours) < len(conversation.facts) and conversation.facts.holds(ours, by_time=True):
                growing.extend(session, conversation)
        self.reviews.append(reviews.add(session, conversation.saved))


def _unlisted(workspace: Workspace) -> QuerySet[Session]:
    return workspace.sessions.filter(is_listed=False, lesson="").exclude(origin=Session.Origin.ARRIVING)
