"""Tool definitions in the shapes of OpenAI, Anthropic, Gemini, Bedrock and MCP, and in our own."""

from collections.abc import Collection, Iterator

from tools_app.formats.text.python_literals import Unreadable
from tools_app.formats.tools.candidate import Candidate
from tools_app.formats.tools.legal_schema import legalized
from tools_app.formats.versions import TOOLS
from tools_app.loop.setup import ToolSpec
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject, type_of, with_article

_DECLARATIONS = ("functionDeclarations", "function_declarations")
_LISTS = ("tools", "functions", "function", *_DECLARATIONS, "toolConfig", "items")
# An MCP reply, a line of a batch file, and the arguments of Gemini's SDK.
_WRAPPERS = ("result", "body", "request", "params", "config")
_SCHEMAS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_RESULT_SCHEMAS = ("outputSchema", "output_schema", "responseJsonSchema", "response_json_schema")
# What else Bedrock and Gemini keep in a `toolConfig`.
_NO_TOOLS = {"cachePoint", "functionCallingConfig", "retrievalConfig"}
_EFFECT_HINTS = {"readOnlyHint", "destructiveHint", "idempotentHint"}


def find(data: Json, is_listed: bool = False, is_gemini: bool = False) -> Iterator[Candidate]:
    """Yields a candidate for each tool definition in the data, however it is wrapped.

    `is_listed` says that the data stands where only a tool belongs, so anything else is worth reporting.
    """
    if isinstance(data, list):
        for item in data:
            yield from find(item, True, is_gemini)
    elif isinstance(data, Unreadable):
        yield Candidate("An entry", problem=f"It cannot be read: {data['fault']}.")
    elif not isinstance(data, dict):
        if is_listed:
            yield Candidate("An entry", problem=f"It is {with_article(type_of(data))}, not a definition.")
    elif isinstance(data.get("function"), dict):
        beside = {key: value for key, value in data.items() if key not in ("type", "function")}
        yield _candidate(beside | data["function"], is_gemini)
    elif isinstance(spec := data.get("toolSpec"), dict):
        schema = spec.get("inputSchema")
        yield _candidate(
            spec | {"inputSchema": schema.get("json") if isinstance(schema, dict) else schema}, False
        )
    elif data.keys() & _NO_TOOLS:
        return
    elif lists := [key for key in _LISTS if isinstance(data.get(key), list | dict)]:
        TOOLS.check(data)
        for key in lists:
            yield from find(data[key], True, key in _DECLARATIONS)
    elif "name" in data and "role" not in data and (is_listed or data.keys() & {"description", *_SCHEMAS}):
        yield _candidate(data, is_gemini)
    elif wrappers := [key for key in _WRAPPERS if isinstance(data.get(key), dict)]:
        yield from find(data[wrappers[0]])
    elif data.keys() & set(_SCHEMAS):
        yield Candidate("An entry", problem="It has no name.")
    elif is_listed and not data.keys() & {"role", "messages", "contents", "input"}:
        label = str(data.get("type") or next(iter(data), "An entry"))[:64]
        yield Candidate(label, problem="It has no name and schema. A vendor’s built-in tool cannot run here.")


def _candidate(definition: JsonObject, is_gemini: bool) -> Candidate:
    name = definition.get("name")
    if not isinstance(name, str) or not name.strip():
        return Candidate("An entry", problem="It has no name.")
    candidate = Candidate(name)
    if isinstance(definition.get("implementation"), dict):
        candidate.fields = {key: value for key, value in definition.items() if key in ToolSpec.model_fields}
        _note_left_out(candidate, definition, {*ToolSpec.model_fields, "id"})
        return candidate
    key = next((key for key in _SCHEMAS if definition.get(key) is not None), None)
    if not key and definition.get("type") not in (None, "function"):
        return Candidate(name, problem="It has no schema. A vendor’s built-in tool cannot run here.")
    candidate.fields["description"] = definition.get("description") or ""
    result_key = next((key for key in _RESULT_SCHEMAS if definition.get(key)), None)
    for field, source in (("parameters", key), ("result_schema", result_key)):
        if source:
            candidate.fields[field] = _schema(
                candidate, definition[source], is_gemini and source == "parameters"
            )
    if definition.get("strict") is not None:
        candidate.fields["strict"] = definition["strict"]
    taken = {"type", "name", "description", "strict", key, result_key}
    if isinstance(hints := definition.get("annotations"), dict):
        if hints.keys() & _EFFECT_HINTS:
            candidate.fields["effect"] = "read" if hints.get("readOnlyHint") else "write"
        definition = definition | {f"annotations.{name}": value for name, value in hints.items()}
        taken |= {"annotations", "annotations.readOnlyHint"}
    _note_left_out(candidate, definition, taken)
    return candidate


def _note_left_out(candidate: Candidate, definition: JsonObject, taken: Collection[str | None]) -> None:
    if keys := [key for key, value in definition.items() if key not in taken and value not in (None, {}, [])]:
        candidate.note(f"Left out, since a tool here has no such field: {', '.join(keys)[:300]}.")


def _schema(candidate: Candidate, schema: Json, is_openapi: bool) -> Json:
    if isinstance(schema, str):
        try:
            schema = strict_json.loads(schema)
            candidate.note("The schema was a string that held JSON.")
        except BadJson:
            return schema
    if not isinstance(schema, dict):
        return schema
    if _is_bare_field_list(schema):
        candidate.note("The fields were put inside an object schema.")
        schema = {"type": "object", "properties": schema}
    return legalized(schema, candidate.note, is_openapi)


def _is_bare_field_list(schema: JsonObject) -> bool:
    """Whether a schema is really just its `properties`.

    `{"city": {"type": "string"}}` is legal, but as a schema it would check nothing.
    """
    is_schema = schema.keys() & {"properties", "additionalProperties", "$defs", "definitions", "not"}
    return (
        bool(schema)
        and not is_schema
        and all(isinstance(each, dict) and "type" in each for each in schema.values())
    )
