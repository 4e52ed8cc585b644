import os

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "playground.settings")
django_application = get_asgi_application()

# These import models, which needs the app registry that the call above loads.
from playground.api_handler import ApiHandler
from playground.guards import Application, Message, Receive, Send, limit_body, require_same_origin
from tools_app.runtime.lifespan import lifespan
from tools_app.urls import socket_urlpatterns

api_application = ApiHandler()


async def http(scope: Message, receive: Receive, send: Send) -> None:
    handler: Application = api_application if scope["path"].startswith("/api/") else django_application
    await handler(scope, receive, send)


application = ProtocolTypeRouter(
    {
        "http": limit_body(http),
        "websocket": require_same_origin(CookieMiddleware(URLRouter(socket_urlpatterns))),
        "lifespan": lifespan,
    }
)
