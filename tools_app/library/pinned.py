"""Tools that a fork or an import came with, and their way into the library."""

from django.db import transaction

from tools_app.executors.checks import implementation_of, writes_elsewhere
from tools_app.formats.tools.candidate import legal_name
from tools_app.library import adding
from tools_app.loop.setup import OfferedTool, ToolSpec
from tools_app.models import Session, Tool, Workspace


@transaction.atomic
def library_entries(session: Session) -> list[Tool]:
    """The library's tools for a session. A pinned one that the library lacks is added to it."""
    pinned, workspace = session.pinned.tools, session.workspace
    known = {
        str(tool.id): tool for tool in workspace.tools.filter(id__in=[each.id for each in pinned if each.id])
    }
    tools = [
        known.get(each.id or "") or _from_its_source(workspace, each) or _entry_for(workspace, each)
        for each in pinned
    ]
    return list({tool.name: tool for tool in tools or session.offered_tools()}.values())


def foreign_remote_tools(session: Session) -> list[OfferedTool]:
    """Returns the pinned tools that came from elsewhere and call a server or a source.

    In the library they could reach private addresses and sources, so only an outright request puts them there.
    """
    return [tool for tool in session.pinned.tools if not tool.id and implementation_of(tool).needs_access]


def unpin(session: Session) -> None:
    session.offer(library_entries(session))


def _from_its_source(workspace: Workspace, tool: ToolSpec) -> Tool | None:
    """The entry that follows the same tool of a source which is running here."""
    name = implementation_of(tool).started_source
    running = [source for source in workspace.sources.filter(name=name) if source.loader] if name else []
    return workspace.tools.filter(source__in=running, name_in_source=tool.implementation.get("tool")).first()


def _entry_for(workspace: Workspace, tool: OfferedTool) -> Tool:
    """The same tool in the library, or else a new entry. A file's write to anything outside goes on asking first."""
    spec = tool.spec.model_copy(update={"name": legal_name(tool.name)})
    [same] = adding.same_entries(workspace, [spec])
    if not tool.id and writes_elsewhere(tool):
        spec = spec.model_copy(update={"confirm": True})
    return same or adding.entries_for(workspace, [spec])[0]
