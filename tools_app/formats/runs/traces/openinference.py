"""Spans in the OpenInference conventions, which Phoenix and Arize use."""

from tools_app.apis.reading import values
from tools_app.apis.reading.values import at_path, decoded
from tools_app.formats.runs.matching.clues import Clues
from tools_app.formats.runs.traces.readings import ModelReading, ToolReading
from tools_app.formats.runs.traces.spans import Span
from tools_app.formats.runs.usage import usage_in
from tools_app.schema.strict_json import Json, JsonObject

_KIND = "openinference.span.kind"


def recognises(span: Span) -> bool:
    return _KIND in span.attributes


def read(span: Span) -> ModelReading | ToolReading | None:
    return _model(span) if span.get(_KIND) == "LLM" else _tool(span) if span.get(_KIND) == "TOOL" else None


def _model(span: Span) -> ModelReading:
    parameters = decoded(span.get("llm.invocation_parameters"))
    parameters = parameters if isinstance(parameters, dict) else {}
    request, response = decoded(span.get("input.value")), decoded(span.get("output.value"))
    counts = {
        "input_tokens": span.get("llm.token_count.prompt"),
        "output_tokens": span.get("llm.token_count.completion"),
        "cached_tokens": span.get("llm.token_count.prompt_details.cache_read"),
        "cache_write_tokens": span.get("llm.token_count.prompt_details.cache_write"),
        "reasoning_tokens": span.get("llm.token_count.completion_details.reasoning"),
    }
    tools = (at_path(request, "messages") and at_path(request, "tools")) or [
        decoded(at_path(each, "tool", "json_schema")) for each in span.under("llm.tools")
    ]
    return ModelReading(
        histories=[list(map(_message, span.under("llm.input_messages")))],
        replies=[list(map(_message, span.under("llm.output_messages")))],
        request_body=request,
        response_body=response,
        system=at_path(response, "instructions"),
        tools=tools or parameters.get("tools") or at_path(request, "tools"),
        parameters=parameters,
        model=parameters.get("model") or span.get("llm.model_name"),
        provider=span.get("llm.system", "llm.provider"),
        stop_reason=span.get("llm.finish_reason"),
        usage=usage_in(counts),
        clues=Clues(
            conversation=values.text(span.get("session.id")),
            response=values.text(at_path(response, "id")),
            previous_response=values.text(parameters.get("previous_response_id")),
        ),
    )


def _message(flattened: Json) -> JsonObject:
    """Converts a span's message to the shape of Chat Completions, which it is nearest to."""
    message = flattened.get("message") or {}
    blocks = [each.get("message_content") or {} for each in message.get("contents") or ()]
    calls = [each.get("tool_call") or {} for each in message.get("tool_calls") or ()]
    if not calls and (name := message.get("function_call_name")):
        calls.append({"name": name, "arguments": message.get("function_call_arguments_json")})
    return {
        "role": "tool" if message.get("tool_call_id") else message.get("role") or "user",
        # A call's block only marks its place.
        "content": message.get("content")
        or [block for block in blocks if block.get("type") != "tool_use"]
        or "",
        "tool_calls": calls,
        "tool_call_id": message.get("tool_call_id"),
        "name": message.get("name"),
    }


def _tool(span: Span) -> ToolReading:
    output = span.attributes.get("output.value")
    tool = ToolReading(
        name=values.text(span.get("tool.name")) or span.name,
        call_id=values.text(span.get("tool.id", "tool_call.id")),
        arguments=decoded(span.get("input.value")),
        result=None if output is None else values.text(output),
    )
    match at_path(decoded(output), "data") or decoded(output):
        case {"type": "tool", "tool_call_id": _, "content": _} as message:
            tool.unwrap(message)
    return tool
