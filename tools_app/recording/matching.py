"""Finds the session that a request goes on in, and writes the request and its reply there."""

import asyncio
import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from uuid import UUID

from django.conf import settings

from tools_app import limits
from tools_app.apis import prices
from tools_app.formats.runs import joining
from tools_app.formats.runs.observer import Observer
from tools_app.formats.runs.sent import LATEST, Lead, SentRequest, Sign
from tools_app.loop import wire
from tools_app.loop.conversation import UserInput
from tools_app.loop.exchanges import Exchange
from tools_app.loop.ports import TurnFailure
from tools_app.loop.setup import OfferedTool
from tools_app.loop.steps import TurnError
from tools_app.models.fields import one_line
from tools_app.recording.capture import Capture
from tools_app.recording.signs import SignedStep, digest
from tools_app.recording.write_batch import WriteBatch
from tools_app.refusal import TooLarge
from tools_app.runtime.actions import SERVER_STOPPED
from tools_app.runtime.journal import DatabaseJournal

# Longer than the lease of a worker that has died with a request in hand.
LONGEST_WAIT = timedelta(seconds=20)
# A first request that is sent again later than this after it failed is a new run of the program.
LONGEST_RETRY = timedelta(seconds=limits.RETRY_WAIT_SECONDS)
MOST_CANDIDATES = 50
# The two that most requests get no further than.
LEADS_LOOKED_UP_FIRST = 2


@dataclass
class SessionMatcher:
    """Matches the requests of one batch to sessions, by the signs that those have left."""

    batch: WriteBatch
    # The sessions whose requests are under way in this process.
    held: Collection[UUID]

    async def look_ahead(self, requests: list[SentRequest]) -> None:
        """Reads the requests' likeliest signs and sessions in two goes, so that each need not wait for its own."""
        signs = [
            sign
            for sent in requests
            for sign in self._digests(sent, (lead.sign for lead in sent.leads[:LEADS_LOOKED_UP_FIRST]))
        ]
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
        tools = (await self.batch.toolsets.of(sent.last.preamble.tools)).tools
        is_held_up, may_wait = False, capture.age < LONGEST_WAIT
        for lead in sent.leads:
            if not lead.is_sure and (is_held_up or not may_guess):
                return None
            for holder in await self._holders(sent, lead):
                if not (journal := await self.batch.journal_of(holder.session_id)):
                    continue
                if lead.kind == "response" and not self._ends_at(journal, holder):
                    if sent.clues.conversation or (is_held_up and sent.retries):
                        continue
                    return await self._write(capture, sent, lead, self._branch(journal, holder.seq), journal)
                if self._is_busy(journal):
                    is_own = bool(sent.retries) or not sent.is_opening
                    is_held_up |= lead.kind == "name" or (is_own and may_wait)
                elif lead.kind == "name" and joining.is_aside(sent, tools, journal.log):
                    return await self._begin(capture, sent, beside=journal.session.id)
                elif lead.kind == "past":
                    if going_on := self._journal_for_rewind(journal, sent, tools):
                        return await self._write(capture, sent, lead, going_on, journal)
                elif lead.kind != "sent" or _is_retry(capture, sent, journal):
                    return await self._write(capture, sent, lead, journal, journal)
        if is_held_up or not (may_guess or (sent.is_opening and not sent.retries)):
            return None
        return await self._begin(capture, sent)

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
            failure = TurnFailure(
                "too_many_calls", f"{refusal.message} They were passed on, and not recorded."
            )
            await capture.writer.answer(exchange := replace(exchange, reply=None, failure=failure))
        self.batch.note_outcome(exchange.failure.message if exchange.failure else "")
        if exchange.reply:
            self.batch.signs.replace(
                session_id, self._left(sent, sent.signs_when_answered(exchange.reply), journal)
            )
            lasting = self._digests(sent, sent.lasting_signs(exchange.reply))
            self.batch.signs.add(session_id, lasting, journal.log.last_seq)

    def _left(self, sent: SentRequest, signs: list[Sign], journal: DatabaseJournal) -> list[int]:
        """Returns the digests of the signs that a request leaves on its session.

        A session beside the one that has the conversation's name does not take that over.
        """
        return self._digests(
            sent, (each for each in signs if each != LATEST or not journal.session.caller_id)
        )

    def _digests(self, sent: SentRequest, signs: Iterable[Sign]) -> list[int]:
        return [digest(self.batch.recorder.id, sent.clues.conversation, *sign) for sign in signs]

    async def _holders(self, sent: SentRequest, lead: Lead) -> list[SignedStep]:
        [sign] = self._digests(sent, [lead.sign])
        if not self.batch.signs.is_looked_up(sign):
            await self.batch.signs.look_up(self._digests(sent, (each.sign for each in sent.leads)))
        holders = self.batch.signs.holders(sign)
        # Sessions with the same whole history are interchangeable. Among others, a guess could mix two people up.
        is_whole = lead.kind == "history" and lead.new_from == len(sent.exchanges) - 1
        return holders[:MOST_CANDIDATES] if lead.is_sure or is_whole or len(holders) == 1 else []

    def _is_busy(self, journal: DatabaseJournal) -> bool:
        """Whether the session's last request is still under way.

        A lone worker knows that a request which it does not hold was lost in a crash.
        """
        return journal.log.awaits_response and (bool(settings.REDIS_URL) or journal.session.id in self.held)

    def _ends_at(self, journal: DatabaseJournal, holder: SignedStep) -> bool:
        answered = joining.last_answered(journal.log)
        return bool(answered and answered.request.seq < holder.seq) and not self._is_busy(journal)

    async def _holds_named_response(self, sent: SentRequest, journal: DatabaseJournal, lead: Lead) -> bool:
        """Whether the session ends with the response that the request's `previous_response_id` names.

        A retry is found by another lead than the response that it names.
        """
        if lead.kind == "response" or not sent.clues.previous_response:
            return lead.kind == "response"
        holders = await self._holders(sent, next(each for each in sent.leads if each.kind == "response"))
        return lead.kind == "sent" and bool(holders) and bool(joining.last_answered(journal.log))

    def _journal_for_rewind(
        self, journal: DatabaseJournal, sent: SentRequest, tools: list[OfferedTool]
    ) -> DatabaseJournal | None:
        """Returns the journal for a request that goes back to an earlier point of a session, if it fits there.

        That is the session itself, or a fork if this may be someone else who starts from the same history.
        """
        log = journal.log
        if not (round_ := joining.round_before(sent, log)):
            return None
        if not log.open_calls and (
            sent.clues.conversation or joining.skips_only_side_rounds(sent, tools, round_, log)
        ):
            return journal
        return None if sent.clues.conversation else self._branch(journal, joining.end_of_reply(round_, log))

    def _branch(self, parent: DatabaseJournal, last_seq: int) -> DatabaseJournal:
        journal = self.batch.new_journal()
        journal.session.parent_id, journal.session.inherited_seq = parent.session.id, last_seq
        for step in parent.log.steps[:last_seq]:
            journal.add(step)
        return journal

    async def _begin(
        self, capture: Capture, sent: SentRequest, beside: UUID | None = None
    ) -> DatabaseJournal:
        journal, exchanges = self.batch.new_journal(), joining.opening(sent)
        journal.session.caller_id = beside
        # Its history may be examples, with which every session would begin.
        said = [each.text for exchange in exchanges for each in exchange.given if isinstance(each, UserInput)]
        if len(exchanges) > 1 and said:
            journal.session.title = one_line(said[-1], limits.NAME_CHARS)
        return await self._add(capture, sent, exchanges, journal)

    async def _write(
        self,
        capture: Capture,
        sent: SentRequest,
        lead: Lead,
        journal: DatabaseJournal,
        source: DatabaseJournal,
    ) -> DatabaseJournal:
        """Adds what is new in a request to a journal. `source` holds the body of the conversation's last request."""
        if journal.log.last_seq >= limits.STEPS_PER_SESSION:
            raise TooLarge(f"Its session has reached the limit of {limits.STEPS_PER_SESSION:,} steps.")
        if journal.log.awaits_response:
            journal.add(TurnError(error="interrupted", message=SERVER_STOPPED))
        capture.follows_named_response = await self._holds_named_response(sent, journal, lead)
        exchanges = joining.added(sent, lead, journal.log)
        if sent.clues.previous_response or sent.clues.is_only_new:
            _carry_system(exchanges[-1], journal.log.rounds[-1].setup.system, source.last_request)
        return await self._add(capture, sent, exchanges, journal)

    async def _add(
        self, capture: Capture, sent: SentRequest, exchanges: list[Exchange], journal: DatabaseJournal
    ) -> DatabaseJournal:
        writer = Observer(journal, self.batch.toolsets, capture.started)
        *history, last = exchanges
        for exchange in history:
            await writer.add(replace(exchange, is_inferred=True))
        await writer.ask(last)
        capture.writer = writer
        self.batch.keep(journal)
        self.batch.signs.add(journal.session.id, self._left(sent, sent.signs_when_sent, journal))
        return journal


def _is_retry(capture: Capture, sent: SentRequest, journal: DatabaseJournal) -> bool:
    """Whether a request is a retry, given that the session's last request was the same and failed.

    For a first request, that session could be anyone's.
    """
    if not sent.is_opening or sent.clues.conversation or sent.retries:
        return True
    return sent.retries is None and capture.started - journal.log.steps[-1].at < LONGEST_RETRY


def _carry_system(exchange: Exchange, system_before: str, body_before: bytes) -> None:
    """Carries the conversation's system prompt over to a request that leaves its history to the server.

    Such a server keeps the system messages, but not the `instructions`.
    """
    instructions = json.loads(wire.with_pictures(body_before, {}) or "{}").get("instructions")
    kept = system_before.removeprefix(instructions if isinstance(instructions, str) else "").strip()
    if kept not in exchange.preamble.system:
        system = "\n\n".join(filter(None, [exchange.preamble.system, kept]))
        exchange.preamble = replace(exchange.preamble, system=system)
