import os
import re
import stat
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx2
import pytest
from django.contrib.auth.tokens import default_token_generator
from django.test import Client
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.rooms.test_isolation import routes
from tests.support.servers import ROOT, SERVE, ProcessServer, wait_for
from tools_app.runtime.access.signing_in import cookie_name, link_path
from tools_app.urls import urlpatterns

pytestmark = pytest.mark.usefixtures("workspace")
in_both_modes = pytest.mark.parametrize("is_shared", [False, True])
PASSWORD = {"new_password1": "a long phrase", "new_password2": "a long phrase"}


def is_signed_in(browser):
    return os.environ["PLAYGROUND_TOKEN"] in browser.get("/settings/", follow=True).text


def opened(link):
    browser = Client()
    browser.get(link)
    return browser


@in_both_modes
def test_a_stranger_is_told_where_the_link_is_and_the_link_takes_no_further_step(settings, is_shared):
    settings.PLAYGROUND_SHARED = is_shared
    browser = Client()
    assert re.search("link .*terminal", browser.get("/", follow=True).text)
    assert not is_signed_in(browser)

    cookie = browser.get(link_path()).cookies[cookie_name()]

    assert is_signed_in(browser)
    assert (cookie["max-age"] > 365 * 24 * 3600, cookie["httponly"]) == (True, True)


def test_on_loopback_a_stranger_reaches_no_page_but_the_entrances():
    plain = [route for route in routes(urlpatterns) if "<" not in route]

    reached = {
        route for route in plain if not Client().get(f"/{route}").get("Location", "").startswith("/sign-in/")
    }

    assert (reached, len(plain) > 30) == ({"healthz", "sign-in/", "join/"}, True)


@pytest.mark.parametrize(
    ("proof", "is_let_in"), [("", False), ("Bearer ", False), ("Basic {}", False), ("bearer {}", True)]
)
def test_a_page_and_a_socket_take_the_api_token(api, proof, is_let_in):
    headers = {"authorization": proof.format(os.environ["PLAYGROUND_TOKEN"]).strip()}
    address = f"{api.demo().page.replace('http', 'ws')}socket/"

    assert is_signed_in(Client(headers=headers)) == is_let_in
    with connect(address, origin=api.site, additional_headers=headers, proxy=None) as socket:
        if is_let_in:
            assert "#tail" in socket.recv(10)
        else:
            with pytest.raises(ConnectionClosed, match="4404"):
                socket.recv(10)


@in_both_modes
def test_only_a_shared_servers_link_is_used_up(settings, is_shared):
    settings.PLAYGROUND_SHARED = is_shared
    link = link_path()
    Client().head(link)
    first, second = opened(link), opened(link)

    assert (is_signed_in(first), is_signed_in(second)) == (True, not is_shared)
    assert first.get(link).status_code == 302


def test_a_browser_that_opens_a_link_again_keeps_the_key_that_its_sockets_hold():
    browser = opened(link_path())
    key = browser.cookies[cookie_name()].value

    assert browser.get(link_path()).cookies[cookie_name()].value == key


def test_a_cookie_that_someone_planted_is_not_signed_in():
    browser = Client()
    browser.cookies[cookie_name()] = "planted"

    assert browser.get(link_path()).cookies[cookie_name()].value != "planted"


def test_an_old_or_mangled_link_says_how_to_get_a_new_one(monkeypatch):
    with monkeypatch.context() as past:
        past.setattr(default_token_generator, "_now", lambda: datetime.now() - timedelta(days=4))
        old = link_path()

    for link in (old, link_path()[:-1], "/sign-in/?key=", "/sign-in/?key=é-%00"):
        page = Client().get(link)
        assert (page.status_code, "no longer works" in page.text, " link</pre>" in page.text) == (
            403,
            True,
            True,
        )


def test_signing_out_ends_the_cookie_and_the_link_in_the_history_but_no_other_browser():
    link = link_path()
    browser, other = opened(link), opened(link)

    browser.post("/sign-out/")
    browser.get(link)

    assert (is_signed_in(browser), is_signed_in(other)) == (False, True)


@in_both_modes
def test_a_password_signs_in_too(settings, is_shared):
    settings.PLAYGROUND_SHARED = is_shared
    host, elsewhere = opened(link_path()), Client()
    assert elsewhere.post("/sign-in/", {"password": ""}).status_code == 403
    assert "too short" in host.post("/settings/password/", dict.fromkeys(PASSWORD, "abc")).text
    host.post("/settings/password/", PASSWORD)

    assert "not the host" in elsewhere.post("/sign-in/", {"password": "a guess"}).text
    elsewhere.post("/sign-in/", {"password": "a long phrase"})
    assert (is_signed_in(host), is_signed_in(elsewhere)) == (True, True)


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/sessions/?q=a&tag=b", "/sessions/?q=a&tag=b"),
        ("//else.example/", "/"),
        ("/\\else.example", "/"),
        ("tools", "/"),
    ],
)
def test_the_link_leads_once_to_the_page_that_was_asked_for_if_it_is_ours(wanted, reached):
    browser = Client()
    browser.get("/sign-in/", {"next": wanted})

    assert [browser.get(link_path()).url for _ in range(2)] == [reached, "/"]


def link_command(home):
    env = os.environ | {"PLAYGROUND_HOME": str(home)}
    return subprocess.run(
        [sys.executable, ROOT / "manage.py", "link"], env=env, capture_output=True, text=True
    )


def test_a_browser_stays_signed_in_on_another_port_and_beside_another_playground(product, tmp_path):
    with httpx2.Client(trust_env=False) as browser, ProcessServer(tmp_path / "other") as other:
        browser.get(product.sign_in_link)
        assert browser.get(f"{other.url}/settings/").is_redirect
        browser.get(other.sign_in_link)
        product.stop()
        product.port = 0
        product.start()

        assert [browser.get(f"{each.url}/settings/").status_code for each in (product, other)] == [200, 200]


def test_the_command_gives_a_link_to_a_running_server(product):
    with httpx2.Client(trust_env=False, follow_redirects=True) as browser:
        assert "get_weather" in browser.get(link_command(product.home).stdout.strip()).text


def test_the_command_says_so_if_no_server_has_run(tmp_path):
    ended = link_command(tmp_path / "home")

    assert (ended.returncode, "No server has been started" in ended.stderr) == (1, True)
    assert not (tmp_path / "home").exists()


@pytest.mark.slow
def test_the_browser_is_given_a_private_file_and_not_the_link(tmp_path):
    given, program = tmp_path / "given", tmp_path / "browser"
    program.write_text(f'#!/bin/sh\necho "$@" > {given}.part; mv {given}.part {given}')
    program.chmod(0o700)
    env = os.environ | {
        "PLAYGROUND_HOME": str(tmp_path / "home"),
        "BROWSER": str(program),
        "HOME": str(tmp_path),
    }
    with subprocess.Popen([*SERVE, "--port", "0"], env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = [server.stdout.readline() for _ in range(2)][1].split()[-1]
            wait_for(given.exists)
            file = Path(url2pathname(urlsplit(given.read_text().strip()).path))

            assert "key" not in given.read_text().removeprefix(tmp_path.as_uri())
            assert (link in file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (True, 0o600)
        finally:
            server.terminate()
    assert not file.exists()
