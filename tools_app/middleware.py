from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.middleware.gzip import GZipMiddleware
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.decorators import async_only_middleware
from django.utils.deprecation import MiddlewareMixin

from tools_app.models import Workspace
from tools_app.refusal import Forbidden, Refusal
from tools_app.runtime import visitors

V = TypeVar("V")
AsyncView = Callable[[HttpRequest], Awaitable[HttpResponse]]

# More would hold up everyone else for a noticeable time.
MOST_COMPRESSED_BYTES = 1_000_000
POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


class PageRequest(HttpRequest):
    # None for a stranger, who reaches only public pages; every other page can use `workspace`.
    visitor: Workspace | None
    workspace: Workspace


@async_only_middleware
def content_security_policy(get_response: AsyncView) -> AsyncView:
    async def middleware(request: HttpRequest) -> HttpResponse:
        response = await get_response(request)
        response.headers["Content-Security-Policy"] = POLICY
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


def public(view: V) -> V:
    """Marks a page that needs no workspace. Every other page is closed to strangers."""
    setattr(view, "is_public", True)  # noqa: B010
    return view


class WorkspaceMiddleware(MiddlewareMixin):
    """Finds out whose page this is. The API goes by its token instead."""

    def process_view(
        self, request: PageRequest, view: object, args: object, route: dict[str, Any]
    ) -> HttpResponse | None:
        if request.path_info.startswith("/api/"):
            return None
        request.visitor = visitors.by_cookies(request.COOKIES)
        if request.visitor:
            request.workspace = request.visitor
            try:
                visitors.serve(request.visitor, request)
            except Refusal as refusal:
                return shown(request, refusal)
        elif not (getattr(view, "is_public", False) or "token" in route):
            if request.method == "GET" and "HX-Request" not in request.headers:
                return redirect(reverse("join", query={"next": request.get_full_path()}))
            return shown(
                request, Forbidden("You are not in a room, or no longer. Reload the page to join one.")
            )
        return None


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return shown(request, exception) if isinstance(exception, Refusal) else None


def shown(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """As a page, or as plain text for htmx to put in a notice."""
    if "HX-Request" in request.headers:
        return HttpResponse(refusal.message, "text/plain; charset=utf-8", refusal.status)
    return render(request, "refusal.html", {"message": refusal.message}, status=refusal.status)
