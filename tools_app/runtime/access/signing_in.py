"""The host's sign-in: a link or a password gives a browser a cookie, which is good until it signs out."""

import secrets
from collections.abc import Mapping
from datetime import timedelta
from urllib.parse import parse_qs

from asgiref.sync import async_to_sync
from django.conf import settings
from django.contrib.auth.models import User, update_last_login
from django.contrib.auth.tokens import default_token_generator
from django.db.models import Exists, Q
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.crypto import salted_hmac

from tools_app.models import SignIn, Workspace, disk
from tools_app.models.prepared import Prepared
from tools_app.runtime.live import relay

HOST_USERNAME = "host"
# The longest that browsers allow. Opening a link starts it anew.
COOKIE_LIFE = timedelta(days=400)

_host_with_digest = Prepared(
    lambda digest: Workspace.objects.filter(
        Exists(SignIn.objects.filter(key_digest=digest, guest=None)), is_host=True
    ),
    str,
)


def host_user() -> User:
    return User.objects.filter(username=HOST_USERNAME).first() or User.objects.create_user(HOST_USERNAME)


def link_path(page: str = "") -> str:
    """Returns the path of a link that signs the host in, and leads to a page. It is good for three days.

    The key is in the query, since Django logs the path of a request that fails.
    """
    query = {"key": default_token_generator.make_token(host_user())}
    return reverse("sign-in", query=query | ({"next": page} if page else {}))


def is_good_link(link: str) -> bool:
    [key, *_] = parse_qs(link.strip().partition("?")[2]).get("key", [""])
    return default_token_generator.check_token(host_user(), key)


def host_by(cookies: Mapping[str, str]) -> Workspace | None:
    """Returns the host's workspace, if these are the cookies of a browser that is signed in."""
    key = cookies.get(cookie_name())
    return _host_with_digest.first(_digest(key)) if key else None


@disk.may_use_reserve
def sign_in(request: HttpRequest, response: HttpResponse) -> None:
    # A browser that is signed in keeps its key, which its open sockets hold.
    key = request.COOKIES[cookie_name()] if host_by(request.COOKIES) else secrets.token_urlsafe(32)
    SignIn.objects.get_or_create(key_digest=_digest(key))
    response.set_cookie(
        cookie_name(), key, COOKIE_LIFE, secure=settings.SESSION_COOKIE_SECURE, httponly=True, samesite="Lax"
    )
    if settings.PLAYGROUND_SHARED:
        # A class may have seen the link on the projector, and a proxy may have logged it.
        _end_links()


@disk.may_use_reserve
def sign_out(request: HttpRequest, others: bool = False) -> None:
    """Signs out this browser, or with `others` every browser but this one. Their open pages stop following too."""
    this = Q(key_digest=_digest(request.COOKIES.get(cookie_name(), "")))
    if SignIn.objects.filter(~this if others else this, guest=None).delete()[0]:
        # The link is in the browser's history, for whoever sits there next.
        _end_links()
        async_to_sync(_close_their_sockets)()


def cookie_name() -> str:
    """Names the cookie after the secret key. Cookies ignore the port, so two playgrounds would share one name."""
    return f"playground_host_{_digest('cookie')[:8]}"


def _digest(key: str) -> str:
    return salted_hmac("sign-in", key, algorithm="sha256").hexdigest()


def _end_links() -> None:
    """Ends every link made so far, since a link's key depends on the time of the last login."""
    update_last_login(User, host_user())


async def _close_their_sockets() -> None:
    relay.announce_change_to_all()
