"""What a span says, whichever convention it says it in."""

from dataclasses import dataclass, field

from tools_app.apis.reading import values
from tools_app.apis.reading.content import result_text
from tools_app.apis.reading.transcript import Transcript
from tools_app.formats.runs.matching.clues import Clues
from tools_app.formats.runs.traces.spans import Span
from tools_app.loop.exchanges import ObservedRun
from tools_app.loop.steps import Usage
from tools_app.schema.strict_json import Json, JsonObject


@dataclass
class ModelReading:
    """A request and its reply. A span can hold them in several spellings, of which the fullest is used."""

    # Each a list of messages.
    histories: list[Json] = field(default_factory=list)
    replies: list[Json] = field(default_factory=list)
    # The bodies themselves, where the span has them.
    request_body: Json = None
    response_body: Json = None
    system: Json = None
    tools: Json = None
    parameters: JsonObject = field(default_factory=dict)
    model: Json = None
    provider: Json = None
    stop_reason: Json = None
    usage: Usage | None = None
    first_token_ms: Json = None
    clues: Clues = field(default_factory=Clues)
    # How to get the messages into a span that lacks them.
    advice: str = (
        "Most instrumentations record them with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT set, "
        "as span attributes or span events."
    )
    # Its program cuts long messages off by itself, whatever OpenTelemetry's limit is.
    may_be_cut: bool = False
    # The span is a whole run's, which failed. It has the messages that its last request's own span lacks.
    is_of_run: bool = False


@dataclass
class ToolReading:
    """What a tool's span says of one call and its result."""

    name: str
    call_id: str = ""
    arguments: Json = None
    # None if it was not recorded.
    result: str | None = None
    is_error: bool = False

    def unwrap(self, message: JsonObject) -> None:
        """Takes the call's id, result and status from a `ToolMessage`, which is a span's output under LangChain."""
        self.call_id = values.text(message["tool_call_id"])
        self.result = result_text(message["content"], Transcript())
        self.is_error = message.get("status") == "error"


@dataclass(eq=False)
class ReadSpan:
    """A span once read: a request, a tool's run, or only a place in the tree.

    It holds nothing that was not understood.
    """

    span: Span
    # It ends with the span's own exchange.
    run: ObservedRun | None = None
    clues: Clues = field(default_factory=Clues)
    tool: ToolReading | None = None
    # For the span of a whole run that failed: its history, as its last request would have it.
    failed_run: ObservedRun | None = None
