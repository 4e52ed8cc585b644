"""Gives the loop a session's model and tools, as they stand at each request, or as its trial began."""

from dataclasses import dataclass, replace

from django.utils.functional import cached_property

from tools_app import limits
from tools_app.apis import SCRIPTED
from tools_app.apis.amending.requests import AmendingProvider
from tools_app.executors import loading
from tools_app.executors.checks import implementation_of
from tools_app.loop.original import Original
from tools_app.loop.ports import Access, Executor, Provider, ToolFailure, TurnFailure
from tools_app.loop.setup import OfferedTool, Setup
from tools_app.models import ChatModel, Session, Source
from tools_app.models.offer import as_offered, specs_offered_in
from tools_app.models.prepared import StoredRow
from tools_app.models.session import setup_of_session
from tools_app.refusal import Refusal
from tools_app.runtime import trial_setups
from tools_app.runtime.budgets import Metered, as_lent
from tools_app.runtime.database import in_writer
from tools_app.runtime.playbacks import original_of
from tools_app.runtime.recent_logs import CachedSetup
from tools_app.runtime.tools_today import tool_today

# How much a guest's session may grow between two checks of their storage.
UNCHECKED_BYTES = 100 * limits.KB


@dataclass
class SessionEnvironment:
    session: Session
    last_read: CachedSetup | None = None

    def __post_init__(self) -> None:
        self._unchecked_until = self.session.stored_bytes + UNCHECKED_BYTES

    def asks_before_writing(self, tool: OfferedTool) -> bool:
        # A tool with no id came in a file, whose author chose its policy. A trial has its own consent to real writes.
        origin = self.session.origin
        return origin == Session.Origin.FORK or (not tool.id and origin != Session.Origin.TRIAL)

    @property
    def must_wait(self) -> bool:
        """Whether a request may have to wait, because some source is being loaded again. That can take seconds."""
        return any(loader.is_behind for loader in list(loading.loaders.values()))

    async def current(self) -> tuple[Setup, Provider]:
        if self.must_wait:
            # So that a request which follows a save offers the tools as they were saved.
            keys = Source.objects.filter(tools__offer__session=self.session.id).values_list("key", flat=True)
            for key in await in_writer(lambda: set(keys)):
                if loader := loading.loaders.get(key):
                    await loader.settled()
        return await in_writer(self._read)

    async def as_it_is_today(self, tool: OfferedTool) -> OfferedTool:
        source = implementation_of(tool).started_source
        if source and (loader := loading.loaders.get(loading.key_of_running(source))):
            await loader.settled()
        today = await in_writer(tool_today, self.session, tool)
        return today if self.session.workspace.is_host else within_guest_limits([today])[0]

    def executor(self, tool: OfferedTool) -> Executor:
        return implementation_of(tool)

    async def access(self, tool: OfferedTool) -> Access:
        if not implementation_of(tool).needs_access:
            return Access()
        try:
            access = await in_writer(self._access, tool)
        except Refusal as refusal:
            raise ToolFailure(refusal.message) from None
        loader = loading.loaders.get(access.source_key)
        loaded_at = loader.loaded_at if loader else None
        return replace(access, session_id=str(self.session.id), source_loaded_at=loaded_at)

    def _access(self, tool: OfferedTool) -> Access:
        workspace = self.session.workspace
        if not tool.id:
            return Access()  # An imported tool gets no secrets and no private addresses.
        if not (entry := workspace.tools.select_related("source").filter(id=tool.id).first()):
            raise Refusal(f"{tool.name} has been deleted, so it did not run")
        return entry.access_for(tool)

    def _read(self) -> tuple[Setup, Provider]:
        setup, model = self._as_its_trial_began() or self._as_it_stands()
        try:
            provider = model.provider()
        except Refusal as refusal:
            raise TurnFailure("auth", refusal.message) from None
        if not self.session.workspace.is_host:
            setup, provider = self._for_guest(setup, provider, model)
        if self._original:
            provider = AmendingProvider(provider, self._original, is_lent=isinstance(provider, Metered))
        return setup, provider

    @cached_property
    def _original(self) -> Original | None:
        try:
            return original_of(self.session)
        except Refusal as refusal:
            raise TurnFailure("setup", refusal.message) from None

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
        stored = (setup_of_session.stored(self.session.id), specs_offered_in.stored(self.session.id))
        if not (self.last_read and self.last_read.stored == stored):
            self.last_read = CachedSetup(stored, *self._made_from(*stored))
        return self.last_read.setup, self.last_read.model

    def _made_from(self, sessions: list[StoredRow], specs: list[StoredRow]) -> tuple[Setup, ChatModel]:
        session = setup_of_session.instance_from(sessions[0]) if sessions else None
        model = session.model_in_force if session else None
        if self.session.origin == Session.Origin.TRY:
            # With no rules, the scripted model only reports each result.
            model = model or ChatModel(name="a stand-in for the model", api=SCRIPTED, model=SCRIPTED)
        if not session or not model:
            raise TurnFailure("setup", "This session has no model. Choose one and retry.")
        return session.setup(model.spec, as_offered(map(specs_offered_in.row_from, specs))), model

    def _check_storage(self) -> None:
        """Fails the turn if the guest is over their limit on storage.

        Adding up a workspace is slow, so it is skipped while the last sum left ample room.
        """
        guest = self.session.workspace
        if guest.bytes_left > limits.GUEST_BYTES // 2 and self.session.stored_bytes < self._unchecked_until:
            return
        try:
            guest.check_storage()
        except Refusal as refusal:
            raise TurnFailure("storage", refusal.message) from None
        self._unchecked_until = self.session.stored_bytes + UNCHECKED_BYTES

    def _for_guest(self, setup: Setup, provider: Provider, model: ChatModel) -> tuple[Setup, Provider]:
        guest = self.session.workspace
        self._check_storage()
        setup = setup.model_copy(update={"tools": within_guest_limits(setup.tools)})
        if model._state.adding or model.workspace_id == guest.id:
            return setup, provider
        return as_lent(setup, provider, model.id, guest)


def within_guest_limits(tools: list[OfferedTool]) -> list[OfferedTool]:
    most = {"timeout_s": limits.GUEST_TOOL_SECONDS, "max_result_bytes": limits.GUEST_RESULT_BYTES}
    return [
        tool.model_copy(update={name: min(getattr(tool, name), limit) for name, limit in most.items()})
        for tool in tools
    ]
