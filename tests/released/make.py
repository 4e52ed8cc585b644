"""Writes `files/` with the first release: `python -m tests.released.make CHECKOUT_OF_a46cef8`.

The files stand for what users have stored, so they are made once and then never changed.
"""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.api import Api, schema
from tests.support.replies import chat
from tests.support.servers import ProcessServer
from tests.support.service import Service

FILES = Path(__file__).parent / "files"
TOKEN = "token-of-the-first-release"
HEADER = "Bearer a-header-only-for-tests"
CARD = "4000123412341234"
TEXT = {"type": "string"}


def fill(api):
    """Returns the ids by which tests find what was made."""
    waiting = api.demo(identity={"role": "support_manager"}, tags=["refunds"])
    waiting.turn(text="What is the weather in Seattle?")
    waiting.turn(text="Refund $12 on order A100.")
    api.put(f"{waiting.path}/steps/1/note", json={"text": "A note from before."})
    shared = api.ok(f"{waiting.path}/share", {})["url"].removeprefix(api.site)
    fork = waiting.fork({"seq": 1}, edit={"text": "What is the weather in Oslo?"})

    request = {"kind": "http", "method": "GET", "url": f"{api.service.url}/orders"}
    remote = api.tool("list_orders", implementation=request | {"headers": {"Authorization": HEADER}})
    rule = {"field": "order_id", "op": "!=", "value": 10042}
    ruled = api.mock("cancel_order", parameters=schema("order_id", order_id=TEXT), rules=[rule])
    pay = api.mock("pay", parameters=schema("card", card=TEXT))
    keyed = api.chat(remote, ruled, pay)
    keyed.turn(chat(("pay", {"card": CARD})), text=f"Pay with {CARD}.")
    api.ok(f"tools/{pay['id']}", pay | {"sensitive": ["card"]}, "PUT")

    case = {"message": "What is the weather in Oslo?", "checks": [{"kind": "calls", "tool": "get_weather"}]}
    trial = api.ok("trials", {"setups": [{"name": "All"}, {"tools": []}], "cases": [case], "repeat": 2})

    room = api.ok("rooms", {"name": "Class", "models": [keyed.read()["model"]]})
    token = api.ok(f"rooms/{room['code']}/join", {"name": "Ada"})["token"]
    with Api(api.site, api.service, token) as guest:
        lesson = guest.ok("lessons/identity/check", {"answers": {"2": 1}})["session"]
        guest.ok(f"sessions/{lesson}/messages", {"text": "I am ada. Refund order A100."})
        guest.ok("lessons/identity/check", {})
        (FILES / "guest-workspace.json").write_bytes(guest.get("workspace/export").content)

    for name, path in {
        "session.json": f"{waiting.path}/export",
        "tools.json": "tools/export",
        "trial.yaml": f"trials/{trial['id']}/export",
        "workspace.json": "workspace/export",
    }.items():
        (FILES / name).write_bytes(api.get(path).raise_for_status().content)
    sessions = {"waiting": waiting, "fork": fork, "keyed": keyed}
    return {
        "sessions": {name: session.read() for name, session in sessions.items()},
        "tools": api.ok("tools")["items"],
        "trial": trial,
        "room": room,
        "shared": shared,
        "guest": {"token": token, "lesson": lesson},
        "service": api.service.url,
    }


def main(checkout):
    command = (sys.executable, checkout / "manage.py", "serve", "--shared", "--host", "127.0.0.1")
    os.environ |= {"PLAYGROUND_TOKEN": TOKEN, "DATABASE_URL": "", "REDIS_URL": ""}
    with TemporaryDirectory() as home, Service() as service:
        with ProcessServer(home, command, cwd=checkout) as server, Api(server.url, service) as api:
            (FILES / "contents.json").write_text(json.dumps(fill(api), indent=1) + "\n")
        with closing(sqlite3.connect(Path(home) / "playground.sqlite3")) as database:
            (FILES / "database.sql").write_text("\n".join(database.iterdump()) + "\n", "utf-8")
        shutil.copy(Path(home) / "secret-key", FILES)
    (FILES / "lessons").mkdir(exist_ok=True)
    for path in (checkout / "tools_app/lessons/files").glob("0[56]-*"):
        shutil.copy(path, FILES / "lessons" / f"old-{path.name[3:]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
