"""Stores data with a release, in a folder named after it: `python -m tests.released.make CHECKOUT RELEASE`.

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

from tests.support.api import schema
from tests.support.pictures import data_url, png
from tests.support.projects import SHOP, Project, SourcesApi
from tests.support.recording import Recorded, model_span, two_rounds
from tests.support.replies import chat
from tests.support.reruns import FIX, failed_refund, good_lookup, heeds_the_fix, transcript
from tests.support.runs import as_lines, said, user
from tests.support.servers import ProcessServer, wait_for
from tests.support.service import Service

FIRST = "a46cef8"
# Stands in the files for the folder of the project whose tools were followed.
PROJECT = "/path/to/project"
TOKEN = "token-of-the-first-release"
HEADER = "Bearer a-header-only-for-tests"
CARD = "4000123412341234"
TEXT = {"type": "string"}


def fill(api, files):
    """Makes what every release can store. Returns the API's answers, by which tests find and check it."""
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
    with SourcesApi(api.site, api.service, token) as guest:
        lesson = guest.ok("lessons/identity/check", {"answers": {"2": 1}})["session"]
        guest.ok(f"sessions/{lesson}/messages", {"text": "I am ada. Refund order A100."})
        guest.ok("lessons/identity/check", {})
        (files / "guest-workspace.json").write_bytes(guest.get("workspace/export").content)

    for name, path in {
        "session.json": f"{waiting.path}/export",
        "tools.json": "tools/export",
        "trial.yaml": f"trials/{trial['id']}/export",
        "workspace.json": "workspace/export",
    }.items():
        (files / name).write_bytes(api.get(path).raise_for_status().content)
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


def fill_with_outside_runs(api, files):
    """Makes what the first release lacks: a source, a recorder, imports, a picture and a repeat."""
    api.set("order_total", effect="read", confirm=False, timeout_s=7)
    sourced = api.chat(api.named("order_total"))
    sourced.turn(chat(("order_total", {"order_id": "A1"})))

    app = Recorded.on(api, name="Shop")
    two_rounds(app)
    app.trace(model_span("a", 0, [user("Traced?")], said("Yes.")))
    recorded = app.sessions(requests=3)

    photo = [
        {"type": "text", "text": "What is this?"},
        {"type": "image_url", "image_url": {"url": data_url(png())}},
    ]
    pictured = api.imported(transcript(user(photo), said("Noise.")))
    api.upload("sessions/import?many=true&tag=lookups", as_lines(good_lookup("B2"), good_lookup("C3")))

    api.service.otherwise = heeds_the_fix
    failure = api.imported(failed_refund())
    last = failure.read().last
    rerun = failure.fork(last, model=sourced.read()["model"], system=FIX)
    repeat = api.ok(f"{failure.path}/repeat", {"at": last["seq"], "system": FIX, "repeat": 2})
    repeat = api.ok(f"trials/{repeat['id']}/run", {})
    failure.change(verdict="bad")
    api.put(f"{failure.path}/steps/{last['seq']}/dismissed/ignored_error").raise_for_status()
    link = api.ok("links", {"sessions": [failure.id, pictured.id]})["url"].removeprefix(api.site)

    (files / "pictured.json").write_text(pictured.export("json"), "utf-8")
    (files / "repeat.yaml").write_bytes(api.get(f"trials/{repeat['id']}/export").raise_for_status().content)
    many = api.post(
        "sessions/export", json={"sessions": [each["id"] for each in [*recorded, failure.read()]]}
    )
    (files / "sessions.jsonl").write_bytes(many.raise_for_status().content)
    sessions = {"sourced": sourced, "pictured": pictured, "failure": failure, "rerun": rerun}
    return {
        "sessions": {name: session.read() for name, session in sessions.items()}
        | dict(zip(("recorded", "traced"), recorded, strict=True)),
        "recorder": api.ok(app.path),
        "source": api.source(),
        "repeat": repeat,
        "link": link,
    }


def main(checkout, release):
    (files := Path(__file__).parent / release).mkdir()
    os.environ |= {"PLAYGROUND_TOKEN": TOKEN, "DATABASE_URL": "", "REDIS_URL": ""}
    with TemporaryDirectory() as folder, Service() as service:
        home, project = Path(folder) / "home", Project(Path(folder) / "project").write(SHOP).folder
        command = [sys.executable, checkout / "manage.py", "serve", "--shared", "--host", "127.0.0.1"]
        command += [] if release == FIRST else ["--tools", "shop/tools.py"]
        env = {"PYTHONPATH": str(checkout)}
        with ProcessServer(home, command, env, project) as server, SourcesApi(server.url, service) as api:
            outside = {} if release == FIRST else fill_with_outside_runs(api, files)
            contents = fill(api, files)
            contents = outside | contents | {"sessions": contents["sessions"] | outside.get("sessions", {})}
            (files / "contents.json").write_text(json.dumps(contents, indent=1) + "\n")
            if outside:
                wait_for(lambda: not api.ok("findings")["not_yet_counted"])
        with closing(sqlite3.connect(home / "playground.sqlite3")) as database:
            (files / "database.sql").write_text("\n".join(database.iterdump()) + "\n", "utf-8")
        for path in files.iterdir():
            path.write_bytes(path.read_bytes().replace(bytes(project), PROJECT.encode()))
        shutil.copy(home / "secret-key", files)
    (files / "lessons").mkdir()
    for path in checkout.glob("tools_app/**/lessons/files/0[56]-*"):
        shutil.copy(path, files / "lessons" / f"old-{path.name[3:]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2])
