"""The routes for sources of tools."""

from datetime import datetime
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel

from tools_app.api.auth import ApiRequest
from tools_app.api.common import PageOut, Paging, find, page_of
from tools_app.library.sources import actions
from tools_app.loop.values import Value
from tools_app.models import Source
from tools_app.models import source as source_model
from tools_app.models.source import SourceChange, SourceError
from tools_app.runtime.database import in_writer

router = Router()


class SourceOut(BaseModel):
    id: UUID
    name: str
    kind: str
    address: str
    status: source_model.Status
    version: str
    instructions: str
    tools: list[UUID]
    skipped: dict[str, str]
    last_error: SourceError | None
    last_changes: list[SourceChange]
    changed_at: datetime | None

    @classmethod
    def of(cls, source: Source) -> "SourceOut":
        tools = list(source.tools.values_list("id", flat=True))
        own = {
            "id": source.id,
            "name": source.name,
            "kind": source.kind,
            "status": source.status,
            "tools": tools,
        }
        return cls.model_validate(dict(source.state) | own)


class SyncIn(Value):
    restart: bool = False
    # Names in the source, of tools that were deleted here or left out.
    add: list[str] = []


@router.get("", response=PageOut[SourceOut])
async def list_sources(request: ApiRequest, paging: Query[Paging]) -> object:
    return await page_of(request.auth.sources.all(), paging, SourceOut.of)


@router.get("/{uuid:source_id}", response=SourceOut)
async def get_source(request: ApiRequest, source_id: UUID) -> SourceOut:
    return await in_writer(SourceOut.of, await find(request.auth.sources, source_id))


@router.post("/{uuid:source_id}/sync", response=SourceOut)
async def sync_source(request: ApiRequest, source_id: UUID, body: SyncIn) -> SourceOut:
    synced = await actions.sync(await find(request.auth.sources, source_id), body.restart, body.add)
    return await in_writer(SourceOut.of, synced.source)


@router.delete("/{uuid:source_id}", response={204: None})
async def remove_source(request: ApiRequest, source_id: UUID) -> object:
    """Removes a source and its tools."""
    await actions.remove(await find(request.auth.sources, source_id))
    return Status(204, None)
