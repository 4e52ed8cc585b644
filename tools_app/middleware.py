from collections.abc import Awaitable, Callable

from django.http import HttpRequest, HttpResponse
from django.utils.decorators import async_only_middleware
from django.utils.deprecation import MiddlewareMixin

from tools_app.models import Workspace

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
