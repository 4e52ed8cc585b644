"""The routes for the library's tools."""

from dataclasses import asdict
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel

from tools_app.api.auth import ApiRequest
from tools_app.api.common import FILE_BODY, OptionalPaging, PageOut, Paging, find, listing, page_of
from tools_app.api.session_bodies import TurnOut
from tools_app.executors import mismatches
from tools_app.executors.checks import check_tool
from tools_app.executors.http import with_usual_defaults
from tools_app.executors.mcp import Mcp
from tools_app.formats import tools as tool_files
from tools_app.formats.tools import ImportedTool
from tools_app.formats.tools.export import WHOLE, export
from tools_app.library import adding, tries
from tools_app.library.sources import actions
from tools_app.loop.rules import check_bounds
from tools_app.loop.setup import Identity, OfferedTool
from tools_app.loop.values import Value, omitted_if_empty, parse
from tools_app.models import Tool
from tools_app.runtime.database import in_pool, in_writer
from tools_app.schema.editor import advice
from tools_app.schema.strict_json import JsonObject, dumps
from tools_app.transfer.library_mask import LibraryMask

router = Router()


class LibraryTool(OfferedTool):
    """A tool in the library. `id`, `source` and `gone` are ignored when it is sent back."""

    # The id of the source that it follows, and whether that has dropped it.
    source: UUID | None = omitted_if_empty(None)
    gone: bool = omitted_if_empty(False)

    @classmethod
    def of(cls, tool: Tool) -> "LibraryTool":
        return cls(**dict(tool.offered()), source=tool.source_id, gone=tool.is_gone)


class Remark(BaseModel):
    name: str
    message: str


class ImportOut(BaseModel):
    tools: list[LibraryTool]
    problems: list[Remark]
    notes: list[Remark]


class McpIn(Value):
    url: str = ""
    server: str = ""
    headers: dict[str, str] = {}
    pick: list[str] | None = None
    # Restart or reconnect the server first.
    sync: bool = False


class ExportQuery(BaseModel):
    format: str = WHOLE
    id: list[UUID] = []
    # Without masking the sensitive values and credentials in them.
    as_written: bool = False


class TryIn(Value):
    arguments: JsonObject = {}
    identity: Identity | None = None


@router.get("", response=PageOut[LibraryTool])
async def list_tools(request: ApiRequest, paging: Query[Paging]) -> object:
    return await page_of(request.auth.tools.all(), paging, LibraryTool.of)


@router.post("", response={201: LibraryTool})
async def create_tool(request: ApiRequest, body: LibraryTool) -> object:
    return Status(201, await _save(Tool(workspace=request.auth), body))


@router.post("/import", response=ImportOut, openapi_extra=FILE_BODY)
async def import_tools(request: ApiRequest, base_url: str = "") -> ImportOut:
    """Imports tools from a file, which is the body itself. `base_url` replaces an OpenAPI document's server."""
    return await _added(request, await tool_files.read(request.body, base_url))


@router.post("/mcp", response=ImportOut)
async def import_from_mcp(request: ApiRequest, body: McpIn) -> ImportOut:
    server = parse(Mcp, {"kind": "mcp", **body.model_dump(exclude={"pick", "sync"})})
    synced = await actions.add_server(request.auth, server, body.pick, body.sync)
    return _report(synced.found, synced.tools)


@router.get("/export")
async def export_tools(request: ApiRequest, query: Query[ExportQuery]) -> object:
    tools = request.auth.tools.filter(id__in=query.id) if query.id else request.auth.tools.all()
    mask = LibraryMask(request.auth, query.as_written)
    return export(await in_pool(lambda: [mask.tool(tool.spec) for tool in tools]), query.format)


@router.get("/{uuid:tool_id}", response=LibraryTool)
async def get_tool(request: ApiRequest, tool_id: UUID) -> LibraryTool:
    return LibraryTool.of(await find(request.auth.tools, tool_id))


@router.put("/{uuid:tool_id}", response=LibraryTool)
async def replace_tool(request: ApiRequest, tool_id: UUID, body: LibraryTool) -> LibraryTool:
    return await _save(await find(request.auth.tools, tool_id), body)


@router.delete("/{uuid:tool_id}", response={204: None})
async def delete_tool(request: ApiRequest, tool_id: UUID) -> object:
    await in_writer((await find(request.auth.tools, tool_id)).delete)
    return Status(204, None)


@router.get("/{uuid:tool_id}/advice")
async def get_advice(request: ApiRequest, tool_id: UUID, paging: Query[OptionalPaging]) -> object:
    tool = (await find(request.auth.tools, tool_id)).spec
    found = await mismatches.find(tool)
    found += advice.advise(tool.name, tool.description, tool.parameters, tool.effect, tool.confirm)
    return listing(paging, list(map(asdict, found))) | {
        "strict_mode": advice.strict_mode_faults(tool.parameters)
    }


@router.post("/{uuid:tool_id}/try", response=TurnOut)
async def try_tool(request: ApiRequest, tool_id: UUID, body: TryIn) -> TurnOut:
    """Makes one call to a tool, with no model.

    It goes through the gates, in the tool's own session for tries. A write waits for a decision there.
    """
    tool = await find(request.auth.tools, tool_id)
    run = await tries.call(tool, dumps(body.arguments), body.identity)
    return await TurnOut.after(run)


async def _added(request: ApiRequest, found: list[ImportedTool]) -> ImportOut:
    tools = await in_writer(adding.add_tools, request.auth, [each.spec for each in found if each.spec])
    return _report(found, tools)


def _report(found: list[ImportedTool], tools: list[Tool]) -> ImportOut:
    return ImportOut(
        tools=list(map(LibraryTool.of, tools)),
        problems=[
            Remark(name=each.name, message=f"{each.name}: {each.problem}") for each in found if each.problem
        ],
        notes=[Remark(name=each.name, message=note) for each in found for note in each.notes],
    )


async def _save(tool: Tool, body: LibraryTool) -> LibraryTool:
    """Checks and saves a tool. An `id` in the body is ignored, so that what was read can be sent back."""
    await check_tool(body.spec)
    check_bounds(body.rules, body.parameters)

    def save() -> None:
        tool.define(with_usual_defaults(body.spec, None if tool._state.adding else tool.spec))
        tool.save()

    await in_writer(save)
    return LibraryTool.of(tool)
