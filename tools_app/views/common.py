from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from tools_app.middleware import PageRequest
from tools_app.models import Session
from tools_app.runtime.sessions import blank_session

CURRENT_SESSION_COOKIE = "playground_current"


def current_session(request: PageRequest) -> Session:
    """The session that this browser last had open, or a blank one."""
    try:
        return request.workspace.sessions.get(id=request.COOKIES.get(CURRENT_SESSION_COOKIE, ""))
    except (Session.DoesNotExist, ValidationError):
        return blank_session(request.workspace)


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """Redirect the whole page, whether or not htmx made the request."""
    if "HX-Request" in request.headers:
        return HttpResponse(status=204, headers={"HX-Redirect": url})
    return redirect(url)


def number(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 10 else None
