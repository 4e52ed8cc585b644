"""On a full disk, what was saved can be read, searched and deleted."""

import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from django.db import connection

from tests.support.api import Api
from tests.support.recording import Recorded
from tests.support.runs import user
from tests.support.servers import SERVE, ProcessServer, wait_for
from tools_app.models import disk

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(os.environ["DATABASE_URL"]), reason="It fills SQLite's disk."),
]

WITH_OWN_MOUNTS = ("unshare", "--map-root-user", "--mount")


def test_pages_are_read_and_say_what_they_lack(product, product_api):
    found = product_api.demo()
    found.turn(text="Hello marmot")
    assert product_api.ok("sessions?q=marmot")["count"] == 1
    unindexed = product_api.demo()
    unindexed.turn(text="Hello beaver")
    server = psutil.Process(product.process.pid)
    server.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))

    for path in ("", "?q=marmot", "?q=hello&finding=any", "audit/"):
        page = product_api.get(f"{product.url}/sessions/{path}")
        assert (page.status_code, "disk is full" in page.text) == (200, True), path
    for path in ("overview/", f"{unindexed.id}/", f"{unindexed.id}/review/"):
        assert product_api.get(f"{product.url}/sessions/{path}").status_code == 200, path
    assert product_api.ok("sessions?q=marmot")["count"] == 1
    assert "beaver" in unindexed.export("json")

    server.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    assert product_api.ok("sessions?q=beaver")["count"] == 1


@pytest.mark.parametrize(("free", "is_made"), [(disk.AMPLE_BYTES, True), (disk.AMPLE_BYTES + 1, False)])
def test_room_is_held_back_only_once_it_is_scarce(monkeypatch, tmp_path, free, is_made):
    monkeypatch.setitem(connection.settings_dict, "NAME", tmp_path / "playground.sqlite3")
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=free))

    disk.fill_reserve()

    assert (tmp_path / "playground.sqlite3-reserve").exists() == is_made


@pytest.fixture
def on_small_disk(tmp_path, service):
    """The API of a server whose data folder is a file system of 24 MB, which only that process has."""
    mounted = (*WITH_OWN_MOUNTS, "sh", "-c", 'mount -t tmpfs -o size=24m disk "$0" && exec "$@"', tmp_path)
    if not Path("/proc/self/root").exists() or subprocess.run([*mounted, "true"], check=False).returncode:
        pytest.skip("It needs Linux's user namespaces.")
    with ProcessServer(tmp_path, (*mounted, *SERVE)) as server, Api(server.url, service) as api:
        wait_for(Path(f"/proc/{server.process.pid}/root{tmp_path}/playground.sqlite3-reserve").exists)
        yield api


def test_deleting_makes_room_for_what_a_recorder_still_holds(on_small_disk):
    api, app, sent = on_small_disk, Recorded.on(on_small_disk), 0
    while not api.ok(app.path)["trouble"]:
        assert app.chat([user(f"{sent} {os.urandom(100_000).hex()}")]).is_success
        sent += 1
        wait_for(lambda sent=sent: len(app.listed()) == sent or api.ok(app.path)["trouble"])
    assert "disk is full" in app.trouble()
    one, *others = [each.id for each in app.listed()]

    assert api.delete(f"sessions/{one}").status_code == 204
    assert api.post("sessions/delete", json={"sessions": others}).status_code == 204

    assert app.only(requests=1)["title"].startswith(f"{sent - 1} ")
    assert api.demo().turn(text="Hello").last["kind"] == "final_answer"
