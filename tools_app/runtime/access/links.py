"""Links that say more than their path: the server's public address, or the session to go back to."""

from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest
from django.http.request import split_domain_port


def public_url(request: HttpRequest, path: str) -> str:
    """Returns a path's full URL, in a form that works for others even if the host came by way of localhost."""
    is_loopback = split_domain_port(request.get_host())[0] in ("localhost", "127.0.0.1", "[::1]")
    base: str = settings.PLAYGROUND_URL or (settings.PLAYGROUND_LAN_URL if is_loopback else "")
    return base + path if base else request.build_absolute_uri(path)


def with_origin(url: str, session_id: object) -> str:
    """An address that remembers which session a person came from."""
    return f"{url}{'&' if '?' in url else '?'}{urlencode({'session': session_id})}" if session_id else url
