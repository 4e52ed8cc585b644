"""One operation as an HTTP tool."""

import re

from tools_app import limits
from tools_app.executors.http import JSON_MEDIA_TYPE, STYLES
from tools_app.executors.http_messages import FORM, MULTIPART, PLACEHOLDER, WITHOUT_BODY
from tools_app.executors.remote import SET_BY_US
from tools_app.formats.tools.candidate import Candidate, legal_name
from tools_app.formats.tools.openapi import access, schemas, swagger
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import Json, JsonObject
from tools_app.schema.walking import fields_of, resolved, subschemas, types_of

_JSON = "application/json"
_SAYS_NOTHING_MORE = {"type", "properties", "required", "description", "title", "xml", "example", "examples"}
_CREDENTIAL_HEADER = re.compile(r"authorization|cookie|.*(api[-_]?key|token|secret).*", re.IGNORECASE)
_SCALARS = ("string", "integer", "number", "boolean", "null")


class Operation:
    def __init__(self, document: JsonObject, path: str, method: str) -> None:
        self.document, self.path, self.method = document, path, method.upper()
        self.found = Candidate(legal_name(f"{method} {path}"))
        self.properties: JsonObject = {}
        self.required: list[str] = []
        self.places: dict[str, list[str]] = {"path": [], "query": [], "header": []}
        self.styles: JsonObject = {}

    def candidate(self, item: JsonObject, base_url: str, is_swagger: bool) -> Candidate:
        try:
            operation = self._with_what_it_inherits(item)
            self.found.fields = self._fields(
                swagger.upgraded(self.document, operation) if is_swagger else operation, base_url
            )
        except Refusal as refusal:
            self.found.problem = refusal.message
        except (AttributeError, LookupError, TypeError, ValueError):
            self.found.problem = f"{self.method} {self.path} is not written as OpenAPI defines."
        return self.found

    def _with_what_it_inherits(self, item: JsonObject) -> JsonObject:
        operation: JsonObject = item[self.method.lower()]
        self.found.name = str(operation.get("operationId") or self.found.name)
        listed = map(self._followed, [*item.get("parameters", []), *operation.get("parameters", [])])
        # An operation's own parameter replaces the path's of that name.
        parameters = {(each["in"], each["name"]): each for each in listed}
        for name in PLACEHOLDER.findall(self.path):
            parameters.setdefault(("path", name), {"in": "path", "name": name, "schema": {"type": "string"}})
        servers = operation.get("servers") or item.get("servers") or self.document.get("servers") or [{}]
        return operation | {"parameters": list(parameters.values()), "servers": servers}

    def _fields(self, operation: JsonObject, base_url: str) -> JsonObject:
        keys = access.key_parameters(self.document)
        for parameter in operation["parameters"]:
            if self._is_argument(parameter["in"], parameter["name"], keys):
                self._read_parameter(parameter)
        body = self._read_body(self._followed(operation.get("requestBody") or {}))
        schema = {"type": "object", "properties": self.properties, "required": self.required}
        schema = schemas.standing_alone(self.document, schema | {"additionalProperties": False})
        if needed := dict.fromkeys(access.credential_headers(self.document, operation)):
            self.found.note(f"It needs a credential, such as the header {' with '.join(needed)}.")
        texts = dict.fromkeys(str(operation.get(key) or "").strip() for key in ("summary", "description"))
        optional = {
            "query": self.places["query"],
            "header_arguments": self.places["header"],
            **body,
            "styles": self.styles,
            # A default says what the service does without the field. Sent in a PATCH, it would overwrite data.
            "omit_defaults": any("default" in part for _, part in subschemas(schema)),
        }
        return {
            "description": "\n\n".join(filter(None, texts))[: limits.DESCRIPTION_CHARS],
            "parameters": schema,
            "implementation": {
                "kind": "http",
                "method": self.method,
                "url": access.url_of(operation["servers"][0], self.path, base_url, self.found.note),
                **{key: value for key, value in optional.items() if value},
            },
            "effect": "read" if self.method == "GET" else "write",
            "sensitive": list(schemas.passwords(schema)),
        }

    def _is_argument(self, place: str, name: str, keys: set[tuple[str, str]]) -> bool:
        own_headers = ("accept", "content-type", *SET_BY_US, *["idempotency-key"] * (self.method != "GET"))
        if place == "header" and name.lower() in own_headers:
            return False
        is_key = (place, name.lower()) in keys or (place == "header" and _CREDENTIAL_HEADER.fullmatch(name))
        if place not in self.places or is_key:
            what = "query parameter" if place == "query" else place
            self.found.note(
                f"The {what} {name} is not an argument. "
                f"If it is needed, add the header {access.header_for(place, name)}."
            )
            return False
        return True

    def _read_parameter(self, parameter: JsonObject) -> None:
        place, name = parameter["in"], parameter["name"]
        if name in self.properties:
            raise Refusal(f"Two of its parameters are named {name}.")
        kind, media = next(iter(parameter.get("content", {}).items()), ("", parameter))
        described = {"description": parameter["description"]} if parameter.get("description") else {}
        self.properties[name] = media.get("schema", {}) | described
        self.required += [name] if parameter.get("required") or place == "path" else []
        self.places[place].append(name)
        if JSON_MEDIA_TYPE.fullmatch(kind):
            self.styles[name] = {"style": "json"}
        elif parameter.get("style") in ("label", "matrix") or not self._is_scalar(self.properties[name]):
            self._read_style(name, parameter, place)

    def _read_style(self, name: str, declared: JsonObject, place: str) -> None:
        usual = "form" if place == "query" else "simple"
        style = declared.get("style", usual)
        if style not in STYLES[place]:
            self.found.note(f"{name} is sent in the style {usual}: {str(style)[:40]} is none for its place.")
            style = usual
        self.styles[name] = {"style": style} | (
            {"explode": declared["explode"]} if "explode" in declared else {}
        )

    def _is_scalar(self, schema: Json) -> bool:
        types = types_of(resolved(self.document, schema))
        return bool(types) and all(each in _SCALARS for each in types)

    def _read_body(self, body: JsonObject) -> JsonObject:
        """The implementation's fields about the body."""
        if not (content := body.get("content")):
            return {}
        content_type, media = _sendable(content)
        declared = media.get("schema", {})
        if content_type in (FORM, MULTIPART):
            declared = self._without_files(declared, content_type)
        elif content_type != _JSON:
            self.found.note(f"Its body is sent as {content_type}.")
        whole = self._add_body_arguments(declared, bool(body.get("required")))
        for field, encoding in media.get("encoding", {}).items() if content_type == FORM else ():
            name = f"{whole}.{field}" if whole else field
            if field not in self._writable_fields(self._followed(declared)):
                continue
            if encoding.keys() & {"style", "explode"}:
                self._read_style(name, encoding, "query")
            elif JSON_MEDIA_TYPE.fullmatch(encoding.get("contentType", "")):
                self.styles[name] = {"style": "json"}
        return {"body": whole, "content_type": None if content_type == _JSON else content_type}

    def _add_body_arguments(self, declared: Json, is_required: bool) -> str | None:
        """Adds the request body to the tool's parameters.

        Returns the argument that holds all of it, or None. The body's fields become arguments where that loses nothing;
        otherwise one argument holds it all.
        """
        schema = self._followed(declared)
        fields = self._writable_fields(schema)
        is_plain = all(key in _SAYS_NOTHING_MORE or key.startswith("x-") or not schema[key] for key in schema)
        if fields and is_plain and self.method not in WITHOUT_BODY and not fields.keys() & self.properties:
            self.properties |= fields
            self.required += [name for name in schema.get("required", []) if name in fields]
            return None
        name = "request_body" if "body" in self.properties else "body"
        self.properties[name] = declared
        self.required += [name] if is_required else []
        return name

    def _writable_fields(self, schema: JsonObject) -> JsonObject:
        read_only = schemas.read_only_fields(self.document, schema)
        return {name: part for name, part in fields_of(schema).items() if name not in read_only}

    def _without_files(self, declared: Json, content_type: str) -> Json:
        schema = self._followed(declared)
        files = [name for name, part in fields_of(schema).items() if self._is_file(part)]
        fields = {name: part for name, part in fields_of(schema).items() if name not in files}
        is_only_files = not fields and (files or (content_type == MULTIPART and "allOf" not in schema))
        if is_only_files or any(name in files for name in schema.get("required", [])):
            raise Refusal(f"Its body is a file in {content_type}, and files cannot be sent.")
        for name in files:
            self.found.note(f"{name} is left out, since files cannot be sent.")
        return schema | {"properties": fields} if files else declared

    def _is_file(self, field: Json) -> bool:
        schema = resolved(self.document, field)
        schema = resolved(self.document, schema.get("items", schema))
        return schema.get("format") == "binary" or (
            "contentMediaType" in schema and "contentEncoding" not in schema
        )

    def _followed(self, node: Json) -> JsonObject:
        return schemas.followed(self.document, node)


def _sendable(content: JsonObject) -> tuple[str, JsonObject]:
    """The content type to send, JSON if possible, and what the document says of it."""
    offered = {kind.partition(";")[0].strip().lower(): media or {} for kind, media in content.items()}
    for kind in (_JSON, *filter(JSON_MEDIA_TYPE.fullmatch, offered), FORM, MULTIPART):
        if kind in offered:
            return kind, offered[kind]
    for kind in ("application/*+json", "application/*", "*/*"):
        if kind in offered:
            return _JSON, offered[kind]
    raise Refusal(f"Its body is {', '.join(content)}, and only JSON and forms can be sent.")
