"""What a person can do to a session. The pages and the API both call these."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from tools_app import limits
from tools_app.loop import engine, gates, results
from tools_app.loop.asking import add_reply
from tools_app.loop.clearance import objection_to
from tools_app.loop.controls import Pace
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.engine import Cause
from tools_app.loop.executing import result_of
from tools_app.loop.log import Log
from tools_app.loop.rounds import Call
from tools_app.loop.stages import status_of
from tools_app.loop.steps import Confirmation, Retry, Step, TurnError, Unfinished, UserMessage
from tools_app.loop.unmasking import restored
from tools_app.models import Session, Workspace
from tools_app.refusal import Conflict, NotFound, Refusal, TooLarge
from tools_app.runtime import runs
from tools_app.runtime.database import in_writer
from tools_app.runtime.environment import SessionEnvironment
from tools_app.runtime.journal import DatabaseJournal, Overtaken
from tools_app.runtime.live import news, relay
from tools_app.runtime.runs import Run
from tools_app.schema.strict_json import Json, JsonObject, same, size

POLL_S = 0.2
SERVER_STOPPED = "The playground stopped before this request's reply was saved."


async def send_message(session_id: UUID, text: str, owner: Workspace | None = None) -> Run:
    journal = await open_idle(session_id, owner)
    if not text.strip():
        raise Refusal("The message is empty.", field="text")
    if len(text) > limits.MESSAGE_CHARS:
        raise TooLarge(f"The message has {len(text):,} characters; the limit is {limits.MESSAGE_CHARS:,}.")
    journal.add(UserMessage(text=text))
    return await runs.start(journal)


async def retry(session_id: UUID) -> Run:
    journal = await open_idle(session_id)
    if not journal.log.steps or not isinstance(journal.log.steps[-1], TurnError | Unfinished):
        raise Conflict("Only a turn that ended without an answer can be retried.")
    journal.add(Retry(by="person"))
    return await runs.start(journal)


async def decide(
    session_id: UUID,
    call_id: str,
    approve: bool,
    arguments: JsonObject | None = None,
    by: str | None = None,
    asked_at: int | None = None,
) -> Run:
    """Approve or decline a call, once.

    A page gives `asked_at`, from the card that was shown. An approval of an outdated card, or an edit that a gate would
    stop, then leaves the call waiting.
    """
    if size(arguments) > limits.ARGUMENT_CHARS:
        raise TooLarge(f"The arguments are longer than the limit of {limits.ARGUMENT_CHARS:,} characters.")

    async def decision(call: Call, journal: DatabaseJournal) -> Step:
        if not call.awaits_decision:
            raise Conflict(
                "This call has already been decided." if call.confirmation else "This call is not waiting."
            )
        if approve and asked_at not in (None, call.asked_at):
            raise Conflict("Nothing was approved: the tool has changed. Look at the call again.")
        edit = restored(arguments, call.arguments, journal.session.current_mask)
        is_edit = approve and edit is not None and not same(edit, call.arguments)
        confirmation = Confirmation(
            call=call.id,
            approved=approve,
            by=by or journal.session.identity.user,
            arguments=edit if is_edit else None,
        )
        if is_edit and asked_at and (fault := await _fault_in_edit(call, confirmation, journal.session)):
            raise Refusal(
                f"Nothing was approved. With this edit, {journal.session.current_mask.text(fault)}."
            )
        return confirmation

    return await _answer_call(session_id, call_id, decision)


async def _fault_in_edit(call: Call, confirmation: Confirmation, session: Session) -> str:
    edited = replace(call, confirmation=confirmation, edit=confirmation, authorization=None)
    edited.validation = await gates.validate(edited)
    if edited.validation.ok:
        edited.authorization = gates.authorize(edited)
    if edited.is_cleared:
        edited.authorization = await objection_to(edited, SessionEnvironment(session)) or edited.authorization
    return "" if edited.is_cleared else gates.refusal_of(edited)[1]


async def give_result(session_id: UUID, call_id: str, value: Json, error: str = "") -> Run:
    """Gives a person's result to a call of a manual tool, and resumes the loop."""

    async def result(call: Call, journal: DatabaseJournal) -> Step:
        if not call.awaits_result:
            raise Conflict("This call is not waiting for a result.")
        return (
            results.failure(call, "tool_error", error)
            if error
            else await result_of(call, value, journal.controls)
        )

    return await _answer_call(session_id, call_id, result)


async def give_reply(session_id: UUID, text: str, calls: list[ProposedCall]) -> Run:
    """Gives a person's reply in place of a manual model's, and resumes the loop."""
    journal = await _open_driven(session_id)
    add_reply(journal, typed_reply(journal.log, text, calls))
    return await runs.start(journal)


def typed_reply(log: Log, text: str, calls: list[ProposedCall]) -> Reply:
    if not text.strip() and not calls:
        raise Refusal("Write some text, or make a call.")
    if len(text) > limits.MESSAGE_CHARS or len(calls) > limits.CALLS_PER_REPLY:
        raise TooLarge(
            f"A reply has at most {limits.MESSAGE_CHARS:,} characters and {limits.CALLS_PER_REPLY} calls."
        )
    if not log.awaits_reply:
        raise Conflict("No request is waiting for your reply.")
    return Reply(text=text, calls=calls, stop_reason="tool_calls" if calls else "stop")


async def resume(session_id: UUID, pace: Pace) -> Run:
    journal = await _open_driven(session_id)
    if not journal.log.is_paused:
        raise Conflict("The loop is not paused.")
    journal.controls.pace = pace
    return await runs.start(journal, is_resumed=True)


async def _answer_call(
    session_id: UUID, call_id: str, answer: Callable[[Call, DatabaseJournal], Awaitable[Step]]
) -> Run:
    """Adds the step that `answer` makes for a call, and resumes the loop. It first waits for calls that still run."""
    while True:
        journal = await _open_driven(session_id)
        if call_id not in journal.log.calls:
            raise NotFound("This session has no such call.")
        step = await answer(journal.log.calls[call_id], journal)
        if status_of(journal.log) == "running":
            await _run_finished(session_id)
            continue
        journal.add(step)
        with suppress(Overtaken):
            return await runs.start(journal)


async def _run_finished(session_id: UUID) -> None:
    if run := runs.of(session_id):
        return await run.finished()
    running = Session.objects.filter(id=session_id, status=Session.Status.RUNNING)
    while True:
        await asyncio.sleep(POLL_S)
        if not await in_writer(running.exists):
            return None


async def stop(session_id: UUID) -> None:
    """Stops the session's turn, and closes it as cancelled.

    A run in another worker is overtaken by this, and cancelled when that worker hears of it.
    """
    while True:
        if run := runs.of(session_id):
            await run.cancel("cancelled")
        with suppress(Overtaken):
            return await _close_turn(await _open_driven(session_id), "cancelled")


async def close_lapsed_turn(session_id: UUID) -> None:
    journal = await DatabaseJournal.open(session_id)
    # Another worker may have closed it since, and a new turn begun.
    if journal.session.has_lapsed:
        await _close_turn(journal, "interrupted")


async def _close_turn(journal: DatabaseJournal, cause: Cause) -> None:
    if journal.session.is_observed:
        journal.add(TurnError(error=cause, message=SERVER_STOPPED))
    else:
        engine.abandon(journal, cause)
    await journal.commit()
    news.conclude(journal.session.id)


async def share(session: Session, is_shared: bool) -> None:
    await in_writer(session.share, is_shared)
    relay.announce_change(session.id)


async def delete(session: Session) -> None:
    session_id = session.id
    if run := runs.of(session_id):
        await run.cancel("cancelled")
    await in_writer(session.delete)
    relay.announce_change(session_id)


async def open_idle(session_id: UUID, owner: Workspace | None = None) -> DatabaseJournal:
    journal = await _open_driven(session_id, owner)
    status = status_of(journal.log)
    if status == "running":
        raise Conflict("The loop is still running. Wait for it, or stop it.")
    if status == "waiting":
        raise Conflict("The turn is waiting for you. Go on with it, or stop it.")
    if journal.log.last_seq >= limits.STEPS_PER_SESSION:
        raise TooLarge(
            f"This session has reached the limit of {limits.STEPS_PER_SESSION:,} steps. Start a new one."
        )
    if not journal.session.workspace.is_host:
        await in_writer(journal.session.workspace.check_storage)
    return journal


async def _open_driven(session_id: UUID, owner: Workspace | None = None) -> DatabaseJournal:
    journal = await DatabaseJournal.open(session_id, owner)
    if journal.session.is_observed:
        raise Conflict(
            "Your application runs this session, and the playground only watches. Rerun it to go on here."
        )
    return journal
