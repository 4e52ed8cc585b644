"""Gives the loop a session's model and tools, as they stand at each request."""

from dataclasses import dataclass

from tools_app.executors.checks import implementation_of
from tools_app.executors.remote import Remote
from tools_app.loop.ports import Access, Executor, Provider, ToolFailure, TurnFailure
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.models import ChatModel, Session
from tools_app.providers import SCRIPTED
from tools_app.refusal import Refusal
from tools_app.runtime.database import in_database


@dataclass
class SessionEnvironment:
    session: Session

    async def current(self) -> tuple[Setup, Provider]:
        return await in_database(self._read)

    def executor(self, tool: OfferedTool) -> Executor:
        return implementation_of(tool)

    async def access(self, tool: OfferedTool) -> Access:
        if not isinstance(implementation_of(tool), Remote):
            return Access()
        try:
            return await in_database(self._access, tool)
        except Refusal as refusal:
            raise ToolFailure(refusal.message) from None

    def _access(self, tool: OfferedTool) -> Access:
        workspace = self.session.workspace
        if not tool.id:
            return Access()  # It came in a file, and is nobody's own until it is added to the library.
        entry = workspace.tools.filter(id=tool.id).first()
        return entry.access_for(tool) if entry else Access(is_trusted=workspace.is_host)

    def _read(self) -> tuple[Setup, Provider]:
        session = Session.objects.select_related("model__workspace").filter(id=self.session.id).first()
        model = session and session.model
        if session and session.origin == Session.Origin.TRY:
            # With no rules, the scripted model only reports each result.
            model = model or ChatModel(name="a stand-in for the model", api=SCRIPTED, model=SCRIPTED)
        if not session or not model:
            raise TurnFailure("setup", "This session has no model. Choose one and retry.")
        try:
            return session.setup(model.spec), model.provider()
        except Refusal as refusal:
            raise TurnFailure("auth", refusal.message) from None
