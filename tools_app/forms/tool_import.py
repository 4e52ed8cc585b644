"""Where tools come from: a paste, a file, or an MCP server."""

from dataclasses import replace
from typing import Any

from django import forms

from tools_app.executors import mcp_servers
from tools_app.executors.mcp import Mcp
from tools_app.executors.remote import all_secret
from tools_app.formats import tools as tool_files
from tools_app.formats.tools import ImportedTool
from tools_app.forms.base import Form, SourceForm, code_input
from tools_app.forms.secret_fields import SecretHeadersField
from tools_app.library import adding
from tools_app.loop.values import parse
from tools_app.models import Workspace
from tools_app.net.outbound import check_url


def _secret_headers() -> SecretHeadersField:
    return SecretHeadersField(help_text="One a line. Values are encrypted, and never shown again.")


class FileImportForm(SourceForm):
    base_url = forms.CharField(
        label="Base URL",
        required=False,
        widget=code_input(),
        help_text="In place of the document’s own server. If that is only a path, a host is enough.",
    )
    headers = _secret_headers()

    async def read(self, workspace: Workspace) -> list[ImportedTool]:
        data = self.checked_data()
        if data["base_url"]:
            check_url(data["base_url"], "base_url")
        found = await tool_files.read(self.source(), data["base_url"], data["headers"])
        return [_kept_secret(each, data["headers"]) for each in found]


def _kept_secret(imported: ImportedTool, headers: dict[str, str]) -> ImportedTool:
    spec = imported.spec
    if not spec or spec.implementation.get("headers") != headers:
        return imported
    implementation = spec.implementation | all_secret(headers)
    return replace(imported, spec=spec.model_copy(update={"implementation": implementation}))


class McpImportForm(Form):
    url = forms.CharField(
        label="URL of the server",
        required=False,
        widget=code_input("http://127.0.0.1:8000/mcp"),
    )
    server = forms.CharField(
        label="Or a configured server",
        required=False,
        widget=forms.Select,
        help_text="Its tools came with the start. This brings back any that you deleted.",
    )
    headers = _secret_headers()

    def __init__(self, *args: Any, workspace: Workspace) -> None:
        super().__init__(*args)
        self.servers = list(mcp_servers.configured) if workspace.is_host else []
        self.fields["server"].widget.choices = [("", "none"), *((name, name) for name in self.servers)]

    def chosen(self) -> Mcp:
        data = self.checked_data()
        return parse(Mcp, {"kind": "mcp", **data, **all_secret(data["headers"])})

    async def read(self, workspace: Workspace) -> list[ImportedTool]:
        return await adding.listed_by(self.chosen(), workspace)
