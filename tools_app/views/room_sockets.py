"""The sockets of a room's page, its screen and each page of a guest's. They send the parts that have changed."""

import asyncio
import time
from contextlib import suppress

from django.http import Http404
from django.template.loader import render_to_string
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from tools_app.models import Room, Workspace
from tools_app.refusal import Conflict, Forbidden
from tools_app.runtime.access import visitors
from tools_app.runtime.database import in_pool, in_writer
from tools_app.runtime.live import news
from tools_app.views.presenting import slide_context
from tools_app.views.room_page import RoomPage
from tools_app.views.socket import FRAME_INTERVAL_S, FeedConsumer
from tools_app.workshops import rooms, screens

# A host's page looks again this often. In a large room or on a busy server it waits longer, in proportion.
SHORTEST_WAIT_S, LONGEST_WAIT_S, WAIT_PER_SECOND_OF_WORK = 1, 5, 20

# The HTML inside each element, by its id.
Parts = dict[str, SafeString]


class PartsConsumer(FeedConsumer):
    async def connect(self) -> None:
        self.shown: Parts = {}
        await super().connect()

    async def show(self, parts: Parts) -> None:
        if changed := [part for part in parts.items() if self.shown.get(part[0]) != part[1]]:
            self.shown |= parts
            partial = '<hx-partial hx-target="#{}" hx-swap="innerMorph swapEmpty:true">{}</hx-partial>'
            await self.send(format_html_join("", partial, changed))


class GuestConsumer(PartsConsumer):
    async def feed(self) -> None:
        guest, room = await self._admit()
        with news.watching(guest.id, room.id) as watcher:
            while True:
                watcher.woken.clear()
                await self.show(self._parts(*await self._admit()))
                await asyncio.sleep(FRAME_INTERVAL_S)
                await watcher.woken.wait()

    async def _admit(self) -> tuple[Workspace, Room]:
        guest = await in_writer(visitors.by_scope, self.scope)
        if not guest or not guest.room:
            raise Http404
        return guest, guest.room

    def _parts(self, guest: Workspace, room: Room) -> Parts:
        sent_to = rooms.lessons_of(room).get(guest.sent_to) if guest.sent_to else None
        parts = {
            "hand": render_to_string("rooms/hand.html", {"guest": guest}),
            "sent-to": render_to_string("rooms/sent_to.html", {"lesson": sent_to}),
        }
        if "follows" in self.query:
            context = {"room": room, "slide": screens.slide_of(room)}
            parts["screen-state"] = render_to_string("rooms/screen_state.html", context)
            parts["slide-link"] = render_to_string("rooms/slide_link.html", context)
        return parts


class HostConsumer(PartsConsumer):
    """Looks at a room again and again, since nearly everything that its guests do can change what is shown."""

    def parts(self, room: Room) -> Parts:
        raise NotImplementedError

    async def feed(self) -> None:
        room = await in_pool(self._admit)
        with news.watching(room.id, room.workspace_id) as watcher:
            while True:
                watcher.woken.clear()
                started = time.monotonic()
                await self.show(await in_pool(lambda: self.parts(self._admit())))
                took = time.monotonic() - started
                wait = min(max(took * WAIT_PER_SECOND_OF_WORK, SHORTEST_WAIT_S), LONGEST_WAIT_S)
                await asyncio.sleep(FRAME_INTERVAL_S + 3 * took)
                with suppress(TimeoutError):
                    await asyncio.wait_for(watcher.woken.wait(), wait)

    def _admit(self) -> Room:
        if workspace := visitors.by_scope(self.scope):
            with suppress(Forbidden, Conflict):
                return rooms.hosted(workspace, self.scope["url_route"]["kwargs"]["code"])
        raise Http404


class RoomConsumer(HostConsumer):
    layout: object = None

    def parts(self, room: Room) -> Parts:
        page = RoomPage(room, self.query)
        context = {"room": room, "page": page}
        parts = {
            name: render_to_string(f"rooms/{name}.html", context) for name in ("summary", "help", "panel")
        }
        rows = {f"guest-{row.guest_id}": row.html for row in page.rows}
        if page.layout == self.layout:
            return parts | rows
        self.layout, self.shown = page.layout, rows
        return parts | {"grid": render_to_string("rooms/grid.html", context)}


class ScreenConsumer(HostConsumer):
    def parts(self, room: Room) -> Parts:
        context = {"room": room} | slide_context(room)
        return {
            "screen-state": render_to_string("rooms/screen_state.html", context),
            "slide": render_to_string("rooms/slide.html", context),
        }
