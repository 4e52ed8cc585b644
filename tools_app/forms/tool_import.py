"""Where tools come from: a paste, a file, or an MCP server."""

from typing import Any

from django import forms

from tools_app.executors import mcp_servers
from tools_app.executors.mcp import Mcp
from tools_app.formats import tools as tool_files
from tools_app.formats.tools import Imported
from tools_app.forms.base import Form, HeadersField, SourceForm, code_area, code_input
from tools_app.loop.values import parse
from tools_app.models import Workspace
from tools_app.net.outbound import check_url
from tools_app.runtime import library


def _secret_headers() -> HeadersField:
    return HeadersField(
        label="Secret headers",
        widget=code_area("Authorization: Bearer …"),
        help_text="One a line. Values are encrypted, and never shown again.",
    )


class FileImportForm(SourceForm):
    base_url = forms.CharField(
        label="Base URL",
        required=False,
        widget=code_input(),
        help_text="In place of the document’s own server.",
    )
    headers = _secret_headers()

    async def read(self, workspace: Workspace) -> list[Imported]:
        data = self.checked_data()
        if data["base_url"]:
            check_url(data["base_url"], "base_url")
        return await tool_files.read(self.source(), data["base_url"], data["headers"])


class McpImportForm(Form):
    url = forms.CharField(
        label="URL of a streamable HTTP server",
        required=False,
        widget=code_input("http://127.0.0.1:8000/mcp"),
    )
    server = forms.CharField(label="Or a configured server", required=False, widget=forms.Select)
    headers = _secret_headers()

    def __init__(self, *args: Any, workspace: Workspace) -> None:
        super().__init__(*args)
        self.servers = list(mcp_servers.configured) if workspace.is_host else []
        self.fields["server"].widget.choices = [("", "none"), *((name, name) for name in self.servers)]

    async def read(self, workspace: Workspace) -> list[Imported]:
        return await library.listed_by(parse(Mcp, {"kind": "mcp", **self.checked_data()}), workspace)
