"""A model that follows a script. It is asked in Chat Completions and answers in it, like a real one."""

import asyncio
from collections.abc import AsyncIterator, Iterable

from tools_app.apis.openai_chat.server import ChatVendor
from tools_app.apis.received import ReceivedReply
from tools_app.apis.scripted.replies import next_reply
from tools_app.apis.scripted.script import Script
from tools_app.apis.vendor import MAX_TEXT_CHUNKS
from tools_app.loop.conversation import Reply
from tools_app.loop.history import Prompt
from tools_app.loop.ports import OnDelta

_VENDOR = ChatVendor()


class ScriptedProvider:
    def encode(self, prompt: Prompt) -> bytes:
        return _VENDOR.dialect.encode(prompt)

    async def send(self, prompt: Prompt, body: bytes, on_delta: OnDelta) -> Reply:
        script = Script.model_validate(prompt.setup.model.script or {})
        received = ReceivedReply(_VENDOR.dialect, on_delta)
        pieces = _VENDOR.stream(next_reply(script, prompt), prompt.setup.model.model)
        async for piece in paced(pieces, script.delay_ms):
            received.add(piece)
            if script.delay_ms:
                received.read_on()
        return received.reply()


async def paced(pieces: Iterable[bytes], delay_ms: int) -> AsyncIterator[bytes]:
    """Yields a reply's pieces after a script's delay, with a short pause after each."""
    pause_s = delay_ms / 1000
    await asyncio.sleep(pause_s)
    for piece in pieces:
        yield piece
        await asyncio.sleep(pause_s / MAX_TEXT_CHUNKS)
