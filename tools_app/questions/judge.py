"""A model that is asked about sessions. Questions and a trial's `judged` check both go through it."""

import asyncio
import re
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from tools_app import limits
from tools_app.loop.asking import retry_delay
from tools_app.loop.conversation import Reply
from tools_app.loop.history import Prompt
from tools_app.loop.ports import Provider, TurnFailure
from tools_app.loop.setup import MANUAL, Setup
from tools_app.models import ChatModel, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.questions.opinions import Opinion, opinion_in, prompt_for
from tools_app.questions.transcript import Transcript
from tools_app.refusal import NotFound, Refusal
from tools_app.runtime.budgets import as_lent

FEWEST_CHARS = 4000

# No API has a status or a code of its own for this.
_TOO_LONG = re.compile(r"context|too (?:long|large|many tokens)|token (?:count|limit)", re.IGNORECASE)


def judging_model(workspace: Workspace, model_id: UUID | None) -> ChatModel:
    if not (model := usable_models(workspace).filter(id=model_id).first() if model_id else None):
        raise NotFound("The model to ask is not in the library, or is no longer lent.", field="model")
    if model.api == MANUAL:
        raise Refusal("A manual model cannot be asked, since nobody is there to answer.", field="model")
    return model


@dataclass
class Judge:
    setup: Setup
    provider: Provider
    # How much of a session it is given. That shrinks when its server finds a request too long.
    chars: int = limits.JUDGED_CHARS

    @classmethod
    def of(cls, workspace: Workspace, model_id: UUID | None) -> Self:
        model = judging_model(workspace, model_id)
        setup, provider = Setup(model=model.spec), model.provider()
        if model.workspace_id != workspace.id:
            setup, provider = as_lent(setup, provider, model.id, workspace)
        return cls(setup, provider)

    async def ask(self, question: str, transcript: Transcript) -> Opinion:
        """Returns the model's opinion, or raises a TurnFailure if it gives no reply."""
        while True:
            text, is_shortened = await asyncio.to_thread(transcript.within, chars := self.chars)
            try:
                reply = await self._send(prompt_for(self.setup, question, text))
            except TurnFailure as failure:
                is_too_long = failure.status == 413 or (
                    failure.status == 400 and _TOO_LONG.search(failure.message)
                )
                if not is_too_long or (fewer := min(chars, len(text)) * 2 // 3) < FEWEST_CHARS:
                    raise
                self.chars = min(self.chars, fewer)
            else:
                opinion = await asyncio.to_thread(opinion_in, reply, transcript)
                return opinion._replace(is_shortened=is_shortened)

    async def _send(self, prompt: Prompt) -> Reply:
        body, attempt = self.provider.encode(prompt), 0
        while True:
            attempt += 1
            try:
                return await self.provider.send(prompt, body, lambda channel, text: None)
            except TurnFailure as failure:
                if (delay := retry_delay(failure, attempt, prompt.setup.settings.retries)) is None:
                    raise
            await asyncio.sleep(delay)
