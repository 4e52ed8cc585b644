"""Sessions as files, coming in and going out."""

import asyncio

from tools_app.apis import DIALECTS, spoken_api
from tools_app.apis.translation import moved_to
from tools_app.formats.sessions import files, saved, transcript
from tools_app.formats.sessions.consistency import closed
from tools_app.formats.sessions.saved import SavedSession
from tools_app.formats.versions import SESSION
from tools_app.loop.history import build_prompt
from tools_app.loop.log import Log
from tools_app.loop.setup import Setup
from tools_app.refusal import Refusal
from tools_app.schema.strict_json import JsonObject


async def read_with_sub_runs(source: bytes | str) -> list[SavedSession]:
    """Reads a file of one conversation. Returns its session, and then those of its sub-agents."""
    found = await asyncio.to_thread(lambda: list(files.records_in(source, transcript.refuse)))
    async with files.deadline():
        if len(found) == 1 and SESSION.marks(found[0].value):
            return [await saved.read(found[0].value)]
        if any(SESSION.marks(record.value) for record in found):
            raise Refusal(
                "This file holds several sessions. Import it on the Sessions page, or with ?many=true."
            )
        return await transcript.read_with_sub_runs(found)


def as_request(log: Log, setup: Setup, api: str) -> JsonObject:
    """The whole conversation, as the body of a request that could go on from it."""
    setup = setup if api == spoken_api(setup.model) else moved_to(setup, api)
    body = DIALECTS[api].build_body(build_prompt(closed(log), setup, is_for_sending=True))
    return {key: value for key, value in body.items() if key not in ("stream", "stream_options")}
