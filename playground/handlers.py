"""Django's request handling, less the thread that it starts for each request.

That thread runs a sync view and closes its database connection. An async view needs neither: it reaches the database
through `runtime.database`, whose threads keep their connections.

Only this module and `tools_app/models/prepared.py` use Django's private names, and only for what each turn needs.
`tests/test_handlers.py` holds it against Django's own behaviour, so an upgrade that breaks it fails there.
"""

import asyncio
from contextlib import closing
from typing import Any

from asgiref.sync import iscoroutinefunction
from django.conf import settings
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.urls import Resolver404, resolve
from django.utils.module_loading import import_string


class AsyncViewHandler(ASGIHandler):
    _middleware_chain: Any

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        with body:
            request, refusal = self.create_request(scope, body)
            if refusal:
                await self.send_response(refusal, send)
            elif request:
                with closing(request):
                    await self.send_response(await self._answer(request), send)

    async def _answer(self, request: HttpRequest) -> HttpResponseBase:
        try:
            response: HttpResponseBase = await self._middleware_chain(request)
        except asyncio.CancelledError:
            # The server cancels a request only when it is stopping and has waited long enough.
            message = (
                "The server is shutting down, and did not finish this. A running turn is closed as interrupted, "
                "and a trial goes on at the next start."
            )
            response = JsonResponse({"error": "shutting_down", "message": message}, status=503)
        return response


class ApiHandler(AsyncViewHandler):
    """The handler for `/api/`, which runs only the middleware in `API_MIDDLEWARE`."""

    def load_middleware(self, is_async: bool = True) -> None:
        self._view_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        chain = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]
        for name in reversed(settings.API_MIDDLEWARE):
            chain = convert_exception_to_response(import_string(name)(chain))
        self._middleware_chain = chain


def has_async_view(path: str) -> bool:
    try:
        return iscoroutinefunction(resolve(path).func)
    except Resolver404:
        return False
