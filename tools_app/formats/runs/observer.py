"""Takes an observed run to the writer. It pairs results with their calls and validates calls, and runs nothing."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import ValidationError

from tools_app import limits
from tools_app.apis.reading import values
from tools_app.formats.runs.toolsets import Definitions, Toolsets
from tools_app.loop import results
from tools_app.loop.conversation import Reply, Result, UserInput
from tools_app.loop.exchanges import Exchange, Preamble
from tools_app.loop.ports import QUEUED, Journal
from tools_app.loop.rounds import Call
from tools_app.loop.setup import ModelSpec, Settings, Setup
from tools_app.loop.steps import (
    CallError,
    Context,
    Retry,
    StrayResult,
    ToolResult,
    TurnError,
    Unfinished,
    UserMessage,
)
from tools_app.loop.writer import Writer, ending_of
from tools_app.refusal import TooLarge
from tools_app.schema.strict_json import dumps

NO_OPENING = "[The transcript starts with the model.]"
UNSEEN_OPENING = "[The server keeps the start of this conversation.]"


class Observer:
    """Adds exchanges to a journal as steps. It goes on from what that holds, so a run can be written in pieces."""

    def __init__(self, journal: Journal, toolsets: Toolsets, started: datetime | None = None) -> None:
        """Given the time at which the run `started`, steps take their times from the exchanges, and not from now."""
        self.journal, self._toolsets, self._writer = journal, toolsets, Writer(journal, started)
        self._preamble: Preamble | None = None
        self._definitions = Definitions()
        self._new_messages = 0
        self.notes: dict[str, str] = {}

    async def add(self, exchange: Exchange) -> None:
        if self.journal.log.last_seq > limits.STEPS_PER_SESSION:
            raise TooLarge(
                f"The transcript makes more than {limits.STEPS_PER_SESSION:,} steps. Import a part of it."
            )
        if exchange.was_asked:
            await self.setup(exchange.preamble)
        elif exchange.reply or exchange.failure:
            await self.ask(exchange)
        else:
            self._give(exchange)
        await self.answer(exchange)

    def add_results(self, given: list[UserInput | Result]) -> list[Result]:
        """Adds the results that open calls await, and returns the others. The round stays open for more."""
        return [each for each in given if isinstance(each, Result) and not self._add_result(each)]

    def _give(self, exchange: Exchange) -> None:
        """Adds the results and messages that a request brings. Results go first, since a message closes the round."""
        given = exchange.given
        strays = self.add_results(given)
        if exchange.is_prompted:
            self.close_round(exchange)
        for result in strays:
            self._open(exchange)
            named = {"provider_id": result.id, "name": result.name, "content": result.content}
            marks = {
                "call_unseen": exchange.follows_unseen or result.call_unseen,
                "is_update": result.is_update,
            }
            self._writer.add(StrayResult(**named, **marks, pictures=result.pictures), result.at)
        for said in given:
            if isinstance(said, UserInput):
                self._writer.add_message(said)
        if exchange.context:
            self._open(exchange)
            self._writer.add(Context(texts=exchange.context))
        self._new_messages += exchange.new_messages

    async def ask(self, exchange: Exchange) -> None:
        log = self.journal.log
        follows_failure = not exchange.given and any(isinstance(each, TurnError) for each in log.steps[-1:])
        self._give(exchange)
        self.close_round(exchange)
        self._open(exchange)
        if follows_failure or exchange.is_repeat:
            self._writer.add(Retry(by="application"), exchange.started)
        previous = log.rounds[-1] if log.rounds else None
        setup = (
            previous.setup
            if previous and exchange.preamble == self._preamble
            else await self.setup(exchange.preamble)
        )
        new_messages = self._new_messages + (bool(previous.response) if previous else bool(setup.system))
        before = previous.request.messages if previous else 0
        if exchange.messages_kept is not None:
            before, new_messages = bool(setup.system) + exchange.messages_kept, self._new_messages
        self._writer.add_request(
            setup,
            exchange.started,
            exchange.wire,
            tool_choice=setup.settings.tool_choice,
            messages=before + new_messages,
            new_messages=new_messages,
            imported=True,
            unseen=exchange.unseen,
            inferred=exchange.is_inferred,
            answerer=exchange.answerer,
            history=exchange.history,
            path=exchange.path,
            headers=exchange.headers,
        )
        self._new_messages = 0

    async def answer(self, exchange: Exchange) -> None:
        if (failure := exchange.failure) and failure.code == QUEUED:
            self._writer.add(Unfinished(is_queued=True), exchange.ended, failure.wire)
        elif failure:
            self._writer.add_failure(failure, exchange.ended, exchange.partial_text)
        elif exchange.reply:
            await self._add_reply(exchange, exchange.reply)

    def close_round(self, following: Exchange | None = None) -> None:
        holder = "next request" if following and following.answerer else "transcript"
        for call in self.journal.log.open_calls:
            missing = results.failure(call, "interrupted", f"the {holder} holds no result for this call")
            self._writer.add(missing.model_copy(update={"imported": True}))

    async def setup(self, preamble: Preamble) -> Setup:
        self._preamble, self._definitions = preamble, await self._toolsets.of(preamble.tools)
        self.notes |= self._definitions.left_out
        settings, others = split_options(preamble.options)
        for unfit in sorted(others.keys() & Settings.model_fields.keys()):
            value = dumps(others[unfit])[: limits.NAME_CHARS]
            self.notes[f"setting {unfit}"] = (
                f"The setting {unfit} is {value}, which we cannot use. A rerun leaves it out."
            )
        name = preamble.model[: limits.NAME_CHARS]
        model = ModelSpec(
            name=preamble.stand_in or name or "an unnamed model",
            api=preamble.api,
            base_url=preamble.base_url,
            model=name,
            options=others,
        )
        return Setup(model=model, tools=self._definitions.tools, system=preamble.system, settings=settings)

    async def _add_reply(self, exchange: Exchange, reply: Reply) -> None:
        if len(reply.calls) > limits.CALLS_PER_REPLY:
            raise TooLarge(
                f"A reply holds {len(reply.calls):,} calls; the limit is {limits.CALLS_PER_REPLY}."
            )
        took = _milliseconds(exchange.started, exchange.ended)
        # Its own shape is in the wire body, where there is one.
        self._writer.add_reply(replace(reply, native=None), exchange.ended, took, exchange.first_token_ms)
        for call in () if exchange.is_blank else self.journal.log.open_calls:
            if verdict := await self._definitions.verdict_on(call):
                self._writer.add(verdict)
        # In a file, a reply may be empty only because its words were not kept.
        is_ending = reply.text.strip() or (exchange.answerer and not reply.has_other_parts)
        if is_ending and not (reply.calls or exchange.is_for_summary or reply.stop_reason == "pause_turn"):
            self._writer.add(ending_of(reply))

    def _add_result(self, result: Result) -> bool:
        if not (call := self._asker_of(result)):
            return False
        # A file that times only messages gives the wait from the call to its result.
        asked = call.round.response.at if call.round.response and self._writer.clock else None
        step = ToolResult(
            call=call.id,
            content=result.content,
            error=_error(result),
            imported=True,
            lacks_call=result.lacks_call,
            pictures=result.pictures,
            duration_ms=_milliseconds(result.started or asked, result.at),
        )
        self._writer.add(step, result.at)
        return True

    def _asker_of(self, result: Result) -> Call | None:
        """The open call that a result answers: by id or, where either side has none, by name and then by position."""
        calls = self.journal.log.open_calls
        by_id = [call for call in calls if result.id and call.step.provider_id == result.id]
        unnumbered = [call for call in calls if not (result.id and call.step.provider_id)]
        return next(iter(by_id or [call for call in unnumbered if result.name in ("", call.step.name)]), None)

    def _open(self, exchange: Exchange) -> None:
        if not self.journal.log.steps:
            self._writer.add(UserMessage(text=UNSEEN_OPENING if exchange.follows_unseen else NO_OPENING))


def _milliseconds(start: datetime | None, end: datetime | None) -> float | None:
    """The time from start to end, or None if unknown. Equal times count as unknown: the clock was too coarse."""
    return round((end - start) / timedelta(milliseconds=1), 1) if start and end and start < end else None


def split_options(options: str) -> tuple[Settings, dict[str, object]]:
    """Splits a request's options into our `Settings` and those that do not fit them."""
    fitting, others = {}, json.loads(options or "{}")
    for name in others.keys() & Settings.model_fields.keys():
        with suppress(ValidationError):
            Settings.model_validate({name: others[name]})
            fitting[name] = others.pop(name)
    return Settings.model_validate(fitting), others


def _error(result: Result) -> CallError | None:
    """A result's error code, if any. Two of the APIs have no flag, so an `error` in the content counts too."""
    content = values.decoded(result.content) if '"error"' in result.content else None
    says_so = (
        isinstance(content, dict) and content.get("error") and content.keys() <= {"error", "message", "code"}
    )
    return result.error or ("tool_error" if says_so or result.is_error else None)
