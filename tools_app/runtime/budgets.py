"""A lent model's budget. The most that a request could cost is set aside first, so it holds under concurrency."""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction

from tools_app.loop.history import Prompt
from tools_app.loop.ports import OnDelta, Provider, Reply, TurnFailure
from tools_app.loop.setup import Settings
from tools_app.models import Room, Workspace, prepared
from tools_app.models.room import locked_room_with_id
from tools_app.models.workspace import workspace_with_id
from tools_app.runtime.database import in_database

# For a server that reports no usage.
BYTES_PER_TOKEN = 3


def within_budget(settings: Settings, room: Room) -> Settings:
    """Extra JSON could name another model, more choices or a dearer tier."""
    most = min(settings.max_tokens or room.output_tokens, room.output_tokens)
    return settings.model_copy(update={"extra_body": {}, "max_tokens": most})


@dataclass
class Metered:
    provider: Provider
    room_id: UUID
    guest_id: UUID

    def encode(self, prompt: Prompt) -> bytes:
        return self.provider.encode(prompt)

    async def send(self, prompt: Prompt, body: bytes, on_delta: OnDelta) -> Reply:
        # No token is shorter than a byte. A request that is stopped or breaks off is charged all of this.
        reserved = len(body) + (prompt.setup.settings.max_tokens or 0)
        await in_database(self._reserve, reserved)
        try:
            reply = await self.provider.send(prompt, body, on_delta)
        except TurnFailure as failure:
            if failure.code == "unreachable" or (failure.status or 0) >= 400:
                await in_database(self._add, -reserved)
            raise
        written = len(reply.text) + len(reply.reasoning) + sum(len(call.arguments) for call in reply.calls)
        used = reply.usage.input_tokens + reply.usage.output_tokens if reply.usage else 0
        await in_database(self._add, (used or (len(body) + written) // BYTES_PER_TOKEN) - reserved)
        return reply

    @transaction.atomic
    def _reserve(self, tokens: int) -> None:
        # The room's row is the lock for all its guests.
        room, guest = locked_room_with_id.first(self.room_id), workspace_with_id.first(self.guest_id)
        if not room or not guest:
            raise TurnFailure("setup", "The room has closed.")
        spent = {
            f"your {room.requests_per_guest:,} requests": guest.requests_used >= room.requests_per_guest,
            f"your {room.tokens_per_guest:,} tokens": guest.tokens_used + tokens > room.tokens_per_guest,
            f"the room's {room.requests_per_room:,} requests": room.requests_used >= room.requests_per_room,
            f"the room's {room.tokens_per_room:,} tokens": room.tokens_used + tokens > room.tokens_per_room,
        }
        for budget in filter(spent.get, spent):
            message = (
                f"This was not sent, since it could pass {budget}. Use a scripted model, or ask the host."
            )
            raise TurnFailure("budget_exhausted", message)
        self._add(tokens, requests=1)

    @transaction.atomic(savepoint=False)
    def _add(self, tokens: int, requests: int = 0) -> None:
        prepared.increase(Room, self.room_id, tokens_used=tokens, requests_used=requests)
        prepared.increase(Workspace, self.guest_id, tokens_used=tokens, requests_used=requests)
