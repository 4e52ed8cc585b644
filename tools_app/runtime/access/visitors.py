"""Who is asking: whoever a cookie or a token proves. Nobody is trusted for where they connect from."""

import hashlib
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.http import HttpRequest, parse_cookie
from django.utils.crypto import constant_time_compare

from tools_app import fairness, limits
from tools_app.models import Workspace
from tools_app.models.secrets import host_token
from tools_app.models.workspace import guest_with_digest
from tools_app.runtime.access import signing_in
from tools_app.runtime.access.rates import Rate

GUEST_COOKIE = "playground_guest"

_changes = Rate(limits.GUEST_CHANGES_PER_MINUTE, "changes")


def by_credentials(cookies: Mapping[str, str], authorization: str) -> Workspace | None:
    """Returns the workspace that a page's cookies prove, or else its `Authorization` header."""
    return (
        signing_in.host_by(cookies)
        or _guest(cookies.get(GUEST_COOKIE, ""))
        or by_token(bearer(authorization))
    )


def by_scope(scope: Mapping[str, Any]) -> Workspace | None:
    """Does `by_credentials` for an ASGI connection that Django has not read, such as a socket."""
    headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
    return by_credentials(parse_cookie(headers.get(b"cookie", "")), headers.get(b"authorization", ""))


def by_token(token: str) -> Workspace | None:
    return Workspace.objects.host() if constant_time_compare(token, host_token()) else _guest(token)


def bearer(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token if scheme.lower() == "bearer" else ""


def serve(workspace: Workspace, request: HttpRequest) -> None:
    """Count this request against a guest's rate of changes, and its work against their share of the sandboxes."""
    fairness.guest.set(workspace.guest_id)
    if workspace.guest_id and request.method not in ("GET", "HEAD"):
        _changes.count(workspace.id)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _guest(token: str) -> Workspace | None:
    return guest_with_digest.first(digest(token)) if token and settings.PLAYGROUND_SHARED else None
