"""The library's tools as a trial file names them: by the source that they follow."""

from collections.abc import Iterable
from pathlib import PurePath
from uuid import UUID

from tools_app.models import Source, Tool, Workspace
from tools_app.refusal import Refusal
from tools_app.trials.files.trial_file import FromSource

MOST_LISTED = 20


def nameable(workspace: Workspace, ids: Iterable[UUID]) -> list[Tool]:
    """Returns the tools that a file can name: those that a source from the command line gives just as they are here."""
    tools = workspace.tools.filter(id__in=ids, source__isnull=False).exclude(source__kind=Source.Kind.URL)
    return [tool for tool in tools.select_related("source") if not tool.differs_from_its_source]


def naming(tool: Tool) -> FromSource:
    assert tool.source
    return FromSource.of(tool.source.name, tool.name_in_source, tool.spec)


def entries_for(workspace: Workspace, named: FromSource) -> list[Tool]:
    source = running_source(workspace, named.source)
    if source.state.has_failed:
        raise Refusal(f"{source} cannot be used. {source.trouble}")
    tools = {tool.name_in_source: tool for tool in source.tools.filter(is_gone=False)}
    listed = [name for name in source.state.listed or [] if name in tools]
    if not named.tool and listed:
        return [tools[name] for name in listed]
    if named.tool not in tools:
        reason = (
            source.state.skipped.get(named.tool) or f"It has: {', '.join(listed[:MOST_LISTED]) or 'none'}."
        )
        raise Refusal(f"{source} has no tool {named.tool} that can be used. {reason}".replace("  ", " "))
    return [tools[named.tool]]


def running_source(workspace: Workspace, name: str) -> Source:
    """Returns the running source of this name, or refuses.

    A file's name will do if it is the only one, since its path depends on the folder that a command runs in.
    """
    running = [source for source in workspace.sources.exclude(kind=Source.Kind.URL) if source.loader]
    alike = [source for source in running if source.name == name] or [
        source for source in running if PurePath(source.name).name == PurePath(name).name
    ]
    if len(alike) != 1:
        known = f" Running now: {', '.join(map(str, running))}." if running else ""
        raise Refusal(f"The trial takes tools from {name}. Name it with --tools or --mcp-config.{known}")
    return alike[0]
