"""Forks, findings, notes, sharing, the audit, and sessions as files."""

from dataclasses import asdict
from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router, Status
from pydantic import StrictInt

from tools_app.access.links import public_url
from tools_app.analysis.comparison import compare
from tools_app.analysis.findings import Finding
from tools_app.api.auth import ApiRequest
from tools_app.api.common import FILE_BODY, OptionalPaging, Page, Paging, find, listing
from tools_app.api.session_bodies import SessionOut
from tools_app.formats import sessions as session_files
from tools_app.loop.values import Value
from tools_app.review import audit, forks, imports
from tools_app.review.diagnosis import findings_of
from tools_app.review.exports import File, export
from tools_app.runtime import actions
from tools_app.runtime.database import in_reader, in_writer
from tools_app.schema.strict_json import JsonObject

router = Router()


class ForkIn(Value):
    at: StrictInt
    edit: JsonObject = {}
    model: UUID | None = None
    tools: Literal["original", "current"] = "original"


class Findings(Page[Finding]):
    # They would give away the answers of a lesson that is not passed yet.
    withheld: bool


class NoteIn(Value):
    text: str


@router.post("/sessions/import", response={201: SessionOut}, openapi_extra=FILE_BODY)
async def import_session(request: ApiRequest) -> object:
    session = await in_writer(imports.restore, request.auth, await session_files.read(request.body))
    return Status(201, await in_writer(SessionOut.read, session))


@router.post("/sessions/{uuid:session_id}/fork", response={201: SessionOut})
async def fork(request: ApiRequest, session_id: UUID, body: ForkIn, wait: bool = True) -> object:
    parent = await find(request.auth.sessions, session_id)
    model = await find(request.auth.usable_models, body.model) if body.model else None
    run = await forks.fork(
        request.auth, parent, body.at, body.edit, model, current_tools=body.tools == "current"
    )
    if wait:
        await run.finished()
    return Status(
        201, await in_writer(SessionOut.read, await find(request.auth.sessions, run.journal.session.id))
    )


@router.get("/sessions/{uuid:session_id}/findings", response=Findings)
async def list_findings(request: ApiRequest, session_id: UUID, paging: Query[OptionalPaging]) -> object:
    session = await find(request.auth.sessions, session_id)
    found = await in_reader(findings_of, session)
    return listing(paging, found or []) | {"withheld": found is None}


@router.get("/sessions/{uuid:session_id}/compare/{uuid:other_id}")
async def compare_sessions(
    request: ApiRequest, session_id: UUID, other_id: UUID, paging: Query[OptionalPaging]
) -> object:
    """Pairs of step numbers, aligned; a side that lacks the step has null."""
    left, right = [await find(request.auth.sessions, each) for each in (session_id, other_id)]
    pairs = await in_reader(lambda: compare(left.log(), right.log()))
    return listing(
        paging,
        [
            {
                "left": pair.left and pair.left.seq,
                "right": pair.right and pair.right.seq,
                "changed": pair.changed,
                "differs": pair.differs,
            }
            for pair in pairs
        ],
    )


@router.get("/sessions/{uuid:session_id}/export")
async def export_session(request: ApiRequest, session_id: UUID, format: str = "json") -> HttpResponse:
    return (await in_reader(export, await find(request.auth.sessions, session_id), format)).as_download()


@router.put("/sessions/{uuid:session_id}/steps/{int:seq}/note", response={204: None})
async def set_note(request: ApiRequest, session_id: UUID, seq: int, body: NoteIn) -> object:
    await in_writer((await find(request.auth.sessions, session_id)).note, seq, body.text)
    return Status(204, None)


@router.post("/sessions/{uuid:session_id}/share")
async def share(request: ApiRequest, session_id: UUID) -> object:
    session = await find(request.auth.sessions, session_id)
    await actions.share(session, True)
    return {"url": public_url(request, session.share_url)}


@router.delete("/sessions/{uuid:session_id}/share", response={204: None})
async def revoke(request: ApiRequest, session_id: UUID) -> object:
    await actions.share(await find(request.auth.sessions, session_id), False)
    return Status(204, None)


@router.get("/audit")
async def list_writes(
    request: ApiRequest, paging: Query[Paging], format: Literal["json", "csv"] = "json"
) -> object:
    def read() -> object:
        if format == "csv":
            return File(audit.as_csv(request.auth), "text/csv", "audit.csv").as_download()
        writes = audit.writes(request.auth)
        entries = audit.entries(writes[paging.offset : paging.offset + paging.limit])
        return {"items": list(map(asdict, entries)), "count": writes.count()}

    return await in_reader(read)
