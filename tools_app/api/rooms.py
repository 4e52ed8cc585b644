"""The routes for rooms, their guests and their screens."""

from typing import Annotated, Any
from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from tools_app.api.auth import ApiRequest
from tools_app.api.common import Name, OptionalPaging, PageOut, Paging, find, listing, page_of
from tools_app.library.sessions import default_tools
from tools_app.loop.values import Value
from tools_app.models import Room, Session
from tools_app.refusal import NotFound
from tools_app.runtime.database import in_pool, in_writer
from tools_app.workshops import rooms
from tools_app.workshops.lessons import catalogue
from tools_app.workshops.standings import standings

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
        for name, value in self.model_dump(exclude={"models", "tools"}, exclude_none=True).items():
            setattr(room, name, value)
        for slug in set(self.lessons or []) - catalogue().keys():
            raise NotFound(f"There is no lesson {slug}.")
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
    name: str


class ScreenIn(Value):
    session: UUID | None


class GuestOut(BaseModel):
    id: UUID
    name: str
    lesson: str | None
    passed: int
    stuck: str
    session: UUID | None
    requests_used: int
    tokens_used: int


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
    guest, token = await in_writer(rooms.join, await in_writer(rooms.find, code, address), body.name, address)
    return Status(201, {"id": str(guest.id), "name": guest.name, "token": token})


@router.get("/{code}/guests", response=PageOut[GuestOut])
async def list_guests(request: ApiRequest, code: str, paging: Query[OptionalPaging]) -> object:
    return listing(
        paging,
        [
            GuestOut(
                **{name: getattr(row.guest, name) for name in ("id", "name", "requests_used", "tokens_used")},
                lesson=row.lesson and row.lesson.slug,
                passed=row.passed,
                stuck=row.stuck,
                session=row.session_id,
            )
            for row in await in_pool(standings, await _room(request, code))
        ],
    )


@router.delete("/{code}/guests/{uuid:guest_id}", response={204: None})
async def remove_guest(request: ApiRequest, code: str, guest_id: UUID) -> object:
    await rooms.remove_guest(await find((await _room(request, code)).guests, guest_id))
    return Status(204, None)


@router.put("/{code}/screen", response=RoomOut)
async def put_on_screen(request: ApiRequest, code: str, body: ScreenIn) -> RoomOut:
    room = await _room(request, code)
    session: Session | None = await find(rooms.showable(room), body.session) if body.session else None
    await rooms.put_on_screen(room, session)
    return await in_writer(RoomOut.of, room)


async def _room(request: ApiRequest, code: str) -> Room:
    return await in_writer(rooms.hosted, request.auth, code)
