"""OpenAPI 3.0 and 3.1: each operation becomes an HTTP tool whose schema stands alone."""

import re
from collections import deque
from collections.abc import Iterator
from typing import get_args

from tools_app import limits
from tools_app.executors.http import PLACEHOLDER, Method
from tools_app.formats.tools.candidate import Candidate, legal_name
from tools_app.formats.tools.legal_schema import legalized
from tools_app.refusal import Refusal
from tools_app.schema import pointers
from tools_app.schema.strict_json import Json, JsonObject, size
from tools_app.schema.walking import MAX_REF_CHAIN, fields_of, resolved, subschemas

# A name that can never resolve, so nothing is sent anywhere by accident.
NO_SERVER = "https://set-the-server.invalid"
PASSWORD_DEPTH = 3
PASSWORD_FIELDS = 2000

_METHODS = [method.lower() for method in get_args(Method)]
_SAYS_NOTHING_MORE = {"type", "properties", "required", "description", "title", "xml", "example", "examples"}
_CREDENTIAL_HEADER = re.compile(r"authorization|cookie|.*(api[-_]?key|token|secret).*", re.IGNORECASE)


def is_document(data: Json) -> bool:
    return isinstance(data, dict) and bool(data.keys() & {"openapi", "swagger"})


def find(document: JsonObject, base_url: str = "") -> Iterator[Candidate]:
    version = str(document.get("openapi", document.get("swagger")))
    if not version.startswith("3"):
        raise Refusal(f"This is OpenAPI {version[:20]}. Convert it to 3.0 or 3.1 first.")
    paths = document.get("paths")
    for path, item in paths.items() if isinstance(paths, dict) else ():
        if isinstance(item, dict) and "$ref" in item:
            target = pointers.follow_ref(document, item["$ref"])
            if not isinstance(target, dict):
                yield Candidate(path, problem=_elsewhere(item["$ref"]))
            item = target
        for method in item if isinstance(item, dict) else ():
            if method in _METHODS:
                yield _Operation(document, path, item, method).candidate(base_url)


class _Operation:
    def __init__(self, document: JsonObject, path: str, item: JsonObject, method: str) -> None:
        self.document, self.path, self.item, self.method = document, path, item, method
        self.found = Candidate(legal_name(f"{method} {path}"))
        self.properties: JsonObject = {}
        self.required: list[str] = []
        self.places: dict[str, list[str]] = {"path": [], "query": [], "header": []}

    def candidate(self, base_url: str) -> Candidate:
        try:
            self.found.fields = self._fields(self.item[self.method], base_url)
        except Refusal as refusal:
            self.found.problem = refusal.message
        except (AttributeError, LookupError, TypeError, ValueError):
            self.found.problem = f"{self.method.upper()} {self.path} is not written as OpenAPI defines."
        return self.found

    def _fields(self, operation: JsonObject, base_url: str) -> JsonObject:
        self.found.name = str(operation.get("operationId") or self.found.name)
        self._read_parameters([*self.item.get("parameters", []), *operation.get("parameters", [])])
        body = self._read_body(self._followed(operation.get("requestBody") or {}))
        schema = {"type": "object", "properties": self.properties, "required": self.required}
        schema = self._standing_alone(schema | {"additionalProperties": False})
        self._note_credentials(operation)
        texts = dict.fromkeys(str(operation.get(key) or "").strip() for key in ("summary", "description"))
        places = {"query": self.places["query"], "header_arguments": self.places["header"], "body": body}
        return {
            "description": "\n\n".join(filter(None, texts))[: limits.DESCRIPTION_CHARS],
            "parameters": schema,
            "implementation": {
                "kind": "http",
                "method": self.method.upper(),
                "url": (base_url or self._server(operation)).rstrip("/") + self.path,
                **{key: value for key, value in places.items() if value},
            },
            "effect": "read" if self.method == "get" else "write",
            "sensitive": list(_passwords(schema)),
        }

    def _read_parameters(self, listed: list[Json]) -> None:
        # An operation's own parameter replaces the path's of that name.
        parameters = {(each["in"], each["name"]): each for each in map(self._followed, listed)}
        for name in PLACEHOLDER.findall(self.path):
            parameters.setdefault(("path", name), {"schema": {"type": "string"}})
        for (place, name), parameter in parameters.items():
            if place not in self.places or (place == "header" and _CREDENTIAL_HEADER.fullmatch(name)):
                self.found.note(
                    f"The {place} {name} is not an argument. If it is needed, add it as a header."
                )
                continue
            if name in self.properties:
                raise Refusal(f"Two of its parameters are named {name}.")
            media = next(iter(parameter.get("content", {}).values()), parameter)
            described = {"description": parameter["description"]} if parameter.get("description") else {}
            self.properties[name] = media.get("schema", {}) | described
            self.required += [name] if parameter.get("required") or place == "path" else []
            self.places[place].append(name)
            is_object = self._followed(media.get("schema", {})).get("type") == "object"
            if place == "query" and is_object and parameter.get("style") != "deepObject":
                self.found.note(
                    f"{name} is sent as {name}[field]=value, though the API asks for another style."
                )
            if parameter.get("explode") is False and self.properties[name].get("type") == "array":
                self.found.note(
                    f"{name} is sent as a repeated key, though the API asks for one joined value."
                )

    def _read_body(self, body: JsonObject) -> str | None:
        """The body's fields become arguments where that loses nothing; otherwise one argument holds it all."""
        content = body.get("content") or {}
        if not content:
            return None
        as_json = [media for kind, media in content.items() if re.search(r"[/+]json|\*/\*", kind)]
        if not as_json:
            raise Refusal(f"Its body is {', '.join(content)}, and only JSON bodies can be sent.")
        if not any(re.search(r"/json|\*/\*", kind) for kind in content):
            self.found.note(
                f"The API asks for {', '.join(content)}. If it insists, add that Content-Type as a header."
            )
        declared = as_json[0].get("schema", {})
        schema = self._followed(declared)
        fields = {name: part for name, part in fields_of(schema).items() if not _is_read_only(part)}
        is_plain = all(key in _SAYS_NOTHING_MORE or key.startswith("x-") or not schema[key] for key in schema)
        if (
            fields
            and is_plain
            and self.method in ("post", "put", "patch")
            and not fields.keys() & self.properties
        ):
            self.properties |= fields
            self.required += [name for name in schema.get("required", []) if name in fields]
            return None
        name = "request_body" if "body" in self.properties else "body"
        unsendable = fields_of(schema).keys() - fields.keys()
        if unsendable.intersection(schema.get("required", [])):
            required = [each for each in schema["required"] if each not in unsendable]
            declared = schema | {"properties": fields, "required": required}
        self.properties[name] = declared
        self.required += [name] if body.get("required") else []
        return name

    def _standing_alone(self, schema: JsonObject) -> JsonObject:
        schema = _unshared(schema)
        definitions: JsonObject = {}
        names: dict[str, str] = {}
        unread, room = [schema], limits.SCHEMA_BYTES
        while unread:
            for _, part in subschemas(unread.pop()):
                if isinstance(ref := part.get("$ref"), str):
                    if ref not in names:
                        target = self._target(ref)
                        if (room := room - size(target)) < 0:
                            raise Refusal(f"Its schema passes the limit of {limits.SCHEMA_BYTES:,} bytes.")
                        name = re.sub(r"[^\w.-]", "_", ref.rpartition("/")[2])
                        names[ref] = name if name not in definitions else f"{name}_{len(names)}"
                        definitions[names[ref]] = _unshared(target)
                        unread.append(definitions[names[ref]])
                    part["$ref"] = f"#/$defs/{names[ref]}"
        whole = schema | ({"$defs": definitions} if definitions else {})
        # The conversions from OpenAPI's dialect are routine, and notes on them would bury the rest.
        return legalized(whole, lambda text: None, is_openapi=True)

    def _server(self, operation: JsonObject) -> str:
        [server, *_] = (
            operation.get("servers") or self.item.get("servers") or self.document.get("servers") or [{}]
        )
        defaults = {name: str(variable["default"]) for name, variable in server.get("variables", {}).items()}
        url: str = PLACEHOLDER.sub(lambda found: defaults.get(found[1], found[0]), server.get("url", ""))
        if url.startswith(("http://", "https://")):
            return url
        self.found.note("The document names no host. Give a base URL, or edit the tool’s URL.")
        return f"{NO_SERVER}/{url.lstrip('/')}"

    def _note_credentials(self, operation: JsonObject) -> None:
        ways = operation.get("security", self.document.get("security")) or [{}]
        if all(ways):
            scheme = (
                self.document.get("components", {}).get("securitySchemes", {}).get(next(iter(ways[0])), {})
            )
            name = (
                {"header": "", "query": "?"}[scheme["in"]] + scheme["name"]
                if scheme.get("in") in ("header", "query")
                else "Authorization"
            )
            self.found.note(f"It needs a credential, such as the header {name}.")

    def _followed(self, node: Json) -> JsonObject:
        for _ in range(MAX_REF_CHAIN):
            if "$ref" not in node:
                break
            node = self._target(node["$ref"])
        return dict(node)

    def _target(self, ref: Json) -> Json:
        target = pointers.follow_ref(self.document, ref)
        if target is pointers.ABSENT:
            raise Refusal(_elsewhere(ref))
        return target


def _elsewhere(ref: Json) -> str:
    return f"It refers to {str(ref)[:200]}, which is not in this document. Bundle the files into one."


def _is_read_only(schema: Json) -> bool:
    return isinstance(schema, dict) and schema.get("readOnly") is True


def _passwords(root: JsonObject) -> Iterator[str]:
    """Outermost first, and within bounds, since schemas can refer to each other without end."""
    unread = deque((name, part, 1) for name, part in fields_of(root).items())
    room = PASSWORD_FIELDS
    while unread:
        path, part, depth = unread.popleft()
        field = resolved(root, part)
        field = resolved(root, field.get("items", field))
        if field.get("format") == "password":
            yield path
        elif depth < PASSWORD_DEPTH and (room := room - len(fields_of(field))) > 0:
            unread += ((f"{path}.{name}", child, depth + 1) for name, child in fields_of(field).items())


def _unshared(value: Json) -> Json:
    """A copy in which YAML's aliases are no longer one object."""
    if isinstance(value, dict):
        return {key: _unshared(child) for key, child in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value
