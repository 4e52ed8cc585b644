"""The app's middleware: security headers, compression, the viewer's time zone and a request's workspace."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from asgiref.sync import markcoroutinefunction
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.middleware.gzip import GZipMiddleware
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.decorators import async_only_middleware

from tools_app.models import Workspace
from tools_app.refusal import Forbidden, Refusal
from tools_app.runtime.access import visitors
from tools_app.runtime.database import as_refusal, in_writer

V = TypeVar("V")
AsyncView = Callable[[HttpRequest], Awaitable[HttpResponse]]

# More would hold up everyone else for a noticeable time.
MOST_COMPRESSED_BYTES = 1_000_000
# `static/js/zone.js` sets it.
ZONE_COOKIE = "playground_zone"
CONTENT_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
SECURITY_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class PageRequest(HttpRequest):
    # None for a stranger, who reaches only public pages; every other page can use `workspace`.
    visitor: Workspace | None
    workspace: Workspace


@async_only_middleware
def security_headers(get_response: AsyncView) -> AsyncView:
    async def middleware(request: HttpRequest) -> HttpResponse:
        request.get_host()  # It refuses a name that is not ours.
        response = await get_response(request)
        for name, value in SECURITY_HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return middleware


@async_only_middleware
def compression(get_response: AsyncView) -> AsyncView:
    gzip = GZipMiddleware(get_response)

    async def middleware(request: HttpRequest) -> HttpResponse:
        response: HttpResponseBase = await get_response(request)
        if isinstance(response, StreamingHttpResponse):
            # A static file. Django 5.2 would compress it piece by piece, and browsers read only the first.
            content = b"".join([piece async for piece in response])
            response = HttpResponse(content, status=response.status_code, headers=response.headers)
        assert isinstance(response, HttpResponse)
        if response.status_code == 200 and len(response.content) <= MOST_COMPRESSED_BYTES:
            gzip.process_response(request, response)
        return response

    return middleware


@async_only_middleware
def viewers_time_zone(get_response: AsyncView) -> AsyncView:
    async def middleware(request: HttpRequest) -> HttpResponse:
        try:
            zone = ZoneInfo(request.COOKIES.get(ZONE_COOKIE, settings.TIME_ZONE))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            zone = None
        with timezone.override(zone):
            return await get_response(request)

    return middleware


def public(view: V) -> V:
    """Marks a page that needs no workspace. Every other page is closed to strangers."""
    setattr(view, "is_public", True)  # noqa: B010
    return view


class VisitorMiddleware:
    """Finds out whose page this is, and shows the refusals that pages raise. The API has its own way."""

    async_capable, sync_capable = True, False

    def __init__(self, get_response: AsyncView) -> None:
        self.get_response = get_response
        markcoroutinefunction(self)

    async def __call__(self, request: HttpRequest) -> HttpResponse:
        return await self.get_response(request)

    async def process_view(
        self, request: PageRequest, view: object, args: object, route: dict[str, Any]
    ) -> HttpResponse | None:
        try:
            authorization = request.META.get("HTTP_AUTHORIZATION", "")
            request.visitor = await in_writer(visitors.by_credentials, request.COOKIES, authorization)
            if request.visitor:
                request.workspace = request.visitor
                visitors.serve(request.visitor, request)
            elif not (getattr(view, "is_public", False) or "token" in route):
                if request.method == "GET" and "HX-Request" not in request.headers:
                    entrance = "join" if settings.PLAYGROUND_SHARED else "sign-in"
                    return redirect(reverse(entrance, query={"next": request.get_full_path()}))
                raise Forbidden("You are not signed in, or no longer. Reload to see how to sign in.")
        except Refusal as refusal:
            return shown(request, refusal)
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        refusal = as_refusal(exception)
        return shown(request, refusal) if refusal else None


def shown(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """Returns a refusal as a page, or as plain text for htmx to put in a notice."""
    if "HX-Request" in request.headers:
        return HttpResponse(refusal.message, "text/plain; charset=utf-8", refusal.status)
    return render(request, "refusal.html", {"message": refusal.message}, status=refusal.status)
