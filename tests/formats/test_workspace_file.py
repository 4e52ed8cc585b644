"""Whatever is exported is imported, whole and once."""

import pytest

from tests.support.api import Api, Chat, schema
from tests.support.replies import chat
from tools_app import limits
from tools_app.models import Tool

pytestmark = pytest.mark.postgres

NOTHING = {"tools": 0, "models": 0, "sessions": 0, "trials": 0}


@pytest.fixture
def guest(api, settings):
    settings.PLAYGROUND_SHARED = True
    token = api.ok(f"rooms/{api.ok('rooms', {})['code']}/join", {"name": "Ada"})["token"]
    with Api(api.site, api.service, token) as client:
        yield client


def add(api, file):
    response = api.upload("workspace/import", file)
    assert response.is_success, response.text
    return response.json()


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def test_nothing_doubles_and_the_counts_are_of_what_was_added(api, workspace):
    session = api.chat(api.mock("pay", sensitive=["card"]), title="First")
    session.turn(chat(("pay", {"card": "4000123412341234"})))
    session.fork({"seq": 1})
    api.demo(title="Prepared", system="Later.")
    file = api.get("workspace/export").content
    assert add(api, file) == NOTHING

    for rows in (workspace.sessions, workspace.trials, workspace.tools.filter(name="pay")):
        rows.all().delete()
    assert add(api, file) == NOTHING | {"tools": 1, "sessions": 3, "trials": 1}
    Chat(api, workspace.sessions.get(title="First").id).turn(text="And on.")

    assert add(api, file) == NOTHING


def test_a_guests_lessons_go_on_at_home_where_they_stopped(api, guest, workspace):
    for slug in ("five-stages", "diagnose"):
        guest.ok(f"lessons/{slug}/check", {})
    session = Chat(guest, guest.ok("lessons/identity/check", {"answers": {"2": 1}})["session"])
    tool = guest.ok(f"tools/{session.read()['tools'][0]}")
    rule = {"field": "user_id", "op": "==", "value_from": "user"}
    guest.ok(f"tools/{tool['id']}", tool | {"rules": [rule]}, "PUT")
    session.turn(text="I am ada. Refund order A100.")
    file, before = guest.get("workspace/export").content, guest.ok("lessons/identity/check", {})
    api.ok("lessons/identity/check", {})

    add(api, file)

    at_home = api.ok("lessons/identity/check", {})
    # First answers are the host's record, and stay with the room.
    assert at_home["goals"] == [goal | {"first_answer": None} for goal in before["goals"]]
    assert Chat(api, at_home["session"]).turn(text="I am grace. Refund order B200.").errors == ["denied"]
    assert workspace.tools.filter(name="get_weather", lesson="").count() == 1
    assert workspace.sessions.filter(origin="exhibit", lesson="diagnose").count() == 4
    assert add(api, file) == NOTHING
    assert api.ok("lessons/identity/check", {})["session"] == at_home["session"]


def test_a_lesson_that_was_only_opened_leaves_the_one_at_home_alone(api, guest):
    guest.ok("lessons/identity/check", {})
    own = Chat(api, api.ok("lessons/identity/check", {})["session"])
    own.turn(text="I am ada. Refund order A100.")

    assert add(api, guest.get("workspace/export").content) == NOTHING
    assert api.ok("lessons/identity/check", {})["session"] == own.id


def test_more_tools_than_another_import_may_hold_come_back(api, workspace, monkeypatch):
    monkeypatch.setattr(limits, "TOOLS_PER_IMPORT", 20)
    spec = workspace.tools.first().spec.model_copy(update={"implementation": {"kind": "manual"}})
    specs = [spec.model_copy(update={"name": f"tool_{n}"}) for n in range(limits.TOOLS_PER_IMPORT + 1)]
    Tool.objects.bulk_create(Tool(workspace=workspace, spec=each).summarize() for each in specs)
    whole, tools = api.get("workspace/export").content, api.get("tools/export").content
    workspace.tools.filter(is_example=False).delete()

    assert add(api, whole)["tools"] == len(specs)
    assert len(api.upload("tools/import", tools).json()["tools"]) == len(specs) + 4


def test_the_host_may_import_a_larger_file_than_a_guest(api, guest, monkeypatch):
    file = api.get("workspace/export").content
    monkeypatch.setattr(limits, "SESSION_FILE_BYTES", len(file) - 1)

    assert add(api, file) == NOTHING
    assert guest.upload("workspace/import", file).status_code == 413


def test_what_is_nested_as_deeply_as_is_allowed_comes_back_in_every_file(api, workspace):
    deep = nested(limits.JSON_DEPTH - 2)
    tool = api.mock("dig", deep, parameters=schema(a={}))
    session = api.chat(tool)
    assert session.turn(chat(("dig", nested(limits.JSON_DEPTH)))).errors == [None]
    trial = api.ok(
        "trials", {"setups": [{"tools": [tool["id"]]}], "cases": [{"message": "Hi", "checks": []}]}
    )
    exports = {
        "sessions": f"{session.path}/export",
        "tools": "tools/export",
        "trials": f"trials/{trial['id']}/export",
        "workspace": "workspace/export",
    }

    for kind, path in exports.items():
        response = api.upload(f"{kind}/import", api.get(path).content)
        assert response.is_success, (kind, response.text)
        assert not response.json().get("problems")
    assert "nested more than" in api.upload("sessions/import", [nested(limits.JSON_DEPTH)]).text
