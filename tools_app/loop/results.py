"""The exact text that the model gets back, never longer than the tool allows."""

from tools_app.loop import cutting
from tools_app.loop.log import Call
from tools_app.loop.setup import ToolSpec
from tools_app.loop.steps import CallError, ToolResult
from tools_app.schema.strict_json import Json

# In place of a result, where a trace shows that a tool ran and not what it returned.
NOT_RECORDED = "[The trace does not hold the result.]"


def success(call: Call, value: Json) -> ToolResult:
    content, original_bytes = cutting.result_text(value, _cap(call))
    return ToolResult(call=call.id, content=content, original_bytes=original_bytes)


def failure(call: Call, error: CallError, message: str) -> ToolResult:
    return ToolResult(call=call.id, error=error, content=cutting.error_text(error, message, _cap(call)))


def _cap(call: Call) -> int:
    default: int = ToolSpec.model_fields["max_result_bytes"].default
    return call.tool.max_result_bytes if call.tool else default
