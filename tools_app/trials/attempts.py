"""One case on one set-up: a session that nobody attends, and the report on it."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta

from django.db import transaction

from tools_app import limits
from tools_app.analysis.trials.checks import Turn, outcomes_of
from tools_app.analysis.trials.plans import NO_TOOL, Case, FixedSetup, Report
from tools_app.executors import mcp_sessions
from tools_app.executors.checks import writes_elsewhere
from tools_app.loop.log import Log
from tools_app.loop.setup import OfferedTool, Toolset
from tools_app.loop.steps import TurnError
from tools_app.models import Attempt, Session, Workspace
from tools_app.models.fields import one_line
from tools_app.models.shared_toolset import share
from tools_app.refusal import Refusal, StorageFailure, TooBusy
from tools_app.runtime import actions, runs, trial_setups
from tools_app.runtime.database import in_writer
from tools_app.runtime.environment import within_guest_limits

BUSY_WAIT_S = 0.5

# A turn that ends so was the model's doing, and is judged. Any other error is the provider's.
_MODELS_OWN = ("max_rounds", "no_call", "empty_reply", "too_many_calls", "refusal")


async def report_on(
    attempt: Attempt, workspace: Workspace, setup: FixedSetup, case: Case, is_wanted: Callable[[], bool]
) -> Report:
    try:
        session = await in_writer(_fresh_session, attempt, workspace, setup, case)
        log = await _play(session, case, is_wanted)
        if failed := _tools_that_failed(log):
            await in_writer(trial_setups.check_secrets, workspace, failed)
    except StorageFailure:
        raise
    except Refusal as refusal:
        return Report(failure=refusal.message)
    totals, turn = log.totals(), Turn(log)
    failure = _failure(log)
    judged = [] if failure else await outcomes_of(turn, case.checks)
    return Report(
        checks=judged,
        failure=failure,
        chosen_tool=next((call.step.name[:80] for call in turn.calls), NO_TOOL),
        ms=(log.turn[-1].at - log.turn[0].at) / timedelta(milliseconds=1),
        tokens=totals.input_tokens + totals.output_tokens,
        cost_usd=totals.cost_usd,
    ).masked(session.current_mask.widened(log))


async def _play(session: Session, case: Case, is_wanted: Callable[[], bool]) -> Log:
    try:
        for text in [*case.earlier, case.message]:
            run = await _when_there_is_room(actions.send_message, session.id, text)
            # Asked after the turn has begun, so that a Stop either sees the turn or is seen here.
            if not await in_writer(is_wanted):
                await actions.stop(session.id)
            await run.finished()
            while pending := run.journal.log.pending:
                run = await _when_there_is_room(
                    actions.decide, session.id, pending[0].id, case.confirmations == "approve"
                )
                await run.finished()
            if _failure(run.journal.log):
                break
    except asyncio.CancelledError:
        await asyncio.shield(actions.stop(session.id))
        raise
    finally:
        mcp_sessions.end_of_session(session.id)
    return run.journal.log


async def _when_there_is_room(action: Callable[..., Awaitable[runs.Run]], *arguments: object) -> runs.Run:
    while True:
        try:
            return await action(*arguments)
        except TooBusy:
            await asyncio.sleep(BUSY_WAIT_S)


def _tools_that_failed(log: Log) -> list[OfferedTool]:
    return [
        call.tool
        for call in log.calls.values()
        if call.tool and call.result and call.result.error == "tool_error"
    ]


def _failure(log: Log) -> str:
    last = log.steps[-1]
    if not log.is_between_turns:
        return "The session was changed while it ran."
    return (
        f"{last.error}: {last.message[:500]}"
        if isinstance(last, TurnError) and last.error not in _MODELS_OWN
        else ""
    )


@transaction.atomic
def _fresh_session(attempt: Attempt, workspace: Workspace, setup: FixedSetup, case: Case) -> Session:
    if cut_short := Session.objects.filter(attempt=attempt).first():
        if any(
            call.execution and call.tool and writes_elsewhere(call.tool)
            for call in cut_short.log().calls.values()
        ):
            raise Refusal("It was cut short after a real write had begun, so it is not run again.")
        cut_short.delete()
    tools = Toolset(tools=setup.tools if workspace.is_host else within_guest_limits(setup.tools))
    session = workspace.sessions.create(  # type: ignore[misc]
        origin=Session.Origin.TRIAL,
        mask=case.mask,
        title=one_line(f"{setup.name}: {case.message}", limits.NAME_CHARS),
        model=workspace.usable_models.filter(id=setup.model_id).first(),
        pinned=None,
        shared_toolset_id=share(tools, attempt.batch.trial_id),
        system=setup.system,
        identity=setup.identity,
        settings=setup.settings,
    )
    session.pinned = tools
    Attempt.objects.filter(id=attempt.id).update(session=session)
    return session
