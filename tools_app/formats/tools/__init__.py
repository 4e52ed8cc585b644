"""Importing tools from whatever people have, and exporting them in any vendor's shape."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from tools_app import limits
from tools_app.executors import mismatches
from tools_app.executors.checks import check_schema, check_tool
from tools_app.formats import text
from tools_app.formats.text import python_literals
from tools_app.formats.tools import definitions, functions, openapi
from tools_app.formats.tools.candidate import Candidate, drafted_mock, legal_name
from tools_app.formats.versions import TOOLS
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import parse
from tools_app.net.outbound import SECRET
from tools_app.refusal import Refusal, TooLarge
from tools_app.schema.strict_json import BadJson, Json, dumps, size


@dataclass(frozen=True)
class ImportedTool:
    """A tool that is ready to save, or the reason why not."""

    name: str
    spec: ToolSpec | None
    notes: list[str] = field(default_factory=list)
    problem: str = ""


async def read(
    source: bytes | str, base_url: str = "", headers: dict[str, str] | None = None
) -> list[ImportedTool]:
    """Finds and checks the tools in a file or a paste. `base_url` and `headers` apply to an OpenAPI document's."""
    candidates = await asyncio.to_thread(_find, text.tidied(source), base_url, headers or {})
    if not candidates:
        raise Refusal(
            "No tool is defined in this. It can hold OpenAI, Anthropic, Gemini or MCP definitions, "
            "an OpenAPI document or Python functions."
        )
    return await checked(candidates)


async def checked(candidates: list[Candidate]) -> list[ImportedTool]:
    taken = {candidate.name for candidate in candidates if not candidate.problem}
    for candidate in candidates:
        if (name := legal_name(candidate.name)) != candidate.name and not candidate.problem:
            stem, copies = name[:60], 1
            while name in taken:
                name = f"{stem}_{(copies := copies + 1)}"
            candidate.note(f"The name {candidate.name[:100]} became {name}, which every API accepts.")
            candidate.name = name
            taken.add(name)
    return [await _checked(candidate) for candidate in candidates]


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The candidates without the repeats that a log of many requests holds. Raises TooLarge past an import's limits."""
    kept: dict[str, Candidate] = {}
    room = limits.IMPORTED_TOOL_BYTES
    for candidate in candidates:
        kept.setdefault(dumps([candidate.name, candidate.fields, candidate.problem]), candidate)
        room -= size(candidate.fields)
        if len(kept) > limits.TOOLS_PER_IMPORT or room < 0:
            raise TooLarge(
                f"An import holds at most {limits.TOOLS_PER_IMPORT:,} tools, "
                f"of {limits.IMPORTED_TOOL_BYTES:,} bytes in all. Split the file."
            )
    return list(kept.values())


def _find(source: str, base_url: str, headers: dict[str, str]) -> list[Candidate]:
    pasted, code = text.json_and_code(source)
    if code:
        defined = _in_data(pasted, base_url, headers)
        with suppress(BadJson):
            defined += _definitions_in(python_literals.read(code, is_lenient=True))
        if found := distinct(functions.find(python_literals.parse(code), code, defined)):
            return found
    return _in_data(text.read(source, is_lenient=True), base_url, headers)


def _in_data(data: Json, base_url: str, headers: dict[str, str]) -> list[Candidate]:
    if TOOLS.marks(data):
        return list(definitions.find(data))  # Nothing in it can expand, and a library of any size comes back.
    if not openapi.is_document(data):
        return distinct(definitions.find(data))
    operations = distinct(openapi.find(data, base_url))
    for operation in operations:
        if headers and operation.fields:
            operation.fields["implementation"]["headers"] = headers
    return operations


def _definitions_in(data: Json) -> list[Candidate]:
    """The tool definitions among a Python file's literals.

    A file's other lists, such as its messages, are passed over: they are not faulty definitions.
    """
    holds_lists = isinstance(data, list) and any(isinstance(value, list) for value in data)
    groups = [distinct(definitions.find(value)) for value in (data if holds_lists else [data])]
    return [each for group in groups if any("parameters" in one.fields for one in group) for each in group]


async def _checked(candidate: Candidate) -> ImportedTool:
    if candidate.problem:
        return ImportedTool(candidate.name[:100], None, problem=candidate.problem)
    try:
        spec = await _spec(candidate)
    except Refusal as refusal:
        return ImportedTool(candidate.name, None, problem=refusal.message)
    for name, value in spec.implementation.get("headers", {}).items():
        if value == SECRET:
            candidate.note(f"The secret header {name} was not in the file. Enter it in the editor.")
    for mismatch in mismatches.in_parts(spec):
        candidate.note(f"{mismatch.message}.")
    return ImportedTool(candidate.name, spec, candidate.notes)


async def _spec(candidate: Candidate) -> ToolSpec:
    if candidate.function:
        if source := functions.source_for(candidate):
            candidate.fields["implementation"]["source"] = source
        else:
            del candidate.fields["implementation"]
            candidate.note(f"Its code uses the name {candidate.name} for something else, so it gets a mock.")
    spec = parse(ToolSpec, {"implementation": {}, **candidate.fields, "name": candidate.name})
    if spec.result_schema:
        await check_schema(spec.result_schema, "result_schema")
    mock = spec.model_copy(update={"implementation": drafted_mock(spec.name, spec.result_schema)})
    try:
        await check_tool(spec if spec.implementation else mock)
    except Refusal as refusal:
        if refusal.field != "implementation.source":
            raise
        candidate.note(f"Its code cannot run in the sandbox, so it gets a mock. {refusal.message}")
        return mock
    return spec if spec.implementation else mock
