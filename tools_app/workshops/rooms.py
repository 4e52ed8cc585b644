"""Opening a room, finding it by its code, and closing it."""

import re
from collections.abc import Sequence
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from tools_app import limits
from tools_app.executors.checks import implementation_of
from tools_app.models import ChatModel, Room, Session, Tool, Workspace
from tools_app.models.locking import lock
from tools_app.questions import asking
from tools_app.refusal import Conflict, Forbidden, NotFound, Refusal
from tools_app.runtime import budgets, runs
from tools_app.runtime.access.rates import Rate
from tools_app.runtime.database import in_writer
from tools_app.runtime.live import relay
from tools_app.trials import batches
from tools_app.workshops.lessons import Lesson, catalogue

# A whole class can be behind one address.
wrong_codes = Rate(limits.WRONG_CODES_PER_MINUTE, "wrong codes")


def require_host(workspace: Workspace) -> None:
    if not workspace.is_host:
        raise Forbidden("Only the host can do that.")
    if not settings.PLAYGROUND_SHARED:
        raise Conflict("Rooms need a shared server. Start it with `serve --shared`.")


def hosted(workspace: Workspace, code: str) -> Room:
    require_host(workspace)
    return get_object_or_404(workspace.rooms, code=cleaned(code))


def budget_warning(room: Room) -> str:
    return budgets.warning(room, room.tools.all()) if room.lent_models.exists() else ""


def lessons_of(room: Room) -> dict[str, Lesson]:
    return {slug: lesson for slug, lesson in catalogue().items() if slug in room.lessons}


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
    wrong_codes.check(address)
    room = Room.objects.filter(code=cleaned(typed_code)).first() if settings.PLAYGROUND_SHARED else None
    if not room:
        wrong_codes.count(address)
        raise NotFound("No room has that code. Check it against the screen.", field="code")
    return room


async def remove_guest(guest: Workspace) -> None:
    room = await in_writer(Room.objects.filter(guests=guest).first)
    await _delete(guest, Workspace.objects.filter(id=guest.id), room)


async def delete(room: Room) -> None:
    await _delete(room, room.guests.all(), room)


async def _delete(row: Room | Workspace, guests: QuerySet[Workspace], room: Room | None) -> None:
    # Every page of a guest's watches the room, and they may be following its screen.
    watched = [room.id, room.on_screen_id] if room else []

    @transaction.atomic
    def delete_rows() -> list[UUID]:
        sessions = Session.objects.filter(workspace__in=guests)
        # Guests last, as a budget and the indexer take them, or the two could deadlock.
        lock(Room.objects.filter(guests__in=guests), sessions, guests)
        deleted = list(sessions.values_list("id", flat=True))
        row.delete()
        return deleted

    session_ids = await in_writer(delete_rows)
    await batches.jobs.sweep()
    await asking.jobs.sweep()
    for session_id in session_ids:
        if run := runs.of(session_id):
            await run.cancel("cancelled")
    for key in filter(None, [*session_ids, *watched]):
        relay.announce_change(key)


def cleaned(code: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", code[:40].upper())
