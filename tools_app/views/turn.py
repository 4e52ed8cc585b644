"""What the workbench's buttons do. Each only starts something; the news comes over the socket."""

from uuid import UUID

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from tools_app.forms.base import JsonObjectField
from tools_app.forms.manual import ManualReplyForm, ResultForm
from tools_app.middleware import PageRequest
from tools_app.recording import stand_ins
from tools_app.refusal import Refusal
from tools_app.runtime import actions
from tools_app.runtime.access.viewer import own_session
from tools_app.runtime.database import in_writer
from tools_app.schema.strict_json import dumps
from tools_app.views.common import number


@require_POST
async def send_message(request: PageRequest, session_id: UUID) -> HttpResponse:
    text = request.POST.get("prompt") or request.POST.get("text", "")
    await actions.send_message(session_id, text.replace("\r\n", "\n"), request.workspace)
    return HttpResponse(status=204)


@require_POST
async def retry(request: PageRequest, session_id: UUID) -> HttpResponse:
    await in_writer(own_session, request.workspace, session_id)
    await actions.retry(session_id)
    return HttpResponse(status=204)


@require_POST
async def decide(request: PageRequest, session_id: UUID, call: str) -> HttpResponse:
    await in_writer(own_session, request.workspace, session_id)
    approve, arguments = request.POST.get("decision") == "approve", None
    if approve and "arguments" in request.POST:
        try:
            arguments = JsonObjectField(required=True).clean(request.POST["arguments"])
        except ValidationError as invalid:
            raise Refusal(invalid.messages[0]) from None
    await actions.decide(session_id, call, approve, arguments, asked_at=number(request, "asked_at"))
    return HttpResponse(status=204)


@require_POST
async def resume(request: PageRequest, session_id: UUID) -> HttpResponse:
    await in_writer(own_session, request.workspace, session_id)
    await actions.resume(session_id, "run" if request.POST.get("pace") == "run" else "step")
    return HttpResponse(status=204)


@require_POST
async def give_reply(request: PageRequest, session_id: UUID) -> HttpResponse:
    session = await in_writer(own_session, request.workspace, session_id)
    typed = ManualReplyForm(request.POST).checked_data()
    give = stand_ins.hand_over if session.is_observed else actions.give_reply
    await give(session_id, typed["text"], typed["calls"])
    return HttpResponse(status=204)


@require_POST
async def give_result(request: PageRequest, session_id: UUID, call: str) -> HttpResponse:
    await in_writer(own_session, request.workspace, session_id)
    [value] = ResultForm(request.POST).checked_data()["result"] or [""]
    error = (value if isinstance(value, str) else dumps(value)) or "the tool failed"
    await actions.give_result(session_id, call, value, error if request.POST.get("as") == "error" else "")
    return HttpResponse(status=204)


@require_POST
async def stop(request: PageRequest, session_id: UUID) -> HttpResponse:
    await in_writer(own_session, request.workspace, session_id)
    await actions.stop(session_id)
    return HttpResponse(status=204)
