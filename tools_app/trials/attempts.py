"""One case on one set-up: a session that nobody attends, and the report on it."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from tools_app import limits
from tools_app.executors import mcp_sessions
from tools_app.executors.checks import writes_elsewhere
from tools_app.loop.log import Log
from tools_app.loop.setup import OfferedTool, Toolset
from tools_app.loop.steps import Step, TurnError, pictures_in, with_picture_data
from tools_app.models import Attempt, Session, Workspace, picture
from tools_app.models.chat_model import usable_models
from tools_app.models.fields import one_line
from tools_app.models.shared_toolset import share
from tools_app.refusal import Refusal, StorageFailure, TooBusy
from tools_app.runtime import actions, runs, trial_setups
from tools_app.runtime.database import in_pool, in_writer
from tools_app.runtime.environment import within_guest_limits
from tools_app.trials import judges
from tools_app.trials.plans import unrecorded
from tools_app.trials.plans.cases import NO_TOOL, Case
from tools_app.trials.plans.checks import Turn, outcomes_of
from tools_app.trials.plans.context import steps_of
from tools_app.trials.plans.plan import FixedSetup, Report

BUSY_WAIT_S = 0.5

# A turn that ends so was the model's doing, and is judged. Any other error is the provider's.
_MODELS_OWN = ("max_rounds", "no_call", "empty_reply", "too_many_calls", "refusal")


async def report_on(
    attempt: Attempt, workspace: Workspace, setup: FixedSetup, case: Case, is_wanted: Callable[[], bool]
) -> Report:
    try:
        context = await asyncio.to_thread(_context, workspace, setup, case) if case.has_context else []
        session = await in_writer(_fresh_session, attempt, workspace, setup, case, len(context))
        log = await _play(session, case, context, is_wanted)
        if failed := _tools_that_failed(log):
            await in_writer(trial_setups.check_secrets, workspace, failed)
        mask, failure = session.current_mask.widened(log), _failure(log)
        turn = Turn(log, partial(judges.ask, workspace, Turn(log), mask))
        judged = [] if failure else await outcomes_of(turn, case.checks)
    except StorageFailure:
        raise
    except Refusal as refusal:
        return Report(failure=refusal.message)
    totals = log.totals()
    return Report(
        checks=judged,
        failure=failure,
        chosen_tool=next((call.step.name[:80] for call in turn.calls), NO_TOOL),
        ms=(log.turn[-1].at - log[turn.given_seq].at) / timedelta(milliseconds=1),
        tokens=totals.input_tokens + totals.output_tokens,
        cost_usd=totals.cost_usd,
        unrecorded=unrecorded.calls_in(log),
        failed_regardless=not all(each.passed for each in judged)
        and await unrecorded.played_no_part(turn, case.checks),
    ).masked(mask)


def _context(workspace: Workspace, setup: FixedSetup, case: Case) -> list[Step]:
    in_force = setup.for_requests.model_copy(update={"tools": _tools_of(setup, workspace)})
    return steps_of(case.reworded(setup.rewordings).conversation, in_force)


async def _go_on_from(session_id: UUID, context: list[Step]) -> runs.Run:
    journal = await actions.open_idle(session_id)
    data = await in_pool(picture.data_of, session_id, [each.id for each in pictures_in(context)])
    for step in context:
        journal.add(with_picture_data(step, data).model_copy(update={"at": timezone.now()}))
    return await runs.start(journal)


async def _play(session: Session, case: Case, context: list[Step], is_wanted: Callable[[], bool]) -> Log:
    try:
        for text in [*case.earlier, case.message]:
            begin, opening = (_go_on_from, context) if context else (actions.send_message, text)
            run = await _when_there_is_room(begin, session.id, opening)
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
        if call.tool and call.execution and call.result and call.result.error == "tool_error"
    ]


def _tools_of(setup: FixedSetup, workspace: Workspace) -> list[OfferedTool]:
    return setup.tools if workspace.is_host else within_guest_limits(setup.tools)


def _failure(log: Log) -> str:
    last = log.steps[-1]
    if not log.is_between_turns:
        return "The session was changed while it ran."
    for call in log.calls.values():
        objection = call.authorization if call.authorization and call.authorization.tool else None
        if objection and not call.execution:
            return f"The library's {call.step.name} is not as this set-up has it: {objection.reason[:500]}."
    return (
        f"{last.error}: {last.message[:500]}"
        if isinstance(last, TurnError) and last.error not in _MODELS_OWN
        else ""
    )


@transaction.atomic
def _fresh_session(
    attempt: Attempt, workspace: Workspace, setup: FixedSetup, case: Case, given_steps: int
) -> Session:
    if cut_short := Session.objects.filter(attempt=attempt).first():
        if any(
            call.execution and call.tool_in_force and writes_elsewhere(call.tool_in_force)
            for call in cut_short.log().calls.values()
        ):
            raise Refusal("It was cut short after a real write had begun, so it is not run again.")
        cut_short.delete()
    tools = Toolset(tools=_tools_of(setup, workspace))
    session = workspace.sessions.create(  # type: ignore[misc]
        origin=Session.Origin.TRIAL,
        mask=case.mask,
        inherited_seq=given_steps,
        title=one_line(f"{setup.name}: {case.message}", limits.NAME_CHARS),
        model=usable_models(workspace).filter(id=setup.model_id).first(),
        alias=setup.alias,
        pinned=None,
        shared_toolset_id=share(tools, attempt.batch.trial_id),
        system=setup.system,
        identity=setup.identity,
        settings=setup.settings,
    )
    session.pinned = tools
    if case.picture_data:
        picture.keep(session.id, case.held_pictures)
    Attempt.objects.filter(id=attempt.id).update(session=session)
    return session
