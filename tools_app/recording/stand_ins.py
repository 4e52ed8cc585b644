"""The replies of the scripted model, and of a person, to an application's request."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.db import IntegrityError, transaction

from tools_app.apis.scripted.replies import next_reply
from tools_app.apis.scripted.script import Script
from tools_app.findings.failures import is_refusal
from tools_app.formats.runs.matching.sent import SentRequest
from tools_app.formats.runs.observer import NO_OPENING
from tools_app.loop.conversation import ProposedCall, Reply, Result, Turn, UserInput
from tools_app.loop.exchanges import Exchange
from tools_app.loop.history import Prompt, build_prompt
from tools_app.loop.setup import Setup
from tools_app.models import Session, TypedReply
from tools_app.recording.capture import Capture
from tools_app.refusal import Conflict, NotFound, Refusal
from tools_app.runtime import actions
from tools_app.runtime.database import in_writer
from tools_app.runtime.journal import DatabaseJournal
from tools_app.runtime.live import news, relay

# A waiting request looks for its reply this often, in case word of it was lost between workers.
RECHECK_S = 2
HANDOVER_S = 5


async def scripted(capture: Capture, script: Script, setup: Setup) -> Reply:
    sent = await capture.sent()
    if sent.leaves_history_to_server:
        log = (await capture.until_saved()).log
        if sent.last.follows_unseen or (sent.clues.previous_response and not capture.follows_named_response):
            raise Refusal("This request goes on from a response that this recorder does not have.")
        turns = list(map(_with_refusals, build_prompt(log, setup).turns))
    elif fault := _fault_in_history(sent):
        return Reply(text=f"I cannot go on. {fault} A real API would refuse this request.")
    else:
        turns = list(map(_with_refusals, [UserInput(NO_OPENING), *_turns(sent.exchanges)]))
    return next_reply(script, Prompt(setup, turns, setup.settings.tool_choice))


async def typed(capture: Capture) -> Reply:
    """Waits for a person's reply, and returns it. It comes from `hand_over`, which may run in any worker."""
    journal = await capture.until_saved()
    with news.watching(journal.session.id) as watcher:
        while True:
            watcher.woken.clear()
            if found := await in_writer(_take, journal.session.id, journal.log.last_seq):
                text, calls = json.loads(found)
                return Reply(text=text, calls=[ProposedCall("", *call) for call in calls])
            with suppress(TimeoutError):
                await asyncio.wait_for(watcher.woken.wait(), RECHECK_S)


async def hand_over(session_id: UUID, text: str, calls: list[ProposedCall]) -> int:
    """Passes a person's reply to the request that waits. Returns that request's step, once the reply is saved."""
    log = (await DatabaseJournal.open(session_id)).log
    actions.typed_reply(log, text, calls)
    reply = json.dumps([text, [[call.name, call.arguments] for call in calls]])
    try:
        await in_writer(TypedReply.objects.create, session_id=session_id, seq=log.last_seq, reply=reply)
    except IntegrityError:
        raise Conflict("This request has just been answered.") from None
    relay.announce_change(session_id)
    unanswered = Session.objects.filter(id=session_id, last_seq=log.last_seq)
    with suppress(TimeoutError):
        async with asyncio.timeout(HANDOVER_S):
            while await in_writer(unanswered.exists):  # noqa: ASYNC110 - another worker may save it
                await asyncio.sleep(actions.POLL_S / 4)
    return log.last_seq


@transaction.atomic
def _take(session_id: UUID, seq: int) -> str | None:
    if not Session.objects.filter(id=session_id, recorder__isnull=False).exists():
        raise NotFound("The session or its recorder was deleted while this request waited for a reply.")
    row = TypedReply.objects.filter(session=session_id, seq=seq)
    if found := row.values_list("reply", flat=True).first():
        row.update(reply="")  # The row stays, to refuse a second reply.
    return found


def _fault_in_history(sent: SentRequest) -> str:
    """Describes a mistake in the request's history after which the script would repeat its call for ever, if any."""
    calls = sent.last_reply.calls if sent.last_reply else []
    if calls and not sent.last.given:
        return "You sent no result for my call."
    if sent.last.results and not calls:
        return "You sent a result, but not my reply with the call that it answers."
    if any(each.id and all(call.id and call.id != each.id for call in calls) for each in sent.last.results):
        return "You sent a result with an id that none of my calls has."
    return ""


def _turns(exchanges: list[Exchange]) -> Iterator[Turn]:
    for exchange, following in zip(exchanges, [*exchanges[1:], None], strict=True):
        yield from (each for each in exchange.given if isinstance(each, UserInput))
        if exchange.reply and following:
            results = following.results
            yield replace(exchange.reply, results=[_result_of(call, results) for call in exchange.calls])


def _result_of(call: ProposedCall, results: list[Result]) -> Result:
    """Takes a call's result out of `results`."""
    fitting = [each for each in results if each.id == call.id] or [each for each in results if not each.id]
    if not fitting:
        return Result(call.id, call.name, "No result was sent.", is_error=True)
    results.remove(fitting[0])
    return replace(fitting[0], name=call.name)


def _with_refusals(turn: Turn) -> Turn:
    """Returns the turn with each result that reads as a refusal marked as an error.

    Two of the APIs have no flag for an error, so the script goes by the words, as a model would.
    """
    if isinstance(turn, UserInput):
        return turn
    results = [replace(each, is_error=each.is_error or is_refusal(each.content)) for each in turn.results]
    return replace(turn, results=results)
