"""One round's second half: run the calls that passed every gate."""

import asyncio
import time
import uuid
from contextlib import nullcontext

from tools_app.loop import faults, judging, results
from tools_app.loop.controls import Controls
from tools_app.loop.gates import elapsed_ms
from tools_app.loop.ports import Clock, Environment, Executor, Invocation, Journal, Outcome, ToolFailure
from tools_app.loop.reuse import reused_result
from tools_app.loop.rounds import Call
from tools_app.loop.steps import Execution, ToolResult
from tools_app.loop.trail import Trail
from tools_app.schema import validation
from tools_app.schema.strict_json import Json, JsonObject, dumps

UNNOTICED_S = 0.02


async def execute(calls: list[Call], journal: Journal, environment: Environment) -> None:
    for call in calls:
        result = faults.result_in_place_of_running(call, journal.controls)
        # A rerun or an import can go on from a trial's call, and has asked a person by now.
        if (
            not result
            and (tool := call.tool)
            and tool.simulated
            and not environment.asks_before_writing(tool)
        ):
            result = results.made_up(call)
        if not result and journal.controls.fault != "hostile_result":
            result = await reused_result(call, journal.log, environment)
        journal.add(result or Execution(call=call.id, idempotency_key=str(uuid.uuid4())))
    if any(call.is_write for call in calls):
        await journal.commit()
    state_lock = asyncio.Lock()

    async def run(call: Call) -> None:
        assert call.tool_in_force
        executor = environment.executor(call.tool_in_force)
        # Tools that share the session's state take turns, or one's change would overwrite another's.
        async with state_lock if executor.uses_state else nullcontext():
            journal.add(await _result(call, executor, environment, journal))
        # The last result needs no commit of its own: the loop commits again straight after it.
        if any(other.execution and not other.result for other in calls):
            await journal.commit()

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(run(call)) for call in calls if not call.result and not call.awaits_result]
        # A read that is over at once is saved together with its result.
        if tasks and (await asyncio.wait(tasks, timeout=UNNOTICED_S))[1]:
            await journal.commit()


async def play_back(call: Call, journal: Journal) -> None:
    """Adds the call's result from the session's playback, if that answers it.

    This comes straight after a gate, since nothing is to run that would need approval or have to wait for its turn. No
    `execution` step is added: nothing ran, so the log, the audit and the findings must not be able to say that it did.
    """
    controls = journal.controls
    if not (controls.player and (result := await controls.player.result_for(call, journal.log))):
        return
    if call.is_cleared and controls.fault == "hostile_result" and not result.error:
        result = await result_of(call, result.content, controls)
    journal.add((faults.result_in_place_of_running(call, controls) if call.is_cleared else None) or result)


async def _result(call: Call, executor: Executor, environment: Environment, journal: Journal) -> ToolResult:
    tool = call.tool_in_force
    assert tool
    assert call.execution
    identity, key = call.round.setup.identity, call.execution.idempotency_key
    started, state, clock = time.perf_counter(), journal.log.state, Clock()
    call.trail = trail = Trail()
    try:
        access = await environment.access(tool)
        outcome = await _run_in_time(
            executor, Invocation(tool, call.arguments, identity, key, state, access, trail, clock)
        )
    except ToolFailure as failure:
        result = results.failure(call, failure.code, failure.message)
        details: JsonObject = {"traceback": failure.traceback, "printed": failure.printed}
        details["pictures"] = list(failure.pictures)
    else:
        result = await result_of(call, outcome.value, journal.controls)
        details = {"printed": outcome.printed, **_state_changes(state, outcome.state)}
        details["pictures"] = [] if result.error else list(outcome.pictures)
    duration_ms = elapsed_ms(started + clock.stopped_s)
    return result.model_copy(update={"duration_ms": duration_ms, **details, **trail.fields})


async def result_of(call: Call, value: Json, controls: Controls) -> ToolResult:
    tool = call.tool_in_force
    assert tool
    if controls.fault == "hostile_result":
        controls.fault = None
        return results.success(call, results.with_edit(call, faults.with_hostile_text(value))).model_copy(
            update={"injected": "hostile_result"}
        )
    result = results.success(call, results.with_edit(call, value))
    if tool.result_schema is None:
        return result
    problems = (await validation.validate(tool.result_schema, value, "the result")).problems
    if not problems:
        return result
    told = judging.why_result_is_invalid(each.message for each in problems)
    return results.failure(call, "invalid_result", told).model_copy(update={"rejected": result.content})


async def _run_in_time(executor: Executor, invocation: Invocation) -> Outcome:
    tool = invocation.tool
    try:
        async with asyncio.timeout(tool.timeout_s) as invocation.clock.deadline:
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
