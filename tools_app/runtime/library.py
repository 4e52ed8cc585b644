"""Adding to a workspace's tools from outside."""

from collections.abc import Iterable

from django.db import transaction

from tools_app.executors.mcp import Mcp
from tools_app.formats import tools as tool_files
from tools_app.formats.tools import Imported, definitions
from tools_app.loop.ports import Access
from tools_app.loop.setup import ToolSpec
from tools_app.models import Tool, Workspace


@transaction.atomic
def add_tools(workspace: Workspace, specs: Iterable[ToolSpec]) -> list[Tool]:
    tools = []
    for spec in specs:
        tools.append(Tool(workspace=workspace))
        tools[-1].define(spec)
        tools[-1].save()
    return tools


async def listed_by(server: Mcp, workspace: Workspace) -> list[Imported]:
    candidates = tool_files.distinct(
        definitions.find(await server.list_tools(Access(is_trusted=workspace.is_host)))
    )
    for candidate in candidates:
        candidate.fields["implementation"] = server.model_dump(exclude_defaults=True) | {
            "tool": candidate.name
        }
        if "effect" not in candidate.fields:
            candidate.fields["effect"] = "write"
            candidate.note("The server does not say that it only reads, so it counts as a write.")
    return await tool_files.checked(candidates)
