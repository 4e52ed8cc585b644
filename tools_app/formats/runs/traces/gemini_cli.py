"""Gemini CLI's spans. They have the GenAI attributes, with operations of their own and content in Gemini's shape."""

from dataclasses import replace

from tools_app.apis.reading import values
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import at_path, decoded
from tools_app.formats.runs.clients.gemini_cli import GeminiCli
from tools_app.formats.runs.messages import vendors
from tools_app.formats.runs.traces import genai
from tools_app.formats.runs.traces.readings import ModelReading, ToolReading
from tools_app.formats.runs.traces.spans import Span
from tools_app.schema.strict_json import Json

_ADVICE = (
    "Gemini CLI records them only with `telemetry.traces` on, and only up to 10,000 characters. "
    "Its log, or a recorder for its requests, has them all."
)


def recognises(span: Span) -> bool:
    return values.text(span.get("gen_ai.agent.name")) == "gemini-cli"


def in_one_trace(span: Span) -> Span:
    """The span, with its session as its trace. Gemini CLI begins a trace for each request and round of calls."""
    session = values.text(span.get("gen_ai.conversation.id")) if recognises(span) else ""
    return replace(span, trace=session) if session else span


def read(span: Span) -> ModelReading | ToolReading | None:
    operation = span.get("gen_ai.operation.name")
    return _model(span) if operation == "llm_call" else _tool(span) if operation == "tool_call" else None


def _model(span: Span) -> ModelReading:
    reading = genai.model(span)
    history, reply = (decoded(span.get(f"gen_ai.{side}.messages")) for side in ("input", "output"))
    for message in reply if isinstance(reply, list) else ():
        for call in filter(None, (part.get("functionCall") for part in message.get("parts") or ())):
            call["id"] = _as_sent(call.get("id"), call.get("name"))
    is_whole = isinstance(history, list)
    return replace(
        reading,
        request_body={"contents": history} if is_whole else None,
        histories=[] if is_whole else [history],
        replies=[reply],
        system=values.unquoted(values.text(reading.system)),
        provider="gemini",
        # A request without tools is one on the side, as to choose a model. It is no part of the conversation.
        clues=reading.clues if reading.tools else replace(reading.clues, conversation=span.id),
        advice=_ADVICE,
        may_be_cut=True,
    )


def _tool(span: Span) -> ToolReading:
    name, outcome = values.text(span.get("gen_ai.tool.name")), decoded(span.get("gen_ai.output.messages"))
    transcript = Transcript(client=GeminiCli())
    vendors.ANY.read_user_content(at_path(outcome, "response", "responseParts"), transcript)
    result = next(iter(transcript.finish().exchanges[-1].results), None)
    return ToolReading(
        name=name,
        call_id=_as_sent(span.get("gen_ai.tool.call_id"), name),
        arguments=at_path(decoded(span.get("gen_ai.input.messages")), "args"),
        result=result.content if result else None,
        is_error=bool(result and result.is_error),
    )


def _as_sent(call_id: Json, name: Json) -> str:
    """A call's id as the model gets it back, without the tool's name that Gemini CLI puts before it."""
    return values.text(call_id).removeprefix(f"{name}__")
