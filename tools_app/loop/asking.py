"""One round's first half: send the request, and record what the model proposes."""

import asyncio
import random
import re
import time
from collections import Counter
from functools import partial
from typing import NamedTuple

from tools_app import limits
from tools_app.loop.conversation import Reply
from tools_app.loop.faults import with_call_fault
from tools_app.loop.gates import elapsed_ms
from tools_app.loop.history import Prompt, next_prompt
from tools_app.loop.log import Log
from tools_app.loop.ports import Amending, Channel, Environment, Journal, Provider, TurnFailure
from tools_app.loop.setup import Setup
from tools_app.loop.steps import Context, Retry, TurnError
from tools_app.loop.writer import Writer, ending_of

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
        if isinstance(provider, Amending) and (texts := provider.context_due(journal.log, setup)):
            journal.add(Context(texts=texts))
        prepare = partial(_prepared, journal.log, setup, provider)
        is_long = (
            journal.log.last_seq > LONG_HISTORY or journal.log.pictures or isinstance(provider, Amending)
        )
        prompt, body = await asyncio.to_thread(prepare) if is_long else prepare()
    except TurnFailure as failure:
        journal.add(TurnError(error=failure.code, message=failure.message))
        return None
    Writer(journal).add_prompt(prompt, body, **_as_a_rerun(prompt))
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
            is_about_reasoning = failure.status == 400 and re.search("thinking|signature", failure.message)
            if is_about_reasoning and prompt.envelope and prompt.envelope.has_signed_reasoning:
                retry = Retry(by="loop", message=failure.message, status=400, without_reasoning=True)
                return journal.add(retry, wire=failure.wire or None)  # The loop then makes a new request.
            delay = retry_delay(failure, attempt, prompt.setup.settings.retries)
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
    if isinstance(provider, Amending):
        prompt, body = provider.prepare(log, setup)
        _check_sendable(log, prompt)
        return prompt, body
    prompt = next_prompt(log, setup)
    _check_sendable(log, prompt)
    return prompt, provider.encode(prompt)


def _as_a_rerun(prompt: Prompt) -> dict[str, object]:
    """The fields of a request's step that say how it relates to an application's."""
    if not (envelope := prompt.envelope):
        return {"sent_as": "rebuilt"} if prompt.is_rebuilt else {}
    return {"sent_as": "amended"} | {
        name: getattr(envelope, name) for name in ("path", "headers", "unseen", "history")
    }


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
        Writer(self.journal).add_failure(failure, partial_text="".join(self.text))

    def _on_delta(self, channel: Channel, text: str) -> None:
        if self.first_token_ms is None:
            self.first_token_ms = elapsed_ms(self.started)
        if channel == "text":
            self.text.append(text)
        self.journal.stream(channel, text)


def add_reply(
    journal: Journal, reply: Reply, duration_ms: float | None = None, first_token_ms: float | None = None
) -> None:
    """Adds a reply that our loop is to act on, with the session's fault put into a call."""
    spoil = partial(with_call_fault, setup=journal.log.rounds[-1].setup, controls=journal.controls)
    Writer(journal).add_reply(reply, None, duration_ms, first_token_ms, spoil)
    if not reply.calls:
        journal.add(ending_of(reply))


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
    # An application may force a tool that the vendor runs.
    if prompt.forced_tool and not setup.tool(prompt.forced_tool) and not prompt.envelope:
        raise TurnFailure("setup", f"Tool choice names {prompt.forced_tool}, which is not offered.")


def retry_delay(failure: TurnFailure, attempt: int, retries: int) -> float | None:
    """The seconds to wait before a failed request is sent again, or None if it is not to be."""
    if not failure.retryable or attempt > retries:
        return None
    if failure.retry_after_s is not None:
        return failure.retry_after_s if failure.retry_after_s <= limits.RETRY_WAIT_SECONDS else None
    backoff: float = min(FIRST_BACKOFF_S * 2 ** (attempt - 1), LONGEST_BACKOFF_S)
    return round(backoff * random.uniform(0.75, 1), 2)
