"""The span of a request to a model, as a run that ends with that exchange."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from tools_app.apis.reading import values
from tools_app.apis.reading.content import all_words
from tools_app.apis.reading.transcript import Transcript
from tools_app.formats.runs import bodies, messages
from tools_app.formats.runs.traces.readings import ModelReading
from tools_app.formats.runs.traces.spans import Span
from tools_app.loop.exchanges import ObservedRun
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json

_APIS = {
    "anthropic": "anthropic",
    "gemini": "gemini",
    "google": "gemini",
    "gcp": "gemini",
    "vertex": "gemini",
}
_FIRST_TOKEN_EVENTS = (
    "First Token Stream Event",
    "gen_ai.content.completion.chunk",
    "llm.content.completion.chunk",
)
_CODE = re.compile("[a-z_]{1,30}")
_BLANK = "The trace does not hold the messages that were sent."


def read(span: Span, reading: ModelReading) -> ObservedRun:
    transcript = _fullest_history(reading)
    transcript.place, transcript.at = f"The span {span.name[:80]}", None
    if not transcript.preamble.system:
        transcript.instruct(all_words(reading.system, transcript), is_restated=True)
    _set_preamble(reading, transcript)
    model, has_messages = transcript.preamble.model, transcript.size > 0
    if replied := _best_reply(reading):
        replied(transcript)
    elif span.error is not None:
        code = values.text(span.get("error.type"))
        transcript.fail(span.error or code or "The request failed.", code if _CODE.fullmatch(code) else "")
    else:
        transcript.reply()
    *history, exchange = transcript.run.exchanges
    for earlier in history:
        earlier.is_inferred = True
    if exchange.reply:
        # With Gemini behind it, LangChain lists the last call a second time, without an id.
        numbered = [(call.name, call.arguments) for call in exchange.calls if call.id]
        exchange.reply.calls = [
            call for call in exchange.calls if call.id or (call.name, call.arguments) not in numbered
        ]
    stop_reason = (exchange.reply and exchange.reply.stop_reason) or reading.stop_reason
    transcript.describe(model, stop_reason, reading.usage)
    exchange.started, exchange.ended = span.started, span.ended
    exchange.first_token_ms = _first_token_ms(span, reading)
    exchange.lacks_history = not has_messages and not reading.clues.is_only_new
    exchange.is_blank = not replied and (exchange.lacks_history or any(map(_is_cut, reading.replies)))
    if exchange.lacks_history:
        transcript.hide("messages that the trace does not hold", exchange)
    if any(map(_is_cut, [*reading.histories, *reading.replies])):
        advice = reading.advice if reading.may_be_cut else "Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT."
        transcript.note(
            "cut", f"{transcript.place} has messages that were cut off, and are left out. {advice}"
        )
    elif exchange.lacks_history:
        transcript.note("blank", f"{_BLANK} {reading.advice}")
    if span.dropped_attributes:
        limit = "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
        transcript.note(
            "dropped", f"{transcript.place} lost attributes, so messages may be missing. Raise {limit}."
        )
    return transcript.finish()


def _first_token_ms(span: Span, reading: ModelReading) -> float | None:
    event = next((each.at for each in span.events if each.name in _FIRST_TOKEN_EVENTS), None)
    waited = reading.first_token_ms or (event and (event - span.started) / timedelta(milliseconds=1))
    return round(waited, 1) if isinstance(waited, int | float) and waited >= 0 else None


def _set_preamble(reading: ModelReading, transcript: Transcript) -> None:
    provider = values.text(reading.provider).lower()
    if transcript.preamble.api == "openai-chat":
        transcript.set(api=next((api for name, api in _APIS.items() if name in provider), ""))
    if not transcript.preamble.tools:
        bodies.read_tools({"tools": reading.tools}, transcript)
    transcript.set(
        model=values.text(reading.model),
        options=transcript.preamble.options or values.options_in(reading.parameters),
    )
    for exchange in transcript.run.exchanges:
        exchange.preamble = transcript.preamble


def _fullest_history(reading: ModelReading) -> Transcript:
    """Reads the request from whichever of the span's forms of it holds the most.

    If none can be read, the last one's refusal is raised.
    """
    read: list[Transcript] = []
    refusal = None
    for body in (reading.request_body, *reading.histories):
        if read and isinstance(body, list) and _adds_nothing(body, read[0]):
            continue
        if request := bodies.find({"messages": body} if isinstance(body, list) else body):
            try:
                read.append(bodies.begin(request.body))
            except Refusal as refused:
                refusal = refused
    if refusal and not read:
        raise refusal
    return max(read, key=_rank, default=Transcript())


def _adds_nothing(history: list[Json], read: Transcript) -> bool:
    """Whether a history surely holds no more than `read` does.

    Plain messages of Chat Completions can be counted, which is quicker than reading them.
    """
    size = 0
    for message in history:
        match message:
            case {"role": "system"}:
                pass
            case {"role": role, "content": str(text), "tool_calls": list(calls)}:
                size += len(calls) + bool(text or role != "assistant")
            case _:
                return False
    return read.size >= size and not read.run.notes


def _best_reply(reading: ModelReading) -> Callable[[Transcript], None] | None:
    ways = [
        partial(bodies.add_response, reading.response_body),
        *(partial(messages.read_reply, each) for each in reading.replies if each and isinstance(each, list)),
        *(
            partial(_say, each)
            for each in reading.replies
            if each and isinstance(each, str) and not _is_cut(each)
        ),
    ]
    tried = {}
    for way in ways:
        with suppress(Refusal):
            way(transcript := Transcript())
            tried[way] = _rank(transcript) if transcript.last and transcript.last.reply else None
            if tried[way] and all(
                isinstance(each, list) and _adds_nothing(each, transcript) for each in reading.replies
            ):
                break
    return max((way for way in tried if tried[way]), key=lambda way: tried[way] or (), default=None)


def _is_cut(messages: Json) -> bool:
    """Whether messages were cut off in the span: they are still JSON text, so they did not parse."""
    return isinstance(messages, str) and messages.startswith("[{")


def _say(text: Json, transcript: Transcript) -> None:
    transcript.reply().text = text


def _rank(transcript: Transcript) -> tuple[int, int]:
    return transcript.size, -len(transcript.run.notes)
