"""Opening a room, joining it, its screen, and closing it."""

import re
import secrets
import unicodedata
from collections.abc import Sequence
from itertools import chain, count
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils.crypto import salted_hmac

from tools_app import limits
from tools_app.executors.checks import implementation_of
from tools_app.library.examples import add_demo_model
from tools_app.models import ChatModel, Room, Session, Tool, Workspace
from tools_app.models.fields import one_line
from tools_app.models.locking import lock
from tools_app.refusal import Conflict, Forbidden, NotFound, Refusal
from tools_app.runtime import budgets, runs
from tools_app.runtime.access import visitors
from tools_app.runtime.access.rates import Rate
from tools_app.runtime.database import in_writer
from tools_app.runtime.live import relay
from tools_app.trials import batches

NAME_CHARS = 40

# A whole class can be behind one address.
_joins = Rate(limits.JOINS_PER_MINUTE, "joins")
_wrong_codes = Rate(limits.WRONG_CODES_PER_MINUTE, "wrong codes")


def require_host(workspace: Workspace) -> None:
    if not workspace.is_host:
        raise Forbidden("Only the host can do that.")
    if not settings.PLAYGROUND_SHARED:
        raise Conflict("Rooms need a shared server. Start it with `serve --shared`.")


def hosted(workspace: Workspace, code: str) -> Room:
    require_host(workspace)
    return get_object_or_404(workspace.rooms, code=_cleaned(code))


def budget_warning(room: Room) -> str:
    return budgets.warning(room, room.tools.all()) if room.lent_models.exists() else ""


def showable(room: Room) -> QuerySet[Session]:
    return Session.objects.filter(Q(workspace=room.workspace_id) | Q(workspace__room=room))


@transaction.atomic
def save(room: Room, tools: Sequence[Tool], models: Sequence[ChatModel]) -> Room:
    for tool in tools:
        if implementation_of(tool.spec).started_source:
            flag = "code from --tools" if tool.kind == "project" else "a server from --mcp-config"
            raise Refusal(f"{tool.name} uses {flag}, which guests cannot use.", field="tools")
    if len(tools) > limits.GUEST_ROWS["tools"] // 2:
        raise Refusal(f"A room starts with at most {limits.GUEST_ROWS['tools'] // 2} tools.", field="tools")
    room.save(update_fields=None if room._state.adding else ["name", "is_locked", "lessons", *Room.BUDGETS])
    room.tools.set(tools)
    room.lent_models.set(models)
    return room


def find(typed_code: str, address: str) -> Room:
    _wrong_codes.check(address)
    room = Room.objects.filter(code=_cleaned(typed_code)).first() if settings.PLAYGROUND_SHARED else None
    if not room:
        _wrong_codes.count(address)
        raise NotFound("No room has that code. Check it against the screen.", field="code")
    return room


@transaction.atomic
def join(room: Room, name: str, address: str, attempt: str = "") -> tuple[Workspace, str]:
    """Adds a guest to a room. Returns their workspace and the token that opens it, of which only a digest is kept.

    `attempt` is a secret that the join page made up, so the same page sent twice gives the same guest.
    """
    name = one_line(name, NAME_CHARS)
    if not any(unicodedata.category(character)[0] in "LNS" for character in name):
        raise Refusal("Give a name for the host to know you by.", field="name")
    token = salted_hmac(
        "join", f"{room.id} {attempt or secrets.token_hex(32)} {name}", algorithm="sha256"
    ).hexdigest()
    lock(Room.objects.filter(id=room.id))
    if guest := room.guests.filter(token_digest=visitors.digest(token)).first():
        return guest, token
    if room.is_locked:
        raise Forbidden("The host has locked this room.")
    _joins.count(address)
    if room.guests.count() >= limits.GUESTS_PER_ROOM:
        raise Forbidden(f"This room is full: it holds {limits.GUESTS_PER_ROOM:,} guests.")
    guest = room.guests.create(name=_unlike_the_others(room, name), token_digest=visitors.digest(token))
    Tool.objects.bulk_create(
        Tool(workspace=guest, spec=tool.spec, lender=tool, is_example=True).summarize()
        for tool in room.tools.filter(is_gone=False)
    )
    add_demo_model(guest)
    return guest, token


async def put_on_screen(room: Room, session: Session | None) -> None:
    before, room.on_screen = room.on_screen_id, session
    await in_writer(room.save, update_fields=["on_screen"])
    for session_id in filter(None, {before, room.on_screen_id}):
        relay.announce_change(session_id)


async def remove_guest(guest: Workspace) -> None:
    room = await in_writer(Room.objects.filter(guests=guest).first)
    await _delete(guest, Workspace.objects.filter(id=guest.id))
    # They may be following it.
    if room and room.on_screen_id:
        relay.announce_change(room.on_screen_id)


async def delete(room: Room) -> None:
    await put_on_screen(room, None)
    await _delete(room, room.guests.all())


async def _delete(row: Room | Workspace, guests: QuerySet[Workspace]) -> None:
    @transaction.atomic
    def delete_rows() -> list[UUID]:
        sessions = Session.objects.filter(workspace__in=guests)
        # Guests last, as a budget and the indexer take them, or the two could deadlock.
        lock(Room.objects.filter(guests__in=guests), sessions, guests)
        deleted = list(sessions.values_list("id", flat=True))
        row.delete()
        return deleted

    session_ids = await in_writer(delete_rows)
    await batches.sweep()
    for session_id in session_ids:
        if run := runs.of(session_id):
            await run.cancel("cancelled")
        relay.announce_change(session_id)


def _unlike_the_others(room: Room, name: str) -> str:
    taken = {each.casefold() for each in room.guests.values_list("name", flat=True)}
    numbered = (f"{name} ({number})" for number in count(2))
    return next(each for each in chain([name], numbered) if each.casefold() not in taken)


def _cleaned(code: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", code[:40].upper())
