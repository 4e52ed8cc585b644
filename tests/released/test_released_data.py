"""What users stored with a release opens whole. `make.py` wrote each folder with the release of its name."""

import json
import re
import shutil
from pathlib import Path

import httpx2
import pytest
import yaml

from tests.released.make import CARD, FIRST, HEADER, PROJECT, TOKEN
from tests.support.api import KEY, Api, Chat
from tests.support.pictures import png
from tests.support.projects import SHOP, Project, SourcesApi
from tests.support.recording import Recorded
from tests.support.replies import chat
from tests.support.reruns import heeds_the_fix
from tests.support.runs import said, user
from tests.support.servers import SERVE, SHARED, ProcessServer, restored, wait_for
from tests.support.service import Service, as_json
from tests.support.trials import passed
from tools_app.schema.strict_json import contains
from tools_app.trials.plans.cases import Case

pytestmark = pytest.mark.postgres

RELEASES = [FIRST, "32ce68c"]


@pytest.fixture(scope="module", params=RELEASES)
def files(request):
    return Path(__file__).parent / request.param


@pytest.fixture(scope="module")
def then(files):
    """What the release's API answered."""
    return json.loads((files / "contents.json").read_text())


def after_the_first_release(test):
    return pytest.mark.parametrize("files", RELEASES[1:], indirect=True)(test)


@pytest.fixture(scope="module")
def upgraded(files, then, tmp_path_factory):
    """Today's product, started on that database."""
    home, project = tmp_path_factory.mktemp("home"), Project(tmp_path_factory.mktemp("project")).write(SHOP)
    shutil.copy(files / "secret-key", home)
    command = [*SERVE, *SHARED, "--lessons", files / "lessons"]
    command += ["--tools", "shop/tools.py"] if "source" in then else []
    env = {"DATABASE_URL": "", "REDIS_URL": "", "PLAYGROUND_TOKEN": TOKEN}
    with Service() as service:
        dump = (files / "database.sql").read_text("utf-8")
        with restored(home, dump.replace(PROJECT, str(project.folder))) as database:
            for table, column in [("chatmodel", "base_url"), ("tool", "spec"), ("batch", "plan")]:
                moved = f"UPDATE tools_app_{table} SET {column} = replace({column}, ?, ?)"
                database.execute(moved, [then["service"], service.url])
        with (
            ProcessServer(home, command, env, project.folder) as server,
            SourcesApi(server.url, service, TOKEN) as api,
        ):
            api.sessions = {name: Chat(api, each["id"]) for name, each in then["sessions"].items()}
            # Read at once, since tests in any order go on with these sessions and edit the tools.
            api.at_the_start = {name: session.read() for name, session in api.sessions.items()}
            api.tools_at_the_start = api.get("tools").text.replace(service.url, then["service"])
            yield api


def holds(now, then):
    """Today's answer has everything that the old one had; it may have more fields."""
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return contains(now, then)


def plan_holds(now, then):
    """Its cases are compared as they are read, since a result that one held twice is now written once."""
    ours, theirs = ([Case(**each) for each in plan["cases"]] for plan in (now, then))
    return ours == theirs and holds(now | {"cases": []}, then | {"cases": []})


def test_sessions_and_tools_read_as_they_did(upgraded, then):
    assert holds(upgraded.at_the_start, then["sessions"])
    assert holds(json.loads(upgraded.tools_at_the_start)["items"], then["tools"])


def test_its_sessions_come_into_the_overview(upgraded):
    overview = wait_for(lambda: not (found := upgraded.ok("findings"))["not_yet_counted"] and found)

    assert overview["sessions"] == upgraded.ok("sessions")["count"]
    assert "get_weather" in [tool["name"] for tool in overview["tools"]]


def test_a_shared_link_still_opens(upgraded, then):
    assert "Seattle" in httpx2.get(upgraded.site + then["shared"], trust_env=False).text


def test_a_waiting_approval_can_be_given(upgraded, then):
    [call] = then["sessions"]["waiting"]["pending"]
    assert upgraded.sessions["waiting"].decide(call).values[0]["refunded_cents"] == 1200


def test_a_saved_key_and_a_secret_header_are_still_sent(upgraded):
    upgraded.sessions["keyed"].turn(chat(("list_orders", {})), as_json([]), chat(text="None."))
    sent = [asked.headers["authorization"] for asked in upgraded.service.asked[-3:]]
    assert sent == [f"Bearer {KEY}", HEADER, f"Bearer {KEY}"]


def test_a_rule_that_was_saved_with_a_number_denies_the_same_text(upgraded):
    done = upgraded.sessions["keyed"].turn(chat(("cancel_order", {"order_id": "10042"})))
    assert done.errors == ["denied"]


def test_a_value_that_was_marked_after_its_call_is_masked(upgraded):
    assert CARD not in upgraded.sessions["keyed"].export("json") + upgraded.get("workspace/export").text
    assert upgraded.ok(f"sessions?q={CARD}")["count"] == 0


def test_a_trial_keeps_its_results_and_runs_again(upgraded, then):
    path = f"trials/{then['trial']['id']}"
    now = upgraded.ok(path)
    # An upgrade may bring a new demo script.
    now["outdated_by"] = [change for change in now["outdated_by"] if not change.endswith(": script")]
    assert holds(now, then["trial"])
    again = upgraded.ok(f"{path}/run", {})["results"]
    assert [(each["passed"], each["change_points"]) for each in again] == [
        (each["passed"], 0) for each in then["trial"]["results"]
    ]


def test_a_room_and_its_guest_go_on(upgraded, then):
    assert holds(upgraded.ok(f"rooms/{then['room']['code']}"), then["room"])
    with Api(upgraded.site, upgraded.service, then["guest"]["token"]) as guest:
        lesson = guest.ok("lessons/identity/check", {})
    assert lesson["session"] == then["guest"]["lesson"]
    assert sum(goal["is_met"] for goal in lesson["goals"]) == 2


def test_a_teachers_lesson_files_load(upgraded, files):
    goals = upgraded.ok("lessons/old-confirm-a-write/check", {})["goals"]
    written = yaml.safe_load((files / "lessons/old-confirm-a-write.yaml").read_text("utf-8"))["goals"]
    assert [goal["text"] for goal in goals] == [goal["text"] for goal in written]


def test_a_session_file_imports_whole(api, files):
    then = json.loads((files / "session.json").read_text("utf-8"))
    now = json.loads(api.imported(json.dumps(then)).export("json"))
    for setup in filter(None, [then["setup"], *(step.get("setup") for step in then["steps"])]):
        for tool in setup["tools"]:
            del tool["id"]
    assert holds(now, then)


def test_a_tools_file_imports_whole(api, files):
    then = json.loads((files / "tools.json").read_text("utf-8"))
    assert holds(api.upload("tools/import", then).json()["tools"], then["tools"])


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*/*.yaml")), ids=lambda path: path.stem)
def test_a_trial_file_imports_whole(api, path):
    then = path.read_text("utf-8")
    now = api.get(f"trials/{api.upload('trials/import', then).json()['id']}/export").text
    # An uploaded file may not choose which variable is sent as a key.
    was = yaml.safe_load(re.sub(r" +key_env: .*\n", "", then))
    assert plan_holds(yaml.safe_load(now), was)


@pytest.mark.parametrize("name", ["workspace.json", "guest-workspace.json"])
def test_a_workspace_file_imports_whole_and_once(api, name, files):
    then = json.loads((files / name).read_text("utf-8"))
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


@after_the_first_release
def test_a_source_is_followed_again_and_its_tool_keeps_its_id_and_policy(upgraded, then):
    source = wait_for(lambda: (found := upgraded.source())["status"] == "ready" and found)
    done = upgraded.sessions["sourced"].turn(chat(("order_total", {"order_id": "A1"})))

    assert (source["id"], source["version"]) == (then["source"]["id"], then["source"]["version"])
    assert (done.values, upgraded.named("order_total")["timeout_s"]) == ([4999], 7)


@after_the_first_release
def test_a_recorder_keeps_its_url_and_its_conversation_goes_on(upgraded, then):
    app, recorded = Recorded(upgraded, then["recorder"]), upgraded.sessions["recorded"]
    assert (then["recorder"]["keep"], upgraded.ok(app.path)["keep"]) == (1000, None)
    sent = json.loads(recorded.wire(recorded.read().of("request")[-1]))["messages"]

    app.chat([*sent, said("Done."), user("And tomorrow?")], chat(text="The same."))

    assert [each["turns"] for each in app.sessions(requests=4) if each["id"] == recorded.id] == [2]


@after_the_first_release
def test_a_picture_keeps_its_bytes_in_the_database_and_in_a_file(upgraded, api, files):
    for session in (upgraded.sessions["pictured"], api.imported((files / "pictured.json").read_bytes())):
        [picture] = session.read().of("user_message")[0]["pictures"]
        assert session.api.get(f"{session.path}/pictures/{picture['id']}").content == png()


@after_the_first_release
def test_an_import_keeps_its_tag_verdict_dismissal_and_link(upgraded, then):
    [finding] = [each for each in upgraded.sessions["failure"].findings() if each["code"] == "ignored_error"]

    assert (finding["dismissed"], upgraded.sessions["failure"].read()["verdict"]) == (True, "bad")
    assert upgraded.ok("sessions?tag=lookups")["count"] == 2
    assert "What is this?" in httpx2.get(upgraded.site + then["link"], trust_env=False).text


@after_the_first_release
def test_a_repeat_keeps_its_rates_and_runs_again_on_its_recorded_results(upgraded, then, monkeypatch):
    path = f"trials/{then['repeat']['id']}"
    now, was = upgraded.ok(path), then["repeat"]
    assert plan_holds(now["plan"], was["plan"])
    assert holds(now, was | {"plan": {}})
    monkeypatch.setattr(upgraded.service, "otherwise", heeds_the_fix)

    assert passed(upgraded.ok(f"{path}/run", {})) == passed(then["repeat"]) == [0, 2]


@after_the_first_release
def test_a_file_of_many_sessions_imports_whole(api, files):
    lines = (files / "sessions.jsonl").read_text("utf-8")
    added = [each["id"] for each in api.upload("sessions/import?many=true", lines).json()["items"]]

    def steps_in(lines):
        return sorted((json.loads(line)["steps"] for line in lines.splitlines()), key=len)

    assert holds(steps_in(api.post("sessions/export", json={"sessions": added}).text), steps_in(lines))
