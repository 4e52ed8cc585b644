"""A recorder's socket: its latest sessions, its last failure and its settings, whenever one of them changes."""

import asyncio

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string

from tools_app.runtime.access import visitors
from tools_app.runtime.database import in_pool
from tools_app.runtime.live import news
from tools_app.views.recorders import arrivals_context
from tools_app.views.socket import FeedConsumer

FRAME_INTERVAL_S = 0.25


class RecorderConsumer(FeedConsumer):
    async def feed(self) -> None:
        with news.watching(self.scope["url_route"]["kwargs"]["recorder_id"]) as watcher:
            while True:
                watcher.woken.clear()
                await self.send(await in_pool(self._read_frame))
                await asyncio.sleep(FRAME_INTERVAL_S)
                await watcher.woken.wait()

    def _read_frame(self) -> str:
        if not (workspace := visitors.by_scope(self.scope)):
            raise Http404
        recorder = get_object_or_404(workspace.recorders, id=self.scope["url_route"]["kwargs"]["recorder_id"])
        return render_to_string("recorders/frame.html", arrivals_context(recorder))
