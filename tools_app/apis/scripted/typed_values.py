"""The arguments that a message spells out for a tool: as JSON, as `name=value`, or in plain words."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from tools_app import limits
from tools_app.apis.scripted import prose
from tools_app.loop.setup import ToolSpec
from tools_app.schema import strict_json, typed_text
from tools_app.schema.drafting import draft
from tools_app.schema.strict_json import BadJson, Json, JsonObject
from tools_app.schema.walking import fields_of, resolved, types_of

MAX_PAIRS = 200

_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
# A word, unless it is a key or a quoted value.
_WORD_OR_VALUE = re.compile(rf"(?:[{{\[:=,]\s?{_QUOTED}|=[\w-]++)|([\w-]++)(?!=)")
_OPENS_ARGUMENTS = re.compile(r"[\s`(]{0,9}(?:(\{)|[\w-]++=)")
_PAIR = re.compile(r"(?<![\w-])([\w-]++)(\s?=\s?|:\s)")
# A name such as New York runs on through its capitalised words.
_BARE_VALUE = re.compile(r"(?:[^\s,;)]|,(?=\S)(?![\w-]++=))++(?: [A-Z][\w.'-]*+(?!\s?[=:]))*+")
_SINGLE_QUOTED = re.compile(r"['“‘]([^'“”‘’]*+)['”’]")


@dataclass(frozen=True)
class TypedCall:
    name: str
    arguments: str
    # The required parameters that the message gave no value for.
    made_up: list[str]


def calls_named(message: str, tools: Sequence[ToolSpec]) -> Iterator[TypedCall]:
    """A call for each tool that the message names, with the values between its name and the next."""
    by_name = {tool.name.lower(): tool for tool in tools}
    # One more than the limit, so that the loop refuses the reply and says why.
    mentions = list(islice(_mentions(message, by_name), limits.CALLS_PER_REPLY + 1))
    for index, (tool, found) in enumerate(mentions):
        end = mentions[index + 1][1].start() if index + 1 < len(mentions) else len(message)
        yield call_from(tool, message[found.end() : end], before="" if index else message[: found.start()])


def call_from(tool: ToolSpec, text: str, before: str = "") -> TypedCall:
    root = tool.parameters
    fields = {name: resolved(root, each) for name, each in fields_of(resolved(root, root)).items()}
    typed = _object_in(text, fields)
    if typed is None and (opening := _OPENS_ARGUMENTS.match(text)) and opening[1]:
        # Broken JSON stays broken, so that the gate can be seen to refuse it.
        return TypedCall(tool.name, text[opening.start(1) : text.rfind("}") + 1 or None].strip(), [])
    drafted = draft({"type": "object", **tool.parameters})
    required = list(drafted) if isinstance(drafted, dict) else []
    if typed is None:
        typed, rest = _pairs_in(f"{before}\n{text}", fields)
        open_fields = {name: each for name, each in fields.items() if name not in typed}
        typed |= prose.values_in(rest, open_fields, required)
    missing = [name for name in required if name not in typed]
    arguments = typed | {name: drafted[name] for name in missing}
    return TypedCall(tool.name, json.dumps(arguments, ensure_ascii=False), missing)


def _mentions(message: str, tools: dict[str, ToolSpec]) -> Iterator[tuple[ToolSpec, re.Match[str]]]:
    """Yields each tool that the message names, with where. One named again counts only if arguments follow."""
    first = next((word for word in re.finditer(r"[\w-]+", message) if word[0].lower() in tools), None)
    seen = set()
    for word in _WORD_OR_VALUE.finditer(message, first.start() if first else len(message)):
        name = (word[1] or "").lower()
        if name in tools and (name not in seen or _OPENS_ARGUMENTS.match(message, word.end())):
            seen.add(name)
            yield tools[name], word


def _object_in(text: str, fields: JsonObject) -> JsonObject | None:
    """The first JSON object, unless it is the value in a pair."""
    start = text.find("{")
    if start >= 0 and not any(pair[1] in fields or "=" in pair[2] for pair in _PAIR.finditer(text, 0, start)):
        with suppress(BadJson):
            value: JsonObject = strict_json.load_at(text, start)[0]
            return value
    return None


def _pairs_in(text: str, fields: JsonObject) -> tuple[JsonObject, str]:
    """The `name=value` pairs in a text, and the text that is left.

    Any name counts, so that a wrong one can be tried.
    """
    spellings = {name.lower(): name for name in fields}
    values: JsonObject = {}
    rest, position = [], 0
    for pair in islice(_PAIR.finditer(text), MAX_PAIRS):
        name = pair[1] if pair[1] in fields else spellings.get(pair[1].lower(), pair[1])
        is_in_url = pair.start() > 0 and text[pair.start() - 1] in "?&"
        if pair.start() < position or is_in_url or not (name in fields or "=" in pair[2]):
            continue
        if found := _value_at(text, pair.end(), fields.get(name, {})):
            rest.append(text[position : pair.start()])
            values[name], position = found
    return values, "\n".join([*rest, text[position:]])


def _value_at(text: str, start: int, schema: JsonObject) -> tuple[Json, int] | None:
    if text.startswith(("{", "[", '"'), start):
        with suppress(BadJson):
            return strict_json.load_at(text, start)
    if quoted := _SINGLE_QUOTED.match(text, start):
        return quoted[1], quoted.end()
    if bare := _BARE_VALUE.match(text, start):
        word = bare[0] if "string" in types_of(schema) and "enum" not in schema else bare[0].split()[0]
        return _as_declared(word.rstrip(".?!") or word, schema), start + len(word)
    return None


def _as_declared(word: str, schema: JsonObject) -> Json:
    """Converts a word to the schema's type. One that does not fit is sent as text, for validation to refuse."""
    if "array" in types_of(schema):
        items = schema.get("items")
        return [_as_declared(each, items if isinstance(items, dict) else {}) for each in word.split(",")]
    if "string" not in types_of(schema) and word not in prose.choices_of(schema):
        with suppress(BadJson):
            return typed_text.parse(word.lower() if word in ("True", "False") else word)
    return word
