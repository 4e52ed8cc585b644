"""A model whose replies a person writes. The loop waits for them, so nothing is sent."""

from tools_app.apis.openai_chat.client import OpenAIChat
from tools_app.loop.conversation import Reply
from tools_app.loop.history import Prompt
from tools_app.loop.ports import OnDelta, TurnFailure


class ManualProvider:
    def encode(self, prompt: Prompt) -> bytes:
        return OpenAIChat().encode(prompt)

    async def send(self, prompt: Prompt, body: bytes, on_delta: OnDelta) -> Reply:
        raise TurnFailure("setup", "Only a person can write this model's reply.")
