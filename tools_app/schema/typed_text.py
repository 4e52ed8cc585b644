"""JSON values in text boxes. Plain words need no quotes; anything that could be misread is shown as JSON."""

import re
from contextlib import suppress

from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, dumps, type_of, with_article

_JSON_OPENERS = ("{", "[", '"')
_NOT_TEXT = ("integer", "number", "boolean", "array", "object")


def show(value: Json) -> str:
    if isinstance(value, str) and value and value == value.strip() and value.isprintable():
        with suppress(BadJson):
            if parse(value) == value:
                return value
    return dumps(value)


def parse(text: str, type_name: str = "") -> Json:
    """Read text as a value of a JSON Schema type or, with no type, as JSON if it is meant to be."""
    if type_name == "string":
        return _checked(strict_json.loads(text), "string") if text.startswith('"') else text
    try:
        value = strict_json.loads(text)
    except BadJson:
        if text.lstrip().startswith(_JSON_OPENERS):
            raise
        value = text
    return _checked(value, type_name) if type_name in _NOT_TEXT else value


def show_list(values: list[Json]) -> str:
    words = list(map(show, values))
    return dumps(values) if any("," in word or word.startswith("[") for word in words) else ", ".join(words)


def parse_list(text: str, type_name: str = "") -> list[Json]:
    """Values between commas, or a JSON array."""
    if text.lstrip().startswith("["):
        values: list[Json] = strict_json.loads(text)
        return values
    return [parse(word.strip(), type_name) for word in text.split(",") if word.strip()]


def _checked(value: Json, type_name: str) -> Json:
    if type_of(value) != type_name and (type_of(value), type_name) != ("integer", "number"):
        wanted = {"boolean": "true or false", "integer": "a whole number"}.get(
            type_name, with_article(type_name)
        )
        raise BadJson(f"it must be {wanted}")
    return value


def lines(text: Json) -> str:
    """Text as it comes back from a browser's textarea, so that unchanged compares as equal."""
    return re.sub(r"\r\n?", "\n", text).replace("\0", "\ufffd") if isinstance(text, str) else ""
