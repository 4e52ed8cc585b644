"""Finds the session that a request goes on in, by signs that are kept in a table, and writes the request there."""

import asyncio
import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from uuid import UUID

from django.conf import settings

from tools_app import limits
from tools_app.apis import DIALECTS, prices
from tools_app.apis.reading.values import either
from tools_app.formats.runs.matching import choosing, joining
from tools_app.formats.runs.matching.clues import Lead, Sign
from tools_app.formats.runs.matching.held import LoggedExchanges
from tools_app.formats.runs.matching.sent import SentRequest, latest_sign
from tools_app.formats.runs.observer import Observer
from tools_app.loop import wire
from tools_app.loop.conversation import UserInput
from tools_app.loop.exchanges import Exchange
from tools_app.loop.ports import TurnFailure
from tools_app.loop.steps import TurnError
from tools_app.models.fields import one_line
from tools_app.recording.capture import Capture
from tools_app.recording.signs import SignedStep, digest, queued_sign, relayed_signs
from tools_app.recording.write_batch import WriteBatch
from tools_app.refusal import TooLarge
from tools_app.runtime.actions import SERVER_STOPPED
from tools_app.runtime.journal import DatabaseJournal

# Longer than the lease of a worker that has died with a request in hand.
LONGEST_WAIT = timedelta(seconds=20)
# Most requests get no further than these.
LEADS_LOOKED_UP_FIRST = 4


@dataclass
class SessionMatcher:
    """Matches the requests of one batch to sessions. Unlike those of a file, they may overtake each other."""

    batch: WriteBatch
    # The sessions whose requests are under way in this process.
    held: Collection[UUID]

    async def look_ahead(self, requests: list[SentRequest]) -> None:
        """Reads the requests' likeliest signs and sessions in two goes, so that each need not wait for its own."""
        signs = self._digests(lead.sign for sent in requests for lead in sent.leads[:LEADS_LOOKED_UP_FIRST])
        await self.batch.signs.look_up(signs)
        await self.batch.open(
            each.session_id for sign in signs for each in self.batch.signs.holders(sign)[:1]
        )

    async def place(self, capture: Capture, may_guess: bool) -> DatabaseJournal | None:
        """Writes a request to the session that it goes on in, or to a new one, and returns that session's journal.

        None if it must wait. Unless it `may_guess`, the request before it may still be on its way here.
        """
        sent = await capture.sent()
        # A refusal must come before any step.
        await self.batch.toolsets.of(sent.last.preamble.tools)
        is_held_up, may_wait = False, capture.age < LONGEST_WAIT
        for lead in sent.leads:
            if not lead.is_sure and (is_held_up or not may_guess):
                return None
            holders = await self._holders(sent, lead.sign)
            for holder in choosing.candidates(sent, lead, holders):
                if not (journal := await self.batch.journal_of(holder.session_id)):
                    continue
                at = journal.log.rounds_until(holder.seq) - 1
                placed = choosing.placement(sent, lead, LoggedExchanges(journal.log), at, len(holders) == 1)
                is_named = lead.kind == "response" and not sent.clues.conversation
                if is_named and self._is_busy(journal):
                    placed = None if is_held_up and sent.clues.retries else choosing.Placement("branch", at)
                elif self._is_busy(journal):
                    is_own = bool(sent.clues.retries) or not sent.is_opening
                    is_held_up |= lead.kind == "name" or (is_own and may_wait)
                    continue
                match placed:
                    case ("join", _):
                        return await self._write(capture, lead, journal, journal)
                    case ("branch", after):
                        return await self._write(capture, lead, self._branch(journal, after), journal)
                    case ("beside", _):
                        return await self._begin(capture, journal)
        is_first = sent.is_opening and not (sent.clues.retries or sent.callers_sign)
        if is_held_up or not (may_guess or is_first):
            return None
        callers = await self._holders(sent, sent.callers_sign) if sent.callers_sign else []
        caller = await self.batch.journal_of(callers[0].session_id) if len(callers) == 1 else None
        return await self._begin(capture, caller)

    async def finish(self, capture: Capture, journal: DatabaseJournal) -> None:
        """Writes a request's reply or failure to its session, and updates the session's signs."""
        assert capture.writer
        self.batch.keep(journal)
        capture.is_answered = True
        sent, session_id = await capture.sent(), journal.session.id
        exchange = capture.as_answered(sent.last)
        if (reply := exchange.reply) and reply.usage and exchange.preamble.base_url:
            model, vendor = journal.log.rounds[-1].setup.model, capture.endpoint.vendor.dialect.vendor
            reply.cost_usd = await asyncio.to_thread(prices.cost, reply.usage, model, vendor)
        try:
            await capture.writer.answer(exchange)
        except TooLarge as refusal:
            too_many = TurnFailure(
                "too_many_calls", f"{refusal.message} They were passed on, and not recorded."
            )
            await capture.writer.answer(exchange := replace(exchange, reply=None, failure=too_many))
        signs, recorder_id, failure = self.batch.signs, self.batch.recorder.id, exchange.failure
        queued = failure.response_id if failure else ""
        self.batch.note_outcome(failure.message if failure and not queued else "")
        lasting = relayed_signs(recorder_id, exchange, exchange.reply.id if exchange.reply else queued)
        if exchange.reply:
            signs.replace(session_id, self._left(sent, sent.signs_when_answered(exchange.reply), journal))
            lasting += self._digests(sent.lasting_signs(exchange.reply))
        elif queued:
            lasting.append(queued_sign(recorder_id, queued))
        signs.add(session_id, lasting, journal.log.last_seq)

    def _left(self, sent: SentRequest, signs: list[Sign], journal: DatabaseJournal) -> list[int]:
        """Returns the digests of the signs that a request leaves on its session.

        A session beside the one that has the conversation's name does not take that over.
        """
        is_beside = journal.session.caller_id and not sent.clues.caller
        return self._digests(
            each for each in signs if not (is_beside and each == latest_sign(sent.clues.conversation))
        )

    def _digests(self, signs: Iterable[Sign]) -> list[int]:
        return [digest(self.batch.recorder.id, *sign) for sign in signs]

    async def _holders(self, sent: SentRequest, sign: Sign) -> list[SignedStep]:
        [sought] = self._digests([sign])
        if not self.batch.signs.is_looked_up(sought):
            await self.batch.signs.look_up([sought, *self._digests(each.sign for each in sent.leads)])
        return self.batch.signs.holders(sought)

    def _is_busy(self, journal: DatabaseJournal) -> bool:
        """Whether the session's last request is still under way.

        A lone worker knows that a request which it does not hold was lost in a crash.
        """
        return journal.log.awaits_response and (bool(settings.REDIS_URL) or journal.session.id in self.held)

    async def _holds_named_response(self, sent: SentRequest, journal: DatabaseJournal, lead: Lead) -> bool:
        """Whether the session ends with the response that the request's `previous_response_id` names.

        A retry is found by another lead than the response that it names.
        """
        if lead.kind == "response" or not sent.clues.previous_response:
            return lead.kind == "response"
        holders = await self._holders(sent, next(each.sign for each in sent.leads if each.kind == "response"))
        return lead.kind == "sent" and bool(holders) and bool(journal.log.last_response)

    def _branch(self, parent: DatabaseJournal, last_round: int) -> DatabaseJournal:
        journal, last_seq = self.batch.new_journal(), parent.log.end_of_reply(parent.log.rounds[last_round])
        journal.session.parent_id, journal.session.inherited_seq = parent.session.id, last_seq
        for step in parent.log.steps[:last_seq]:
            journal.add(step)
        return journal

    async def _begin(self, capture: Capture, caller: DatabaseJournal | None) -> DatabaseJournal:
        sent, journal = await capture.sent(), self.batch.new_journal()
        exchanges = joining.opening(sent, has_caller=bool(caller))
        if caller:
            journal.session.caller_id = caller.session.id
            if found := choosing.call_that_began(sent, LoggedExchanges(caller.log)):
                journal.session.caller_seq = caller.log.rounds[found[0]].calls[found[1]].step.seq
        # Its history may be examples, with which every session would begin.
        said = [each.text for exchange in exchanges for each in exchange.given if isinstance(each, UserInput)]
        if len(exchanges) > 1 and said:
            journal.session.title = one_line(said[-1], limits.NAME_CHARS)
        return await self._add(capture, exchanges, journal)

    async def _write(
        self, capture: Capture, lead: Lead, journal: DatabaseJournal, source: DatabaseJournal
    ) -> DatabaseJournal:
        """Adds what is new in a request to a journal. `source` holds the body of the conversation's last request."""
        sent = await capture.sent()
        if journal.log.last_seq >= limits.STEPS_PER_SESSION:
            raise TooLarge(f"Its session has reached the limit of {limits.STEPS_PER_SESSION:,} steps.")
        if journal.log.awaits_response:
            journal.add(TurnError(error="interrupted", message=SERVER_STOPPED))
        capture.follows_named_response = await self._holds_named_response(sent, journal, lead)
        exchanges = joining.added(sent, lead, LoggedExchanges(journal.log))
        if sent.clues.previous_response or sent.clues.is_only_new:
            _carry_system(exchanges[-1], journal.log.rounds[-1].setup.system, source.last_request)
        return await self._add(capture, exchanges, journal)

    async def _add(
        self, capture: Capture, exchanges: list[Exchange], journal: DatabaseJournal
    ) -> DatabaseJournal:
        sent, observer = await capture.sent(), Observer(journal, self.batch.toolsets, capture.started)
        *history, last = exchanges
        for exchange in history:
            await observer.add(replace(exchange, is_inferred=True))
        await observer.ask(last)
        capture.writer = observer
        self.batch.keep(journal)
        self.batch.signs.add(journal.session.id, self._left(sent, sent.signs_when_sent, journal))
        return journal


def _carry_system(exchange: Exchange, system_before: str, body_before: bytes) -> None:
    """Carries the conversation's system prompt over to a request that leaves its history to the server.

    Such a server keeps the system messages, but not the prompt at the top of a request.
    """
    body = json.loads(wire.with_pictures(body_before, {}) or "{}")
    instructions = either(body, *DIALECTS[exchange.preamble.api].messages_reader.system_keys)
    kept = system_before.removeprefix(instructions if isinstance(instructions, str) else "").strip()
    if kept not in exchange.preamble.system:
        system = "\n\n".join(filter(None, [exchange.preamble.system, kept]))
        exchange.preamble = replace(exchange.preamble, system=system)
