"""Bringing the library into line with what a source lists. Ids and the user's policy stay."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from django.db import transaction
from django.utils import timezone

from tools_app import limits
from tools_app.executors import mismatches
from tools_app.executors.checks import implementation_of
from tools_app.executors.loading import Listing, LoadFailure
from tools_app.formats.tools import ImportedTool
from tools_app.loop.setup import ToolSpec
from tools_app.models import Source, Tool
from tools_app.models.source import SourceChange, SourceError, SourceState
from tools_app.models.tool import digest_of, unversioned
from tools_app.refusal import NotFound
from tools_app.schema.strict_json import Json, dumps, pretty

MOST_CHANGES = 50
MOST_SKIPPED = 200
SHOWN_CHARS = 8000

_DEFINING = {
    Source.Kind.PYTHON: ("description", "parameters", "strict"),
    Source.Kind.CONFIGURED: ("description", "parameters", "result_schema"),
    Source.Kind.URL: ("description", "parameters", "result_schema"),
}


@dataclass
class Sync:
    """One update of the library from a source's listing, with the changes that it made."""

    source: Source
    # Names in the source that are to be in the library, whether or not they are new there.
    wanted: Collection[str] = ()
    adds_new: bool = True
    # In any other tool an edit made here stands, until the server changes that same field.
    overwritten: Collection[str] = ()
    changes: list[SourceChange] = field(default_factory=list)

    @transaction.atomic
    def apply(self, listing: Listing, found: list[ImportedTool]) -> dict[str, Tool]:
        """Adds and updates tools to match the listing, marks those that it lacks as gone, and saves the source's state.

        Returns the source's tools in the library, by their names there.
        """
        self.source = source = _locked(self.source)
        before, tools = source.state, {tool.name_in_source: tool for tool in source.tools.all()}
        specs = {name_in_source(each.spec): each.spec for each in found if each.spec}
        known = set(before.listed or ())
        earlier = self._imported_earlier() if before.listed is None else {}
        for name, spec in specs.items():
            if tool := tools.get(name) or earlier.get(name):
                tools[name] = self._updated(tool, spec)
            elif name in self.wanted or (self.adds_new and name not in known):
                tools[name] = self._added(spec)
        for name, tool in tools.items():
            if name not in specs and not tool.is_gone:
                source.tools.filter(id=tool.id).update(is_gone=True)
                self.changes.append(SourceChange(subject=tool.name, event="gone"))
        if before.listed is not None:
            self.changes += _in_files(before, listing)
        skipped = listing.skipped | {each.name: each.problem for each in found if each.problem}
        shown, more = self.changes[:MOST_CHANGES], len(self.changes[MOST_CHANGES:])
        latest = {"last_changes": shown, "more_changes": more, "changed_at": timezone.now()} if shown else {}
        _save_state(
            source,
            is_loading=False,
            has_failed=False,
            version=listing.version,
            files=listing.files,
            instructions=listing.instructions[: limits.DESCRIPTION_CHARS].replace("\0", "").strip(),
            skipped=dict(list(skipped.items())[:MOST_SKIPPED]),
            listed=list(specs),
            **latest,
        )
        return tools

    def _imported_earlier(self) -> dict[str, Tool]:
        """Returns the source's tools that the library has already, as from a workspace file: the first of each name.

        They follow the source from now on.
        """
        taken: dict[str, Tool] = {}
        kind = "project" if self.source.kind == Source.Kind.PYTHON else "mcp"
        for tool in filter(
            self._is_ours, self.source.workspace.tools.filter(kind=kind, source=None, lender=None, lesson="")
        ):
            if not tool.sealed_headers and self.source.server:
                take_headers(tool, self.source)
            taken.setdefault(name_in_source(tool.spec), tool)
        return taken

    def _is_ours(self, tool: Tool) -> bool:
        source, implementation = self.source, implementation_of(tool.spec)
        if not source.server:
            # A duplicate of a project's tool has no version, and keeps its own wording.
            is_duplicate = tool.kind == "project" and not tool.spec.version
            is_anothers = tool.source_key not in ("", source.key)
            return implementation.started_source == source.name and not (is_duplicate or is_anothers)
        has_other_secrets = (
            tool.sealed_headers and tool.access_for(tool.spec).secrets != source.access.secrets
        )
        return source.is_at(tool.spec.implementation.get("url", "")) and not has_other_secrets

    def _added(self, spec: ToolSpec) -> Tool:
        tool = Tool(workspace=self.source.workspace, spec=spec, sealed_headers=self.source.sealed_headers)
        self._follow(tool, spec)
        tool.save(follows_marks=False)
        self.changes.append(SourceChange(subject=tool.name, event="added"))
        return tool

    def _updated(self, tool: Tool, listed: ToolSpec) -> Tool:
        old, last, was = tool.spec, tool.as_listed, (tool.source_id, tool.is_gone)
        if tool.is_gone:
            self.changes.append(SourceChange(subject=tool.name, event="back"))
        self._follow(tool, listed)
        moved = {name for name, digest in tool.as_listed.items() if last.get(name, digest) != digest}
        update: dict[str, Json] = {}
        for name in _DEFINING[Source.Kind(self.source.kind)]:
            before, after = getattr(old, name), getattr(listed, name)
            is_users_own = after is None and name not in moved
            is_taken = name in moved or tool.is_defined_in_code or tool.name_in_source in self.overwritten
            if dumps(before) != dumps(after) and is_taken and not is_users_own:
                update[name] = after
                self.changes.append(_edit(tool, name, before, after))
        # A tool that stops saying that it only reads is no longer trusted to.
        if "effect" in moved and (old.effect, listed.effect) == ("read", "write"):
            update |= {"effect": "write", "confirm": True, "cache_s": 0}
            self.changes.append(_edit(tool, "effect", "read", "write"))
        if tool.is_defined_in_code:
            update["implementation"] = listed.implementation
        else:
            versioned = {
                key: part for key, part in listed.implementation.items() if key in ("tool", "version")
            }
            update["implementation"] = unversioned(old.implementation) | versioned
        tool.spec = old.model_copy(update=update)
        if "parameters" in update:
            self.changes += (
                SourceChange(subject=tool.name, event="mismatch", part=each.message)
                for each in mismatches.in_parts(tool.spec)
            )
        if (
            tool.spec != old
            or update.keys() > {"implementation"}
            or (last, was) != (tool.as_listed, (tool.source_id, False))
        ):
            tool.save(follows_marks="parameters" in update)
        return tool

    def _follow(self, tool: Tool, listed: ToolSpec) -> None:
        fields = (*_DEFINING[Source.Kind(self.source.kind)], "effect")
        tool.source, tool.name_in_source, tool.is_gone = self.source, name_in_source(listed), False
        tool.as_listed = {name: digest_of(getattr(listed, name)) for name in fields}


def take_headers(tool: Tool, source: Source) -> None:
    assert source.server
    headers = source.server.model_dump(
        include={"headers", "plain_headers", "secret_headers"}, exclude_defaults=True
    )
    kept = {key: part for key, part in tool.spec.implementation.items() if not key.endswith("headers")}
    tool.spec = tool.spec.model_copy(update={"implementation": kept | headers})
    tool.sealed_headers = source.sealed_headers


def name_in_source(spec: ToolSpec) -> str:
    return str(spec.implementation.get("tool") or spec.name).replace("\0", "")


@transaction.atomic
def note_loading(source: Source) -> None:
    _save_state(_locked(source), is_loading=True)


@transaction.atomic
def note_failure(source: Source, failure: LoadFailure) -> None:
    source = _locked(source)
    said = {"message": failure.message, "place": failure.place, "detail": failure.detail[-SHOWN_CHARS:]}
    error = SourceError(**said, at=timezone.now())
    last = source.state.last_error
    is_same = source.state.has_failed and last and last.model_dump(exclude={"at"}) == said
    _save_state(source, is_loading=False, has_failed=True, last_error=last if is_same else error)


def _locked(source: Source) -> Source:
    """Locks a source's row and reads it afresh. Several workers follow the same source, and take turns."""
    rows = Source.objects.select_related("workspace").select_for_update(no_key=True, of=["self"])
    if not (row := rows.filter(id=source.id).first()):
        raise NotFound("This source has been removed.")
    return row


def _save_state(source: Source, **changes: object) -> None:
    address = source.loader.address if source.loader else source.state.address
    state = source.state.model_copy(update={"address": address, **changes})
    if state != source.state:
        source.state = state
        source.save(update_fields=["state", "updated"])


def _in_files(before: SourceState, listing: Listing) -> Iterator[SourceChange]:
    for name, digest in listing.files.items():
        if before.files.get(name, digest) != digest:
            yield SourceChange(subject=name, event="edited")


def _edit(tool: Tool, part: str, before: Json, after: Json) -> SourceChange:
    old, new = (each if isinstance(each, str) else pretty(each) for each in (before, after))
    return SourceChange(
        subject=tool.name, event="edited", part=part, before=old[:SHOWN_CHARS], after=new[:SHOWN_CHARS]
    )
