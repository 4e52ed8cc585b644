"""What ties a request to a conversation: its own clues, the signs that conversations leave, and leads to those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

# The first part is the id that the client gave the conversation, or "".
Sign = tuple[object, ...]


@dataclass(frozen=True)
class Clues:
    """What a request says about where it belongs, beside its history."""

    # Requests that differ in either of these are never one conversation.
    agent: str = ""
    conversation: str = ""
    # Of conversations that are alike, one with the same trace is preferred.
    trace: str = ""
    response: str = ""
    previous_response: str = ""
    # It holds only what is new, and goes on from the last request of its conversation or else its trace.
    is_only_new: bool = False
    # It may be a whole conversation and no request, so nothing less than its history can join it to another.
    may_be_whole: bool = False
    # These three are as in `ClientIds`.
    caller: str = ""
    is_side: bool = False
    repeats_tasks: bool = False
    # The conversation's id is a client's own, so a session that was stored without it may be this conversation.
    may_be_unnamed: bool = False
    # The ids of items of earlier replies, which stand in the history in place of those.
    references: Sequence[str] = ()
    # How often the SDK says that it has tried this request before. None if it does not say.
    retries: int | None = None


class Lead(NamedTuple):
    """A sign that a request's conversation may have left, and what finding it there would mean."""

    sign: Sign
    # "sent": the conversation ends with this request, or an earlier one of its history, which got no reply.
    # "history": it holds the start of the request's history. "echo": it does, but its last reply came back changed.
    # "part": it has only something in common with that history.
    # "past": it had that before its latest requests, which the application has left out.
    kind: Literal["sent", "history", "echo", "response", "part", "past", "name"]
    # The first of the request's exchanges that the conversation lacks.
    new_from: int
    # A doubtful lead counts only when no surer one can still turn up.
    is_sure: bool = False
    # It rests on an id, or on the same prompt and user, so it cannot lead to someone else's conversation.
    is_own: bool = False
