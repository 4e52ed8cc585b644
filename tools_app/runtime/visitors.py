"""Who is asking. On loopback it is always the host; on a shared server, whoever a cookie or a token proves."""

import hashlib
from collections.abc import Mapping

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.contrib.sessions.backends.signed_cookies import SessionStore
from django.http import HttpRequest
from django.urls import reverse
from django.utils.crypto import constant_time_compare

from tools_app import fairness, limits
from tools_app.models import Workspace
from tools_app.models.room import room_with_id
from tools_app.models.secrets import host_token
from tools_app.models.workspace import guest_with_digest
from tools_app.runtime.rates import Rate

GUEST_COOKIE = "playground_guest"
HOST_USERNAME = "host"

_changes = Rate(limits.GUEST_CHANGES_PER_MINUTE, "changes")


def by_cookies(cookies: Mapping[str, str]) -> Workspace | None:
    if not settings.PLAYGROUND_SHARED or _is_signed_in(cookies):
        return Workspace.objects.host()
    return _guest(cookies.get(GUEST_COOKIE, ""))


def by_token(token: str) -> Workspace | None:
    if constant_time_compare(token, host_token()):
        return Workspace.objects.host()
    return _guest(token) if settings.PLAYGROUND_SHARED else None


def serve(workspace: Workspace, request: HttpRequest) -> None:
    """Put the rest of this request on a guest's account."""
    fairness.guest.set(workspace.guest_id)
    if workspace.guest_id and request.method not in ("GET", "HEAD"):
        _changes.count(workspace.id)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def host_user() -> User:
    return User.objects.filter(username=HOST_USERNAME).first() or User.objects.create_user(HOST_USERNAME)


def sign_in_path() -> str:
    """It works once: the token depends on the time of the last sign-in."""
    return reverse("sign-in-link", args=[default_token_generator.make_token(host_user())])


def _guest(token: str) -> Workspace | None:
    guest = guest_with_digest.first(digest(token)) if token else None
    if guest and guest.room_id:
        guest.room = room_with_id.first(guest.room_id)
    return guest


def _is_signed_in(cookies: Mapping[str, str]) -> bool:
    """Asked of Django's auth without its middleware, so that a socket can ask too."""
    if settings.SESSION_COOKIE_NAME not in cookies:
        return False
    request = HttpRequest()
    request.session = SessionStore(cookies[settings.SESSION_COOKIE_NAME])
    return auth.get_user(request).is_authenticated
