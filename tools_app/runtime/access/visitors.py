"""Who is asking. On loopback it is always the host; on a shared server, whoever a cookie or a token proves."""

import hashlib
import secrets
from collections.abc import Mapping

from asgiref.sync import async_to_sync
from django.conf import settings
from django.contrib.auth.models import User, update_last_login
from django.contrib.auth.tokens import default_token_generator
from django.contrib.sessions.backends.signed_cookies import SessionStore
from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse
from django.utils.crypto import constant_time_compare

from tools_app import fairness, limits
from tools_app.models import SignIn, Workspace
from tools_app.models.secrets import host_token
from tools_app.models.workspace import guest_with_digest
from tools_app.runtime.access.rates import Rate
from tools_app.runtime.live import relay

GUEST_COOKIE = "playground_guest"
HOST_USERNAME = "host"
SIGN_IN_KEY = "sign_in"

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
    """Count this request against a guest's rate of changes, and its work against their share of the sandboxes."""
    fairness.guest.set(workspace.guest_id)
    if workspace.guest_id and request.method not in ("GET", "HEAD"):
        _changes.count(workspace.id)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def host_user() -> User:
    return User.objects.filter(username=HOST_USERNAME).first() or User.objects.create_user(HOST_USERNAME)


def sign_in_path() -> str:
    """Returns the path of a link that signs the host in.

    It works once: its token depends on the last sign-in's time.
    """
    return reverse("sign-in-link", args=[default_token_generator.make_token(host_user())])


def sign_in(request: HttpRequest) -> None:
    SignIn.objects.filter(key_digest=digest(request.session.get(SIGN_IN_KEY, ""))).delete()
    request.session[SIGN_IN_KEY] = key = secrets.token_urlsafe(32)
    SignIn.objects.create(key_digest=digest(key))
    update_last_login(User, host_user())


def sign_out(request: HttpRequest, others: bool = False) -> None:
    """Signs out this browser, or with `others` every browser but this one. Their open pages stop following too."""
    this = Q(key_digest=digest(request.session.get(SIGN_IN_KEY, "")))
    if SignIn.objects.filter(~this if others else this).delete()[0]:
        async_to_sync(_close_their_sockets)()
    if not others:
        request.session.flush()


async def _close_their_sockets() -> None:
    relay.announce_change_to_all()


def _guest(token: str) -> Workspace | None:
    return guest_with_digest.first(digest(token)) if token else None


def _is_signed_in(cookies: Mapping[str, str]) -> bool:
    """Whether the cookies are the host's. They are read without Django's middleware, so that a socket can ask too."""
    if settings.SESSION_COOKIE_NAME not in cookies:
        return False
    key = SessionStore(cookies[settings.SESSION_COOKIE_NAME]).get(SIGN_IN_KEY, "")
    return SignIn.objects.filter(key_digest=digest(key)).exists()
