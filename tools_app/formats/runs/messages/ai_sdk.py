"""The messages of Vercel's AI SDK: those for the model, and those for the interface."""

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words, parts_of, words_in
from tools_app.apis.reading.transcript import Transcript
from tools_app.apis.reading.values import either
from tools_app.loop.steps import CallError
from tools_app.schema.strict_json import Json, JsonObject

_ONLY_FOR_THE_INTERFACE = ("source", "data-", "tool-approval-")
_FAILED = ("error-text", "error-json", "execution-denied")
_ERRORS: dict[str, CallError] = {"output-denied": "declined", "execution-denied": "declined"}


def recognises(message: JsonObject) -> bool:
    parts = _parts(message)
    if "role" not in message or not isinstance(parts, list):
        return False
    typed = [part for part in parts if isinstance(part, dict) and isinstance(part.get("type"), str)]
    return any(
        part["type"].startswith(("tool-", "dynamic-tool", "step-start"))
        or ("parts" in message and "text" in part)
        for part in typed
    )


def read(message: JsonObject, transcript: Transcript) -> None:
    parts = list(parts_of(_parts(message)))
    if message["role"] == "assistant":
        steps: list[list[JsonObject]] = [[]]
        for part in parts:
            # An interface's message holds a whole turn, with each result beside its call.
            if part.get("type") == "step-start":
                steps.append([])
            else:
                steps[-1].append(part)
        for step in filter(None, steps):
            _read_step(step, transcript)
    elif message["role"] == "tool":
        for part in parts:
            if part.get("type") == "tool-result":
                _read_result(part, transcript)
            elif not str(part.get("type")).startswith(_ONLY_FOR_THE_INTERFACE):
                transcript.skip("a part", part)
    else:
        said = [part for part in parts if not str(part.get("type")).startswith(_ONLY_FOR_THE_INTERFACE)]
        (transcript.instruct if message["role"] == "system" else transcript.say)(all_words(said, transcript))


def _parts(message: JsonObject) -> Json:
    """A message's parts.

    Older UI messages have none, and list their calls beside their text, so those are converted.
    """
    if "parts" in message or not isinstance(calls := message.get("toolInvocations"), list) or not calls:
        return either(message, "parts", "content")
    words = (
        [{"type": "step-start"}, {"type": "text", "text": message["content"]}]
        if message.get("content")
        else []
    )
    return [*({"type": "tool-invocation", "toolInvocation": call} for call in calls), *words]


def _read_step(parts: list[JsonObject], transcript: Transcript) -> None:
    reply = transcript.reply()
    for part in parts:
        kind = str(part.get("type"))
        if kind.startswith(_ONLY_FOR_THE_INTERFACE):
            continue
        if part.get("providerExecuted") or kind == "tool-result":
            transcript.vendor_ran(
                reply, part.get("toolName") or kind.removeprefix("tool-"), part, is_opaque=True
            )
        elif kind.startswith("tool-") or kind == "dynamic-tool":
            call = part.get("toolInvocation") or part
            name = call.get("toolName") or kind.removeprefix("tool-")
            transcript.call(reply, call.get("toolCallId"), name, either(call, "input", "args", "rawInput"))
            _read_outcome(call, name, transcript)
        elif kind == "reasoning":
            reply.reasoning += values.text(either(part, "text", "reasoning"))
        else:
            reply.text += words_in(part, transcript)


def _read_outcome(call: JsonObject, name: str, transcript: Transcript) -> None:
    match call.get("state"):
        case "output-available" | "result":
            output = call.get("output", call.get("result"))
            transcript.answer(call.get("toolCallId"), name, values.text(output))
        case "output-error" | "output-denied":
            reason = call.get("errorText") or values.at_path(call, "approval", "reason")
            transcript.answer(
                call.get("toolCallId"), name, values.text(reason), True, _ERRORS.get(call["state"])
            )


def _read_result(part: JsonObject, transcript: Transcript) -> None:
    output: Json = part.get("output", part.get("result"))
    kind = values.at_path(part, "output", "type")
    if kind == "content":
        output = all_words(output.get("value"), transcript)
    elif kind in ("text", "json", *_FAILED):
        output = output.get("value", output.get("reason"))
    is_error = kind in _FAILED or bool(part.get("isError"))
    transcript.answer(
        part.get("toolCallId"), part.get("toolName"), values.text(output), is_error, _ERRORS.get(str(kind))
    )
