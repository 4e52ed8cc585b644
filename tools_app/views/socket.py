"""The workbench's socket. The page says which step it has, and gets the rest."""

import asyncio
from urllib.parse import parse_qs
from uuid import UUID

from channels.generic.websocket import AsyncWebsocketConsumer
from django.urls import reverse

from tools_app.loop.masking import Mask
from tools_app.models import Session
from tools_app.runtime import news
from tools_app.runtime.database import in_database
from tools_app.runtime.news import News
from tools_app.timeline.frames import draft_frame, redrawn_frame, steps_frame
from tools_app.timeline.viewer import REVEAL_COOKIE, Viewer

SESSION_GONE = 4404


class TimelineConsumer(AsyncWebsocketConsumer):
    feeding: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.session_id: UUID = self.scope["url_route"]["kwargs"]["session_id"]
        after = parse_qs(self.scope["query_string"].decode("latin-1")).get("after", [""])[0]
        self.seq = int(after) if after.isdecimal() and len(after) < 10 else 0
        self.pieces, self.mask = 0, Mask()
        url = reverse("session", args=[self.session_id])
        self.viewer = Viewer(self.session_id, url, True, REVEAL_COOKIE in self.scope["cookies"])
        await self.accept()
        self.feeding = asyncio.create_task(self._feed())

    async def disconnect(self, code: int) -> None:
        if self.feeding:
            self.feeding.cancel()

    async def _feed(self) -> None:
        try:
            with news.watching(self.session_id) as watcher:
                await self._catch_up()
                while True:
                    watcher.woken.clear()
                    if watcher.news:
                        await self._follow(watcher.news)
                    await watcher.woken.wait()
                    if not watcher.news:
                        await self._catch_up()
        except Session.DoesNotExist:
            await self.close(SESSION_GONE)
        except OSError:
            pass  # The page has gone.

    async def _catch_up(self) -> None:
        self.seq, frame = await in_database(self._read_frame)
        self.pieces = 0
        await self.send(frame)

    def _read_frame(self) -> tuple[int, str]:
        session = Session.objects.get(id=self.session_id, workspace__is_host=True)
        known, self.mask = self.mask, session.mask
        mask = self.viewer.mask(session.mask)
        if mask.values and mask != known and self.seq < session.last_seq:
            return redrawn_frame(session, self.viewer)
        log = session.steps.window(session.steps.turn_of(self.seq + 1) or session.turns, session.turns)
        return log.last_seq, steps_frame(self.viewer, mask.log(log), session.totals, self.seq, session)

    async def _follow(self, latest: News) -> None:
        # The first step names the session, and news holds only the latest turn.
        lacks_more = self.seq == 0 or self.seq < latest.turn.steps[0].seq - 1 or self.mask != latest.mask
        if self.seq < latest.seq and lacks_more:
            await self._catch_up()
        if self.seq > latest.seq:
            return
        key = (self.seq, self.pieces if self.seq == latest.seq else 0, len(latest.draft), self.viewer)
        if key not in latest.frames:
            steps = (
                steps_frame(
                    self.viewer, self.viewer.mask(latest.mask).log(latest.turn), latest.totals, self.seq
                )
                if self.seq < latest.seq
                else ""
            )
            latest.frames[key] = steps + (draft_frame(latest.draft[key[1] :]) if key[1] < key[2] else "")
        self.seq, self.pieces = latest.seq, len(latest.draft)
        if frame := latest.frames[key]:
            await self.send(frame)
