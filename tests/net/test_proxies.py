"""Names under .test are only ever handed to the proxy, which resolves none."""

import base64
import socket

import httpx2
import pytest

from tests.support.api import KEY, Api
from tests.support.proxy import Proxy, name_proxies, serve_tls
from tests.support.replies import chat
from tests.support.servers import ProcessServer
from tests.support.service import Service, as_json
from tools_app.net.proxies import proxy_for


@pytest.fixture
def proxy(service, monkeypatch):
    with Proxy(service) as running:
        name_proxies(monkeypatch, HTTP_PROXY=running.address, HTTPS_PROXY=running.address)
        yield running


@pytest.mark.parametrize(
    ("url", "no_proxy", "chosen"),
    [
        ("https://api.example.test/v1", "", "http://secure:1"),
        ("http://api.example.test/v1", "", "http://plain:2"),
        ("https://api.example.test", "other.test, example.test", None),
        ("https://api.example.test", ".EXAMPLE.test", None),
        ("https://api.example.test", "*.example.test", None),
        ("https://api.example.test", "localhost,*", None),
        ("https://api.example.test", "api.example.test:443", None),
        ("https://api.example.test", "api.example.test:8443", "http://secure:1"),
        ("https://notexample.test", "example.test", "http://secure:1"),
        ("http://10.1.2.3:8000", "10.0.0.0/8", None),
        ("http://10.1.2.3:8000", "10.1.2.3:8000", None),
        ("http://10.1.2.3", "192.168.0.0/16,::1", "http://plain:2"),
        ("http://[fd00::1]", "[fd00::1]", None),
        *(
            (f"http://{host}:8080", "", None)
            for host in ("localhost", "a.localhost", "127.0.0.9", "127.1", "[::1]", "0.0.0.0")
        ),
    ],
)
def test_the_proxy_is_chosen_by_scheme_and_exceptions_and_never_for_a_guest(
    monkeypatch, url, no_proxy, chosen
):
    name_proxies(monkeypatch, HTTPS_PROXY="http://secure:1", http_proxy="plain:2", NO_PROXY=no_proxy)

    assert proxy_for(httpx2.URL(url), may_reach_private=True) == chosen
    assert proxy_for(httpx2.URL(url), may_reach_private=False) is None


def test_a_model_and_a_tool_are_reached_through_the_proxy_and_loopback_is_not(api, proxy):
    tool = api.tool("look", implementation={"kind": "http", "url": "http://shop.test/stock"})
    session = api.chat(tool, model=api.model(base_url="http://model.test/v1")["id"])

    done = session.turn(chat(("look", {})), as_json({"left": 3}))
    direct = api.chat().turn()

    assert (done.values, done.last["text"], direct.last["text"]) == ([{"left": 3}], "Done.", "Done.")
    assert [head.split()[1] for head in proxy.heads] == [
        "http://model.test/v1/chat/completions",
        "http://shop.test/stock",
        "http://model.test/v1/chat/completions",
    ]


def test_https_is_tunnelled_so_the_proxy_gets_its_password_and_not_the_key(service, monkeypatch, tmp_path):
    vendor = Service()
    monkeypatch.setenv("SSL_CERT_FILE", str(serve_tls(vendor, "model.test", tmp_path)))
    with vendor, Proxy(vendor) as proxy:
        name_proxies(monkeypatch, HTTPS_PROXY=f"http://ann:p%40ss@{proxy.address}")
        with ProcessServer(tmp_path / "home") as server, Api(server.url, service) as api:
            trusted = api.chat(model=api.model(base_url="https://model.test/v1")["id"]).turn().last
            misnamed = api.chat(model=api.model(base_url="https://other.test/v1")["id"]).turn().last

    [asked], head = vendor.asked, proxy.heads[0]
    assert (trusted["text"], asked.headers["authorization"]) == ("Done.", f"Bearer {KEY}")
    assert head.startswith("CONNECT model.test:443 ")
    assert base64.b64encode(b"ann:p@ss").decode() in head
    assert (KEY in head, asked.headers["proxy-authorization"]) == (False, None)
    assert (misnamed["error"], "certificate" in misnamed["message"]) == ("unreachable", True)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_password_is_named(api, proxy, scheme):
    proxy.refusal = "407 Proxy Authentication Required"

    last = api.chat(model=api.model(base_url=f"{scheme}://model.test/v1")["id"]).turn().last

    assert last["error"] == "unreachable"
    assert f"407 Proxy Authentication Required, through the proxy {proxy.address}" in last["message"]


@pytest.mark.parametrize(("scheme", "told"), [("http", "through the proxy"), ("socks5", "not an http://")])
def test_an_unusable_proxy_is_named_without_its_password(api, monkeypatch, scheme, told):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        name_proxies(monkeypatch, HTTP_PROXY=f"{scheme}://ann:hunter2@127.0.0.1:{reserved.getsockname()[1]}")
        last = api.chat(model=api.model(base_url="http://model.test/v1")["id"]).turn().last

    assert (last["error"], told in last["message"], "hunter2" in last["message"]) == (
        "unreachable",
        True,
        False,
    )


def test_only_a_server_that_is_not_local_has_a_price(api, proxy):
    def response(model, **fields):
        session.change(model=api.model(model=model, **fields)["id"])
        return session.turn().of("model_response")[0]

    session, gateway = api.chat(), "http://gateway.test/v1"
    responses = [
        response("gpt-4o", base_url=gateway),
        response("mine:7b", base_url=gateway),
        response("gpt-4o"),
    ]

    listed = pytest.approx(1000 * 2.5e-6 + 100 * 10e-6)
    assert [each["cost_usd"] for each in responses] == [listed, None, None]
    assert session.read()["totals"] == {
        "input_tokens": 3000,
        "output_tokens": 300,
        "cost_usd": listed,
        "unpriced_responses": 2,
    }
