"""Writes a conversation's parts to a journal as steps, for our loop, a trial's case and observed runs alike."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from tools_app.loop.conversation import ProposedCall, Reply, UserInput
from tools_app.loop.history import Prompt
from tools_app.loop.judging import read_arguments
from tools_app.loop.log import Log
from tools_app.loop.ports import Journal, TurnFailure
from tools_app.loop.setup import Setup, full_name
from tools_app.loop.steps import FinalAnswer, ModelResponse, Request, Step, ToolCall, TurnError, UserMessage
from tools_app.schema.strict_json import BadJson


class Writer:
    def __init__(self, journal: Journal, started: datetime | None = None) -> None:
        """Given the time at which a run `started`, steps take the times that they are given, and not the present."""
        self.journal, self.clock = journal, started

    def add(self, step: Step, at: datetime | None = None, wire: bytes | None = None) -> None:
        """Adds a step. With a clock, one that has no time of its own takes the latest so far."""
        if self.clock:
            self.clock = max(self.clock, at or self.clock)
            step = step.model_copy(update={"at": at or self.clock})
        self.journal.add(step, wire or None)

    def add_message(self, said: UserInput) -> None:
        self.add(UserMessage(text=said.text, pictures=said.pictures), said.at)

    def add_request(
        self, setup: Setup, at: datetime | None = None, wire: bytes | None = None, **fields: Any
    ) -> None:
        """Adds a request with these fields. It holds its set-up only if the request before had another."""
        log = self.journal.log
        if log.rounds and _is_same(log.rounds[-1].setup, setup):
            self.add(Request(setup_seq=log.rounds[-1].request.setup_seq, **fields), at, wire)
        else:
            self.add(Request(setup=setup, setup_seq=log.last_seq + 1, **fields), at, wire)

    def add_prompt(self, prompt: Prompt, wire: bytes | None = None, **fields: Any) -> None:
        """Adds the request for a prompt that holds the log's whole conversation."""
        new_messages = prompt.message_count
        for last in self.journal.log.rounds[-1:]:
            new_messages -= last.request.messages - bool(last.setup.system) + bool(prompt.setup.system)
        self.add_request(
            prompt.setup,
            wire=wire,
            tool_choice=prompt.tool_choice,
            messages=prompt.message_count,
            new_messages=max(new_messages, 0),
            pictures_left_out=prompt.pictures_left_out,
            **fields,
        )

    def add_reply(
        self,
        reply: Reply,
        at: datetime | None = None,
        duration_ms: float | None = None,
        first_token_ms: float | None = None,
        spoil: Callable[[ToolCall], ToolCall] = lambda call: call,
    ) -> None:
        """Adds a reply and its calls. Whether it ends the turn is for the caller to say."""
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
            pictures=reply.pictures,
            vendor_tools=reply.vendor_tools,
        )
        self.add(response, at, reply.wire)
        for call in reply.calls:
            self.add(spoil(tool_call(self.journal.log, call)))

    def add_failure(self, failure: TurnFailure, at: datetime | None = None, partial_text: str = "") -> None:
        error = TurnError(
            error=failure.code, message=failure.message, status=failure.status, partial_text=partial_text
        )
        self.add(error, at, failure.wire)


def tool_call(log: Log, proposed: ProposedCall) -> ToolCall:
    """Builds a proposed call as the next step of `log`.

    Models' ids can be empty or repeated, so it gets one of ours.
    """
    arguments = None
    with suppress(BadJson):
        arguments = read_arguments(proposed.arguments)
    in_full = full_name(proposed.namespace, proposed.name)
    return ToolCall(
        call=f"call{log.last_seq + 1:05}",
        provider_id=proposed.id,
        name=in_full
        if proposed.namespace and log.rounds and log.rounds[-1].setup.tool(in_full)
        else proposed.name,
        raw_arguments=proposed.arguments,
        arguments=arguments,
        injected=proposed.injected,
        replaced=proposed.replaced,
    )


def ending_of(reply: Reply) -> FinalAnswer | TurnError:
    """The step with which a reply that has no calls ends its turn."""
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


def _is_same(first: Setup, second: Setup) -> bool:
    # Compared as text, because the order of a schema's keys matters to a model.
    return first is second or (
        first.system == second.system and first.model_dump_json() == second.model_dump_json()
    )
