"""The schemas that describe schemas, each in one piece.

From draft 2019-09 on, the standard spreads one over seven documents that refer to each other dynamically.
Following those references for every field makes the check of a large schema several times slower.
"""

from functools import cache
from typing import Any
from urllib.parse import urljoin

from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

from tools_app.schema.strict_json import Json, JsonObject


@cache
def meta_schema_of(dialect: Any) -> JsonObject:
    whole: JsonObject = dialect.META_SCHEMA
    if "$vocabulary" not in whole:
        return whole
    documents = [*(REGISTRY.contents(urljoin(whole["$id"], part["$ref"])) for part in whole["allOf"]), whole]
    merged = {
        keyword: {name: _local(part) for each in documents for name, part in each.get(keyword, {}).items()}
        for keyword in ("properties", "$defs")
    }
    return {"type": whole["type"], **merged}


def _local(part: Json) -> Json:
    """A copy whose references all point into the one merged document."""
    if isinstance(part, list):
        return list(map(_local, part))
    if not isinstance(part, dict):
        return part
    if "$dynamicRef" in part or "$recursiveRef" in part:
        return {"$ref": "#"}
    return {
        key: "#" + value.partition("#")[2] if key == "$ref" else _local(value) for key, value in part.items()
    }
