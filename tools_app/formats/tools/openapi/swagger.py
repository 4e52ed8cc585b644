"""An operation of OpenAPI 2.0 (Swagger), rewritten as 3.0 has it. References stay as they are."""

from tools_app.executors.http_messages import FORM, MULTIPART
from tools_app.schema.strict_json import JsonObject

_NOT_OF_THE_SCHEMA = ("name", "in", "required", "collectionFormat", "allowEmptyValue")
_DELIMITED = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}


def upgraded(document: JsonObject, operation: JsonObject) -> JsonObject:
    """A Swagger operation in the form of OpenAPI 3.0.

    Its `parameters` must already have their references followed, and include those of its path.
    """
    listed = operation["parameters"]
    consumes = operation.get("consumes") or document.get("consumes") or []
    return operation | {
        "servers": [{"url": _server(document, operation.get("schemes") or document.get("schemes"))}],
        "parameters": [
            each | {"schema": _schema(each)} | _style(each)
            for each in listed
            if each["in"] not in ("body", "formData")
        ],
        "requestBody": _body(listed, consumes) or _form(listed, consumes),
    }


def _server(document: JsonObject, schemes: list[str] | None) -> str:
    scheme = "http" if schemes and "http" in schemes and "https" not in schemes else "https"
    host = f"{scheme}://{document['host']}" if document.get("host") else ""
    return f"{host}/{document.get('basePath', '').lstrip('/')}"


def _body(parameters: list[JsonObject], consumes: list[str]) -> JsonObject:
    for body in (each for each in parameters if each["in"] == "body"):
        content = {kind: {"schema": body.get("schema", {})} for kind in consumes or ["application/json"]}
        return {"required": body.get("required"), "content": content}
    return {}


def _form(parameters: list[JsonObject], consumes: list[str]) -> JsonObject:
    fields = {each["name"]: each for each in parameters if each["in"] == "formData"}
    if not fields:
        return {}
    required = [name for name, field in fields.items() if field.get("required")]
    properties = {name: _schema(field) for name, field in fields.items()}
    media = {
        "schema": {"type": "object", "properties": properties, "required": required},
        "encoding": {name: _style(field) for name, field in fields.items()},
    }
    kind = MULTIPART if MULTIPART in consumes and FORM not in consumes else FORM
    return {"required": bool(required), "content": {kind: media}}


def _schema(parameter: JsonObject) -> JsonObject:
    schema = {key: value for key, value in parameter.items() if key not in _NOT_OF_THE_SCHEMA}
    if schema.get("type") == "file":
        return schema | {"type": "string", "format": "binary"}
    # Many documents give a parameter a `schema`, though only a body should have one.
    declared: JsonObject = schema.pop("schema", {})
    return declared | schema


def _style(parameter: JsonObject) -> JsonObject:
    if _schema(parameter).get("type") != "array":
        return {}
    joining = parameter.get("collectionFormat", "csv")
    commas = "simple" if parameter["in"] in ("path", "header") else "form"
    return {"style": _DELIMITED.get(joining, commas), "explode": joining == "multi"}
