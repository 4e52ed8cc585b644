"""The gates: the checks that a model's call must pass before its tool runs."""

import asyncio
import dataclasses
import datetime
import decimal
import json
import uuid

from tools_app.formats.sessions.program.parts.session import TOOLS, context
from tools_app.loop import cutting, judging
from tools_app.loop.values import MASK
from tools_app.schema import strict_json, worker
from tools_app.schema.strict_json import BadJson, Json, JsonObject

UNKNOWN_TOOL_BYTES = 16384


class Refused(Exception):
    """Raised when a check refuses a call or its result, with the error's code and the message for the model."""


def pass_gates(name: str, proposal: str | JsonObject) -> JsonObject:
    """Checks a call, and returns the arguments that the tool may run with. Raises Refused if it may not run."""
    if name not in TOOLS:
        raise Refused("unknown_tool", judging.why_unknown(name, TOOLS))
    tool = TOOLS[name]
    try:
        proposed = judging.read_arguments(proposal if isinstance(proposal, str) else json.dumps(proposal))
    except BadJson as fault:
        raise Refused("invalid_json", judging.why_unreadable(fault)) from None
    if tool.get("sensitive") and MASK in strict_json.dumps(proposed):
        raise Refused("invalid_arguments", judging.HOLDS_A_MASK)
    arguments, problems = validated(tool["parameters"], proposed, "the arguments")
    if problems:
        raise Refused("invalid_arguments", ". ".join(problems))
    if denied := judging.denial(name, tool.get("roles", []), tool.get("rules", []), arguments, context):
        raise Refused("denied", denied[0])
    received: JsonObject = (
        judging.without_defaults(arguments, proposed) if tool.get("omit_defaults") else arguments
    )
    if tool.get("confirm") and not is_approved(name, received):
        raise Refused("declined", judging.DECLINED)
    return received


def answer_call(name: str, proposal: str | JsonObject, is_cut_off: bool = False) -> tuple[str, bool]:
    """Checks and runs a call. Returns the text of its one result, and whether that is an error."""
    max_bytes = TOOLS[name]["max_result_bytes"] if name in TOOLS else UNKNOWN_TOOL_BYTES
    try:
        if is_cut_off:
            raise Refused("truncated_call", judging.CUT_OFF)
        result = run_tool(TOOLS.get(name, {}), pass_gates(name, proposal))
    except Exception as error:
        code, message = error.args if isinstance(error, Refused) else ("tool_error", str(error))
        return cutting.error_text(code, message, max_bytes), True
    return cutting.result_text(result, max_bytes)[0], False


def run_tool(tool: JsonObject, arguments: JsonObject) -> Json:
    context["idempotency_key"] = str(uuid.uuid4())
    returned = tool["function"](**arguments)
    returned = asyncio.run(returned) if asyncio.iscoroutine(returned) else returned
    result = strict_json.loads(json.dumps(returned, default=as_plain_data))
    if "result_schema" in tool and (problems := validated(tool["result_schema"], result, "the result")[1]):
        raise Refused("invalid_result", judging.why_result_is_invalid(problems))
    return result


def validated(schema: JsonObject, value: Json, subject: str) -> tuple[Json, list[str]]:
    """The value with its defaults filled in, and what is wrong with it."""
    try:
        verdict = worker.validate(schema, value, subject)
    except Exception as error:
        return None, [f"the schema cannot be used: {error}"]
    return verdict.get("value"), [problem["message"] for problem in verdict.get("problems", [])]


def is_approved(name: str, arguments: JsonObject) -> bool:
    try:
        return input(f"Run {name} with {arguments!r}? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def as_plain_data(value: object) -> Json:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return str(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be sent as JSON")


def sendable(proposal: str) -> JsonObject:
    """A call's arguments as an object that can go back in the history, with malformed ones wrapped.

    Servers refuse a history that holds malformed arguments, even their own.
    """
    try:
        return judging.read_arguments(proposal)
    except BadJson:
        return {"INVALID_JSON": proposal}
