"""The kinds of step that a session's log is made of.

This is the stored format: a new field needs a default, and no field may change its meaning.

A step is one immutable entry in a log, numbered by `seq` from 1. Steps are pydantic models, so that one declaration
gives the stored format, its validation and the OpenAPI schema.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Literal, TypeVar, cast

from pydantic import AwareDatetime, Field, TypeAdapter

from tools_app.loop.pictures import Picture
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.loop.trail import Message
from tools_app.loop.values import Value, omitted_if_empty
from tools_app.schema.strict_json import Json, JsonObject
from tools_app.schema.validation import Problem

CallError = Literal[
    "unknown_tool",
    "invalid_json",
    "truncated_call",
    "invalid_arguments",
    "denied",
    "declined",
    "tool_error",
    "timeout",
    "invalid_result",
    "cancelled",
    "interrupted",
    "not_recorded",
]

CallFault = Literal["broken_json", "missing_argument", "extra_argument", "unknown_tool"]
ResultFault = Literal["timeout", "tool_error", "huge_result", "hostile_result"]
# Who answered a request that passed through a recorder.
Answerer = Literal["", "server", "script", "person"]
# What an application did to the conversation so far. "changed" is either trimmed or rewritten.
HistoryChange = Literal["", "trimmed", "rewritten", "changed", "compacted"]


class Usage(Value):
    """The token counts of one response. `input_tokens` includes the cached ones, and `output_tokens` the reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    # Those of the cache writes that last an hour, and cost more.
    cache_write_1h_tokens: int = omitted_if_empty(0)
    web_searches: int = omitted_if_empty(0)


class VendorTool(Value):
    """Something that the vendor did by itself within a reply, such as a search. It is no call of the application's."""

    name: str
    # The vendor's own record of it, as JSON.
    record: str
    # The model was shown more than the record holds.
    is_opaque: bool = omitted_if_empty(False)


class BaseStep(Value):
    seq: int = 0
    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    # A person changed it when forking.
    edited: bool = False


class Pictured(BaseStep):
    """A step that can hold pictures beside its text."""

    pictures: list[Picture] = omitted_if_empty([])


class UserMessage(Pictured):
    kind: Literal["user_message"] = "user_message"
    text: str


class Context(BaseStep):
    """What an application adds to the next request by itself, in the user's role or as a later system message.

    Nobody typed it, so it starts no turn.
    """

    kind: Literal["context"] = "context"
    texts: list[str]


class Request(BaseStep):
    """A request to the model.

    It holds its set-up only when that changed; otherwise `setup_seq` names the request that does. So a log is complete
    by itself, with no shared table of set-ups to export or clean up.
    """

    kind: Literal["request"] = "request"
    setup: Setup | None = None
    setup_seq: int
    tool_choice: str = "auto"
    messages: int
    new_messages: int
    # Someone else's application sent it.
    imported: bool = omitted_if_empty(False)
    # What else it gave the model, such as "an image or a file", that the log does not hold.
    unseen: list[str] = omitted_if_empty([])
    # It is known only from the history in a later request, where it may be an example that nobody sent.
    inferred: bool = omitted_if_empty(False)
    # It was never sent: a trial's case gives its reply, as context.
    given: bool = omitted_if_empty(False)
    answerer: Answerer = omitted_if_empty("")
    history: HistoryChange = omitted_if_empty("")
    # Pictures in the conversation so far that it does not hold.
    pictures_left_out: int = omitted_if_empty(0)
    # In a rerun that has an application's request: whether it is that one with the edits, or had to be rebuilt.
    sent_as: Literal["", "amended", "rebuilt"] = omitted_if_empty("")
    # The path to which an application sent it, and its version and beta headers, if a recorder saw them.
    path: str = omitted_if_empty("")
    headers: dict[str, str] = omitted_if_empty({})

    @property
    def is_an_applications(self) -> bool:
        """Whether an application sent it, or a rerun of one."""
        return self.imported or bool(self.sent_as)


class Retry(BaseStep):
    """The loop or someone's application will send a request again, or a person asked for another try."""

    kind: Literal["retry"] = "retry"
    by: Literal["loop", "person", "application"]
    message: str = ""
    status: int | None = None
    attempt: int = 1
    delay_s: float = 0
    # From here on, a rerun leaves out the reasoning that was signed for the application's request.
    without_reasoning: bool = omitted_if_empty(False)


class ModelResponse(Pictured):
    kind: Literal["model_response"] = "model_response"
    text: str = ""
    reasoning: str = ""
    stop_reason: str = ""
    truncated: bool = False
    usage: Usage | None = None
    cost_usd: float | None = None
    duration_ms: float | None = None
    first_token_ms: float | None = None
    # The turn in the provider's own shape, with the signatures that it wants back.
    native: Json = None
    vendor_tools: list[VendorTool] = omitted_if_empty([])


class ToolCall(BaseStep):
    kind: Literal["tool_call"] = "tool_call"
    call: str
    provider_id: str = ""
    name: str
    raw_arguments: str
    arguments: JsonObject | None
    injected: CallFault | None = None
    # The arguments that the model really sent, when a fault took their place.
    replaced: str = ""


class Validation(BaseStep):
    kind: Literal["validation"] = "validation"
    call: str
    ok: bool
    errors: list[Problem] = []
    refusal: CallError | None = None
    # What the tool would receive, with defaults filled in.
    arguments: JsonObject | None = None
    duration_ms: float | None = None


class Authorization(BaseStep):
    kind: Literal["authorization"] = "authorization"
    call: str
    ok: bool
    reason: str
    # The argument that broke a rule, as a JSON Pointer.
    path: str | None = None
    # Set if it was given just before the call would run: the tool as it was then, which an allowed call runs as.
    tool: OfferedTool | None = omitted_if_empty(None)


class Confirmation(BaseStep):
    kind: Literal["confirmation"] = "confirmation"
    call: str
    approved: bool
    by: str = ""
    # Set when the person changed the arguments.
    arguments: JsonObject | None = None


class Execution(BaseStep):
    """The intent to run a tool. It is committed first, so a crash can never hide that a write began."""

    kind: Literal["execution"] = "execution"
    call: str
    idempotency_key: str


class ToolResult(Pictured):
    kind: Literal["tool_result"] = "tool_result"
    call: str
    error: CallError | None = None
    content: str
    # Set by an edit of a call that had failed, whose new words need not say so. False if it is said to have worked.
    failed: bool | None = Field(default=None, exclude_if=lambda failed: failed is None)
    # The size before cutting, when the result was cut.
    original_bytes: int | None = None
    # The earlier result that this one repeats, when no tool code ran for it.
    cached_from: int | None = None
    injected: ResultFault | None = None
    # Someone else's application gave it, so how it came about is not known.
    imported: bool = False
    # It was played back from an earlier run, and no tool code ran.
    recorded: bool = omitted_if_empty(False)
    # Its tool was simulated, and no tool code ran.
    made_up: bool = omitted_if_empty(False)
    # The request that carried it left out the call.
    lacks_call: bool = omitted_if_empty(False)
    duration_ms: float | None = None
    # The version of a source's code that ran.
    version: str = omitted_if_empty("")
    # For the inspector; the model never sees these.
    rejected: str = ""
    traceback: str = ""
    printed: str = ""
    traffic: list[Message] = omitted_if_empty([])
    traffic_left_out: int = omitted_if_empty(0)
    state_set: JsonObject = {}
    state_removed: list[str] = []

    @property
    def is_missing(self) -> bool:
        """Whether this stands in for a result that the application never gave, so that a fork's history can be sent."""
        return self.imported and self.error == "interrupted"

    @property
    def is_unanswered(self) -> bool:
        """Whether what the tool would have returned is unknown: the result is missing, made up or not recorded."""
        return self.is_missing or self.made_up or self.error == "not_recorded"


class StrayResult(Pictured):
    """A result that someone's application sent, and that no open call was waiting for."""

    kind: Literal["stray_result"] = "stray_result"
    provider_id: str = ""
    name: str = ""
    content: str
    # Its call is in a part of the conversation that we never saw: the server keeps it, or another file.
    call_unseen: bool = omitted_if_empty(False)
    # Its call has had a result, which said that it was still running.
    is_update: bool = omitted_if_empty(False)


class FinalAnswer(BaseStep):
    kind: Literal["final_answer"] = "final_answer"
    text: str
    truncated: bool = False


class TurnError(BaseStep):
    kind: Literal["error"] = "error"
    error: str
    message: str
    status: int | None = None
    partial_text: str = ""


class Unfinished(BaseStep):
    """Marks where an observed session stops in the middle of a turn."""

    kind: Literal["unfinished"] = "unfinished"
    # The server makes the reply in the background. It follows if the application fetches it.
    is_queued: bool = omitted_if_empty(False)


Ending = FinalAnswer | TurnError | Unfinished
CallStep = ToolCall | Validation | Authorization | Confirmation | Execution | ToolResult
Step = UserMessage | Context | Request | Retry | ModelResponse | CallStep | StrayResult | Ending
S = TypeVar("S", bound=Step)

STEP: TypeAdapter[Step] = TypeAdapter(Annotated[Step, Field(discriminator="kind")])


def pictures_in(steps: Iterable[Step]) -> list[Picture]:
    return [picture for step in steps if isinstance(step, Pictured) for picture in step.pictures]


def with_picture_data(step: S, data: Mapping[str, bytes]) -> S:
    """The step with each of its pictures given the bytes that `data` holds under its id, or no bytes."""
    if not (isinstance(step, Pictured) and step.pictures):
        return step
    return cast(S, step.model_copy(update={"pictures": [each.with_data(data) for each in step.pictures]}))
