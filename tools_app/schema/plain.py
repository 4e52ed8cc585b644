"""Passes a small, valid value of a plain schema in this process. All else is judged by the worker.

Most calls are of this kind, and the way to the worker and back costs ten times what the check does.
"""

from tools_app.schema.strict_json import Json, JsonObject, dumps
from tools_app.schema.walking import subschemas

# No keyword here can take long, or is one that `dialects.py` corrects.
KEYWORDS = frozenset(
    {
        *("type", "properties", "required", "additionalProperties", "items", "enum", "const"),
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
        *("minLength", "maxLength", "minItems", "maxItems"),
        *("title", "description", "default", "examples"),
    }
)
# At worst each part of the value meets each part of the schema, so this bounds the product of their lengths.
MOST_WORK = 200_000


def passed(schema: JsonObject, value: Json) -> JsonObject | None:
    """The verdict that the worker would give, if the value is small and valid and the schema plain. Otherwise None."""
    if len(dumps(schema)) * len(dumps(value)) > MOST_WORK:
        return None
    if not all(part.keys() <= KEYWORDS for _, part in subschemas(schema)):
        return None
    from jsonschema import Draft202012Validator

    from tools_app.schema.defaults import with_defaults

    validator = Draft202012Validator(schema)
    try:
        return {"value": with_defaults(validator, schema, value)} if validator.is_valid(value) else None
    except Exception:  # An imported schema can be broken in any way, which the worker puts into words.
        return None
