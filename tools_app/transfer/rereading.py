"""Finds the session that an earlier version's reader made of a log, so that today's reading can take its place.

The two differ in prompts, tools and context. They agree on what the model wrote, and when.
"""

from bisect import bisect_right
from datetime import datetime
from functools import cached_property
from uuid import UUID

from tools_app.formats.runs.observer import NO_OPENING
from tools_app.loop.log import Log
from tools_app.loop.steps import Context, ModelResponse, ToolCall, UserMessage
from tools_app.models import Session, StoredSign, Workspace
from tools_app.transfer.conversation import Conversation, reader_sign

# A log's session begins shortly before its first reply, but so can those of sub-agents and other terminals.
MOST_CANDIDATES = 5


class EarlierReadings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def candidates(self, conversation: Conversation) -> list[UUID]:
        """The sessions of earlier readers that began last before the conversation's first reply."""
        if not (
            conversation.source_key
            and conversation.saved.created
            and (span := _first_reply(conversation.log))
        ):
            return []
        end = bisect_right(self._sessions, span[1], key=lambda row: row[0])
        nearest = reversed(self._sessions[max(end - MOST_CANDIDATES, 0) : end])
        return [key for _, source_key, key in nearest if source_key in ("", conversation.source_key)]

    @cached_property
    def _sessions(self) -> list[tuple[datetime, str, UUID]]:
        signed = StoredSign.objects.filter(digest=reader_sign(self._workspace)).values("session")
        sessions = self._workspace.sessions.filter(origin=Session.Origin.IMPORT).exclude(id__in=signed)
        return list(sessions.order_by("created").values_list("created", "source_key", "id"))


def is_within(one: Log, other: Log) -> bool:
    """Whether two readings are of one log, and the other has every reply and call of the one."""
    first, second = _first_reply(one), _first_reply(other)
    if not (first and second and first[0] <= second[1] and second[0] <= first[1]):
        return False
    # What Claude Code prints lacks the messages that its log has.
    if _lacks_opening(other) and not _lacks_opening(one):
        return False
    given = {text for step in other.steps if isinstance(step, Context) for text in step.texts}
    return _written(one) <= _written(other) | given


def likeness(one: Log, other: Log) -> int:
    """Ranks the readings of one conversation, such as of its log and of what the agent printed."""
    return len(_written(one) & _written(other)) + (_lacks_opening(one) == _lacks_opening(other))


def _first_reply(log: Log) -> tuple[datetime, datetime] | None:
    """When the first reply was asked for, and when it ended."""
    return next(((each.request.at, each.response.at) for each in log.rounds if each.response), None)


def _lacks_opening(log: Log) -> bool:
    return isinstance(first := log.steps[0], UserMessage) and first.text == NO_OPENING


def _written(log: Log) -> set[str]:
    calls = {f"{step.provider_id} {step.raw_arguments}" for step in log.steps if isinstance(step, ToolCall)}
    return calls | {step.text for step in log.steps if isinstance(step, ModelResponse) and step.text}
