"""The routes for recorders."""

from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel, Field, StrictInt

from tools_app import limits
from tools_app.api.auth import ApiRequest
from tools_app.api.common import Name, PageOut, Paging, find, page_of
from tools_app.loop.steps import CallFault
from tools_app.loop.values import Value
from tools_app.models import Recorder
from tools_app.recording import recorders, save_queues
from tools_app.runtime.database import in_writer

router = Router()


class RecorderIn(Value):
    """A recorder's settings. Whatever is left out keeps its value, or in a new recorder gets the default."""

    name: Name | None = None
    # Null is the demo script.
    model: UUID | None = None
    # Null disarms it.
    fault: CallFault | None = None
    # Null deletes no session.
    keep: StrictInt | None = Field(default=None, ge=1, le=limits.MOST_SESSIONS_KEPT)

    @property
    def limit(self) -> dict[str, Any]:
        """The field `keep`, if it was given."""
        return self.model_dump(include={"keep"}, exclude_unset=True)


class RecorderOut(BaseModel):
    id: UUID
    name: str
    url: str
    # Null once it has been deleted.
    model: UUID | None
    fault: str | None
    keep: int | None
    created: datetime
    # When a request last went well; and when and why one last did not.
    succeeded: datetime | None
    failed: datetime | None
    trouble: str | None
    # How many requests for a reply, in all, are in no session.
    unrecorded: int
    # How many requests there were for anything else, such as "POST /v1/embeddings".
    other_requests: dict[str, int]

    @classmethod
    def of(cls, request: ApiRequest, recorder: Recorder) -> "RecorderOut":
        plain = {name: getattr(recorder, name) or None for name in cls.model_fields.keys() - {"url", "model"}}
        return cls.model_validate(
            plain
            | {
                "url": recorders.url_of(recorder, request),
                "model": recorder.model_id,
                "trouble": save_queues.stall_of(recorder.id) or recorder.trouble or None,
                "unrecorded": recorder.unrecorded,
                "other_requests": dict(recorder.other_requests_by_count),
            }
        )


@router.get("", response=PageOut[RecorderOut])
async def list_recorders(request: ApiRequest, paging: Query[Paging]) -> object:
    return await page_of(request.auth.recorders.all(), paging, partial(RecorderOut.of, request))


@router.post("", response={201: RecorderOut})
async def create_recorder(request: ApiRequest, body: RecorderIn = RecorderIn()) -> object:  # noqa: B008
    name, fault = body.name or recorders.DEFAULT_NAME, body.fault or ""
    recorder = await in_writer(recorders.create, request.auth, name, body.model, fault=fault, **body.limit)
    return Status(201, RecorderOut.of(request, recorder))


@router.get("/{uuid:recorder_id}", response=RecorderOut)
async def get_recorder(request: ApiRequest, recorder_id: UUID) -> RecorderOut:
    return RecorderOut.of(request, await find(request.auth.recorders, recorder_id))


@router.patch("/{uuid:recorder_id}", response=RecorderOut)
async def change_recorder(request: ApiRequest, recorder_id: UUID, body: RecorderIn) -> RecorderOut:
    recorder = await find(request.auth.recorders, recorder_id)
    fields = body.model_dump(include={"name"}, exclude_none=True) | body.limit
    if "fault" in body.model_fields_set:
        fields["fault"] = body.fault or ""
    if "model" in body.model_fields_set:
        fields["model"] = await in_writer(recorders.usable_model, request.auth, body.model)
    if fields:
        await recorders.change(recorder, **fields)
    return RecorderOut.of(request, recorder)


@router.post("/{uuid:recorder_id}/renew", response=RecorderOut)
async def renew_url(request: ApiRequest, recorder_id: UUID) -> RecorderOut:
    await recorders.renew(recorder := await find(request.auth.recorders, recorder_id))
    return RecorderOut.of(request, recorder)


@router.delete("/{uuid:recorder_id}", response={204: None})
async def delete_recorder(request: ApiRequest, recorder_id: UUID) -> object:
    await recorders.delete(await find(request.auth.recorders, recorder_id))
    return Status(204, None)
