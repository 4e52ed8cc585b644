"""Checks made before Django or Channels sees a connection."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from tools_app import limits
from tools_app.limits import DRAINED_BYTES
from tools_app.refusal import StorageFailure
from tools_app.runtime.access import visitors
from tools_app.runtime.database import in_writer

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[..., Awaitable[None]]

_TAKE_SESSIONS = ("/api/sessions/import", "/sessions/import/", "/api/workspace/import", "/settings/import/")
_TAKE_EXPORTS = (
    *_TAKE_SESSIONS,
    "/api/tools/import",
    "/tools/import/",
    "/api/trials/import",
    "/trials/import/",
)


def limit_body(application: Application) -> Application:
    """Refuse an oversized body as it arrives. Django would first spool all of it to disk."""

    async def limited(scope: Message, receive: Receive, send: Send) -> None:
        most = await _most_bytes(scope)
        if int(_header(scope, b"content-length") or 0) > max(most, DRAINED_BYTES):
            await _refuse_body(send, most)
            return
        received = 0

        async def counted() -> Message:
            nonlocal received
            while True:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= most:
                    return message
                if not message.get("more_body") or received > DRAINED_BYTES:
                    await _refuse_body(send, most)
                    return {"type": "http.disconnect"}

        await application(scope, counted, send)

    return limited


def require_same_origin(application: Application) -> Application:
    """Admit only our own pages' sockets. Channels' validator would admit any port of an allowed host."""

    async def checked(scope: Message, receive: Receive, send: Send) -> None:
        host = _header(scope, b"host")
        is_ours = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
        origin = _header(scope, b"origin")
        if is_ours and (urlsplit(origin).netloc == host or origin in settings.CSRF_TRUSTED_ORIGINS):
            await application(scope, receive, send)
        else:
            await receive()
            await send({"type": "websocket.close"})

    return checked


async def _most_bytes(scope: Message) -> int:
    if scope["path"] in _TAKE_EXPORTS and scope["method"] == "POST" and await _is_from_the_host(scope):
        return limits.OWN_FILE_BYTES
    return limits.SESSION_FILE_BYTES if scope["path"] in _TAKE_SESSIONS else limits.UPLOAD_BYTES


async def _is_from_the_host(scope: Message) -> bool:
    with suppress(StorageFailure):
        sender = await in_writer(visitors.by_scope, scope)
        return bool(sender and sender.is_host)
    return False


def _header(scope: Message, name: bytes) -> str:
    headers: dict[bytes, bytes] = dict(scope["headers"])
    return headers.get(name, b"").decode("latin-1")


async def _refuse_body(send: Send, most: int) -> None:
    message = f"The request is larger than the limit of {most:,} bytes."
    await send(
        {"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"application/json")]}
    )
    await send(
        {
            "type": "http.response.body",
            "body": json.dumps({"error": "too_large", "message": message}).encode(),
        }
    )
