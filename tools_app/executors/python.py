"""A Python function, run in the sandbox."""

import re

from pydantic import Field

from tools_app import limits
from tools_app.executors import sandbox
from tools_app.executors.base import Implementation
from tools_app.loop.pictures import PictureExtractor
from tools_app.loop.ports import Invocation, Outcome, ToolFailure
from tools_app.loop.setup import ToolSpec
from tools_app.refusal import Refusal
from tools_app.schema import strict_json
from tools_app.schema.strict_json import BadJson, Json, JsonObject

CHECK_SECONDS = 2

# The result is serialised inside the sandbox, whose memory limit then also bounds its size.
_CALL = """
_result = {function}(**_json.loads(_arguments))
if type(_result).__name__ == "coroutine":
    _result = await _result
_serialised(_result), _serialised(state)
"""


class Python(Implementation):
    has_external_effects = False
    form = "tools_app.forms.implementations.PythonForm"

    source: str = Field(max_length=limits.SOURCE_CHARS)

    @property
    def uses_state(self) -> bool:
        return re.search(r"\bstate\b", self.source) is not None

    async def check(self, tool: ToolSpec) -> None:
        function = function_name(tool.name)
        inputs = _inputs({}, {"user": "", "role": "", "idempotency_key": ""}, {})
        try:
            await sandbox.run(self.source, function, inputs, CHECK_SECONDS)
        except sandbox.CodeError as fault:
            message = f"Line {fault.line}: {fault.message}" if fault.line else fault.message
            if fault.after_source:
                message = f"Define a function named {function}, the same as the tool."
            raise Refusal(message, field="implementation.source") from None

    async def run(self, invocation: Invocation) -> Outcome:
        tool = invocation.tool
        context = {**invocation.identity.model_dump(), "idempotency_key": invocation.idempotency_key}
        inputs = _inputs(invocation.arguments, context, invocation.state if self.uses_state else {})
        call = _CALL.format(function=function_name(tool.name))
        try:
            # The loop's own timeout comes first; this one stops the worker even if the server is stalled.
            (result, state), printed = await sandbox.run(self.source, call, inputs, tool.timeout_s + 1)
        except sandbox.CodeError as fault:
            if fault.is_out_of_time:
                raise TimeoutError from None
            raise ToolFailure(fault.message, traceback=fault.traceback, printed=fault.printed) from None
        value = _read(result, "result", limits.TOOL_OUTPUT_BYTES)
        kept = _read(state, "state", limits.STATE_BYTES) if self.uses_state else None
        # Source that rebinds `state` to something else is using the name for its own ends.
        extractor = PictureExtractor()
        return Outcome(
            extractor.take_from(value), kept if isinstance(kept, dict) else None, printed, extractor.pictures
        )


def function_name(tool_name: str) -> str:
    return tool_name.replace("-", "_")


def _inputs(arguments: JsonObject, context: JsonObject, state: JsonObject) -> JsonObject:
    return {
        "_arguments": strict_json.dumps(arguments),
        "_context": context,
        "_state": strict_json.dumps(state),
    }


def _read(text: Json, what: str, limit: int) -> Json:
    if not isinstance(text, str) or len(text) > limit:
        raise ToolFailure(f"the tool's {what} is larger than the limit of {limit:,} bytes")
    try:
        return strict_json.loads(text)
    except BadJson as fault:
        raise ToolFailure(f"the tool's {what} is not valid JSON: {fault}") from None
