"""The source for an MCP server that is given by its URL, with its headers."""

import uuid
from urllib.parse import urlsplit

from django.db.models import F

from tools_app.executors.checks import implementation_of
from tools_app.executors.mcp import Mcp
from tools_app.library.sources.syncing import take_headers
from tools_app.loop.setup import ToolSpec
from tools_app.models import Source, Tool, Workspace
from tools_app.models.source import SourceState
from tools_app.refusal import Refusal


def source_at(workspace: Workspace, server: Mcp, takes_new_headers: bool) -> Source:
    """Returns the existing source for a server, or a new one. It saves nothing.

    Without `takes_new_headers`, other headers make another source: they may be another user's.
    """
    sealing = Tool(workspace=workspace)
    sealing.define(ToolSpec(name="server", implementation=server.model_dump(exclude_defaults=True)))
    sealed = implementation_of(sealing.spec)
    assert isinstance(sealed, Mcp)
    key, address = uuid.uuid4(), urlsplit(sealed.url)
    new = Source(id=key, workspace=workspace, kind=Source.Kind.URL, key=f"url:{key}", server=sealed)
    new.name = (address.netloc + address.path.removesuffix("/").removesuffix("/mcp"))[:60]
    new.sealed_headers, new.state = sealing.sealed_headers, SourceState(address=sealed.url)
    there = [each for each in workspace.sources.filter(kind=new.kind) if each.is_at(sealed.url)]
    if same := next((each for each in there if _has_same_headers(each, new)), None):
        return same
    if not (there and takes_new_headers):
        return new
    if sealed.headers:
        assert there[0].server
        there[0].server = sealed.model_copy(update={"url": there[0].server.url})
        there[0].sealed_headers = new.sealed_headers
    return there[0]


def _has_same_headers(first: Source, second: Source) -> bool:
    assert first.server
    assert second.server
    try:
        return (first.server.headers, first.access.secrets) == (second.server.headers, second.access.secrets)
    except Refusal:
        return False


def saved(source: Source, restarts: bool) -> Source:
    """Saves a source and returns it, or the same one if it was added meanwhile. New headers go to its tools too."""
    Workspace.objects.lock(source.workspace_id)
    if source._state.adding:
        # Another tab may have added it meanwhile.
        for other in source.workspace.sources.filter(kind=source.kind, name=source.name):
            if other.server == source.server and _has_same_headers(other, source):
                return other
        source.workspace.check_storage(adding="sources")
        source.save()
        return source
    assert source.server
    rows = Source.objects.filter(id=source.id)
    if rows.exclude(sealed_headers=source.sealed_headers, server=source.server).exists():
        restarts = True
        for tool in source.tools.all():
            take_headers(tool, source)
            tool.save(follows_marks=False)
    rows.update(
        server=source.server, sealed_headers=source.sealed_headers, restarts=F("restarts") + int(restarts)
    )
    return source
