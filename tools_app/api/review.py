"""Forks, repeats, findings, notes, sharing, the audit, and sessions as files."""

from dataclasses import asdict, dataclass, replace
from operator import attrgetter
from typing import Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router, Status
from pydantic import Field, StrictInt

from tools_app import limits
from tools_app.api import many_sessions
from tools_app.api.auth import ApiRequest
from tools_app.api.common import FILE_BODY, OptionalPaging, PageOut, Paging, as_json, find, listing
from tools_app.api.many_sessions import ManyImported
from tools_app.api.session_bodies import SessionOut
from tools_app.api.trials import TrialOut
from tools_app.comparison.alignment import compare
from tools_app.findings import Finding
from tools_app.loop.values import Value
from tools_app.models import Session, Workspace
from tools_app.models.chat_model import usable_models
from tools_app.reruns import forks
from tools_app.reruns.rerun import Changes, Rerun
from tools_app.review import audit, digests, judging, labels, selection
from tools_app.review.diagnosis import Diagnosis
from tools_app.runtime import actions, bulk
from tools_app.runtime.access.links import public_url
from tools_app.runtime.database import in_pool, in_writer
from tools_app.schema.strict_json import JsonObject
from tools_app.transfer import imports
from tools_app.transfer.exports import File, download
from tools_app.trials.repeats import repeating

router = Router()


class ForkIn(Changes):
    at: StrictInt
    edit: JsonObject = {}
    model: UUID | None = None
    tools: Literal["original", "current"] = "original"

    async def rerun(self, workspace: Workspace, session_id: UUID) -> Rerun:
        session = await find(workspace.sessions, session_id)
        model = await find(usable_models(workspace), self.model) if self.model else None
        return Rerun(workspace, session, self.at, self.edit, model, self.tools == "current", self)


class RepeatIn(ForkIn):
    repeat: int = Field(default=repeating.USUAL_REPEAT, ge=1, le=limits.RUNS_PER_TRIAL)
    # The code of the problem that the checks are to be about, or the id of a question that is to be the check.
    finding: str = ""


@dataclass(frozen=True)
class FindingOut(Finding):
    dismissed: bool = False


class Findings(PageOut[FindingOut]):
    # They would give away the answers of a lesson that is not passed yet.
    withheld: bool


class NoteIn(Value):
    text: str


@router.post("/sessions/import", response={201: SessionOut | ManyImported}, openapi_extra=FILE_BODY)
async def import_session(request: ApiRequest, many: bool = False, tag: str = "") -> object:
    if many:
        return await many_sessions.import_many(request, tag)
    session = await imports.add(request.auth, request.body)
    if selection.one_tag(tag):
        await in_pool(selection.add_tag, [session.id], tag)
    return await SessionOut.response(session, 201)


@router.post("/sessions/{uuid:session_id}/fork", response={201: SessionOut})
async def fork(request: ApiRequest, session_id: UUID, body: ForkIn, wait: bool = True) -> object:
    run = await forks.fork(replace(await body.rerun(request.auth, session_id), runs_imported_code=True))
    if wait:
        await run.finished()
    return await SessionOut.response(await find(request.auth.sessions, run.journal.session.id), 201)


@router.post("/sessions/{uuid:session_id}/repeat", response={201: TrialOut})
async def repeat(request: ApiRequest, session_id: UUID, body: RepeatIn) -> object:
    """Makes a trial of the original set-up and the changed one, and does not run it."""
    rerun = await body.rerun(request.auth, session_id)
    trial = await bulk.run(rerun.session.is_large, repeating.repeat, rerun, body.repeat, body.finding)
    return Status(201, await in_pool(TrialOut.read, trial))


@router.get("/sessions/{uuid:session_id}/findings", response=Findings)
async def list_findings(request: ApiRequest, session_id: UUID, paging: Query[OptionalPaging]) -> object:
    session = await find(request.auth.sessions, session_id)
    await digests.ready(session)
    return await as_json(False, _findings, session, paging)


@router.put("/sessions/{uuid:session_id}/steps/{int:seq}/dismissed/{finding}", response={204: None})
async def dismiss(request: ApiRequest, session_id: UUID, seq: int, finding: str) -> object:
    """Dismisses a finding on a step. `finding` is its code."""
    return await _rule(request, session_id, seq, finding, confirms=False)


@router.delete("/sessions/{uuid:session_id}/steps/{int:seq}/dismissed/{finding}", response={204: None})
async def restore(request: ApiRequest, session_id: UUID, seq: int, finding: str) -> object:
    return await _rule(request, session_id, seq, finding, confirms=False)


@router.put("/sessions/{uuid:session_id}/steps/{int:seq}/confirmed/{finding}", response={204: None})
async def confirm(request: ApiRequest, session_id: UUID, seq: int, finding: str) -> object:
    """Confirms a suspect on a step, which makes it a problem. `finding` is its code."""
    return await _rule(request, session_id, seq, finding, confirms=True)


@router.delete("/sessions/{uuid:session_id}/steps/{int:seq}/confirmed/{finding}", response={204: None})
async def unconfirm(request: ApiRequest, session_id: UUID, seq: int, finding: str) -> object:
    return await _rule(request, session_id, seq, finding, confirms=True)


@router.get("/sessions/{uuid:session_id}/compare/{uuid:other_id}")
async def compare_sessions(
    request: ApiRequest, session_id: UUID, other_id: UUID, paging: Query[OptionalPaging]
) -> object:
    """Compares two sessions, and lists their steps as aligned pairs of numbers. A side that lacks the step has null."""
    left, right = [await find(request.auth.sessions, each) for each in (session_id, other_id)]
    return await as_json(left.is_large or right.is_large, _pairs, left, right, paging)


@router.get("/sessions/{uuid:session_id}/export")
async def export_session(request: ApiRequest, session_id: UUID, format: str = "json") -> HttpResponse:
    session = await find(request.auth.sessions, session_id)
    return await bulk.run(session.is_large, download, session, format)


@router.put("/sessions/{uuid:session_id}/steps/{int:seq}/note", response={204: None})
async def set_note(request: ApiRequest, session_id: UUID, seq: int, body: NoteIn) -> object:
    await in_writer(labels.note, await find(request.auth.sessions, session_id), seq, body.text)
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

    return await in_pool(read)


async def _rule(request: ApiRequest, session_id: UUID, seq: int, code: str, confirms: bool) -> object:
    await digests.ready(session := await find(request.auth.sessions, session_id))
    await in_pool(judging.rule, session, seq, code, confirms, is_undone=request.method == "DELETE")
    return Status(204, None)


def _findings(session: Session, paging: OptionalPaging) -> object:
    diagnosis = Diagnosis.of(session)
    others = [*diagnosis.notes, *diagnosis.dismissed]
    found = sorted(
        [*diagnosis.after(0, paging.limit and paging.offset + paging.limit), *others], key=attrgetter("seq")
    )
    items = [
        FindingOut(**vars(each), dismissed=(each.seq, each.code) in diagnosis.dismissals)
        for each in found[paging.offset :][: paging.limit]
    ]
    return Findings(
        items=items, count=diagnosis.counts().total() + len(others), withheld=diagnosis.is_withheld
    )


def _pairs(left: Session, right: Session, paging: OptionalPaging) -> object:
    pairs = [
        {
            "left": pair.left and pair.left.seq,
            "right": pair.right and pair.right.seq,
            "changed": pair.changed,
            "differs": pair.differs,
        }
        for pair in compare(left.log(), right.log())
    ]
    return listing(paging, pairs)
