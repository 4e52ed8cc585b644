"""What a person can do to a session. The pages and the API both call these."""

import asyncio
from contextlib import suppress
from uuid import UUID

from tools_app import limits
from tools_app.loop import engine
from tools_app.loop.engine import Cause
from tools_app.loop.masking import restored
from tools_app.loop.stages import status_of
from tools_app.loop.steps import Confirmation, Retry, TurnError, UserMessage
from tools_app.models import Session
from tools_app.refusal import Conflict, NotFound, Refusal, TooBusy, TooLarge
from tools_app.runtime import news, runs
from tools_app.runtime.database import in_database
from tools_app.runtime.journal import DatabaseJournal, Overtaken
from tools_app.runtime.runs import Run
from tools_app.schema.strict_json import JsonObject, same, size

POLL_S = 0.2


async def send_message(session_id: UUID, text: str) -> Run:
    if not text.strip():
        raise Refusal("The message is empty.", field="text")
    if len(text) > limits.MESSAGE_CHARS:
        raise TooLarge(f"The message has {len(text):,} characters; the limit is {limits.MESSAGE_CHARS:,}.")
    journal = await open_idle(session_id)
    journal.add(UserMessage(text=text))
    return await runs.start(journal)


async def retry(session_id: UUID) -> Run:
    journal = await open_idle(session_id)
    if not journal.log.steps or not isinstance(journal.log.steps[-1], TurnError):
        raise Conflict("Only a turn that ended in an error can be retried.")
    journal.add(Retry(by="person"))
    return await runs.start(journal)


async def decide(session_id: UUID, call_id: str, approve: bool, arguments: JsonObject | None = None) -> Run:
    """Approve or decline a call, once. If other calls are still running, this waits for them."""
    if size(arguments) > limits.ARGUMENT_CHARS:
        raise TooLarge(f"The arguments are longer than the limit of {limits.ARGUMENT_CHARS:,} characters.")
    while True:
        journal = await DatabaseJournal.open(session_id)
        call = journal.log.calls.get(call_id)
        if not call:
            raise NotFound("This session has no such call.")
        if not call.awaits_person:
            raise Conflict(
                "This call has already been decided." if call.confirmation else "This call is not waiting."
            )
        if status_of(journal.log) == "running":
            await (run.rested() if (run := runs.of(session_id)) else asyncio.sleep(POLL_S))
            continue
        arguments = restored(arguments, call.arguments)
        is_edit = approve and arguments is not None and not same(arguments, call.arguments)
        user = call.round.setup.identity.user
        journal.add(
            Confirmation(call=call.id, approved=approve, by=user, arguments=arguments if is_edit else None)
        )
        with suppress(Overtaken):
            return await runs.start(journal)


async def stop(session_id: UUID) -> None:
    while True:
        if run := runs.of(session_id):
            await run.cancel("cancelled")
        with suppress(Overtaken):
            return await close_turn(session_id, "cancelled")


async def close_turn(session_id: UUID, cause: Cause) -> None:
    """End a turn that no run in this process is driving."""
    journal = await DatabaseJournal.open(session_id)
    engine.abandon(journal, cause)
    await journal.commit()
    news.conclude(session_id)


async def delete(session: Session) -> None:
    session_id = session.id
    if run := runs.of(session_id):
        await run.cancel("cancelled")
    await in_database(session.delete)
    news.announce_change(session_id)


async def open_idle(session_id: UUID) -> DatabaseJournal:
    journal = await DatabaseJournal.open(session_id)
    status = status_of(journal.log)
    if status == "running":
        raise Conflict("The loop is still running. Wait for it, or stop it.")
    if status == "waiting":
        raise Conflict("A call is waiting for your decision. Approve or decline it, or stop the turn.")
    if journal.log.last_seq >= limits.STEPS_PER_SESSION:
        raise TooLarge(
            f"This session has reached the limit of {limits.STEPS_PER_SESSION:,} steps. Start a new one."
        )
    workspace_id = journal.session.workspace_id
    if (
        sum(run.journal.session.workspace_id == workspace_id for run in runs.active())
        >= limits.RUNS_PER_WORKSPACE
    ):
        raise TooBusy(f"{limits.RUNS_PER_WORKSPACE} sessions are running already. Wait for one to finish.")
    return journal
