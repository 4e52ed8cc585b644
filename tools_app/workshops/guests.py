"""Being a guest: joining, coming back with a personal code, leaving, and what passes between a guest and the host."""

import secrets
import unicodedata
from itertools import chain, count
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from tools_app import limits
from tools_app.library.examples import add_demo_model
from tools_app.models import Room, SignIn, Tool, Workspace
from tools_app.models.fields import one_line
from tools_app.models.locking import lock
from tools_app.models.room import CODE_ALPHABET
from tools_app.refusal import Conflict, Forbidden, NotFound, Refusal
from tools_app.runtime.access import visitors
from tools_app.runtime.access.rates import Rate
from tools_app.runtime.database import in_writer
from tools_app.runtime.live import relay
from tools_app.workshops import rooms

NAME_CHARS = 40
PERSONAL_CODE_CHARS = 8

# A whole class can be behind one address.
_joins = Rate(limits.JOINS_PER_MINUTE, "joins")


def enter(
    room_code: str, address: str, name: str, typed_code: str, attempt: str = "", may_share_name: bool = True
) -> tuple[Workspace, str]:
    """Lets a guest back in by their personal code, or else adds a new one.

    Returns their workspace and the token that opens it, of which only a digest is kept. `attempt` is a secret that the
    join page made up, so the same page sent twice gives the same guest.
    """
    room = rooms.find(room_code, address)
    if typed_code:
        return _come_back(room, typed_code, address)
    return _join(room, name, address, attempt, may_share_name)


@transaction.atomic
def _join(room: Room, name: str, address: str, attempt: str, may_share_name: bool) -> tuple[Workspace, str]:
    name = one_line(name, NAME_CHARS)
    if not any(unicodedata.category(character)[0] in "LNS" for character in name):
        raise Refusal("Give a name for the host to know you by.", field="name")
    token = salted_hmac(
        "join", f"{room.id} {attempt or secrets.token_hex(32)} {name}", algorithm="sha256"
    ).hexdigest()
    lock(Room.objects.filter(id=room.id))
    if guest := room.guests.filter(sign_ins__key_digest=visitors.digest(token)).first():
        return guest, token
    if room.is_locked:
        raise Forbidden("The host has locked this room. If you were in it, use your personal code.")
    _joins.count(address)
    if room.guests.count() >= limits.GUESTS_PER_ROOM:
        raise Forbidden(f"This room is full: it holds {limits.GUESTS_PER_ROOM:,} guests.")
    if (unique := _unlike_the_others(room, name)) != name and not may_share_name:
        raise Conflict(
            f"{name} is in this room already. If that is you, go on with your personal code, which the host can "
            f"tell you. If not, press Join again to be {unique}."
        )
    guest = room.guests.create(name=unique, sent_to=room.sent_to)
    guest.sign_ins.create(key_digest=visitors.digest(token))
    Tool.objects.bulk_create(
        Tool(workspace=guest, spec=tool.spec, lender=tool, is_example=True).summarize()
        for tool in room.tools.filter(is_gone=False)
    )
    add_demo_model(guest)
    return guest, token


@transaction.atomic
def _come_back(room: Room, typed_code: str, address: str) -> tuple[Workspace, str]:
    """Signs a guest in on another device, also in a locked room."""
    typed = rooms.cleaned(typed_code)
    # So that a code which is being renewed lets nobody in afterwards.
    lock(Room.objects.filter(id=room.id))
    for guest_id, version in room.guests.values_list("id", "code_version"):
        if constant_time_compare(typed, _code(guest_id, version)):
            _joins.count(address)
            guest, token = room.guests.get(id=guest_id), secrets.token_hex(32)
            guest.sign_ins.create(key_digest=visitors.digest(token))
            oldest = guest.sign_ins.order_by("-id").values_list("id", flat=True)[limits.GUEST_SIGN_INS :]
            guest.sign_ins.filter(id__in=list(oldest)).delete()
            return guest, token
    rooms.wrong_codes.count(address)
    raise NotFound(
        "Nobody in this room has that personal code. The host can tell you yours.", field="personal_code"
    )


def personal_code(guest: Workspace) -> str:
    code = _code(guest.id, guest.code_version)
    return f"{code[:4]}-{code[4:]}"


async def renew_code(guest: Workspace) -> None:
    """Gives a guest a new personal code, and signs out all their devices: the old code may have let a stranger in."""

    @transaction.atomic
    def renew() -> None:
        lock(Room.objects.filter(guests=guest))
        Workspace.objects.filter(id=guest.id).update(code_version=F("code_version") + 1)
        guest.sign_ins.all().delete()
        guest.refresh_from_db(fields=["code_version"])

    await in_writer(renew)
    await _check_open_pages(guest)


async def sign_out(guest: Workspace, token: str) -> None:
    """Signs one device out. The guest's work stays."""
    await in_writer(SignIn.objects.filter(guest=guest, key_digest=visitors.digest(token)).delete)
    if not await in_writer(guest.sign_ins.exists):
        await set_hand(guest, is_raised=False)
    await _check_open_pages(guest)


async def set_hand(guest: Workspace, is_raised: bool) -> None:
    """Raises or lowers a guest's hand. One that is up already keeps its place in the queue."""
    row = Workspace.objects.filter(id=guest.id, hand_raised__isnull=is_raised)
    if await in_writer(row.update, hand_raised=timezone.now() if is_raised else None) and guest.room:
        relay.announce_change(guest.id)
        # By the host's id, since the room's would wake every guest's page too.
        relay.announce_change(guest.room.workspace_id)


async def send_everyone(room: Room, slug: str) -> None:
    """Has every guest's page go to a lesson, now or when it is next open. An empty slug calls that off."""
    if slug and slug not in rooms.lessons_of(room):
        raise NotFound("This room has no such lesson.", field="lesson")

    @transaction.atomic
    def send() -> None:
        Room.objects.filter(id=room.id).update(sent_to=slug)
        room.guests.update(sent_to=slug)

    room.sent_to = slug
    await in_writer(send)
    relay.announce_change(room.id)


async def stop_sending(guest: Workspace, slug: str) -> None:
    """Notes that a guest has reached the lesson that they were sent to, or has chosen to stay where they are."""
    if guest.sent_to == slug:
        await in_writer(Workspace.objects.filter(id=guest.id, sent_to=slug).update, sent_to="")
        relay.announce_change(guest.id)


async def note_following(guest: Workspace) -> None:
    await in_writer(Workspace.objects.filter(id=guest.id).update, followed=timezone.now())


async def _check_open_pages(guest: Workspace) -> None:
    """Has every socket that a guest can hold check again whether it is let in."""

    def watched() -> list[UUID]:
        on_screen = Room.objects.filter(guests=guest, on_screen__isnull=False).values_list(
            "on_screen", flat=True
        )
        own = [rows.values_list("id", flat=True) for rows in (guest.sessions, guest.recorders)]
        return [guest.id, *on_screen, *chain(*own)]

    for key in await in_writer(watched):
        relay.announce_change(key)


def _code(guest_id: UUID, version: int) -> str:
    """Derives a personal code from the secret key, so the host can look it up and the database does not hold it."""
    digest = salted_hmac("personal code", f"{guest_id} {version}", algorithm="sha256").digest()
    return "".join(CODE_ALPHABET[byte % len(CODE_ALPHABET)] for byte in digest[:PERSONAL_CODE_CHARS])


def _unlike_the_others(room: Room, name: str) -> str:
    taken = {each.casefold() for each in room.guests.values_list("name", flat=True)}
    numbered = (f"{name} ({number})" for number in count(2))
    return next(each for each in chain([name], numbered) if each.casefold() not in taken)
