"""Gives the loop a session's model and tools, as they stand at each request, or as its trial began."""

from dataclasses import dataclass, replace

from tools_app import limits
from tools_app.executors import loading
from tools_app.executors.checks import implementation_of
from tools_app.loop.ports import Access, Executor, Provider, ToolFailure, TurnFailure
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.models import ChatModel, Session, Source
from tools_app.models.chat_model import model_with_id
from tools_app.models.room import room_that_lends
from tools_app.models.session import setup_of_session
from tools_app.models.workspace import workspace_with_id
from tools_app.providers import SCRIPTED
from tools_app.refusal import Refusal
from tools_app.runtime import trial_setups
from tools_app.runtime.budgets import Metered, within_budget
from tools_app.runtime.database import in_writer


@dataclass
class SessionEnvironment:
    session: Session

    async def current(self) -> tuple[Setup, Provider]:
        if any(loader.is_behind for loader in list(loading.loaders.values())):
            # So that a request which follows a save offers the tools as they were saved.
            keys = Source.objects.filter(tools__offer__session=self.session.id).values_list("key", flat=True)
            for key in await in_writer(lambda: set(keys)):
                if loader := loading.loaders.get(key):
                    await loader.settled()
        return await in_writer(self._read)

    def executor(self, tool: OfferedTool) -> Executor:
        return implementation_of(tool)

    async def access(self, tool: OfferedTool) -> Access:
        if not implementation_of(tool).needs_access:
            return Access()
        try:
            return replace(await in_writer(self._access, tool), session_id=str(self.session.id))
        except Refusal as refusal:
            raise ToolFailure(refusal.message) from None

    def _access(self, tool: OfferedTool) -> Access:
        workspace = self.session.workspace
        if not tool.id:
            return Access()  # An imported tool gets no secrets and no private addresses.
        entry = workspace.tools.select_related("source").filter(id=tool.id).first()
        if entry:
            return entry.access_for(tool)
        # Its source may have been removed, and another project may be running under that name.
        return Access() if tool.implementation["kind"] == "project" else workspace.access

    def _read(self) -> tuple[Setup, Provider]:
        setup, model = self._as_its_trial_began() or self._as_it_stands()
        try:
            provider = model.provider()
        except Refusal as refusal:
            raise TurnFailure("auth", refusal.message) from None
        return (
            (setup, provider) if self.session.workspace.is_host else self._for_guest(setup, provider, model)
        )

    def _as_its_trial_began(self) -> tuple[Setup, ChatModel] | None:
        if self.session.origin != Session.Origin.TRIAL or not (
            fixed := trial_setups.setup_being_run(self.session)
        ):
            return None
        try:
            return fixed.for_requests, trial_setups.model_of(self.session.workspace, fixed)
        except Refusal as refusal:
            raise TurnFailure("setup", refusal.message) from None

    def _as_it_stands(self) -> tuple[Setup, ChatModel]:
        session = setup_of_session.first(self.session.id)
        model = model_with_id.first(session.model_id) if session and session.model_id else None
        if model:
            is_own = model.workspace_id == self.session.workspace_id
            [model.workspace] = (
                [self.session.workspace] if is_own else workspace_with_id.all(model.workspace_id)
            )
        if self.session.origin == Session.Origin.TRY:
            # With no rules, the scripted model only reports each result.
            model = model or ChatModel(name="a stand-in for the model", api=SCRIPTED, model=SCRIPTED)
        if not session or not model:
            raise TurnFailure("setup", "This session has no model. Choose one and retry.")
        return session.setup(model.spec), model

    def _for_guest(self, setup: Setup, provider: Provider, model: ChatModel) -> tuple[Setup, Provider]:
        guest = self.session.workspace
        try:
            guest.check_storage()
        except Refusal as refusal:
            raise TurnFailure("storage", refusal.message) from None
        setup = setup.model_copy(update={"tools": within_guest_limits(setup.tools)})
        if model._state.adding or model.workspace_id == guest.id:
            return setup, provider
        room = room_that_lends.first(guest.room_id, model.id) if guest.room_id else None
        if not room:
            raise TurnFailure("setup", "The host no longer lends this model. Choose another and retry.")
        setup = setup.model_copy(update={"settings": within_budget(setup.settings, room)})
        return setup, Metered(provider, room.id, guest.id)


def within_guest_limits(tools: list[OfferedTool]) -> list[OfferedTool]:
    most = {"timeout_s": limits.GUEST_TOOL_SECONDS, "max_result_bytes": limits.GUEST_RESULT_BYTES}
    return [
        tool.model_copy(update={name: min(getattr(tool, name), limit) for name, limit in most.items()})
        for tool in tools
    ]
