"""Sessions as files, coming in and going out."""

import asyncio

from tools_app import limits
from tools_app.formats import text
from tools_app.formats.sessions import saved, transcript
from tools_app.formats.sessions.consistency import closed
from tools_app.formats.sessions.saved import SavedSession
from tools_app.formats.versions import SESSION
from tools_app.loop.history import build_prompt
from tools_app.loop.log import Log
from tools_app.loop.setup import Setup
from tools_app.providers import DIALECTS, spoken_api
from tools_app.providers.translation import moved_to
from tools_app.refusal import TooLarge
from tools_app.schema.strict_json import JsonObject


async def read(source: bytes | str) -> SavedSession:
    data = await asyncio.to_thread(text.read, source)
    try:
        async with asyncio.timeout(limits.IMPORT_SECONDS):
            return await (saved.read(data) if SESSION.marks(data) else transcript.read(data))
    except TimeoutError:
        raise TooLarge(
            f"Checking the file took over {limits.IMPORT_SECONDS} s. Import a part of it."
        ) from None


def as_request(log: Log, setup: Setup, api: str) -> JsonObject:
    """The whole conversation, as the body of a request that could go on from it."""
    setup = setup if api == spoken_api(setup.model) else moved_to(setup, api)
    body = DIALECTS[api].spell(build_prompt(closed(log), setup))
    return {key: value for key, value in body.items() if key not in ("stream", "stream_options")}
