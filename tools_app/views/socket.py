"""A timeline's socket. The page says which step it has, and gets the rest."""

import asyncio
from typing import Any
from urllib.parse import parse_qsl

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.http import Http404

from tools_app.models import Session
from tools_app.refusal import StorageFailure
from tools_app.runtime.access import visitors
from tools_app.runtime.access.viewer import Viewer, admit
from tools_app.runtime.database import in_pool, in_writer
from tools_app.runtime.live import news, relay
from tools_app.runtime.live.news import News
from tools_app.timeline.frames import draft_frame, news_frame, redrawn_frame, stored_frame, trouble_frame

SESSION_GONE = 4404
TRY_AGAIN = 1013
# Steps that follow each other faster than an eye can are rendered and sent together.
FRAME_INTERVAL_S = 0.05


class FeedConsumer(AsyncWebsocketConsumer):
    """A socket that only sends, for as long as its page is open and may see what it shows."""

    feeding: asyncio.Task[None] | None = None

    async def feed(self) -> None:
        raise NotImplementedError

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Call a message's handler directly.

        Channels would first go to a thread, to close connections that we never open.
        """
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self.query = dict(parse_qsl(self.scope["query_string"].decode("latin-1")))
        await self.accept()
        self.feeding = asyncio.create_task(self._feed_until_closed())

    async def disconnect(self, code: int) -> None:
        if self.feeding:
            self.feeding.cancel()

    async def _feed_until_closed(self) -> None:
        try:
            await self.feed()
        except Http404:
            await self.close(SESSION_GONE)
        except StorageFailure:
            await self.close(TRY_AGAIN)
        except OSError:
            pass  # The page has gone.


class TimelineConsumer(FeedConsumer):
    async def feed(self) -> None:
        after = self.query.get("after", "")
        # What the page is known to show.
        self.seq = int(after) if after.isdecimal() and len(after) < 10 else 0
        self.pieces, self.is_paused, self.mask_stamp = 0, False, self.query.get("masked", "")
        self.rewrites = 0
        _, self.viewer = await in_writer(self._admit)
        with news.watching(self.viewer.session_id) as watcher:
            watcher.follows_setup = self.viewer.is_owner
            while True:
                watcher.woken.clear()
                # Cut off from Redis, it would miss another worker's word that access has ended. So it reads
                # the database, which checks the viewer's access, before each frame.
                if watcher.pop_must_reread() or relay.is_cut_off():
                    await self._catch_up()
                if watcher.news:
                    await self._follow(watcher.news)
                if watcher.trouble:
                    trouble, watcher.trouble = watcher.trouble, ""
                    await self.send(trouble_frame(trouble))
                await asyncio.sleep(FRAME_INTERVAL_S)
                await watcher.woken.wait()

    def _admit(self) -> tuple[Session, Viewer]:
        return admit(
            visitors.by_scope(self.scope),
            self.scope["cookies"],
            **self.scope["url_route"]["kwargs"],
        )

    async def _catch_up(self) -> None:
        await self.send(await in_pool(self._read_frame))

    def _read_frame(self) -> str:
        """Read the page's next frame from the database, and check that the viewer is still let in."""
        session, _ = self._admit()
        # Spans arrive out of order, so the steps of a traced session can be rewritten under an open page.
        frame = (
            stored_frame(session, self.viewer, min(self.seq, session.last_seq), self.mask_stamp)
            if session.rewrites == self.rewrites
            else redrawn_frame(session, self.viewer)
        )
        self.rewrites = session.rewrites
        self.seq, self.pieces, self.is_paused = session.last_seq, 0, session.is_paused
        self.mask_stamp = session.current_mask.stamp
        return frame

    async def _follow(self, latest: News) -> None:
        if self.seq < latest.seq and self._lacks_more_than(latest):
            await self._catch_up()
        if self.seq > latest.seq:
            return
        is_behind = (self.seq, self.is_paused) != (latest.seq, latest.is_paused)
        # The run may not know yet that a parameter has been marked, so its mask can be older than the page's.
        stamp = latest.mask.stamp if self.seq < latest.seq else self.mask_stamp
        pieces = 0 if stamp else len(latest.draft)
        first_piece = 0 if is_behind else self.pieces
        key = (self.viewer, self.seq, self.mask_stamp, is_behind, first_piece, pieces)
        if key not in latest.frames:
            changed = latest.mask.steps_changed_since(self.mask_stamp) or []
            steps = (
                news_frame(self.viewer, latest, self.seq, changed, stamp != self.mask_stamp)
                if is_behind
                else ""
            )
            latest.frames[key] = steps + (
                draft_frame(latest.draft[first_piece:]) if first_piece < pieces else ""
            )
        self.seq, self.pieces, self.is_paused, self.mask_stamp = latest.seq, pieces, latest.is_paused, stamp
        if frame := latest.frames[key]:
            await self.send(frame)

    def _lacks_more_than(self, latest: News) -> bool:
        """Whether the page needs steps from before this news. News from another worker holds only the latest steps."""
        changed = latest.mask.steps_changed_since(self.mask_stamp)
        return changed is None or min([self.seq + 1, *changed]) < latest.log.steps[0].seq
