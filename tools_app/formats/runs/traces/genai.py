"""Spans in OpenTelemetry's GenAI conventions, in each of their editions, and OpenLLMetry's, which grew into them."""

from tools_app.apis.reading import values
from tools_app.apis.reading.values import at_path, decoded, either
from tools_app.formats.runs.matching.clues import Clues
from tools_app.formats.runs.traces.readings import ModelReading, ToolReading
from tools_app.formats.runs.traces.spans import Span
from tools_app.formats.runs.usage import usage_in
from tools_app.schema.strict_json import Json, JsonObject

# On our own spans. The conventions repeat the whole history in each, which takes quadratic room.
ONLY_NEW_MESSAGES = "tool_playground.only_new_messages"
# In seconds.
TIME_TO_FIRST_CHUNK = "gen_ai.response.time_to_first_chunk"

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "completion")
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
# The `type` of a part in one of the vendors' own spellings. Bedrock's have none.
_BLOCKS = {"text", "input_text", "output_text", "tool_use", "tool_result", "thinking", "image", "image_url"}


def recognises(span: Span) -> bool:
    return any(key.startswith(("gen_ai.", "traceloop.", "llm.request.")) for key in span.attributes)


def read(span: Span) -> ModelReading | ToolReading | None:
    operation = span.get("gen_ai.operation.name", "llm.request.type")
    is_unnamed_tool = not operation and span.get("gen_ai.tool.call.id")
    if operation == "execute_tool" or is_unnamed_tool or span.get("traceloop.span.kind") == "tool":
        # Google's ADK adds a span for all the results of a round.
        return None if span.get("gen_ai.tool.name") == "(merged tools)" else _tool(span)
    if span.error is not None and (history := span.get("pydantic_ai.all_messages")):
        system = decoded(span.get("gen_ai.system_instructions"))
        return ModelReading([_unless_blank(decoded(history))], system=system, is_of_run=True)
    is_unnamed_request = (
        not operation and span.get("gen_ai.request.model") and "embed" not in span.name.lower()
    )
    return model(span) if operation in _MODEL_OPERATIONS or is_unnamed_request else None


def model(span: Span) -> ModelReading:
    # One event may hold what other instrumentations put on the span.
    named = {key: value for event in span.events for key, value in event.attributes.items()} | span.attributes
    events = _events(span)
    counts = {
        "input_tokens": span.get("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
        "output_tokens": span.get("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        "cached_tokens": span.get(
            "gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"
        ),
        "cache_write_tokens": span.get(
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
        ),
        "reasoning_tokens": span.get("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"),
    }
    reasons, waited = decoded(span.get("gen_ai.response.finish_reasons")), span.get(TIME_TO_FIRST_CHUNK)
    return ModelReading(
        histories=[
            _unless_blank(decoded(either(named, "gen_ai.input.messages", "gen_ai.prompt"))),
            list(map(_message, _numbered(span, "gen_ai.prompt"))),
            [
                _message({"role": _MESSAGE_EVENTS[name]} | body)
                for name, body in events
                if name in _MESSAGE_EVENTS
            ],
        ],
        replies=[
            _first_choice(
                span, _unless_blank(decoded(either(named, "gen_ai.output.messages", "gen_ai.completion")))
            ),
            _first_choice(
                span,
                [_message({"role": "assistant"} | each) for each in _numbered(span, "gen_ai.completion")],
            ),
            [_choice(body) for name, body in events if name == "gen_ai.choice" and not body.get("index")],
        ],
        system=decoded(named.get("gen_ai.system_instructions")),
        tools=_tools(span, decoded(named.get("gen_ai.tool.definitions"))),
        parameters=span.under("gen_ai.request"),
        model=span.get("gen_ai.request.model", "gen_ai.response.model"),
        provider=span.get("gen_ai.provider.name", "gen_ai.system"),
        stop_reason=next(iter(reasons), None) if isinstance(reasons, list) else reasons,
        usage=usage_in(counts),
        first_token_ms=waited * 1000 if isinstance(waited, int | float) else None,
        clues=Clues(
            conversation=values.text(span.get("gen_ai.conversation.id")),
            response=values.text(span.get("gen_ai.response.id")),
            is_only_new=bool(span.get(ONLY_NEW_MESSAGES)),
        ),
    )


def _numbered(span: Span, prefix: str) -> list[Json]:
    """OpenLLMetry's messages, as in `gen_ai.prompt.0.role`. A `gen_ai.prompt.name` is none."""
    found = span.under(prefix)
    return found if isinstance(found, list) else [found[key] for key in found if key.isdecimal()]


def _first_choice(span: Span, messages: Json) -> Json:
    """The messages of a reply's first choice.

    By the conventions each message is a choice, but some instrumentations make one of each item of a single reply.
    """
    if not isinstance(messages, list):
        return messages
    are_choices = values.count(span.get("gen_ai.request.choice.count")) > 1 or all(map(_is_answer, messages))
    return messages[:1] if are_choices else messages


def _is_answer(message: Json) -> bool:
    match message:
        case {"finish_reason": "stop" | "length", "parts": [*_, {"type": "text"}]}:
            return True
    return at_path(message, "finish_reason") in ("stop", "length") and bool(at_path(message, "content"))


def _unless_blank(messages: Json) -> Json:
    """The messages, or None if their parts hold no content.

    With content turned off, pydantic-ai still lists the parts, each with its type and name alone.
    """
    parts = [
        part
        for each in (messages if isinstance(messages, list) else ())
        for part in at_path(each, "parts") or ()
    ]
    is_blank = parts and all(
        isinstance(part, dict) and part.keys() <= {"type", "id", "name"} for part in parts
    )
    return None if is_blank else messages


def _tools(span: Span, defined: Json) -> Json:
    """A span's tool definitions: those `defined`, or else OpenLLMetry's list, or else pydantic-ai's own.

    That last one includes the tools by which a model gives a structured answer.
    """
    own = decoded(span.get("model_request_parameters"))
    listed = [*(at_path(own, "function_tools") or ()), *(at_path(own, "output_tools") or ())]
    return defined or span.under("llm.request.functions") or listed


def _events(span: Span) -> list[tuple[str, JsonObject]]:
    """A span's events, as names and bodies.

    An event's body is its attributes, or JSON in one of them. pydantic-ai once listed the events in an attribute.
    """
    listed = decoded(span.get("events"))
    return [
        *(
            (each.name, decoded(each.attributes.get("gen_ai.event.content")) or each.attributes)
            for each in span.events
        ),
        *((each.get("event.name"), each) for each in (listed if isinstance(listed, list) else ())),
    ]


def _choice(body: JsonObject) -> JsonObject:
    message = decoded(body.get("message"))
    fields = message if isinstance(message, dict) else {"content": body.get("message")}
    return _message({"role": "assistant"} | body | fields)


def _message(fields: JsonObject) -> JsonObject:
    """Converts a message to the shape of Chat Completions. A vendor's own blocks, given as JSON text, keep theirs."""
    content, is_result = fields.get("content"), fields.get("role") == "tool"
    blocks = decoded(content)
    is_blocks = isinstance(blocks, list) and blocks and all(map(_is_block, blocks))
    return {
        "role": fields.get("role") or "user",
        "content": blocks if is_blocks else None if content == "null" and not is_result else content,
        "tool_calls": decoded(fields.get("tool_calls")),
        "function_call": fields.get("function_call"),
        "tool_call_id": either(fields, "tool_call_id", "id"),
        "finish_reason": fields.get("finish_reason"),
    }


def _is_block(value: Json) -> bool:
    is_bedrocks = (
        isinstance(value, dict) and len(value) == 1 and value.keys() & {"text", "toolUse", "toolResult"}
    )
    return bool(is_bedrocks) or values.text(at_path(value, "type")) in _BLOCKS


def _tool(span: Span) -> ToolReading:
    keys = ("gen_ai.tool.call.result", "tool_response", "traceloop.entity.output")
    output = next((span.attributes[key] for key in keys if key in span.attributes), None)
    tool = ToolReading(
        name=values.text(span.get("gen_ai.tool.name", "traceloop.entity.name"))
        or span.name.removeprefix("execute_tool "),
        call_id=values.text(span.get("gen_ai.tool.call.id")),
        arguments=span.get("gen_ai.tool.call.arguments", "tool_arguments"),
        result=None if output is None else values.text(output),
    )
    match at_path(decoded(output), "output", "kwargs"):
        case {"tool_call_id": _, "content": _} as message:
            tool.unwrap(message)
    return tool
