"""What every page that shows a timeline asks for: more steps, the inspector and exact bodies."""

from collections.abc import Callable, Coroutine
from functools import wraps
from threading import Lock
from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from tools_app.apis import DIALECTS
from tools_app.loop.credentials import credentials_in
from tools_app.loop.masking import Mask
from tools_app.loop.pictures import media_type_of
from tools_app.middleware import PageRequest
from tools_app.models import Session, picture
from tools_app.refusal import Refusal
from tools_app.runtime import bulk
from tools_app.runtime.access.viewer import REVEAL_COOKIE, ROUTE_ARGUMENTS, Viewer, admit
from tools_app.runtime.database import in_pool
from tools_app.timeline.frames import page_context, reader_of
from tools_app.timeline.inspector import Inspection, whole_request
from tools_app.timeline.rows import Row
from tools_app.timeline.windows import STEPS_SHOWN, Gap, window_in
from tools_app.transfer.exports import File
from tools_app.views.common import number

REVEAL_SECONDS = 600
# After this, a page is drawn without its turn, so that a slow one cannot hold up the rest.
LONGEST_QUEUE_S = 5

View = Callable[..., HttpResponse]

_drawing = Lock()


def for_viewer(view: View) -> View:
    """Decorate a view that only reads a session.

    It gets the session and the viewer in place of the route's id or token.
    """

    @require_safe
    @never_cache
    @wraps(view)
    def admitted(request: PageRequest, **route: Any) -> HttpResponse:
        address = {name: route.pop(name) for name in ROUTE_ARGUMENTS if name in route}
        return view(request, *admit(request.visitor, request.COOKIES, **address), **route)

    return admitted


def one_at_a_time(view: View) -> View:
    """Make a view queue, for `LONGEST_QUEUE_S` at most, before it draws a long session.

    Ten threads that draw at once would leave running turns a tenth of a core.
    """

    @wraps(view)
    def queued(request: PageRequest, session: Session, viewer: Viewer, **route: Any) -> HttpResponse:
        has_lock = session.last_seq > STEPS_SHOWN and _drawing.acquire(timeout=LONGEST_QUEUE_S)
        try:
            return view(request, session, viewer, **route)
        finally:
            if has_lock:
                _drawing.release()

    return queued


def in_pool_thread(view: View) -> Callable[..., Coroutine[Any, Any, HttpResponse]]:
    """Run a frequent view in the shared pool. Django would start a thread and a connection for each request."""

    @wraps(view)
    async def delegated(request: PageRequest, **route: Any) -> HttpResponse:
        return await in_pool(view, request, **route)

    return delegated


def timeline_context(request: PageRequest, session: Session, viewer: Viewer) -> dict[str, Any]:
    return page_context(session, viewer, number(request, "step") or 0)


@for_viewer
@one_at_a_time
def more_steps(request: PageRequest, session: Session, viewer: Viewer) -> HttpResponse:
    """The rows that replace the gap from step `first` to `last`, around the step `at`."""
    gap = Gap(
        number(request, "first") or 1, min(number(request, "last") or session.last_seq, session.last_seq)
    )
    at = number(request, "at") or gap.last
    windows = [window_in(gap, at, reader_of(session, viewer))] if gap else []
    return render(request, "timeline/window.html", {"windows": windows})


@for_viewer
def inspect(
    request: PageRequest, session: Session, viewer: Viewer, seq: int, template: str = "inspector/panel.html"
) -> HttpResponse:
    if not 1 <= seq <= session.last_seq:
        raise Http404
    mask = viewer.mask(session.current_mask)
    log = session.shown_rounds(seq, seq, viewer.reveals)
    it = Inspection(session, mask, Row(log[seq], log), request.GET.get("tab", ""), request.GET.get("api", ""))
    context = {"session": session, "viewer": viewer, "it": it, "step": log[seq], "call": it.row.call}
    link = request.build_absolute_uri(f"{viewer.url}?step={seq}")
    return render(request, template, context | {"dialects": DIALECTS, "link": link})


@for_viewer
def wire(request: PageRequest, session: Session, viewer: Viewer, seq: int) -> HttpResponse:
    if viewer.mask(session.current_mask).values:
        raise Refusal("The exact bytes hold sensitive values, which are masked.")
    body = bulk.call(session.is_large, Session.wire_of, session, seq)
    if body is None:
        raise Http404
    if not viewer.is_owner and credentials_in(body.decode(errors="replace")):
        raise Refusal("The exact bytes hold a credential.")
    return HttpResponse(body, content_type="text/plain; charset=utf-8")


@for_viewer
def show_picture(request: PageRequest, session: Session, viewer: Viewer, picture_id: str) -> HttpResponse:
    if viewer.mask(session.current_mask).hides_pictures:
        raise Refusal("This session holds sensitive values, and a picture cannot be masked.")
    if not (data := picture.data_of(session.id, [picture_id]).get(picture_id)):
        raise Http404
    return HttpResponse(data, content_type=media_type_of(data))


@for_viewer
def curl(request: PageRequest, session: Session, viewer: Viewer, seq: int) -> HttpResponse:
    mask, api = viewer.mask(session.current_mask), request.GET.get("api", "")
    command = bulk.call(session.is_large, _curl, session, seq, api, mask)
    return File(command, "text/x-shellscript", f"request-{seq}.sh").as_download()


def _curl(session: Session, seq: int, api: str, mask: Mask) -> str:
    return whole_request(session, seq, api, mask, fills_pictures=True).curl


@require_POST
def toggle_reveal(request: PageRequest, session_id: UUID) -> HttpResponse:
    """Reveal a session's sensitive values, or mask them again. The cookie's path covers only this session."""
    _, viewer = admit(request.workspace, request.COOKIES, session_id)
    response = HttpResponse(status=204, headers={"HX-Refresh": "true"})
    seconds = 0 if viewer.reveals else REVEAL_SECONDS
    response.set_cookie(REVEAL_COOKIE, "1", seconds, path=viewer.url, httponly=True, samesite="Lax")
    return response
