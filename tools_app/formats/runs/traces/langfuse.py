"""Langfuse's observations: the spans of its SDK, and its exports, which are turned back into such spans.

An observation's input and output are whatever the application logged. One that came from another convention's span
still has that span's other attributes.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from tools_app.apis.reading import values
from tools_app.apis.reading.values import at_path, count, decoded, either
from tools_app.formats.runs import bodies, messages
from tools_app.formats.runs.traces import ai_sdk
from tools_app.formats.runs.traces.readings import ModelReading, ToolReading
from tools_app.formats.runs.traces.spans import Span
from tools_app.formats.runs.usage import usage_in
from tools_app.loop.steps import Usage
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject

_OWN = "langfuse.observation."
# Langfuse's wrapper of OpenAI's SDK lists these for settings that were not sent.
_UNSET = {
    "temperature": 1,
    "max_tokens": "Infinity",
    "top_p": 1,
    "frequency_penalty": 0,
    "presence_penalty": 0,
}
_ADVICE = "An observation's input is missing, or in a shape that is not known."


def is_export(data: Json) -> bool:
    return any(map(_is_observation, _observations(data)))


def spans_in(data: JsonObject) -> Iterator[Span]:
    session = at_path(data, "trace", "sessionId") or data.get("sessionId")
    return (_as_span(each, session) for each in _observations(data))


def recognises(span: Span) -> bool:
    return f"{_OWN}type" in span.attributes


def completed(reading: ModelReading | ToolReading | None, span: Span) -> ModelReading | ToolReading | None:
    """Adds an observation's own fields to what another convention has read in its span, if one has."""
    kind, given, output = span.get(f"{_OWN}type"), _value(span, "input"), _value(span, "output")
    if kind == "tool" or isinstance(reading, ToolReading):
        tool = reading if isinstance(reading, ToolReading) else ToolReading(span.name)
        tool.arguments = tool.arguments or given
        if isinstance(output, dict) and {"tool_call_id", "content"} <= output.keys():
            tool.unwrap(output)
        elif tool.result is None and output is not None:
            tool.result = values.text(output)
        return tool
    # Langfuse also takes the AI SDK's span around a whole turn for a generation.
    if kind != "generation" or (ai_sdk.recognises(span) and not reading):
        return reading
    return _generation(reading or ModelReading(), span, given, output)


def _generation(reading: ModelReading, span: Span, given: Json, output: Json) -> ModelReading:
    history, tools = _history_and_tools(given)
    parameters, first_token = (
        _value(span, "model.parameters"),
        values.moment(_value(span, "completion_start_time")),
    )
    conversation = reading.clues.conversation or values.text(span.get("session.id"))
    return replace(
        reading,
        request_body=given if history is None else None,
        # Koog lists each call as a result, and its results without their ids. The tools' own spans have both.
        histories=[] if any(map(_calls_in, history or ())) else [history, *reading.histories],
        response_body=output,
        replies=[_reply(output), *reading.replies],
        system=reading.system or at_path(output, "instructions"),
        tools=reading.tools or tools or at_path(output, "tools"),
        parameters=reading.parameters or _settings(parameters),
        model=reading.model or _value(span, "model.name"),
        # Where it is given no counts, Langfuse estimates them.
        usage=usage_in(at_path(output, "usage")) or reading.usage or _usage(_value(span, "usage_details")),
        first_token_ms=first_token and (first_token - span.started) / timedelta(milliseconds=1),
        clues=replace(reading.clues, conversation=conversation),
        advice=_ADVICE,
    )


def _history_and_tools(given: Json) -> tuple[list[Json] | None, Json]:
    """The messages and tools in a generation's input. The messages are None if it is a request's whole body."""
    listed = given.get("messages") if isinstance(given, dict) and "messages" in given else given
    if isinstance(listed, str):
        return [{"role": "user", "content": listed}], None
    entries: list[Json] = listed if isinstance(listed, list) else [listed]
    # The integration for LangChain lists each definition as a message in the role of a tool.
    defined = [each["content"] for each in entries if _is_definition(each)]
    is_readable = any(map(messages.is_message, entries))
    if bodies.find(given) and not defined and (is_readable or listed is given):
        return None, None
    history = [each for each in entries if not _is_definition(each)] if is_readable else []
    return history, defined or at_path(given, "tools")


def _is_definition(message: Json) -> bool:
    match message:
        case {"role": "tool", "content": {"function": {"name": _}} | {"name": _, "input_schema": _}}:
            return "tool_call_id" not in message
    return False


def _reply(output: Json) -> Json:
    """A generation's output as a list of messages, or as text. A vendor's whole response is read as that."""
    match output:
        case [{"toolCallId": _}, *_]:
            return ai_sdk.as_reply(output)
        case {"content": {"parts": _} as message} | {"message": {"role": _} as message}:
            return [message]
        case {"choices": _} | {"candidates": _} | {"output": _}:
            return None
    entries = output if isinstance(output, list) else [output]
    if output and all(map(messages.is_message, entries)):
        return [_calls_in(each) or each for each in entries]
    return output and [{"role": "assistant", "content": values.text(output)}]


def _calls_in(message: Json) -> JsonObject | None:
    """A reply with the calls that a message has as its content, which is where Koog writes them. None for any other."""
    match decoded(at_path(message, "content")):
        case [{"type": "function", "id": _, "function": _}, *_] as calls:
            return {"role": "assistant", "tool_calls": calls}
    return None


def _settings(parameters: Json) -> JsonObject:
    named = parameters if isinstance(parameters, dict) else {}
    return {key: value for key, value in named.items() if value not in ("", -1, _UNSET.get(key))}


def _usage(details: Json) -> Usage | None:
    """Reads Langfuse's counts, in which each token is counted once, under a name that says "input" or "output"."""
    if not isinstance(details, dict) or "input" not in details:
        return usage_in(details)

    def total(*words: str) -> int:
        return sum(count(value) for name, value in details.items() if all(word in name for word in words))

    written = total("cache", "creation") + total("cache", "write")
    return Usage(
        input_tokens=total("input"),
        output_tokens=total("output"),
        cached_tokens=max(total("cache") - written, 0),
        cache_write_tokens=written,
        reasoning_tokens=total("reasoning"),
    )


def _value(span: Span, name: str) -> Json:
    # An export may hold JSON as text within text.
    value = span.attributes.get(_OWN + name)
    return decoded(values.unquoted(value) if isinstance(value, str) else value)


def _observations(data: Json) -> list[Json]:
    """The observations in a trace's download, in a page of the API, or in one row of a table's export."""
    listed = either(data, "observations", "data") if isinstance(data, dict) else None
    return listed if isinstance(listed, list) else [data]


def _is_observation(value: Json) -> bool:
    return isinstance(value, dict) and value.keys() >= {"id", "traceId", "type", "startTime"}


def _as_span(observation: JsonObject, session: Json) -> Span:
    if not (started := values.moment(observation["startTime"])):
        raise Refusal("an observation's `startTime` is no time")
    metadata = decoded(observation.get("metadata"))
    own = {
        "type": observation["type"].lower(),
        "input": observation.get("input"),
        "output": observation.get("output"),
        "model.name": either(observation, "model", "providedModelName"),
        "model.parameters": observation.get("modelParameters"),
        "usage_details": observation.get(
            "providedUsageDetails", either(observation, "usageDetails", "usage")
        ),
        "completion_start_time": observation.get("completionStartTime"),
    }
    attributes = {"session.id": observation.get("sessionId") or session}
    attributes |= decoded(at_path(metadata, "attributes")) or {}
    return Span(
        trace=values.text(observation["traceId"]),
        id=values.text(observation["id"]),
        parent=values.text(observation.get("parentObservationId")),
        name=values.text(observation.get("name")),
        scope=values.text(at_path(decoded(at_path(metadata, "scope")), "name")),
        started=started,
        ended=max(started, values.moment(observation.get("endTime")) or started),
        attributes=attributes | {_OWN + name: value for name, value in own.items()},
        error=values.text(observation.get("statusMessage")) if observation.get("level") == "ERROR" else None,
    )
