"""The ASGI application, which routes to the recorders, the API, the pages and the sockets."""

import os
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "playground.settings")
django_application: Any = get_asgi_application()

# These import models, which needs the app registry that the call above loads.
from playground.guards import Message, Receive, Send, limit_body, require_same_origin
from playground.handlers import ApiHandler, AsyncViewHandler, has_async_view
from tools_app.models.recorder import PATH_PREFIX
from tools_app.recording import route as recorders
from tools_app.server.lifespan import lifespan
from tools_app.urls import socket_urlpatterns

api_application, async_view_application = ApiHandler(), AsyncViewHandler()
sockets = require_same_origin(CookieMiddleware(URLRouter(socket_urlpatterns)))


async def http(scope: Message, receive: Receive, send: Send) -> None:
    # A recorder has limits of its own, and words its refusals as each vendor does.
    await (recorders.serve if scope["path"].startswith(PATH_PREFIX) else site)(scope, receive, send)


async def websocket(scope: Message, receive: Receive, send: Send) -> None:
    await (recorders.serve if scope["path"].startswith(PATH_PREFIX) else sockets)(scope, receive, send)


@limit_body
async def site(scope: Message, receive: Receive, send: Send) -> None:
    if scope["path"].startswith("/api/"):
        await api_application(scope, receive, send)
    elif has_async_view(scope["path"]):
        await async_view_application(scope, receive, send)
    else:
        await django_application(scope, receive, send)


application = ProtocolTypeRouter(
    {
        "http": http,
        "websocket": websocket,
        "lifespan": lifespan,
    }
)
