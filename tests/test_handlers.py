"""Our handlers and middleware lean on Django's private names, so each is held against the stock one."""

import re

import httpx2
import pytest
from django.core.handlers.asgi import ASGIHandler

from playground import middleware
from playground.handlers import has_async_view
from tests.support.api import as_host
from tests.support.servers import ThreadServer

MISSING = "00000000-0000-0000-0000-000000000000"
CSRF = {"cookie": f"csrftoken={'a' * 32}", "x-csrftoken": "a" * 32}


def stock_name(name):
    ours = getattr(middleware, name.rpartition(".")[2]) if name.startswith("playground.") else None
    return f"{ours.__bases__[1].__module__}.{ours.__name__}" if ours else name


@pytest.fixture
def serve_stock(settings):
    def serve(names):
        settings.MIDDLEWARE = list(map(stock_name, names))
        handler = ASGIHandler()

        async def application(scope, receive, send):
            if scope["type"] == "http":
                await handler(scope, receive, send)

        return ThreadServer(application)

    return serve


def seen(site, method, path, **options):
    options["headers"] = as_host() | options.get("headers", {})
    response = httpx2.request(method, site + path, trust_env=False, **options)
    headers = {name: value for name, value in response.headers.items() if name not in ("date", "expires")}
    # A CSRF token is masked anew each time, and compressed pages are padded at random.
    headers.pop("content-length", None)
    cookies = re.findall(r"(?:^|, )(\w+)=", headers.pop("set-cookie", ""))
    return response.status_code, headers, cookies, re.sub(r"\b[A-Za-z0-9]{64}\b", "", response.text)


def test_async_views_answer_as_under_djangos_own_handler_and_middleware(api, settings, serve_stock):
    session = api.chat()
    session.turn()
    page = f"/{session.path}/"
    requests = [
        ("GET", f"{page}pins/", {}),
        ("HEAD", f"{page}pins/", {}),
        ("GET", f"/sessions/{MISSING}/pins/", {}),
        ("GET", f"{page}messages/", {}),
        ("POST", f"{page}messages/", {"data": {"text": "No token"}}),
        ("POST", f"{page}messages/", {"data": {"text": " "}, "headers": CSRF}),
        ("POST", f"{page}stop/", {"headers": CSRF}),
        ("GET", "/trials/import/", {}),
        ("POST", "/trials/import/", {"files": {"file": ("a.yaml", b"[")}, "headers": CSRF}),
        ("GET", f"{page}pins/", {"headers": {"host": "elsewhere.example"}}),
    ]
    assert all(has_async_view(path) for _, path, _ in requests)
    ours = [seen(api.site, method, path, **options) for method, path, options in requests]

    with serve_stock(settings.MIDDLEWARE) as stock:
        assert [seen(stock.url, method, path, **options) for method, path, options in requests] == ours
    assert {status for status, *_ in ours} >= {200, 400, 403, 404, 405}


def test_the_api_answers_as_under_djangos_own_handler(api, settings, serve_stock):
    session, signed = api.chat(), {"headers": {"authorization": api.headers["authorization"]}}
    requests = [
        ("GET", f"/api/{session.path}", signed),
        ("GET", f"/api/{session.path}", {"headers": {"authorization": "Bearer wrong"}}),
        ("GET", f"/api/sessions/{MISSING}", signed),
        ("PUT", f"/api/{session.path}", signed),
        ("POST", f"/api/{session.path}/messages", signed | {"content": "{"}),
    ]
    ours = [seen(api.site, method, path, **options) for method, path, options in requests]

    with serve_stock(settings.API_MIDDLEWARE) as stock:
        assert [seen(stock.url, method, path, **options) for method, path, options in requests] == ours
    assert {status for status, *_ in ours} >= {200, 401, 404, 405}
