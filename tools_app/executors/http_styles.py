"""How a value is spelled in a URL, a header or a form: OpenAPI's parameter styles."""

from collections.abc import Callable, Iterator

from tools_app.schema.strict_json import Json, JsonObject, dumps

Escape = Callable[[str], str]

_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else dumps(value)


def spelled_inline(name: str, value: Json, style: JsonObject | None, escape: Escape) -> str:
    """Serialises a value for a URL's placeholder or a header. With no style, a list or an object is JSON."""
    if not style or style["style"] == "json":
        return escape(dumps(value) if style else as_text(value))
    if style["style"] == "matrix":
        pairs = spelled_pairs(name, value, style, escape)
        return "".join(f";{escape(key)}={text}".removesuffix("=") for key, text in pairs)
    words = _words(value, _explodes(style), escape)
    if style["style"] == "label":
        return "." + ("." if _explodes(style) else ",").join(words)
    return _separator(style, escape).join(words)


def spelled_pairs(name: str, value: Json, style: JsonObject | None, escape: Escape) -> list[tuple[str, str]]:
    """Serialises a value for a query or a form, as keys and escaped values.

    With no style, an object is `name[field]`.
    """
    if value is None:
        return []
    if not style or style["style"] == "deepObject":
        is_numbered = bool(style) and isinstance(value, list)
        nested = _bracketed(name, dict(enumerate(value)) if is_numbered else value, bool(style))
        return [(key, escape(text)) for key, text in nested]
    if style["style"] == "json":
        return [(name, escape(dumps(value)))]
    if not _explodes(style):
        words = _words(value, False, escape)
        return [(name, _separator(style, escape).join(words))] if words else []
    members = value.items() if isinstance(value, dict) else [(name, value)]
    return [(key, escape(as_text(item))) for key, member in members for item in items_of(member)]


def items_of(value: Json) -> list[Json]:
    """A list's items or a lone value, without nulls, which only JSON can spell."""
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _explodes(style: JsonObject) -> bool:
    return bool(style.get("explode", style["style"] == "form"))


def _separator(style: JsonObject, escape: Escape) -> str:
    return escape(_SEPARATORS[style["style"]]) if style["style"] in _SEPARATORS else ","


def _words(value: Json, explodes: bool, escape: Escape) -> list[str]:
    if not isinstance(value, dict):
        return [escape(as_text(item)) for item in items_of(value)]
    pairs = [(escape(key), escape(as_text(item))) for key, item in value.items() if item is not None]
    return ["=".join(pair) for pair in pairs] if explodes else [word for pair in pairs for word in pair]


def _bracketed(name: str, value: Json, numbers_objects: bool) -> Iterator[tuple[str, str]]:
    if numbers_objects and isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _bracketed(f"{name}[{key}]", child, numbers_objects)
    else:
        yield from ((name, as_text(item)) for item in items_of(value))
