"""The routes for sessions and their turns."""

from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router, Status

from tools_app.api.auth import ApiRequest
from tools_app.api.common import PageOut, Paging, as_json, find, page_of
from tools_app.api.session_bodies import (
    DecisionIn,
    MessageIn,
    ReplyIn,
    ResultIn,
    SessionIn,
    SessionOut,
    SessionSummary,
    TurnOut,
)
from tools_app.apis.reading import values
from tools_app.apis.translation import translate
from tools_app.loop.conversation import ProposedCall
from tools_app.loop.log import Log
from tools_app.loop.pictures import media_type_of
from tools_app.models import Session, picture
from tools_app.recording import stand_ins
from tools_app.refusal import NotFound
from tools_app.review.search import Search
from tools_app.runtime import actions, bulk, setups
from tools_app.runtime.database import in_pool, in_writer

router = Router()


@router.get("", response=PageOut[SessionSummary])
async def list_sessions(request: ApiRequest, paging: Query[Paging], search: Query[Search]) -> object:
    found = await in_pool(search.run, request.auth)
    return await page_of(found.sessions, paging, SessionSummary.model_validate, found.countable)


@router.post("", response={201: SessionOut})
async def create_session(request: ApiRequest, body: SessionIn = SessionIn()) -> object:  # noqa: B008
    session = await in_writer(
        body.apply, Session(workspace=request.auth, origin=Session.Origin.API, is_listed=True)
    )
    return Status(201, await in_writer(SessionOut.read, session))


@router.get("/{uuid:session_id}", response=SessionOut)
async def get_session(request: ApiRequest, session_id: UUID) -> object:
    return await SessionOut.response(await find(request.auth.sessions, session_id))


@router.patch("/{uuid:session_id}", response=SessionOut)
async def change_session(request: ApiRequest, session_id: UUID, body: SessionIn) -> object:
    session = await in_writer(body.apply, await find(request.auth.sessions, session_id))
    await setups.changed(session)
    return await SessionOut.response(session)


@router.delete("/{uuid:session_id}", response={204: None})
async def delete_session(request: ApiRequest, session_id: UUID) -> object:
    await actions.delete(await find(request.auth.sessions, session_id))
    return Status(204, None)


@router.post("/{uuid:session_id}/messages", response=TurnOut)
async def send_message(request: ApiRequest, session_id: UUID, body: MessageIn, wait: bool = True) -> TurnOut:
    return await TurnOut.after(await actions.send_message(session_id, body.text, request.auth), wait)


@router.post("/{uuid:session_id}/calls/{call}/decision", response=TurnOut)
async def decide(
    request: ApiRequest, session_id: UUID, call: str, body: DecisionIn, wait: bool = True
) -> TurnOut:
    await find(request.auth.sessions, session_id)
    run = await actions.decide(session_id, call, body.approve, body.arguments, body.by)
    return await TurnOut.after(run, wait)


@router.post("/{uuid:session_id}/calls/{call}/result", response=TurnOut)
async def give_result(
    request: ApiRequest, session_id: UUID, call: str, body: ResultIn, wait: bool = True
) -> TurnOut:
    """Gives the result of a call to a manual tool, and resumes the turn."""
    await find(request.auth.sessions, session_id)
    return await TurnOut.after(await actions.give_result(session_id, call, body.result, body.error), wait)


@router.post("/{uuid:session_id}/reply", response=TurnOut)
async def give_reply(request: ApiRequest, session_id: UUID, body: ReplyIn, wait: bool = True) -> TurnOut:
    """Gives the reply of a manual model to the request that waits for it."""
    session = await find(request.auth.sessions, session_id)
    calls = [ProposedCall(name=call.name, arguments=values.text(call.arguments)) for call in body.calls]
    if session.is_observed:
        return await in_pool(
            TurnOut.read_after, session, await stand_ins.hand_over(session_id, body.text, calls)
        )
    return await TurnOut.after(await actions.give_reply(session_id, body.text, calls), wait)


@router.post("/{uuid:session_id}/next", response=TurnOut)
async def next_stage(request: ApiRequest, session_id: UUID, wait: bool = True) -> TurnOut:
    await find(request.auth.sessions, session_id)
    return await TurnOut.after(await actions.resume(session_id, "step"), wait)


@router.post("/{uuid:session_id}/continue", response=TurnOut)
async def carry_on(request: ApiRequest, session_id: UUID, wait: bool = True) -> TurnOut:
    await find(request.auth.sessions, session_id)
    return await TurnOut.after(await actions.resume(session_id, "run"), wait)


@router.post("/{uuid:session_id}/retry", response=TurnOut)
async def retry(request: ApiRequest, session_id: UUID, wait: bool = True) -> TurnOut:
    await find(request.auth.sessions, session_id)
    return await TurnOut.after(await actions.retry(session_id), wait)


@router.post("/{uuid:session_id}/stop", response=SessionOut)
async def stop(request: ApiRequest, session_id: UUID) -> object:
    session = await find(request.auth.sessions, session_id)
    await actions.stop(session_id)
    return await SessionOut.response(session)


@router.get("/{uuid:session_id}/steps/{int:seq}/wire")
async def wire(request: ApiRequest, session_id: UUID, seq: int) -> HttpResponse:
    """Returns the exact body that a step sent to the model or received from it."""
    session = await find(request.auth.sessions, session_id)
    body = await bulk.run(session.is_large, Session.wire_of, session, seq)
    if body is None:
        raise NotFound("This step has no request or response body.")
    return HttpResponse(body, content_type="text/plain; charset=utf-8")


@router.get("/{uuid:session_id}/pictures/{slug:picture_id}")
async def get_picture(request: ApiRequest, session_id: UUID, picture_id: str) -> HttpResponse:
    """Returns the bytes of a picture that a step names."""
    session = await find(request.auth.sessions, session_id)
    if not (data := (await in_pool(picture.data_of, session.id, [picture_id])).get(picture_id)):
        raise NotFound("This session has no such picture.")
    return HttpResponse(data, content_type=media_type_of(data))


@router.get("/{uuid:session_id}/steps/{int:seq}/translation")
async def translation(request: ApiRequest, session_id: UUID, seq: int, api: str) -> object:
    """Returns a step's request as another API would spell it."""
    session = await find(request.auth.sessions, session_id)
    return await as_json(session.is_large, _translation, session, seq, api)


def _translation(session: Session, seq: int, api: str) -> object:
    spelled = translate(Log(picture.with_data(session.id, session.stored_log.steps(1, seq))), seq, api)
    return {"api": api, "url": spelled.url, "body": spelled.body, "curl": spelled.curl}
