"""What must hold for a tool to be saved. Forms, the API and imports all come through here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tools_app import limits
from tools_app.executors import KINDS
from tools_app.executors.base import Implementation
from tools_app.loop.setup import ToolSpec
from tools_app.loop.values import parse
from tools_app.refusal import Refusal, TooLarge
from tools_app.schema import validation
from tools_app.schema.strict_json import JsonObject, size
from tools_app.schema.walking import may_hold

# The names that every API accepts.
LEGAL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def implementation_of(tool: ToolSpec) -> Implementation:
    kind = KINDS.get(str(tool.implementation.get("kind")))
    if not kind:
        raise Refusal(
            f"The implementation's kind must be one of: {', '.join(KINDS)}.", field="implementation.kind"
        )
    return parse(kind, tool.implementation, "implementation")


def has_external_effects(tool: ToolSpec) -> bool:
    kind = KINDS.get(str(tool.implementation.get("kind")))
    return bool(kind and kind.has_external_effects)


def writes_elsewhere(tool: ToolSpec) -> bool:
    """Whether the tool is a write whose side effects outlast the session."""
    return tool.effect == "write" and has_external_effects(tool)


async def check_tool(tool: ToolSpec) -> None:
    check_name(tool.name)
    if size(tool.model_dump()) > limits.TOOL_BYTES:
        raise TooLarge(f"The tool is larger than the limit of {limits.TOOL_BYTES:,} bytes.")
    await check_parameters(tool.parameters)
    if tool.result_schema is not None:
        await check_schema(tool.result_schema, "result_schema")
    if tool.cache_s and tool.effect == "write":
        raise Refusal("Only a read can be cached: a write must run each time.", field="cache_s")
    for path in tool.sensitive:
        if not may_hold(tool.parameters, path):
            raise Refusal(f"There is no parameter named {path}.", field="sensitive")
    await implementation_of(tool).check(tool)


async def check_pinned(tool: ToolSpec) -> None:
    """Checks a tool that stays out of the library. Its name is not checked, and its code is not even loaded."""
    with naming_faults_of(tool):
        implementation_of(tool)
        await check_parameters(tool.parameters)
        await check_schema(tool.result_schema or {}, "result_schema")


@contextmanager
def naming_faults_of(tool: ToolSpec) -> Iterator[None]:
    """Puts the tool's name into any Refusal raised inside, for a file that holds many tools."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"The tool {tool.name[:80]} cannot be used. {refusal.message}") from None


def check_name(name: str) -> None:
    if not LEGAL_NAME.fullmatch(name):
        message = "A name has up to 64 letters, digits, _ and -, and starts with a letter or _."
        raise Refusal(message, field="name")


async def check_parameters(schema: JsonObject) -> None:
    if schema.get("type", "object") != "object":
        raise Refusal(
            'Arguments are always an object, so the schema\'s type must be "object".', field="parameters"
        )
    await check_schema(schema, "parameters")


async def check_schema(schema: JsonObject, field: str) -> None:
    if size(schema) > limits.SCHEMA_BYTES:
        raise TooLarge(f"The schema is larger than the limit of {limits.SCHEMA_BYTES:,} bytes.", field=field)
    for problem in await validation.check_schema(schema):
        raise Refusal(f"This is not a valid JSON Schema: {problem.message}.", field=field)
