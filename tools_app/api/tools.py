from uuid import UUID

from ninja import Query, Router, Status

from tools_app.api.auth import ApiRequest
from tools_app.api.common import Page, Paging, find, page_of
from tools_app.executors.checks import check_tool
from tools_app.loop.setup import OfferedTool, ToolSpec
from tools_app.models import Tool
from tools_app.runtime.database import in_database

router = Router()


@router.get("", response=Page[OfferedTool])
async def list_tools(request: ApiRequest, paging: Query[Paging]) -> object:
    return await page_of(request.auth.tools.all(), paging, Tool.offered)


@router.post("", response={201: OfferedTool})
async def create_tool(request: ApiRequest, body: OfferedTool) -> object:
    return Status(201, await _save(Tool(workspace=request.auth), body))


@router.get("/{uuid:tool_id}", response=OfferedTool)
async def get_tool(request: ApiRequest, tool_id: UUID) -> OfferedTool:
    return (await find(request.auth.tools, tool_id)).offered()


@router.put("/{uuid:tool_id}", response=OfferedTool)
async def replace_tool(request: ApiRequest, tool_id: UUID, body: OfferedTool) -> OfferedTool:
    return await _save(await find(request.auth.tools, tool_id), body)


@router.delete("/{uuid:tool_id}", response={204: None})
async def delete_tool(request: ApiRequest, tool_id: UUID) -> object:
    await in_database((await find(request.auth.tools, tool_id)).delete)
    return Status(204, None)


async def _save(tool: Tool, body: OfferedTool) -> OfferedTool:
    """The body may carry an `id`, which is ignored, so that what was read can be sent back."""
    tool.spec = ToolSpec(**body.model_dump(exclude={"id"}))
    await check_tool(tool.spec)
    await in_database(tool.save)
    return tool.offered()
