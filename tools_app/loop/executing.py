"""One round's second half: run the calls that passed every gate."""

import asyncio
import time
import uuid
from contextlib import nullcontext

from tools_app.loop import results
from tools_app.loop.gates import elapsed_ms
from tools_app.loop.log import Call
from tools_app.loop.ports import Environment, Executor, Invocation, Journal, Outcome, ToolFailure
from tools_app.loop.steps import Execution, ToolResult
from tools_app.schema.strict_json import JsonObject, dumps


async def execute(calls: list[Call], journal: Journal, environment: Environment) -> None:
    for call in calls:
        journal.add(Execution(call=call.id, idempotency_key=str(uuid.uuid4())))
    await journal.commit()
    state_lock = asyncio.Lock()

    async def run(call: Call) -> None:
        assert call.tool
        executor = environment.executor(call.tool)
        # Tools that share the session's state take turns, or one's change would overwrite another's.
        async with state_lock if executor.uses_state else nullcontext():
            journal.add(await _result(call, executor, journal.log.state))
        await journal.commit()

    async with asyncio.TaskGroup() as group:
        for call in calls:
            group.create_task(run(call))


async def _result(call: Call, executor: Executor, state: JsonObject) -> ToolResult:
    assert call.tool
    assert call.execution
    identity, key = call.round.setup.identity, call.execution.idempotency_key
    started = time.perf_counter()
    try:
        outcome = await _run_in_time(executor, Invocation(call.tool, call.arguments, identity, key, state))
    except ToolFailure as failure:
        result = results.failure(call, failure.code, failure.message)
        details: JsonObject = {"traceback": failure.traceback, "printed": failure.printed}
    else:
        result = results.success(call, outcome.value)
        details = {"printed": outcome.printed, **_state_changes(state, outcome.state)}
    return result.model_copy(update={"duration_ms": elapsed_ms(started), **details})


async def _run_in_time(executor: Executor, invocation: Invocation) -> Outcome:
    tool = invocation.tool
    try:
        async with asyncio.timeout(tool.timeout_s):
            return await executor.run(invocation)
    except TimeoutError:
        caveat = "; whether it took effect is unknown" if tool.effect == "write" else ""
        raise ToolFailure(f"the tool did not finish within {tool.timeout_s:g} s{caveat}", "timeout") from None


def _state_changes(before: JsonObject, after: JsonObject | None) -> JsonObject:
    if after is None:
        return {}
    return {
        "state_set": {
            key: new for key, new in after.items() if key not in before or dumps(before[key]) != dumps(new)
        },
        "state_removed": [key for key in before if key not in after],
    }
