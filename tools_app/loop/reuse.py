"""Answering a read with the result of an earlier, equal one."""

from datetime import UTC, datetime, timedelta

from tools_app.loop.log import Log
from tools_app.loop.ports import Environment, ToolFailure
from tools_app.loop.rounds import Call
from tools_app.loop.steps import ToolResult
from tools_app.schema.strict_json import same


async def reused_result(call: Call, log: Log, environment: Environment) -> ToolResult | None:
    """A result of the same read that still holds: it is recent, and no write or reload of its source came after it."""
    tool = call.tool_in_force
    assert tool
    if not tool.cache_s or call.is_write or call.edit or not (result := _latest_result(call, log)):
        return None
    try:
        loaded_at = (await environment.access(tool)).source_loaded_at
    except ToolFailure:
        return None
    if result.at < datetime.now(UTC) - timedelta(seconds=tool.cache_s) or (
        loaded_at and result.at < loaded_at
    ):
        return None
    return ToolResult(
        call=call.id,
        content=result.content,
        original_bytes=result.original_bytes,
        cached_from=result.seq,
        pictures=result.pictures,
    )


def _latest_result(call: Call, log: Log) -> ToolResult | None:
    """The latest result that the same tool gave for these arguments and this identity, since anything was changed."""
    ran = [each for each in log.calls.values() if each.execution]
    # A rerun cannot know what its original wrote after the steps that it copied.
    changed_at = max([log.inherited_seq, *map(_changed_at, ran)])
    for earlier in reversed(ran):
        result = earlier.result
        if (
            result
            and result.seq > changed_at
            and not (result.error or result.injected or earlier.edit)
            and same(earlier.arguments, call.arguments)
            and earlier.tool_in_force == call.tool_in_force
            and earlier.round.setup.identity == call.round.setup.identity
        ):
            return result
    return None


def _changed_at(call: Call) -> int:
    """The step from which reads may give something else because of this call, or 0 if it changed nothing."""
    assert call.execution
    if call.result and (call.result.state_set or call.result.state_removed):
        return call.result.seq - 1
    return call.execution.seq if call.is_write else 0
