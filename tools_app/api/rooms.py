"""The routes for rooms, their guests and their screens."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from tools_app import limits
from tools_app.api.auth import ApiRequest
from tools_app.api.common import Name, OptionalPaging, PageOut, Paging, find, listing, page_of
from tools_app.library.sessions import default_tools
from tools_app.loop.values import Value
from tools_app.models import Room, Workspace
from tools_app.models.room import Slide
from tools_app.refusal import NotFound
from tools_app.runtime.database import in_pool, in_writer
from tools_app.transfer.class_record import record_file
from tools_app.workshops import guests, rooms, screens
from tools_app.workshops.lessons import catalogue
from tools_app.workshops.results import LessonResult, result_of
from tools_app.workshops.standings import LessonState, latest_sessions, standings

router = Router()


def _budget(name: str) -> Any:
    least, most = Room.BUDGETS[name]
    return Field(ge=least, le=most)


Budget = Annotated[int, _budget("tokens_per_room")]


class RoomIn(Value):
    """A room's settings. Whatever is left out keeps its value. A new room gets the example tools and every lesson."""

    name: Name | None = None
    models: list[UUID] | None = None
    tools: list[UUID] | None = None
    lessons: list[str] | None = None
    is_locked: bool | None = None
    requests_per_guest: Budget | None = None
    tokens_per_guest: Budget | None = None
    requests_per_room: Budget | None = None
    tokens_per_room: Budget | None = None
    output_tokens: Annotated[int, _budget("output_tokens")] | None = None

    def apply(self, room: Room) -> "RoomOut":
        host, is_new = room.workspace, room._state.adding
        for slug in set(self.lessons or []) - {*catalogue(), *room.lessons}:
            raise NotFound(f"There is no lesson {slug}.")
        for name, value in self.model_dump(exclude={"models", "tools"}, exclude_none=True).items():
            setattr(room, name, value)
        tools = default_tools(host) if is_new else list(room.tools.all())
        models = [] if is_new else list(room.lent_models.all())
        if self.tools is not None:
            tools = [get_object_or_404(host.tools, id=each) for each in set(self.tools)]
        if self.models is not None:
            models = [get_object_or_404(host.chat_models, id=each) for each in set(self.models)]
        return RoomOut.of(rooms.save(room, tools, models))


class RoomOut(RoomIn):
    id: UUID
    code: str
    on_screen: UUID | None
    step_on_screen: int | None
    slide: Slide | None
    sent_to: str
    requests_used: int
    tokens_used: int
    # A room may have been saved with more than can be set now.
    output_tokens: int
    # Set when the budgets leave a guest too little.
    warning: str | None = None

    @classmethod
    def of(cls, room: Room) -> "RoomOut":
        related = {
            "tools": list(room.tools.values_list("id", flat=True)),
            "models": list(room.lent_models.values_list("id", flat=True)),
            "on_screen": room.on_screen_id,
            "warning": rooms.budget_warning(room) or None,
        }
        return cls.model_validate(
            related | {name: getattr(room, name) for name in cls.model_fields if name not in related}
        )


class JoinIn(Value):
    """A new guest gives a name, and one who comes back their personal code."""

    name: str = ""
    personal_code: str = ""


class ScreenIn(Value):
    """What the screen shows. Whatever is left out stays, but a session starts at its latest step."""

    session: UUID | None = None
    step: Annotated[int, Field(ge=1, le=limits.STEPS_PER_SESSION)] | None = None
    slide: Slide | None = None


class SendIn(Value):
    lesson: str | None


class HandIn(Value):
    is_raised: bool


class GuestOut(BaseModel):
    id: UUID
    name: str
    lesson: str | None
    lessons: dict[str, LessonState]
    passed: int
    stuck: str
    session: UUID | None
    hand_raised: datetime | None
    is_following: bool
    is_signed_in: bool
    requests_used: int
    tokens_used: int
    is_budget_used_up: bool

    @classmethod
    def all_in(cls, room: Room) -> list["GuestOut"]:
        """Returns a room's guests, with those who are stuck first."""
        sessions = latest_sessions(room.guests.all())
        of_guest = ("id", "name", "hand_raised", "requests_used", "tokens_used")
        of_standing = ("passed", "stuck", "is_following", "is_signed_in", "is_budget_used_up")
        return [
            cls(
                **{name: getattr(row.guest, name) for name in of_guest},
                **{name: getattr(row, name) for name in of_standing},
                lesson=row.current,
                lessons=row.lessons,
                session=sessions.get(row.guest.id),
            )
            for row in sorted(standings(room), key=lambda row: not row.stuck)
        ]


@router.get("", response=PageOut[RoomOut])
async def list_rooms(request: ApiRequest, paging: Query[Paging]) -> object:
    rooms.require_host(request.auth)
    return await page_of(request.auth.rooms.all(), paging, RoomOut.of)


@router.post("", response={201: RoomOut})
async def create_room(request: ApiRequest, body: RoomIn) -> object:
    rooms.require_host(request.auth)
    return Status(
        201,
        await in_writer(body.apply, Room(workspace=request.auth, name="Workshop", lessons=list(catalogue()))),
    )


@router.get("/{code}", response=RoomOut)
async def get_room(request: ApiRequest, code: str) -> RoomOut:
    return await in_writer(RoomOut.of, await _room(request, code))


@router.patch("/{code}", response=RoomOut)
async def change_room(request: ApiRequest, code: str, body: RoomIn) -> RoomOut:
    return await in_writer(body.apply, await _room(request, code))


@router.delete("/{code}", response={204: None})
async def delete_room(request: ApiRequest, code: str) -> object:
    await rooms.delete(await _room(request, code))
    return Status(204, None)


@router.post("/{code}/join", auth=None, response={201: dict[str, str]})
async def join_room(request: HttpRequest, code: str, body: JoinIn) -> object:
    address = request.META.get("REMOTE_ADDR", "")
    guest, token = await in_writer(guests.enter, code, address, body.name, body.personal_code)
    answer = {
        "id": str(guest.id),
        "name": guest.name,
        "token": token,
        "personal_code": guests.personal_code(guest),
    }
    return Status(201, answer)


@router.get("/{code}/guests", response=PageOut[GuestOut])
async def list_guests(
    request: ApiRequest, code: str, paging: Query[OptionalPaging], format: Literal["json", "csv"] = "json"
) -> object:
    room = await _room(request, code)
    if format == "csv":
        return (await in_pool(record_file, room)).as_download()
    return listing(paging, await in_pool(GuestOut.all_in, room))


@router.delete("/{code}/guests/{uuid:guest_id}", response={204: None})
async def remove_guest(request: ApiRequest, code: str, guest_id: UUID) -> object:
    await rooms.remove_guest(await _guest(request, code, guest_id))
    return Status(204, None)


@router.post("/{code}/guests/{uuid:guest_id}/renew", response=dict[str, str])
async def renew_personal_code(request: ApiRequest, code: str, guest_id: UUID) -> object:
    """Gives a guest a new personal code, and ends all their tokens."""
    await guests.renew_code(guest := await _guest(request, code, guest_id))
    return {"personal_code": guests.personal_code(guest)}


@router.put("/{code}/guests/{uuid:guest_id}/hand", response={204: None})
async def set_hand(request: ApiRequest, code: str, guest_id: UUID, body: HandIn) -> object:
    """Raises or lowers a hand, for the host or for that guest."""
    guest = request.auth if request.auth.guest_id == guest_id else await _guest(request, code, guest_id)
    await guests.set_hand(guest, body.is_raised)
    return Status(204, None)


@router.get("/{code}/lessons", response=PageOut[LessonResult])
async def list_results(request: ApiRequest, code: str, paging: Query[OptionalPaging]) -> object:
    room = await _room(request, code)
    return listing(
        paging, [await in_pool(result_of, room, lesson) for lesson in rooms.lessons_of(room).values()]
    )


@router.post("/{code}/send", response=RoomOut)
async def send_everyone(request: ApiRequest, code: str, body: SendIn) -> RoomOut:
    await guests.send_everyone(room := await _room(request, code), body.lesson or "")
    return await in_writer(RoomOut.of, room)


@router.put("/{code}/screen", response=RoomOut)
async def put_on_screen(request: ApiRequest, code: str, body: ScreenIn) -> RoomOut:
    room, given = await _room(request, code), body.model_fields_set
    session = await find(screens.showable(room), body.session) if body.session else None
    if "slide" in given:
        await screens.show_slide(room, body.slide)
    if "session" in given:
        await screens.put_on(room, session)
    if "step" in given and not (
        room.on_screen_id and await screens.show_step(room, room.on_screen_id, body.step)
    ):
        raise NotFound("No session with that step is on the screen.", field="step")
    return await in_writer(RoomOut.of, await _room(request, code))


async def _guest(request: ApiRequest, code: str, guest_id: UUID) -> Workspace:
    return await find((await _room(request, code)).guests, guest_id)


async def _room(request: ApiRequest, code: str) -> Room:
    return await in_writer(rooms.hosted, request.auth, code)
