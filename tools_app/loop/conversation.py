"""The parts of a conversation, on their way to or from a log, in no particular API's format.

Our loop, files, spans and a recorder's requests all use these. A prompt lists them to be sent (`history.py`), and an
exchange groups them by the request that brought them (`exchanges.py`).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tools_app.loop.pictures import Picture
from tools_app.loop.steps import CallError, CallFault, Usage, VendorTool
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject


@dataclass
class UserInput:
    """A message in the user's role."""

    text: str
    at: datetime | None = None
    pictures: Sequence[Picture] = ()
    # In a prompt: the application added it, and nobody typed it.
    is_context: bool = False


@dataclass
class ProposedCall:
    """A call as the model wrote it. Its arguments are text, since they may be no JSON."""

    id: str = ""
    name: str = ""
    arguments: str = ""
    # The fault that was put into it, and the arguments that the model had sent.
    injected: CallFault | None = None
    replaced: str = ""
    namespace: str = ""
    # The arguments as a log has already read them.
    parsed: JsonObject | None = field(default=None, compare=False)

    @property
    def as_object(self) -> Json:
        """The arguments for an API that sends them as an object. Broken ones stay text."""
        try:
            return strict_json.loads(self.arguments or "{}") if self.parsed is None else self.parsed
        except BadJson:
            return self.arguments


@dataclass
class Result:
    """What the model is told of a call."""

    id: str
    name: str
    content: str
    is_error: bool = False
    # Where its source names it, as our own traces do.
    error: CallError | None = None
    started: datetime | None = None
    at: datetime | None = None
    # Its request left out the call that it answers.
    lacks_call: bool = False
    pictures: Sequence[Picture] = ()
    # An earlier result said that its call was still running.
    is_update: bool = False
    # Its call is in another file.
    call_unseen: bool = False

    @property
    def caption(self) -> str:
        """The text that introduces its pictures, for an API in which they cannot be part of a result."""
        return f"What {self.name} returned as an image, in call {self.id}:"


@dataclass
class Reply:
    """All that a model answered to one request."""

    text: str = ""
    reasoning: str = ""
    calls: list[ProposedCall] = field(default_factory=list)
    stop_reason: str = ""
    truncated: bool = False
    promised_calls: bool = False
    usage: Usage | None = None
    cost_usd: float | None = None
    # The reply in its API's own shape, with what we do not understand. Only the model that wrote it gets that back.
    native: Json = None
    wire: bytes = b""
    # The server's name for it, by which a later request can go on from it.
    id: str = ""
    pictures: Sequence[Picture] = ()
    vendor_tools: list[VendorTool] = field(default_factory=list)
    # It has a part that is neither words nor a call, so having neither does not make it empty.
    has_other_parts: bool = False
    # In a prompt: one for each call, in their order.
    results: list[Result] = field(default_factory=list)
    # In a prompt: false if the system prompt or the tools have changed since the model wrote it.
    has_same_preamble: bool = True

    def think(self, thought: str) -> None:
        """Adds a paragraph to the reasoning."""
        self.reasoning += f"\n\n{thought}" if self.reasoning and thought else thought


Turn = UserInput | Reply
