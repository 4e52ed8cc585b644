"""Where tools come from: a project's Python module, or an MCP server."""

import uuid
from datetime import datetime
from typing import Literal

from django.db import models
from django.urls import reverse

from tools_app.executors import loading
from tools_app.executors.loading import Loader
from tools_app.executors.mcp import Mcp
from tools_app.executors.mcp_config import ConfigEntry
from tools_app.executors.mcp_servers import ServerLoader
from tools_app.loop.ports import Access
from tools_app.loop.values import Value
from tools_app.models import secrets
from tools_app.models.fields import ValueField
from tools_app.models.prepared import Prepared
from tools_app.models.workspace import Workspace
from tools_app.schema.strict_json import loads

Status = Literal["loading", "ready", "failed", "stopped", "off"]


class SourceChange(Value):
    """One thing that a load changed: in a tool, or in a file."""

    subject: str
    event: Literal["added", "gone", "back", "edited", "mismatch"]
    # The field of a tool that was edited, or what no longer fits.
    part: str = ""
    before: str = ""
    after: str = ""


class SourceError(Value):
    message: str
    place: str = ""
    detail: str = ""
    at: datetime


class SourceState(Value):
    is_loading: bool = False
    has_failed: bool = False
    last_error: SourceError | None = None
    address: str = ""
    version: str = ""
    files: dict[str, str] = {}
    instructions: str = ""
    skipped: dict[str, str] = {}
    # The names of all its tools. One that is listed here and not in the library was left out by the user.
    listed: list[str] | None = None
    last_changes: list[SourceChange] = []
    more_changes: int = 0
    changed_at: datetime | None = None


class Source(models.Model):
    """A project or an MCP server whose tools the library follows, with the state of its last load."""

    class Kind(models.TextChoices):
        PYTHON = "python"
        # From the host's config file.
        CONFIGURED = "configured", "MCP"
        URL = "url", "MCP"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="sources", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    # The same at each start: a file's path, a config file's with the server's name, or the id.
    key = models.CharField(max_length=1000)
    name = models.CharField(max_length=500)
    # What its tools' implementations start from, and the values of its secret headers. Only for a URL.
    server: "models.Field[Mcp | None, Mcp | None]" = ValueField(Mcp, null=True)  # type: ignore[assignment,misc]
    sealed_headers = models.TextField(blank=True)
    state: ValueField[SourceState] = ValueField(SourceState, default=SourceState)
    # Raised by Restart, so that every worker follows.
    restarts = models.PositiveIntegerField(default=0)
    created = models.DateTimeField(auto_now_add=True)
    updated = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["created", "name"]
        constraints = [models.UniqueConstraint(fields=["workspace", "key"], name="source_known_once")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"{reverse('sources')}#source-{self.id}"

    @property
    def loader(self) -> Loader | None:
        """The loader that keeps it running in this process, if any. A guest's has none: nothing runs between calls."""
        return loading.loaders.get(self.key)

    @property
    def entry(self) -> ConfigEntry | None:
        """Its entry in the MCP config file, if it comes from one."""
        return self.loader.entry if isinstance(self.loader, ServerLoader) else None

    @property
    def is_named_at_start(self) -> bool:
        return self.kind != self.Kind.URL

    @property
    def flag(self) -> str:
        return "--tools" if self.kind == self.Kind.PYTHON else "--mcp-config"

    @property
    def status(self) -> Status:
        if self.is_named_at_start and not self.loader:
            return "stopped"
        if self.entry and self.entry.is_switched_off:
            return "off"
        return "loading" if self.state.is_loading else "failed" if self.state.has_failed else "ready"

    @property
    def trouble(self) -> str:
        """Why its tools cannot be called now, if they cannot."""
        error = self.state.last_error
        if self.status == "stopped":
            return (
                f"{self} is not running: the playground was started without it. Restart it with {self.flag}."
            )
        if not (self.state.has_failed and error):
            return ""
        return f"{error.place or self}: {error.message}"

    @property
    def is_unusable(self) -> bool:
        """Whether it is stopped or failed to load. A mere crash does not count, since the next call starts it again."""
        failure = self.loader and self.loader.failure
        return self.status == "stopped" or bool(failure and not failure.is_a_crash)

    def is_at(self, url: str) -> bool:
        return bool(self.server and self.server.url.rstrip("/") == url.rstrip("/"))

    def has_instructions_for(self, system: str) -> bool:
        """Whether the source has instructions that this system prompt lacks."""
        return " ".join(self.state.instructions.split()) not in " ".join(system.split())

    @property
    def access(self) -> Access:
        headers = loads(secrets.unseal(self.sealed_headers)) if self.sealed_headers else {}
        is_host = self.workspace.is_host
        return Access(headers, may_reach_private=is_host, may_use_configured_servers=is_host)


changes_of_sources = Prepared(
    lambda key: Source.objects.filter(workspace=key).values_list("updated"), uuid.UUID
)
