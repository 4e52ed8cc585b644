"""A lent model's budget. The most that a request could cost is set aside first, so it holds under concurrency."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from django.db import transaction

from tools_app import limits
from tools_app.loop.conversation import Reply
from tools_app.loop.history import Prompt
from tools_app.loop.ports import OnDelta, Provider, TurnFailure
from tools_app.loop.setup import Settings, Setup
from tools_app.loop.steps import Usage
from tools_app.models import Room, Tool, Workspace, prepared
from tools_app.models.room import locked_room_with_id, room_that_lends
from tools_app.models.workspace import workspace_with_id
from tools_app.runtime.database import in_writer
from tools_app.schema.strict_json import size

# What an API's request holds besides the tools' own text, roughly.
BARE_REQUEST_BYTES = 300
BYTES_PER_DEFINITION = 70


def as_lent(setup: Setup, provider: Provider, model_id: UUID, guest: Workspace) -> tuple[Setup, Provider]:
    """Returns a guest's set-up and a lent model's provider, both held to the room's budgets."""
    if not (room := room_that_lends.first(guest.room_id, model_id) if guest.room_id else None):
        raise TurnFailure("setup", "The host no longer lends this model. Choose another and retry.")
    capped = setup.model_copy(update={"settings": within_budget(setup.settings, room)})
    return capped, Metered(provider, room.id, guest.id)


def within_budget(settings: Settings, room: Room) -> Settings:
    """Returns a guest's settings as a lent model may have them, with the reply's length capped.

    Extra JSON is dropped, since it could name a dearer model or tier. So are pictures, which cost more than their size.
    """
    most = min(settings.max_tokens or limits.TOKENS, most_output_tokens(room))
    return settings.model_copy(update={"extra_body": {}, "max_tokens": most, "text_only": True})


def most_output_tokens(room: Room) -> int:
    return min(room.output_tokens, limits.LENT_OUTPUT_TOKENS)


def warning(room: Room, tools: Iterable[Tool]) -> str:
    """Returns a warning if the budgets would refuse a guest's first turn or allow little more, and otherwise ""."""
    definitions = [[tool.name, tool.spec.description, tool.spec.parameters] for tool in tools]
    reserved = (
        size(definitions) + BYTES_PER_DEFINITION * len(definitions) + BARE_REQUEST_BYTES + room.output_tokens
    )
    if not (room.requests_per_guest and room.requests_per_room):
        return "With 0 requests, guests cannot use a lent model."
    if (least := min(room.tokens_per_guest, room.tokens_per_room)) >= 2 * reserved:
        return ""
    return (
        f"{least:,} tokens {'are too few for even one request' if least < reserved else 'may not last one turn'}. "
        f"Each request sets aside about {reserved:,}: its size in bytes with the starter tools, and "
        f"{room.output_tokens:,} for the reply. Allow at least {2 * reserved:,}, or fewer output tokens."
    )


def left_for(guest: Workspace, room: Room) -> dict[str, int]:
    """The requests and the tokens that a guest can still use, within their own budget and the room's."""
    requests = min(room.requests_per_guest - guest.requests_used, room.requests_per_room - room.requests_used)
    tokens = min(room.tokens_per_guest - guest.tokens_used, room.tokens_per_room - room.tokens_used)
    return {"requests": max(requests, 0), "tokens": max(tokens, 0)}


def is_used_up(used: Room | Workspace, requests: int, tokens: int) -> bool:
    """Whether a budget has no request left, or too few tokens for the request that it last refused, or for any."""
    return used.requests_used >= requests or tokens - used.tokens_used < max(
        used.tokens_refused, BARE_REQUEST_BYTES
    )


@dataclass
class Metered:
    """A provider whose every request is charged to a guest's and a room's budgets."""

    provider: Provider
    room_id: UUID
    guest_id: UUID

    def encode(self, prompt: Prompt) -> bytes:
        return self.provider.encode(prompt)

    async def send(self, prompt: Prompt, body: bytes, on_delta: OnDelta) -> Reply:
        ask = partial(self.provider.send, prompt, body, on_delta)
        meter = Meter(self.room_id, self.guest_id)
        return await meter.charge(ask, len(body), prompt.setup.settings.max_tokens or 0)


@dataclass
class Meter:
    """Charges a request to the budgets: it reserves the most that it could cost, and then settles for what it used."""

    room_id: UUID
    guest_id: UUID

    async def charge(
        self, ask: Callable[[], Awaitable[Reply]], input_bytes: int, output_tokens: int
    ) -> Reply:
        # No token is shorter than a byte. A request that is stopped or breaks off is charged all of this.
        reserved = input_bytes + output_tokens
        if reason := await in_writer(self._reserve, reserved):
            message = f"This was not sent: {reason}. Choose another model, or ask the host."
            raise TurnFailure("budget_exhausted", message)
        try:
            reply = await ask()
        except TurnFailure as failure:
            status, is_unreachable = failure.status or 0, failure.code == "unreachable"
            # A server that is down or busy is asked again, and that is not the guest's doing.
            is_servers_fault = is_unreachable or failure.retryable or status >= 500 or status == 429
            if is_servers_fault or status >= 400:
                tokens = reserved if is_unreachable or status >= 400 else 0
                await in_writer(self._add, -tokens, requests=-is_servers_fault)
            raise
        # A count that the server leaves out is charged as reserved: a reply's text does not show its reasoning.
        usage = reply.usage or Usage()
        used = (usage.input_tokens or input_bytes) + (usage.output_tokens or output_tokens)
        await in_writer(self._add, used - reserved)
        return reply

    @transaction.atomic
    def _reserve(self, tokens: int) -> str:
        """Sets tokens and one request aside. Returns why it cannot, or else ""."""
        # The room's row is the lock for all its guests.
        room, guest = locked_room_with_id.first(self.room_id), workspace_with_id.first(self.guest_id)
        if not room or not guest:
            raise TurnFailure("setup", "The room has closed.")
        for whose, used, requests, allowed in (
            ("your", guest, room.requests_per_guest, room.tokens_per_guest),
            ("the room's", room, room.requests_per_room, room.tokens_per_room),
        ):
            if used.requests_used >= requests:
                return f"{whose} {requests:,} requests are used up"
            left = max(allowed - used.tokens_used, 0)
            if used.tokens_refused != (refused := tokens if left < tokens else 0):
                prepared.update(type(used), {"id": used.id}, {"tokens_refused": refused})
            if refused:
                return (
                    f"it could take {tokens:,} tokens (its size in bytes, and the longest reply allowed), "
                    f"and {left:,} of {whose} {allowed:,} tokens are left"
                )
        self._add(tokens, requests=1)
        return ""

    @transaction.atomic(savepoint=False)
    def _add(self, tokens: int, requests: int = 0) -> None:
        prepared.increase(Room, self.room_id, tokens_used=tokens, requests_used=requests)
        prepared.increase(Workspace, self.guest_id, tokens_used=tokens, requests_used=requests)
