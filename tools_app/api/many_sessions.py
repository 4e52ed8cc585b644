"""Many sessions at once: importing them, their overview, and tagging, exporting, deleting and sharing them."""

import asyncio
from dataclasses import asdict
from datetime import datetime
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from tools_app import limits
from tools_app.api.auth import ApiRequest
from tools_app.api.common import PageOut, Paging, as_json
from tools_app.api.session_bodies import SessionSummary
from tools_app.loop.values import Value
from tools_app.models import ImportJob
from tools_app.refusal import NotFound, Refusal
from tools_app.review import overview, selection, sharing
from tools_app.review.overview import FindingCount, ToolCount
from tools_app.review.search import Search
from tools_app.runtime.access.links import public_url
from tools_app.runtime.database import in_pool
from tools_app.transfer import exports, import_jobs
from tools_app.transfer.importer import Upload

router = Router()


class ImportProblem(BaseModel):
    message: str


class ManyImported(PageOut[SessionSummary]):
    # Of `count`: the new ones, and those that have grown. The others were there already.
    added: int
    extended: int
    problems: list[ImportProblem]


class OverviewOut(PageOut[FindingCount]):
    sessions: int
    with_problems: int
    with_suspects: int
    not_yet_counted: int
    tools: list[ToolCount]


class SessionsIn(Value):
    sessions: list[UUID] = Field(min_length=1, max_length=limits.SESSIONS_PER_IMPORT)

    async def own(self, request: ApiRequest) -> list[UUID]:
        """Returns the ids, each once, or raises a 404 if any is not a session of this workspace."""
        found = await in_pool(selection.existing, request.auth, self.sessions)
        for missing in set(self.sessions) - set(found):
            raise NotFound(f"There is no session {missing}.")
        return found


class TagIn(SessionsIn):
    tag: str


class LinkOut(BaseModel):
    id: UUID
    url: str
    sessions: int
    # Null for the link of a single session.
    created: datetime | None

    @classmethod
    def of(cls, request: ApiRequest, link: sharing.Link) -> "LinkOut":
        return cls(id=link.id, url=public_url(request, link.path), sessions=link.size, created=link.created)


async def import_many(request: ApiRequest, tag: str) -> HttpResponse:
    job_id, task = await import_jobs.start(request.auth, [Upload("", request.body)], tag)
    outcome = await asyncio.shield(task)
    job = await in_pool(import_jobs.find, request.auth, job_id)
    if isinstance(outcome, Refusal):
        raise type(outcome)(job.report.stop_notice or outcome.message)
    return await as_json(False, _imported, job, outcome, status=201)


@router.get("/findings", response=OverviewOut)
async def count_findings(request: ApiRequest, search: Query[Search]) -> object:
    counted = asdict(await in_pool(overview.of, search, request.auth))
    return counted | {"items": counted["findings"], "count": len(counted["findings"])}


@router.post("/sessions/tag")
async def tag_sessions(request: ApiRequest, body: TagIn) -> object:
    chosen = await body.own(request)
    return {"tagged": len(chosen) - await in_pool(selection.add_tag, chosen, body.tag)}


@router.post("/sessions/export")
async def export_sessions(request: ApiRequest, body: SessionsIn) -> HttpResponse:
    return await exports.export_many(await body.own(request))


@router.post("/sessions/delete", response={204: None})
async def delete_sessions(request: ApiRequest, body: SessionsIn) -> object:
    await selection.delete(request.auth, await body.own(request))
    return Status(204, None)


@router.post("/links", response={201: LinkOut})
async def share_sessions(request: ApiRequest, body: SessionsIn) -> object:
    link = await in_pool(sharing.share, request.auth, await body.own(request))
    return Status(201, LinkOut.of(request, link))


@router.get("/links", response=PageOut[LinkOut])
async def list_links(request: ApiRequest, paging: Query[Paging]) -> object:
    links = await in_pool(sharing.links, request.auth)
    items = [LinkOut.of(request, link) for link in links[paging.offset :][: paging.limit]]
    return {"items": items, "count": len(links)}


@router.delete("/links/{uuid:link_id}", response={204: None})
async def revoke_link(request: ApiRequest, link_id: UUID) -> object:
    await sharing.revoke(request.auth, link_id)
    return Status(204, None)


def _imported(job: ImportJob, ids: list[UUID]) -> ManyImported:
    job.check_outcome()
    report = job.report
    found = job.workspace.sessions.defer("system", "pinned").in_bulk(ids)
    items = [SessionSummary.model_validate(found[key]) for key in ids if key in found]
    listed = [*report.problems, *report.clashes]
    unlisted = report.problem_count + report.clash_count - len(listed)
    told = [report.stop_notice, *listed, f"There are {unlisted:,} more problems." if unlisted else ""]
    if report.untagged:
        told.append(f"The tag did not fit on {report.untagged:,} of the sessions, which have too many.")
    problems = [ImportProblem(message=message) for message in told if message]
    return ManyImported(
        items=items, count=len(items), added=report.added, extended=report.extended, problems=problems
    )
