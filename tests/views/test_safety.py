import stat
import sys

import httpx2
import pytest
from websockets.sync.client import connect

from tests.support.api import Api
from tests.support.forms import CSRF
from tests.support.servers import ROOT, ProcessServer, free_port
from tools_app import limits


def test_another_host_name_is_refused(api):
    assert api.get(f"{api.site}/tools/", headers={"host": "evil.example"}).status_code == 400
    assert api.get("tools", headers={"host": "evil.example"}).status_code == 400


def test_forms_need_the_csrf_token(api, workspace):
    assert api.post(f"{api.site}/tools/{workspace.tools.first().id}/delete/").status_code == 403
    assert workspace.tools.count() == 4


@pytest.mark.parametrize("path", ["/tools/", "/nowhere/", "/static/icon.svg", "/api/tools"])
def test_every_answer_carries_the_content_security_policy(api, path):
    assert api.get(api.site + path).headers["content-security-policy"].startswith("default-src 'self';")


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_upload_is_refused(api, chunked):
    body = b" " * (limits.UPLOAD_BYTES + 1)

    response = api.post("tools", content=iter([body]) if chunked else body)

    assert (response.status_code, response.json()["error"]) == (413, "too_large")


def test_behind_an_https_proxy_forms_sockets_and_cookies_work(tmp_path, service):
    public = "https://class.example"
    with (
        ProcessServer(tmp_path / "home", env={"PLAYGROUND_URL": public}, port=free_port()) as server,
        Api(server.url, service) as api,
    ):
        code = api.ok("rooms", {})["code"]
        del api.headers["authorization"]
        proxied = {
            "origin": public,
            "x-forwarded-proto": "https",
            **CSRF,
        }

        joined = api.post(f"{server.url}/join/", data={"code": code, "name": "Ann"}, headers=proxied)

        assert "Secure" in joined.headers["set-cookie"]
        cookie = {"cookie": joined.headers["set-cookie"].split(";")[0]}
        path = api.get(server.url, headers=cookie).headers["location"]
        with connect(
            f"ws://127.0.0.1:{server.port}{path}socket/", origin=public, additional_headers=cookie, proxy=None
        ) as socket:
            assert "#tail" in socket.recv(10)


def test_a_host_beyond_the_usual_loopback_names_implies_sharing(tmp_path):
    command = [sys.executable, ROOT / "manage.py", "serve", "--host", "127.0.0.2"]
    with ProcessServer(tmp_path / "home", command) as server:
        assert httpx2.get(f"{server.url}/tools/", trust_env=False).headers["location"].startswith("/join/")


def test_the_secret_key_is_generated_once_and_private(product, settings):
    path = product.home / "secret-key"
    key = path.read_text()

    product.stop()
    product.start()

    assert path.read_text() == key != settings.SECRET_KEY
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
