"""The spans of Vercel's AI SDK. They have some GenAI attributes, and their content under names of their own."""

from tools_app.apis.reading import values
from tools_app.apis.reading.values import at_path, decoded
from tools_app.formats.runs.matching.clues import Clues
from tools_app.formats.runs.traces.readings import ModelReading, ToolReading
from tools_app.formats.runs.traces.spans import Span
from tools_app.formats.runs.usage import usage_in
from tools_app.schema.strict_json import Json, JsonObject

_ADVICE = "The AI SDK records them unless `recordInputs` is off."


def recognises(span: Span) -> bool:
    return "ai.operationId" in span.attributes


def read(span: Span) -> ModelReading | ToolReading | None:
    operation = values.text(span.get("ai.operationId"))
    if operation == "ai.toolCall":
        result = span.attributes.get("ai.toolCall.result")
        return ToolReading(
            name=values.text(span.get("ai.toolCall.name")),
            call_id=values.text(span.get("ai.toolCall.id")),
            arguments=span.get("ai.toolCall.args"),
            result=None if result is None else values.unquoted(values.text(result)),
        )
    # The span around these, such as `ai.generateText`, is the sum of a whole turn.
    return _model(span) if operation.endswith((".doGenerate", ".doStream")) else None


def as_reply(calls: Json, text: Json = None, reasoning: Json = None) -> list[JsonObject]:
    """A reply as a list of one of the SDK's messages, or an empty list if the span holds none of it."""
    parts = [
        *(
            {"type": kind, "text": words}
            for kind, words in (("reasoning", reasoning), ("text", text))
            if words
        ),
        *({"type": "tool-call"} | call for call in calls or ()),
    ]
    return [{"role": "assistant", "content": parts}] if parts else []


def _model(span: Span) -> ModelReading:
    choice, calls = decoded(span.get("ai.prompt.toolChoice")), decoded(span.get("ai.response.toolCalls"))
    text, reasoning = span.get("ai.response.text", "ai.response.object"), span.get("ai.response.reasoning")
    counts = span.under("ai.usage") or {}
    written = {"cache_write_tokens": at_path(counts, "inputTokenDetails", "cacheWriteTokens")}
    return ModelReading(
        histories=[decoded(span.get("ai.prompt.messages"))],
        replies=[calls if isinstance(calls, str) else as_reply(calls, text, reasoning)],
        tools=[tool for tool in map(decoded, span.get("ai.prompt.tools") or ()) if isinstance(tool, dict)],
        parameters=(span.under("gen_ai.request") or {})
        | {"tool_choice": (at_path(choice, "toolName") and {"name": choice["toolName"]}) or choice},
        model=span.get("ai.model.id"),
        provider=span.get("ai.model.provider"),
        stop_reason=span.get("ai.response.finishReason"),
        usage=usage_in(counts | written),
        first_token_ms=span.get("ai.response.msToFirstChunk"),
        clues=Clues(response=values.text(span.get("ai.response.id"))),
        advice=_ADVICE,
    )
