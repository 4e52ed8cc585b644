"""The habits of smolagents, which sends calls and their results back as text."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from tools_app.apis.reading.clients import Client
from tools_app.apis.reading.content import text_of
from tools_app.schema.strict_json import Json, JsonObject

_CALLS, _TASK = "Calling tools:\n", "New task:\n"
_OUTCOMES = ("Observation:\n", "Call id: ", "Error:\n")
# It joins messages of one role. An error ends with advice to try again, so a tool's own "Error:" does not split it.
_NEXT_MESSAGE = re.compile(
    r"\n(?=New task:\n|(?:Call id: \S+\n)?Error:\n(?=Error |Tool |Unknown tool|Invalid |Argument ))"
)


class Smolagents(Client):
    def recognises(self, headers: Mapping[str, str], body: JsonObject) -> bool:
        stops = body.get("stop")
        return isinstance(stops, list) and _CALLS.strip() in stops and "messages" in body

    def restore(self, history: list[Json], body: JsonObject) -> list[Json]:
        return list(_restored(history, has_tools=bool(body.get("tools"))))

    def split(self, text: str) -> tuple[str, str]:
        # An agent that writes code makes no calls, so what its code printed is no result.
        return ("", text) if text.startswith(_OUTCOMES) else (text.removeprefix(_TASK), "")


def _restored(history: list[Json], has_tools: bool) -> Iterator[Json]:
    open_calls: list[JsonObject] = []
    for message in history:
        text = text_of(message.get("content"))
        if message.get("role") == "assistant" and _CALLS in text:
            words, _, listed = text.rpartition(_CALLS)
            open_calls = _calls_in(listed) if has_tools else []
            yield {"role": "assistant", "content": words.strip(), "tool_calls": open_calls}
        elif message.get("role") == "user" and (text.startswith(_OUTCOMES) or _NEXT_MESSAGE.search(text)):
            for piece in _NEXT_MESSAGE.split(text):
                is_outcome = has_tools and piece.startswith(_OUTCOMES)
                yield from _results(piece, open_calls) if is_outcome else [{"role": "user", "content": piece}]
                open_calls = []
        else:
            yield message


def _calls_in(listed: str) -> list[JsonObject]:
    with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
        return list(ast.literal_eval(listed))
    return []


def _results(text: str, calls: list[JsonObject]) -> Iterator[JsonObject]:
    """Yields a result for each call. Calls that were made together have one text between them."""
    content = text.removeprefix(_OUTCOMES[0])
    if not calls:  # The reply whose call failed is left out of the history.
        yield {"role": "assistant"}
    for call in calls or [{}]:
        yield {
            "role": "tool",
            "tool_call_id": call.get("id"),
            "content": content,
            "is_error": content == text,
        }
