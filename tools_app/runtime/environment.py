"""Gives the loop a session's model and tools, as they stand at each request."""

from dataclasses import dataclass

from tools_app.executors.checks import implementation_of
from tools_app.loop.ports import Executor, Provider, TurnFailure
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.models import Session
from tools_app.providers import provider_for
from tools_app.refusal import Refusal
from tools_app.runtime.database import in_database


@dataclass
class SessionEnvironment:
    session: Session

    async def current(self) -> tuple[Setup, Provider]:
        return await in_database(self._read)

    def executor(self, tool: OfferedTool) -> Executor:
        return implementation_of(tool)

    def _read(self) -> tuple[Setup, Provider]:
        session = Session.objects.select_related("model").filter(id=self.session.id).first()
        if not session or not session.model:
            raise TurnFailure("setup", "This session has no model. Choose one and retry.")
        try:
            api_key = session.model.api_key()
        except Refusal as refusal:
            raise TurnFailure("auth", refusal.message) from None
        setup = session.setup(session.model)
        return setup, provider_for(setup.model, api_key)
