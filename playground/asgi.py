import os

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.sessions import CookieMiddleware
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "playground.settings")
django_application = get_asgi_application()

# These import models, which needs the app registry that the call above loads.
from playground.guards import limit_body, require_same_origin  # noqa: E402
from tools_app.runtime.lifespan import lifespan  # noqa: E402
from tools_app.urls import socket_urlpatterns  # noqa: E402

application = ProtocolTypeRouter(
    {
        "http": limit_body(django_application),
        "websocket": require_same_origin(CookieMiddleware(URLRouter(socket_urlpatterns))),
        "lifespan": lifespan,
    }
)
