"""The part of a session that says how its next request is made."""

import uuid
from collections.abc import Sequence
from typing import Any, Self

from django.db import models, transaction
from pydantic_core import to_json

from tools_app.loop.controls import Pauses
from tools_app.loop.setup import (
    TOOL_CHOICE_MODES,
    Alias,
    Identity,
    ModelSpec,
    OfferedTool,
    Settings,
    Setup,
    Toolset,
)
from tools_app.models.chat_model import ChatModel
from tools_app.models.fields import ValueField
from tools_app.models.offer import (
    Offer,
    as_offered,
    check_offerable,
    ids_offered_in,
    specs_offered_in,
    tools_offered_in,
)
from tools_app.models.session_base import SessionBase
from tools_app.models.shared_toolset import toolset_with_id
from tools_app.models.tool import Tool


class SessionSetup(SessionBase):
    """The set-up and the debugging controls for the next request. Past set-ups are in the log itself."""

    model = models.ForeignKey(ChatModel, models.SET_NULL, null=True, related_name="sessions")
    alias: ValueField[Alias] = ValueField(Alias, null=True)  # type: ignore[misc]
    tools: "models.ManyToManyField[Tool, Offer]" = models.ManyToManyField(
        Tool, through="Offer", related_name="sessions"
    )
    # Versions of tools that a fork or an import came with. While there are any, they are offered instead.
    # A trial's run stores null here. `from_db` puts its shared set in that place, so this is never None.
    pinned: ValueField[Toolset] = ValueField(Toolset, default=Toolset, null=True)  # type: ignore[misc]
    system = models.TextField(blank=True)
    identity: ValueField[Identity] = ValueField(Identity, default=Identity)
    settings: ValueField[Settings] = ValueField(Settings, default=Settings)

    pauses: ValueField[Pauses] = ValueField(Pauses, default=Pauses)
    fault = models.CharField(max_length=20, blank=True)
    pace = models.CharField(max_length=10, blank=True)

    class Meta:
        abstract = True

    @classmethod
    def from_db(cls, *args: Any, **kwargs: Any) -> Self:
        session = super().from_db(*args, **kwargs)
        if vars(session).get("pinned", "deferred") is None and session.shared_toolset_id:
            session.pinned = toolset_with_id(session.shared_toolset_id)
        return session

    @property
    def model_in_force(self) -> ChatModel | None:
        return self.model and self.model.under(self.alias, self.workspace_id)

    def library_tools(self) -> list[OfferedTool]:
        return as_offered(specs_offered_in.rows(self.id))

    def tools_in_force(self) -> list[OfferedTool]:
        return self.pinned.tools or self.library_tools()

    def offered_ids(self) -> list[uuid.UUID]:
        return [key for [key] in ids_offered_in.rows(self.id)]

    def offered_tools(self) -> list[Tool]:
        return tools_offered_in.all(self.id)

    @transaction.atomic
    def offer(self, tools: Sequence[Tool]) -> None:
        check_offerable(tools)
        if self.pinned.tools:
            self.pinned = Toolset()
            self.save(update_fields=["pinned"])
        Offer.objects.filter(session=self.id).delete()
        Offer.objects.bulk_create(Offer(session_id=self.id, tool=tool) for tool in tools)

    def also_offer(self, tools: Sequence[Tool]) -> None:
        """Add tools, each in place of any other of its name."""
        self.offer(list({tool.name: tool for tool in [*self.offered_tools(), *tools]}.values()))

    def rename_tool(self, old: str, new: str) -> None:
        breakpoints = [new if name == old else name for name in self.pauses.breakpoints]
        self.pauses = self.pauses.model_copy(update={"breakpoints": breakpoints})
        if self.settings.tool_choice == old and old not in TOOL_CHOICE_MODES:
            self.settings = self.settings.model_copy(update={"tool_choice": new})
        self.save(update_fields=["pauses", "settings"])

    def adopt(self, setup: Setup) -> dict[str, Any]:
        """Copies a request's set-up, except its model, to the session. Returns the fields that have changed."""
        fields = {
            "system": setup.system.replace("\0", ""),
            "identity": setup.identity,
            "settings": setup.settings,
            "pinned": Toolset(tools=setup.tools),
        }
        # Compared as stored, since == overlooks the order of keys, and takes 1 for true.
        changed = {name: new for name, new in fields.items() if to_json(new) != to_json(getattr(self, name))}
        vars(self).update(fields)
        return changed

    def setup(self, model: ModelSpec, library_tools: list[OfferedTool] | None = None) -> Setup:
        return Setup(
            model=model,
            tools=self.tools_in_force() if library_tools is None else self.pinned.tools or library_tools,
            system=self.system,
            identity=self.identity,
            settings=self.settings,
        )
