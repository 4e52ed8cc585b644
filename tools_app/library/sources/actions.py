"""What a person or a program can do with a source. The pages and the API both come through here."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction
from django.db.models import F

from tools_app import limits
from tools_app.executors import mcp_servers, mcp_sessions
from tools_app.executors.loading import Listing, LoadFailure
from tools_app.executors.mcp import Mcp
from tools_app.formats.tools import ImportedTool
from tools_app.library.sources import by_url, definitions, following, syncing
from tools_app.library.sources.syncing import Sync, name_in_source
from tools_app.models import Session, Source, Tool, Workspace
from tools_app.refusal import Conflict, NotFound, Refusal, TooLarge
from tools_app.runtime.database import in_writer


@dataclass(frozen=True)
class Synced:
    """The outcome of a sync: the source, the tools that it listed, and the library's entries for them."""

    source: Source
    # What was asked for, and the library's entries for it.
    found: list[ImportedTool]
    tools: list[Tool]


async def sync(source: Source, restart: bool = False, wanted: Collection[str] = ()) -> Synced:
    """Lists a source's tools again, and updates the library.

    `wanted` are brought back if they were deleted or left out. Only a plain sync undoes edits made here.
    """
    if source.status == "stopped":
        raise Conflict(source.trouble)
    source, listing = await _listed(source, restart)
    found = await definitions.tools_in(listing, source)
    job = Sync(source, wanted, overwritten=() if restart or wanted else _names_in(found))
    synced = await in_writer(_applied, job, listing, found, found)
    await following.tell_pages(source)
    return synced


async def add_server(
    workspace: Workspace,
    server: Mcp,
    pick: Collection[str] | None = None,
    is_sync: bool = False,
    takes_new_headers: bool = False,
) -> Synced:
    """Adds an MCP server as a source, with its tools.

    A server that is a source already is updated in place, and with `is_sync` first restarted or reconnected. `pick`
    holds our names for the tools to add.
    """
    server.check_address()
    if server.server:
        source, listing = await _configured(workspace, server, restart=is_sync)
    else:
        source = await in_writer(by_url.source_at, workspace, server, is_sync or takes_new_headers)
        assert source.server
        listing = await source.server.listing(source.access)
    found = await definitions.tools_in(listing, source)
    for name in set(pick or ()) - {each.name for each in found}:
        raise NotFound(f"The server has no tool {name}.")
    picked = [each for each in found if pick is None or each.name in pick]
    only_updates = is_sync and pick is None and not source._state.adding
    wanted = () if only_updates else _names_in(picked)

    @transaction.atomic
    def save() -> Synced:
        saved = by_url.saved(source, restarts=is_sync) if source.server else source
        return _applied(
            Sync(saved, wanted, adds_new=pick is None, overwritten=_names_in(picked)), listing, found, picked
        )

    synced = await in_writer(save)
    await following.restart(synced.source)
    await following.tell_pages(synced.source)
    return synced


async def remove(source: Source) -> None:
    """Stops a source and deletes it with its tools. Past sessions keep their record of them."""
    if source.is_named_at_start and source.loader:
        raise Conflict(f"{source} was named at start. Start the playground without it, and then remove it.")
    await following.stop(source.key)
    mcp_sessions.end(lambda key: key.source_key == source.key)
    await in_writer(source.delete)
    await following.tell_pages(source)


@transaction.atomic
def add_instructions(source: Source, session: Session) -> None:
    """Appends a source's instructions to a session's system prompt, unless they are there already."""
    row = Session.objects.select_for_update(no_key=True).filter(id=session.id)
    system, instructions = row.values_list("system", flat=True).get(), source.state.instructions
    if not instructions:
        raise Conflict(f"{source} no longer has instructions.")
    if source.has_instructions_for(system):
        session.system = "\n\n".join(filter(None, [system.rstrip(), instructions]))
        if len(session.system) > limits.MESSAGE_CHARS:
            raise TooLarge(f"A system prompt has at most {limits.MESSAGE_CHARS:,} characters.")
        row.update(system=session.system)


async def _listed(source: Source, restart: bool) -> tuple[Source, Listing]:
    if restart:
        await following.restart(source := await in_writer(_restarted, source))
    elif source.loader:
        source.loader.refresh()
    if source.loader:
        try:
            return source, await source.loader.latest()
        except LoadFailure as failure:
            raise Refusal(f"No tools were listed. {failure}") from None
    assert source.server
    try:
        return source, await source.server.listing(source.access)
    except Refusal as refusal:
        await in_writer(syncing.note_failure, source, LoadFailure(refusal.message))
        raise


async def _configured(workspace: Workspace, server: Mcp, restart: bool) -> tuple[Source, Listing]:
    rows = workspace.sources.select_related("workspace").filter(key=mcp_servers.key_of(server.server))
    source = await in_writer(rows.first)
    if not source or not source.loader:
        raise Refusal(f"There is no MCP server named {server.server}. The host names them with --mcp-config.")
    return await _listed(source, restart)


def _applied(job: Sync, listing: Listing, found: list[ImportedTool], shown: list[ImportedTool]) -> Synced:
    tools = job.apply(listing, found)
    return Synced(job.source, shown, [tools[name] for name in _names_in(shown) if name in tools])


def _names_in(found: list[ImportedTool]) -> dict[str, None]:
    """Returns the tools' names in their source, as an ordered set."""
    return dict.fromkeys(name_in_source(each.spec) for each in found if each.spec)


def _restarted(source: Source) -> Source:
    rows = Source.objects.filter(id=source.id)
    if not rows.update(restarts=F("restarts") + 1):
        raise NotFound("This source has been removed.")
    return rows.select_related("workspace").get()
