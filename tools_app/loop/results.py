"""The exact text that the model gets back, never longer than the tool allows."""

from tools_app.loop import cutting
from tools_app.loop.rounds import Call
from tools_app.loop.setup import ToolSpec
from tools_app.loop.steps import CallError, ToolResult
from tools_app.schema.drafting import draft
from tools_app.schema.strict_json import Json, dumps, same

# In place of a result, where a trace shows that a tool ran and not what it returned.
NOT_RECORDED = "[The trace does not hold the result.]"


def success(call: Call, value: Json) -> ToolResult:
    content, original_bytes = cutting.result_text(value, _cap(call))
    return ToolResult(call=call.id, content=content, original_bytes=original_bytes)


def made_up(call: Call) -> ToolResult:
    """A success for a call that did not run, in the shape of its tool's result schema if it has one."""
    schema = call.tool and call.tool.result_schema
    value = draft(schema, optional=True) if schema else {"ok": True}
    return success(call, with_edit(call, value)).model_copy(update={"made_up": True})


def failure(call: Call, error: CallError, message: str) -> ToolResult:
    message = f"{_edit_in_words(call)} {message}".lstrip() if call.edit else message
    return ToolResult(call=call.id, error=error, content=cutting.error_text(error, message, _cap(call)))


def with_edit(call: Call, value: Json) -> Json:
    """A tool's result, with a note of how a person edited the call. The model's history has only what it proposed."""
    if not (note := _edit_in_words(call)):
        return value
    if isinstance(value, str):
        return f"{note}\n\n{value}"
    return {"user_edit": note} | (value if isinstance(value, dict) else {"result": value})


def _edit_in_words(call: Call) -> str:
    if not (call.edit and call.first_validation):
        return ""
    written, edited = call.step.arguments or {}, call.edit.arguments or {}
    # The card shows the defaults, so an edit holds them too.
    shown = call.first_validation.arguments or written
    changes = [
        *(
            f"{name} is {dumps(value)}"
            for name, value in edited.items()
            if name not in shown or not same(value, shown[name])
        ),
        *(f"{name} is left out" for name in written if name not in edited),
    ]
    return (
        f"The user edited the arguments before approving, so that {' and '.join(changes)}." if changes else ""
    )


def _cap(call: Call) -> int:
    default: int = ToolSpec.model_fields["max_result_bytes"].default
    return call.tool_in_force.max_result_bytes if call.tool_in_force else default
