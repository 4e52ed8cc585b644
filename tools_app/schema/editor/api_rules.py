"""Tool definitions that are legal JSON Schema, and for which an API still refuses the whole request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tools_app.schema import pointers
from tools_app.schema.strict_json import JsonObject
from tools_app.schema.walking import fields_of, subschemas, types_of

# By the first word of an API's name.
VENDORS = {"openai": "OpenAI", "anthropic": "Anthropic", "gemini": "Gemini"}
MOST_TOOLS_IN_CHAT = 128

_NAMES = {
    "OpenAI": re.compile(r"[A-Za-z0-9_-]{1,64}"),
    "Anthropic": re.compile(r"[A-Za-z0-9_-]{1,128}"),
    "Gemini": re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}"),
}
_ANTHROPIC_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")


@dataclass(frozen=True)
class Objection:
    """One thing in a tool's definition that some vendors' APIs refuse, and how to mend it."""

    code: str
    vendors: tuple[str, ...]
    # What is refused, as a noun phrase.
    subject: str
    remedy: str


def objections(name: str, parameters: JsonObject) -> Iterator[Objection]:
    if name and (vendors := tuple(vendor for vendor, legal in _NAMES.items() if not legal.fullmatch(name))):
        remedy = "Up to 64 letters, digits, _ and -, starting with a letter, work in every API."
        yield Objection("illegal_name", vendors, "this name", remedy)
    if "type" not in parameters:
        yield Objection(
            "no_object_type",
            ("OpenAI", "Anthropic") if parameters else ("Anthropic", "some Chat Completions servers"),
            'a schema without "type": "object"',
            'State the type. With no arguments, write {"type": "object", "properties": {}}.',
        )
    unions: list[str] = [keyword for keyword in ("anyOf", "oneOf", "allOf") if keyword in parameters]
    if used := unions or [keyword for keyword in ("enum", "const", "not") if keyword in parameters]:
        yield Objection(
            "top_level_union",
            ("OpenAI", "Anthropic") if unions else ("OpenAI",),
            f"{' and '.join(used)} at the top level",
            "List the fields in one object, or move the choice inside a parameter.",
        )
    if keys := [key for key in fields_of(parameters) if not _ANTHROPIC_KEY.fullmatch(key)]:
        more = f" and {len(keys) - 1} more" if keys[1:] else ""
        yield Objection(
            "illegal_key",
            ("Anthropic",),
            f"the parameter name {keys[0][:80]}{more}",
            "A parameter’s name can have up to 64 letters, digits, _, . and -.",
        )
    bare = (
        place for place, part in subschemas(parameters) if "array" in types_of(part) and "items" not in part
    )
    if place := next(bare, None):
        subject = f"an array without items ({pointers.dotted(place)[:80]})"
        yield Objection("no_items", ("OpenAI",), subject, "Describe its items.")
