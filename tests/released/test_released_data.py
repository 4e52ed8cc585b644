"""What users stored with the first release opens whole. `make.py` wrote the files with it."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing

import httpx2
import pytest
import yaml

from tests.released.make import CARD, FILES, HEADER, TOKEN
from tests.support.api import KEY, Api, Chat
from tests.support.replies import chat
from tests.support.servers import ROOT, ProcessServer, wait_for
from tests.support.service import Service, as_json
from tools_app.schema.strict_json import contains

THEN = json.loads((FILES / "contents.json").read_text())


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """Today's product, started on that database."""
    home = tmp_path_factory.mktemp("home")
    shutil.copy(FILES / "secret-key", home)
    command = (sys.executable, ROOT / "manage.py", "serve", "--shared", "--host", "127.0.0.1")
    env = {"DATABASE_URL": "", "REDIS_URL": "", "PLAYGROUND_TOKEN": TOKEN}
    with Service() as service:
        with closing(sqlite3.connect(home / "playground.sqlite3")) as database:
            database.executescript((FILES / "database.sql").read_text("utf-8"))
            for table, column in [("chatmodel", "base_url"), ("tool", "spec")]:
                moved = f"UPDATE tools_app_{table} SET {column} = replace({column}, ?, ?)"
                database.execute(moved, [THEN["service"], service.url])
            database.commit()
        with (
            ProcessServer(home, (*command, "--lessons", FILES / "lessons"), env) as server,
            Api(server.url, service, TOKEN) as api,
        ):
            yield api


def holds(now, then):
    """Today's answer has everything that the old one had; it may have more fields."""
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return contains(now, then)


def session_named(api, name):
    return Chat(api, THEN["sessions"][name]["id"])


def test_sessions_and_tools_read_as_they_did(upgraded):
    for name, then in THEN["sessions"].items():
        assert holds(session_named(upgraded, name).read(), then)
    tools = upgraded.get("tools").text.replace(upgraded.service.url, THEN["service"])
    assert holds(json.loads(tools)["items"], THEN["tools"])


def test_its_sessions_come_into_the_overview(upgraded):
    overview = wait_for(lambda: not (found := upgraded.ok("findings"))["not_yet_counted"] and found)

    assert overview["sessions"] == upgraded.ok("sessions")["count"]
    assert "get_weather" in [tool["name"] for tool in overview["tools"]]


def test_a_shared_link_still_opens(upgraded):
    assert "Seattle" in httpx2.get(upgraded.site + THEN["shared"], trust_env=False).text


def test_a_waiting_approval_can_be_given(upgraded):
    [call] = THEN["sessions"]["waiting"]["pending"]
    assert session_named(upgraded, "waiting").decide(call).values[0]["refunded_cents"] == 1200


def test_a_saved_key_and_a_secret_header_are_still_sent(upgraded):
    session_named(upgraded, "keyed").turn(chat(("list_orders", {})), as_json([]), chat(text="None."))
    sent = [asked.headers["authorization"] for asked in upgraded.service.asked[-3:]]
    assert sent == [f"Bearer {KEY}", HEADER, f"Bearer {KEY}"]


def test_a_rule_that_was_saved_with_a_number_denies_the_same_text(upgraded):
    done = session_named(upgraded, "keyed").turn(chat(("cancel_order", {"order_id": "10042"})))
    assert done.errors == ["denied"]


def test_a_value_that_was_marked_after_its_call_is_masked(upgraded):
    assert CARD not in session_named(upgraded, "keyed").export("json") + upgraded.get("workspace/export").text
    assert upgraded.ok(f"sessions?q={CARD}")["count"] == 0


def test_a_trial_keeps_its_results_and_runs_again(upgraded):
    path = f"trials/{THEN['trial']['id']}"
    assert holds(upgraded.ok(path), THEN["trial"])
    again = upgraded.ok(f"{path}/run", {})["results"]
    assert [(each["passed"], each["change_points"]) for each in again] == [
        (each["passed"], 0) for each in THEN["trial"]["results"]
    ]


def test_a_room_and_its_guest_go_on(upgraded):
    assert holds(upgraded.ok(f"rooms/{THEN['room']['code']}"), THEN["room"])
    with Api(upgraded.site, upgraded.service, THEN["guest"]["token"]) as guest:
        lesson = guest.ok("lessons/identity/check", {})
    assert lesson["session"] == THEN["guest"]["lesson"]
    assert sum(goal["is_met"] for goal in lesson["goals"]) == 2


def test_a_teachers_lesson_files_load(upgraded):
    goals = upgraded.ok("lessons/old-confirm-a-write/check", {})["goals"]
    written = yaml.safe_load((FILES / "lessons/old-confirm-a-write.yaml").read_text("utf-8"))["goals"]
    assert [goal["text"] for goal in goals] == [goal["text"] for goal in written]


def test_a_session_file_imports_whole(api):
    then = json.loads((FILES / "session.json").read_text("utf-8"))
    now = json.loads(api.imported(json.dumps(then)).export("json"))
    for setup in filter(None, [then["setup"], *(step.get("setup") for step in then["steps"])]):
        for tool in setup["tools"]:
            del tool["id"]
    assert holds(now, then)


def test_a_tools_file_imports_whole(api):
    then = json.loads((FILES / "tools.json").read_text("utf-8"))
    assert holds(api.upload("tools/import", then).json()["tools"], then["tools"])


def test_a_trial_file_imports_whole(api):
    then = (FILES / "trial.yaml").read_text("utf-8")
    now = api.get(f"trials/{api.upload('trials/import', then).json()['id']}/export").text
    assert holds(yaml.safe_load(now), yaml.safe_load(then))


@pytest.mark.parametrize("name", ["workspace.json", "guest-workspace.json"])
def test_a_workspace_file_imports_whole_and_once(api, name):
    then = json.loads((FILES / name).read_text("utf-8"))
    for _ in range(2):
        api.upload("workspace/import", then).raise_for_status()
    now = api.ok("workspace/export")

    def steps_of(file):
        return sorted([(step["kind"], step["at"]) for step in each["steps"]] for each in file["sessions"])

    assert steps_of(now) == steps_of(then)
    assert all(any(holds(tool, old) for tool in now["tools"]) for old in then["tools"])
    assert {each["name"] for each in then["models"]} <= {each["name"] for each in now["models"]}
    names = [yaml.safe_load(trial)["name"] for trial in now["trials"]]
    assert all(names.count(yaml.safe_load(trial)["name"]) == 1 for trial in then["trials"])
