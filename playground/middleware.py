"""Django's own middleware, run on the event loop.

Django changes thread for each of their hooks, in case one uses the database. With messages in a cookie,
none does. `docs/performance.md` says what this gains.
"""

from typing import Any

from django.contrib.messages import middleware as messages
from django.http import HttpRequest
from django.middleware import common, csrf


class OnTheLoop:
    """Calls a middleware's two documented hooks in turn, with no change of thread."""

    sync_capable = False

    async def __call__(self: Any, request: HttpRequest) -> Any:
        response = self.process_request(request) or await self.get_response(request)
        return self.process_response(request, response)


class CommonMiddleware(OnTheLoop, common.CommonMiddleware):
    pass


class MessageMiddleware(OnTheLoop, messages.MessageMiddleware):
    pass


class CsrfViewMiddleware(OnTheLoop, csrf.CsrfViewMiddleware):
    async def process_view(self, *arguments: Any) -> Any:  # type: ignore[override]
        return super().process_view(*arguments)
