"""One row's controls as the text that a person sees and types, and the keywords behind them."""

from dataclasses import dataclass, replace

from tools_app.schema import typed_text
from tools_app.schema.strict_json import BadJson, Json, JsonObject, dumps
from tools_app.schema.typed_text import lines
from tools_app.schema.walking import NULL_SCHEMA, core_of

TYPES = ("string", "integer", "number", "boolean", "array", "object")

_RANGES = {
    "string": ("minLength", "maxLength"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "array": ("minItems", "maxItems"),
}
_NUMBER_KEYWORDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_OWN_KEYWORDS = {
    "string": {"minLength", "maxLength", "pattern", "format"},
    "integer": _NUMBER_KEYWORDS,
    "number": _NUMBER_KEYWORDS,
    "array": {"minItems", "maxItems", "items", "prefixItems", "uniqueItems"},
    "object": {"properties", "required", "additionalProperties"},
}
# When a field is made nullable, these describe the field, not its non-null form.
_ANNOTATIONS = ("title", "description", "default", "examples")


@dataclass(frozen=True)
class SchemaControls:
    # One of TYPES, a `$ref`, or empty for a schema that one word cannot describe.
    type: str = ""
    nullable: bool = False
    description: str = ""
    default: str = ""
    choices: str = ""
    minimum: str = ""
    maximum: str = ""
    pattern: str = ""
    format: str = ""


class BadControl(ValueError):
    def __init__(self, control: str, message: str) -> None:
        super().__init__(message)
        self.control = control


def one_line(text: Json) -> str:
    return lines(text).replace("\n", "")


def read(schema: Json) -> SchemaControls:
    if not isinstance(schema, dict):
        return SchemaControls()
    core = core_of(schema)
    declared = core["type"] if isinstance(core.get("type"), list) else [core.get("type")]
    named = [name for name in declared if name != "null"]
    type_name = one_line(core.get("$ref")) or (named[0] if len(named) == 1 and named[0] in TYPES else "")
    nullable = core is not schema or ("null" in declared and bool(named))
    low, high = (dumps(core[key]) if key in core else "" for key in _RANGES.get(type_name, ("", "")))
    choices = core["enum"] if isinstance(core.get("enum"), list) else []
    return SchemaControls(
        type=type_name,
        nullable=nullable,
        description=lines(schema.get("description")),
        default=typed_text.show(schema["default"]) if "default" in schema else "",
        choices=typed_text.show_list([choice for choice in choices if choice is not None or not nullable]),
        minimum=low if type_name in _RANGES else "",
        maximum=high if type_name in _RANGES else "",
        pattern=one_line(core.get("pattern")),
        format=one_line(core.get("format")),
    )


def write(schema: Json, wanted: SchemaControls) -> Json:
    """Change `schema` in place where the controls differ from what it shows."""
    shown = read(schema)
    if wanted == shown:
        return schema
    schema = schema if isinstance(schema, dict) else {}
    if (wanted.type, wanted.nullable) != (shown.type, shown.nullable):
        schema = _retyped(schema, shown, wanted)
    if wanted.type != shown.type:
        # The same text can mean another value now: 5 in a string field is "5".
        shown = replace(read(schema), default="\0", choices="\0")
    core = core_of(schema)
    if wanted.description != shown.description:
        _put(schema, "description", wanted.description or None)
    if wanted.choices != shown.choices:
        _put(core, "enum", _choices(wanted, adds_null=wanted.nullable and core is schema))
    for control, keyword in zip(("minimum", "maximum"), _RANGES.get(wanted.type, ()), strict=False):
        if getattr(wanted, control) != getattr(shown, control):
            _put(core, keyword, _bound(control, getattr(wanted, control), is_count=keyword != control))
    for keyword in ("pattern", "format") if wanted.type == "string" else ():
        if getattr(wanted, keyword) != getattr(shown, keyword):
            _put(core, keyword, getattr(wanted, keyword) or None)
    if wanted.default != shown.default:
        if wanted.default.strip():
            schema["default"] = _default(wanted)
        else:
            schema.pop("default", None)
    _check_range(core, wanted.type)
    return schema


def _retyped(schema: JsonObject, shown: SchemaControls, wanted: SchemaControls) -> JsonObject:
    was_wrapped = core_of(schema) is not schema
    plain = _without_null(schema) if shown.nullable else schema
    if wanted.type != shown.type:
        stale = _OWN_KEYWORDS.get(shown.type, set()) - _OWN_KEYWORDS.get(wanted.type, set())
        stale |= {"type", "$ref"} | (set() if shown.type else {"anyOf", "oneOf"})
        head = {"type" if wanted.type in TYPES else "$ref": wanted.type} if wanted.type else {}
        plain = head | {key: value for key, value in plain.items() if key not in stale}
        if wanted.type == "object":
            plain = plain | {"properties": {}, "additionalProperties": False} | plain
    if not wanted.nullable:
        return plain
    if was_wrapped or "type" not in plain or "$ref" in plain:
        inner = {key: value for key, value in plain.items() if key not in _ANNOTATIONS}
        return {"anyOf": [inner, dict(NULL_SCHEMA)]} | {
            key: plain[key] for key in plain if key in _ANNOTATIONS
        }
    plain["type"] = [*(plain["type"] if isinstance(plain["type"], list) else [plain["type"]]), "null"]
    if isinstance(plain.get("enum"), list) and None not in plain["enum"]:
        plain["enum"] = [*plain["enum"], None]
    return plain


def _without_null(schema: JsonObject) -> JsonObject:
    core = core_of(schema)
    if core is not schema:
        return core | {key: value for key, value in schema.items() if key != "anyOf"}
    named = [name for name in schema["type"] if name != "null"]
    schema["type"] = named if len(named) > 1 else named[0]
    if isinstance(schema.get("enum"), list):
        schema["enum"] = [choice for choice in schema["enum"] if choice is not None]
    return schema


def _put(schema: JsonObject, keyword: str, value: Json) -> None:
    if value is None:
        schema.pop(keyword, None)
    else:
        schema[keyword] = value


def _default(wanted: SchemaControls) -> Json:
    if wanted.default.strip() == "null":
        return None
    try:
        return typed_text.parse(wanted.default.strip(), wanted.type)
    except BadJson as fault:
        raise BadControl("default", f"The default cannot be used: {fault}.") from None


def _choices(wanted: SchemaControls, adds_null: bool) -> list[Json] | None:
    try:
        choices = typed_text.parse_list(wanted.choices, wanted.type)
    except BadJson as fault:
        raise BadControl("choices", f"A choice cannot be used: {fault}.") from None
    if not choices:
        return None
    return [*choices, None] if adds_null and None not in choices else choices


def _bound(control: str, text: str, is_count: bool) -> Json:
    if not text.strip():
        return None
    try:
        number = typed_text.parse(text, "integer" if is_count else "number")
    except BadJson as fault:
        raise BadControl(control, f"The {control} cannot be used: {fault}.") from None
    if is_count and number < 0:
        raise BadControl(control, "A length cannot be negative.")
    return number


def _check_range(core: JsonObject, type_name: str) -> None:
    low, high = (core.get(keyword) for keyword in _RANGES.get(type_name, ("", "")))
    if isinstance(low, int | float) and isinstance(high, int | float) and low > high:
        raise BadControl("maximum", "The maximum is below the minimum, so no value could pass.")
