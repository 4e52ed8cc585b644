"""An observed conversation, request by request. Readers make these, and they are matched and then written as steps."""

from dataclasses import dataclass, field
from datetime import datetime

from tools_app.loop.conversation import ProposedCall, Reply, Result, UserInput
from tools_app.loop.ports import TurnFailure
from tools_app.loop.steps import Answerer, HistoryChange


@dataclass(frozen=True)
class Preamble:
    """What a request holds besides the conversation."""

    api: str = "openai-chat"
    model: str = ""
    system: str = ""
    # Both are JSON text, so that the many requests which repeat them are quick to compare.
    tools: str = ""
    options: str = ""
    # Only a recorder knows where a request went: to a server, or to a stand-in with a name of its own.
    base_url: str = ""
    stand_in: str = ""


@dataclass(eq=False)
class Exchange:
    """One request of someone else's application, and what came back.

    With neither a reply nor a failure, the file ends before the request.
    """

    preamble: Preamble = field(default_factory=Preamble)
    # What the request adds to the conversation.
    given: list[UserInput | Result] = field(default_factory=list)
    # What it adds that nobody typed and no tool returned.
    context: list[str] = field(default_factory=list)
    reply: Reply | None = None
    failure: TurnFailure | None = None
    started: datetime | None = None
    ended: datetime | None = None
    first_token_ms: float | None = None
    # What else the model was given, such as "an image", which the log cannot hold.
    unseen: list[str] = field(default_factory=list)
    # It was recorded without its words, so its calls may lack their arguments.
    is_blank: bool = False
    # Its messages were not recorded, or were cut off, so nobody knows what it sent.
    lacks_history: bool = False
    # How many messages it holds before `given`, where that is not all that came before.
    messages_kept: int | None = None
    history: HistoryChange = ""
    # How many of the first of `given` stand before a summary, as what a compaction has kept.
    retained: int = 0
    # It goes on from messages that the server keeps, and that we never saw.
    follows_unseen: bool = False
    # It is known only from the history in a later request, and may never have been sent.
    is_inferred: bool = False
    # It asks for a summary to compact the history with, so its reply is no answer.
    is_for_summary: bool = False
    # The same request was answered before.
    is_repeat: bool = False
    # The log ends with its request, whose reply was lost on the way to us.
    was_asked: bool = False
    # The rest is for a request that passes through a recorder.
    answerer: Answerer = ""
    wire: bytes | None = None
    path: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    # What had come of the reply when it failed.
    partial_text: str = ""

    @property
    def calls(self) -> list[ProposedCall]:
        return self.reply.calls if self.reply else []

    @property
    def results(self) -> list[Result]:
        return [each for each in self.given if isinstance(each, Result)]

    @property
    def is_prompted(self) -> bool:
        """Whether the request adds anything to the conversation."""
        return bool(self.given or self.context)

    @property
    def new_messages(self) -> int:
        return len(self.given) + bool(self.context)

    def follow_unseen(self) -> None:
        self.follows_unseen = True
        self.unseen = [*self.unseen, "earlier messages that the server keeps"]


@dataclass(eq=False)
class ObservedRun:
    """One conversation of one agent in someone else's application, as a list of exchanges."""

    exchanges: list[Exchange] = field(default_factory=list)
    title: str = ""
    # Where it starts in its file, if the file holds several.
    place: str = ""
    # What was not understood, by its kind, so that each is said once.
    notes: dict[str, str] = field(default_factory=dict)
    # Its name among the runs that are imported together.
    key: str = ""
    # The keys of the runs that it began, each with the call that did so, if one did.
    sub_runs: dict[str, ProposedCall | None] = field(default_factory=dict)
    # The keys under which a caller in another file may list it.
    aliases: list[str] = field(default_factory=list)

    @property
    def has_messages(self) -> bool:
        return any(each.given or each.reply or each.failure for each in self.exchanges)

    @property
    def started(self) -> datetime | None:
        times = (
            at
            for each in self.exchanges
            for at in (*(given.at for given in each.given), each.started, each.ended)
        )
        return min(filter(None, times), default=None)


def any_sub_run_of(key: str) -> str:
    """The alias of a run that knows its caller's key, and not the call."""
    return f"begun by {key}"
