"""One round's first half: send the request, and record what the model proposes."""

import asyncio
import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from tools_app import limits
from tools_app.loop.faults import with_call_fault
from tools_app.loop.gates import elapsed_ms
from tools_app.loop.history import Prompt, next_prompt
from tools_app.loop.judging import read_arguments
from tools_app.loop.log import Log
from tools_app.loop.ports import Channel, Environment, Journal, ProposedCall, Provider, Reply, TurnFailure
from tools_app.loop.setup import Setup
from tools_app.loop.steps import FinalAnswer, ModelResponse, Request, Retry, ToolCall, TurnError
from tools_app.schema.strict_json import BadJson

FIRST_BACKOFF_S = 0.5
LONGEST_BACKOFF_S = 8
# With more steps than this, spelling out a request on the event loop would hold up other people's turns.
LONG_HISTORY = 1000


class PendingRequest(NamedTuple):
    """A request that is in the log, and is ready to be sent."""

    provider: Provider
    prompt: Prompt
    body: bytes


async def ask_model(journal: Journal, environment: Environment) -> None:
    if pending := await prepare_request(journal, environment):
        await get_reply(journal, pending)


async def prepare_request(journal: Journal, environment: Environment) -> PendingRequest | None:
    """Adds the request to the log, or the error that prevents one. It has no effect outside the log.

    Returns the request to send, or None after an error or if a person is to write the reply.
    """
    try:
        setup, provider = await environment.current()
        prepare = partial(_prepared, journal.log, setup, provider)
        is_long = journal.log.last_seq > LONG_HISTORY or journal.log.pictures
        prompt, body = await asyncio.to_thread(prepare) if is_long else prepare()
    except TurnFailure as failure:
        journal.add(TurnError(error=failure.code, message=failure.message))
        return None
    add_request(journal, prompt, body)
    return None if journal.log.awaits_reply else PendingRequest(provider, prompt, body)


async def get_reply(journal: Journal, pending: PendingRequest) -> None:
    provider, prompt, body = pending
    attempt = 1
    while True:
        await journal.commit()
        exchange = _Exchange(journal)
        try:
            return await exchange.complete(provider, prompt, body)
        except TurnFailure as failure:
            delay = _retry_delay(failure, attempt, prompt.setup.settings.retries)
            if delay is None:
                return exchange.give_up(failure)
            retry = Retry(
                by="loop", message=failure.message, status=failure.status, attempt=attempt, delay_s=delay
            )
            journal.add(retry, wire=failure.wire or None)
        await journal.commit()
        await asyncio.sleep(delay)
        attempt += 1


def _prepared(log: Log, setup: Setup, provider: Provider) -> tuple[Prompt, bytes]:
    prompt = next_prompt(log, setup)
    _check_sendable(log, prompt)
    return prompt, provider.encode(prompt)


class _Exchange:
    """One attempt at sending a request and recording its reply."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.started = time.perf_counter()
        self.first_token_ms: float | None = None
        self.text: list[str] = []

    async def complete(self, provider: Provider, prompt: Prompt, body: bytes) -> None:
        reply = await provider.send(prompt, body, self._on_delta)
        if len(reply.calls) > limits.CALLS_PER_REPLY:
            message = (
                f"The reply holds {len(reply.calls)} calls; the limit is {limits.CALLS_PER_REPLY}. None ran."
            )
            raise TurnFailure("too_many_calls", message, wire=reply.wire)
        add_reply(self.journal, reply, elapsed_ms(self.started), self.first_token_ms)

    def give_up(self, failure: TurnFailure) -> None:
        partial = "".join(self.text)
        error = TurnError(
            error=failure.code, message=failure.message, status=failure.status, partial_text=partial
        )
        self.journal.add(error, wire=failure.wire or None)

    def _on_delta(self, channel: Channel, text: str) -> None:
        if self.first_token_ms is None:
            self.first_token_ms = elapsed_ms(self.started)
        if channel == "text":
            self.text.append(text)
        self.journal.stream(channel, text)


def add_request(journal: Journal, prompt: Prompt, body: bytes | None) -> None:
    journal.add(_request(journal.log, prompt), wire=body)


def add_reply(
    journal: Journal, reply: Reply, duration_ms: float | None = None, first_token_ms: float | None = None
) -> None:
    response = ModelResponse(
        text=reply.text,
        reasoning=reply.reasoning,
        stop_reason=reply.stop_reason,
        truncated=reply.truncated,
        usage=reply.usage,
        cost_usd=reply.cost_usd,
        duration_ms=duration_ms,
        first_token_ms=first_token_ms,
        native=reply.native,
    )
    journal.add(response, wire=reply.wire or None)
    for call in reply.calls:
        journal.add(
            with_call_fault(tool_call(journal.log, call), journal.log.rounds[-1].setup, journal.controls)
        )
    if not reply.calls:
        journal.add(ending_of(reply))


def tool_call(log: Log, proposed: ProposedCall) -> ToolCall:
    """Builds a proposed call as the next step of `log`.

    Models' ids can be empty or repeated, so it gets one of ours.
    """
    arguments = None
    with suppress(BadJson):
        arguments = read_arguments(proposed.arguments)
    return ToolCall(
        call=f"call{log.last_seq + 1:05}",
        provider_id=proposed.id,
        name=proposed.name,
        raw_arguments=proposed.arguments,
        arguments=arguments,
        injected=proposed.injected,
        replaced=proposed.replaced,
    )


def _check_sendable(log: Log, prompt: Prompt) -> None:
    setup = prompt.setup
    if log.rounds_used >= setup.settings.max_rounds:
        message = (
            f"The model was still calling tools at the limit of {setup.settings.max_rounds} requests a turn."
        )
        raise TurnFailure("max_rounds", message)
    for name, count in Counter(tool.name for tool in setup.tools).items():
        if count > 1:
            raise TurnFailure("setup", f"Two offered tools are named {name}. Untick or rename one.")
    if prompt.forced_tool and not setup.tool(prompt.forced_tool):
        raise TurnFailure("setup", f"Tool choice names {prompt.forced_tool}, which is not offered.")


def _request(log: Log, prompt: Prompt) -> Request:
    previous = log.rounds[-1] if log.rounds else None
    # Compared as text, because the order of a schema's keys matters to a model.
    if previous and (
        previous.setup is prompt.setup or previous.setup.model_dump_json() == prompt.setup.model_dump_json()
    ):
        setup, setup_seq = None, previous.request.setup_seq
    else:
        setup, setup_seq = prompt.setup, log.last_seq + 1
    new_messages = prompt.message_count
    if previous:
        new_messages -= previous.request.messages - bool(previous.setup.system) + bool(prompt.setup.system)
    return Request(
        setup=setup,
        setup_seq=setup_seq,
        tool_choice=prompt.tool_choice,
        messages=prompt.message_count,
        new_messages=new_messages,
        pictures_left_out=prompt.pictures_left_out,
    )


def ending_of(reply: Reply) -> FinalAnswer | TurnError:
    if reply.promised_calls:
        message = f"The model stopped with the reason “{reply.stop_reason}”, but its reply holds no call."
        return TurnError(error="no_call", message=message)
    if reply.text.strip():
        return FinalAnswer(text=reply.text, truncated=reply.truncated)
    if reply.truncated:
        return TurnError(
            error="empty_reply", message="The model reached its output limit before it answered."
        )
    held = "reasoning, but neither" if reply.reasoning.strip() else "neither"
    return TurnError(error="empty_reply", message=f"The model's reply holds {held} text nor a call.")


def _retry_delay(failure: TurnFailure, attempt: int, retries: int) -> float | None:
    if not failure.retryable or attempt > retries:
        return None
    if failure.retry_after_s is not None:
        return failure.retry_after_s if failure.retry_after_s <= limits.RETRY_WAIT_SECONDS else None
    backoff: float = min(FIRST_BACKOFF_S * 2 ** (attempt - 1), LONGEST_BACKOFF_S)
    return round(backoff * random.uniform(0.75, 1), 2)
