"""The arguments that a message spells out for a tool: as JSON, as `name=value`, or in plain words."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from tools_app import limits
from tools_app.apis.scripted.pairs import NAME, Pairs
from tools_app.loop.setup import ToolSpec
from tools_app.schema import strict_json
from tools_app.schema.drafting import draft
from tools_app.schema.strict_json import BadJson, Json, JsonObject

_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
# A word, unless it is a key or a value.
_WORD_OR_VALUE = re.compile(rf"[{{\[:=,]\s?{_QUOTED}|=[\w-]++|{NAME}(?==)|([\w-]++)")
_OPENS_ARGUMENTS = re.compile(rf"[\s`(]{{0,9}}(?:(\{{)|{NAME}=)")
# What stands before the name of a tool that is forbidden, or asked about.
_NOT_A_REQUEST = re.compile(
    r"(?i)\b(?:(?:do not|don['’]?t|never)\b[^.?!;\n\"=]*"
    r"|(?:not|no|without|avoid|\w+n['’]t) (?:\w+ ){0,2}"
    r"|(?:(?:does|explain|describe)(?: the)?|is|what['’]s|about|how (?:do I|can I|to) \w+) )[`'\"“]?\Z"
)
LEAD_CHARS = 200


@dataclass(frozen=True)
class TypedCall:
    name: str
    arguments: str
    # The required parameters that the message gave no value for.
    made_up: list[str]
    # Whether the values were written as JSON or in pairs.
    is_spelled_out: bool
    # False if the message may only speak of the tool, as in “Don't call it” or “What does it do?”.
    is_asked_for: bool = True


def calls_named(message: str, tools: Sequence[ToolSpec]) -> Iterator[TypedCall]:
    """A call for each tool that the message names, with the values between its name and the next."""
    by_name = {tool.name.lower(): tool for tool in tools}
    # One more than the limit, so that the loop refuses the reply and says why.
    mentions = list(islice(_mentions(message, by_name), limits.CALLS_PER_REPLY + 1))
    for index, (tool, found) in enumerate(mentions):
        end = mentions[index + 1][1].start() if index + 1 < len(mentions) else len(message)
        call = call_from(tool, message[found.end() : end], before="" if index else message[: found.start()])
        is_doubted = _NOT_A_REQUEST.search(message, max(found.start() - LEAD_CHARS, 0), found.start())
        yield replace(call, is_asked_for=not is_doubted)


def call_from(tool: ToolSpec, text: str, before: str = "") -> TypedCall:
    typed, opening = _object_in(text, tool.parameters), _OPENS_ARGUMENTS.match(text)
    if typed is None and opening and opening[1]:
        # Broken JSON stays broken, so that the gate can be seen to refuse it.
        return TypedCall(tool.name, text[opening.start(1) : text.rfind("}") + 1 or None].strip(), [], True)
    drafted = draft({"type": "object", **tool.parameters})
    pairs = Pairs(before.replace("\n", "; ") + f"\n{text}", tool.parameters)
    is_spelled_out = typed is not None or bool(pairs.found)
    if typed is None:
        typed = pairs.read(required=list(drafted) if isinstance(drafted, dict) else [])
    made_up = _complete(typed, drafted)
    return TypedCall(tool.name, json.dumps(typed, ensure_ascii=False), made_up, is_spelled_out)


def _mentions(message: str, tools: dict[str, ToolSpec]) -> Iterator[tuple[ToolSpec, re.Match[str]]]:
    """Yields each tool that the message names, with where. One named again counts only if arguments follow."""
    first = next((word for word in re.finditer(r"[\w-]+", message) if word[0].lower() in tools), None)
    seen = set()
    for word in _WORD_OR_VALUE.finditer(message, first.start() if first else len(message)):
        name = (word[1] or "").lower()
        if name in tools and (name not in seen or _OPENS_ARGUMENTS.match(message, word.end())):
            seen.add(name)
            yield tools[name], word


def _object_in(text: str, root: JsonObject) -> JsonObject | None:
    """The first JSON object, unless it is the value in a pair."""
    start = text.find("{")
    if start >= 0 and not Pairs(text[:start], root).found:
        with suppress(BadJson):
            value: JsonObject = strict_json.load_at(text, start)[0]
            return value
    return None


def _complete(typed: Json, drafted: Json, prefix: str = "") -> list[str]:
    """Adds the drafted values that the typed ones lack, in nested objects too, and returns their paths."""
    added: list[str] = []
    if isinstance(typed, dict) and isinstance(drafted, dict):
        for name, value in drafted.items():
            added += _complete(typed[name], value, f"{prefix}{name}.") if name in typed else [prefix + name]
            typed.setdefault(name, value)
    return added
