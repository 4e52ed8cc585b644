from collections.abc import Awaitable, Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.decorators import async_only_middleware
from django.utils.deprecation import MiddlewareMixin

from tools_app.models import Workspace
from tools_app.refusal import Refusal

AsyncView = Callable[[HttpRequest], Awaitable[HttpResponse]]

POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


class PageRequest(HttpRequest):
    workspace: Workspace


@async_only_middleware
def content_security_policy(get_response: AsyncView) -> AsyncView:
    async def middleware(request: HttpRequest) -> HttpResponse:
        response = await get_response(request)
        response.headers["Content-Security-Policy"] = POLICY
        return response

    return middleware


class WorkspaceMiddleware(MiddlewareMixin):
    """Pages are served on loopback only, so whoever asks is the host. The API goes by its token."""

    def process_request(self, request: PageRequest) -> None:
        if not request.path_info.startswith("/api/"):
            request.workspace = Workspace.objects.host()


class RefusalMiddleware(MiddlewareMixin):
    """Shows a Refusal raised by any page: as a page, or as plain text for htmx to put in a notice."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refusal):
            return None
        if "HX-Request" in request.headers:
            return HttpResponse(exception.message, "text/plain; charset=utf-8", exception.status)
        return render(request, "refusal.html", {"message": exception.message}, status=exception.status)
