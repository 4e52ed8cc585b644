"""OpenAPI 2.0 (Swagger), 3.0 and 3.1: each operation becomes an HTTP tool whose schema stands alone."""

from collections.abc import Iterator
from typing import get_args

from tools_app.executors.http import Method
from tools_app.formats.tools.candidate import Candidate
from tools_app.formats.tools.openapi.operation import Operation
from tools_app.formats.tools.openapi.schemas import why_not_found
from tools_app.refusal import Refusal
from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject

_METHODS = [method.lower() for method in get_args(Method)]


def is_document(data: Json) -> bool:
    return isinstance(data, dict) and bool(data.keys() & {"openapi", "swagger"})


def find(document: JsonObject, base_url: str = "") -> Iterator[Candidate]:
    version = str(document.get("openapi", document.get("swagger")))[:20]
    if not version.startswith(("2", "3")):
        raise Refusal(f"This is OpenAPI {version}. Convert it to 2.0, 3.0 or 3.1 first.")
    paths = document.get("paths")
    if not (paths and isinstance(paths, dict)):
        raise Refusal(f"No tool is defined in this: it is an OpenAPI {version} document with no paths.")
    for path, item in paths.items():
        if isinstance(item, dict) and "$ref" in item:
            target = pointers.follow_ref(document, item["$ref"])
            if not isinstance(target, dict):
                yield Candidate(path, problem=why_not_found(item["$ref"]))
            item = target
        for method in item if isinstance(item, dict) else ():
            if method in _METHODS:
                yield Operation(document, path, method).candidate(item, base_url, version.startswith("2"))
