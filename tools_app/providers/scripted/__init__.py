"""A model that follows a script. It is asked in Chat Completions and answers in it, like a real one."""

import asyncio
import json
import re
from collections.abc import Iterator

from tools_app.loop.history import Prompt
from tools_app.loop.ports import OnDelta, Reply
from tools_app.providers.openai_chat import ChatReader, OpenAIChat
from tools_app.providers.scripted.replies import next_reply
from tools_app.providers.scripted.script import Script
from tools_app.schema.strict_json import JsonObject

MAX_TEXT_CHUNKS = 20


class ScriptedProvider:
    def encode(self, prompt: Prompt) -> bytes:
        return OpenAIChat().encode(prompt)

    async def send(self, prompt: Prompt, body: bytes, on_delta: OnDelta) -> Reply:
        script = Script.model_validate(prompt.setup.model.script or {})
        pause_s = script.delay_ms / 1000
        reader, events = ChatReader(on_delta), []
        await asyncio.sleep(pause_s)
        for choice in _choices(next_reply(script, prompt)):
            event = {
                "object": "chat.completion.chunk",
                "model": prompt.setup.model.model,
                "choices": [choice],
            }
            events.append(json.dumps(event))
            reader.read_event(event)
            await asyncio.sleep(pause_s / MAX_TEXT_CHUNKS)
        reply = reader.finish()
        reply.wire = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode()
        return reply


def _choices(reply: Reply) -> Iterator[JsonObject]:
    yield {"index": 0, "delta": {"role": "assistant"}}
    words = re.findall(r"\s+|\S+\s*", reply.text)
    per_chunk = len(words) // MAX_TEXT_CHUNKS + 1
    for start in range(0, len(words), per_chunk):
        yield {"index": 0, "delta": {"content": "".join(words[start : start + per_chunk])}}
    for index, call in enumerate(reply.calls):
        function = {"name": call.name, "arguments": call.arguments}
        fragment = {"index": index, "id": call.id, "type": "function", "function": function}
        yield {"index": 0, "delta": {"tool_calls": [fragment]}}
    yield {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.calls else "stop"}
