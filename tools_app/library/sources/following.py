"""Starting the host's sources, and saving what each of their loads finds."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings

from tools_app.executors import loading, mcp_servers, mcp_sessions
from tools_app.executors.checks import implementation_of
from tools_app.executors.loading import Listing, Loader, LoadFailure
from tools_app.executors.mcp_servers import ServerLoader
from tools_app.executors.projects.loader import ProjectLoader
from tools_app.executors.projects.locating import locate_all
from tools_app.library.sources import definitions, syncing
from tools_app.library.sources.syncing import Sync
from tools_app.loop.ports import ToolFailure
from tools_app.loop.setup import ToolSpec
from tools_app.models import Session, Source, Workspace
from tools_app.refusal import NotFound, Refusal
from tools_app.runtime.database import in_writer
from tools_app.runtime.live import news

# How often each source had been restarted when this process last looked.
_restarts: dict[str, int] = {}


def loaders_named_at_start() -> dict[str, tuple[Source.Kind, Loader]]:
    """Makes a loader, not yet running, for each source that `--tools` and `--mcp-config` name.

    It refuses a file that cannot be used at all.
    """
    for path in _each_in(settings.PLAYGROUND_MCP_CONFIG):
        mcp_servers.configure(Path(path))
    projects = locate_all(_each_in(settings.PLAYGROUND_TOOLS), Path.cwd())
    return {
        **{
            each.key: (Source.Kind.PYTHON, ProjectLoader(each, settings.PLAYGROUND_PYTHON))
            for each in projects
        },
        **{
            mcp_servers.key_of(name): (
                Source.Kind.CONFIGURED,
                ServerLoader(name, mcp_servers.configured.get(name)),
            )
            for name in mcp_servers.entries
        },
    }


async def start() -> None:
    """Starts the sources that were named at start, without waiting for them to load."""
    for key, (kind, loader) in loaders_named_at_start().items():
        loading.loaders[key] = loader
        _follow(await in_writer(_row_for, key, kind, loader.name), loader)


async def require_loaded(tools: Iterable[ToolSpec]) -> None:
    """Waits for the sources of these tools to load, and refuses if one fails or a project is missing.

    A trial whose calls all fail for want of their source would say nothing about the model.
    """
    by_name = {loader.name: loader for loader in loading.loaders.values()}
    for tool in tools:
        if not (name := implementation_of(tool).started_source):
            continue
        if name in by_name:
            try:
                await by_name[name].latest()
            except LoadFailure as failure:
                raise Refusal(f"{name} cannot be used. {failure}") from None
        elif tool.implementation["kind"] == "project":
            raise Refusal(f"The tool {tool.name} runs in {name}. Give the path of that file to --tools.")


async def settled() -> None:
    """Waits until the library has what each source lists now, or its failure."""
    await asyncio.gather(*(loader.settled() for loader in list(loading.loaders.values())))


async def keep_up() -> None:
    """Starts, restarts and stops this process's loaders to match the database, and ends unused MCP sessions.

    That takes in the servers that were added by their URL, and what was pressed in other workers.
    """
    rows = await in_writer(
        lambda: list(Source.objects.filter(workspace__is_host=True).values_list("key", "restarts", "kind"))
    )
    for key in _restarts.keys() - {key for key, *_ in rows}:
        await stop(key)
    for key, restarts, kind in rows:
        if _restarts.get(key, -1 if kind == Source.Kind.URL else restarts) < restarts and (
            source := await in_writer(Source.objects.select_related("workspace").filter(key=key).first)
        ):
            await restart(source)
    await _end_unused_sessions()


async def restart(source: Source) -> None:
    """Restarts a source in this process, without waiting for the load. A server's MCP sessions end too."""
    if _restarts.get(source.key) == source.restarts:
        return
    if source.key in _restarts:
        _end_sessions_on(source)
    _restarts[source.key] = source.restarts
    if source.loader and source.is_named_at_start:
        source.loader.refresh(restart=True)
    elif source.server and source.workspace.is_host:
        old = loading.loaders.pop(source.key, None)
        try:
            loader = loading.loaders[source.key] = ServerLoader(
                source.name, *source.server.reached_with(source.access)
            )
            _follow(source, loader)
        except (Refusal, ToolFailure) as fault:
            await in_writer(syncing.note_failure, source, LoadFailure(fault.message))
        if old:
            await old.stop()
    else:
        del _restarts[source.key]
        _end_sessions_on(source)


async def stop(key: str) -> None:
    _restarts.pop(key, None)
    if loader := loading.loaders.pop(key, None):
        await loader.stop()


async def shut_down() -> None:
    _restarts.clear()
    await asyncio.gather(loading.shut_down(), mcp_sessions.shut_down())


async def tell_pages(source: Source) -> None:
    """Has the workspace's open workbenches read their set-up again.

    A workbench lists the library, and warns of a source that has failed.
    """
    watched = Session.objects.filter(id__in=news.watched(), workspace=source.workspace_id)
    for session_id in await in_writer(lambda: list(watched.values_list("id", flat=True))):
        news.announce_setup(session_id)


def _each_in(setting: str) -> list[str]:
    return list(filter(None, setting.split(os.pathsep)))


def _row_for(key: str, kind: Source.Kind, name: str) -> Source:
    host, _ = Workspace.objects.get_or_create(is_host=True)
    source, _ = host.sources.update_or_create(key=key, defaults={"kind": kind, "name": name})
    # Its name changes when another source of that name comes or goes.
    for tool in source.tools.filter(kind="mcp") if kind == Source.Kind.CONFIGURED else ():
        if tool.spec.implementation.get("server") != name:
            tool.spec = tool.spec.model_copy(
                update={"implementation": tool.spec.implementation | {"server": name}}
            )
            tool.save(follows_marks=False)
    syncing.note_loading(source)
    return source


def _follow(source: Source, loader: Loader) -> None:
    saved: Listing | None = None

    async def report(is_loading: bool) -> None:
        nonlocal saved
        # A server's list is read after each call, and tried again and again while it is down.
        if is_loading and loader.failure and loader.keeps_trying:
            return
        if not (is_loading or loader.failure) and loader.listing == saved:
            return
        saved = None
        with suppress(NotFound):
            if is_loading:
                await in_writer(syncing.note_loading, source)
            elif loader.failure:
                await in_writer(syncing.note_failure, source, loader.failure)
            elif listing := loader.listing:
                saved = await _saved(source, listing)
            await tell_pages(source)

    _restarts[source.key], loader.report = source.restarts, report
    loader.start()


async def _saved(source: Source, listing: Listing) -> Listing | None:
    try:
        found = await definitions.tools_in(listing, source)
    except Refusal as refusal:
        await in_writer(syncing.note_failure, source, LoadFailure(refusal.message))
        return None
    await in_writer(Sync(source).apply, listing, found)
    return listing


def _end_sessions_on(source: Source) -> None:
    mcp_sessions.end(lambda key: key.source_key == source.key)


async def _end_unused_sessions() -> None:
    mcp_sessions.end_idle()
    if held := mcp_sessions.session_ids():
        rows = Session.objects.filter(id__in=held).values_list("id", flat=True)
        existing: set[UUID] = await in_writer(lambda: set(rows))
        for deleted in held - existing:
            mcp_sessions.end_of_session(deleted)
