"""A kind of tool is this class and one line in the table."""

import pytest

from tests.support.forms import form_values, invalid_fields
from tests.support.replies import chat
from tests.support.trials import body
from tools_app.executors import KINDS
from tools_app.executors.base import Implementation
from tools_app.loop.ports import Outcome

rung = []


class Bell(Implementation):
    sound: str

    async def run(self, invocation):
        rung.append(self.sound)
        return Outcome(self.sound)

    def exported(self, tool, variable_for):
        return f"return {self.sound!r}"


@pytest.fixture(autouse=True)
def _one_line(monkeypatch):
    monkeypatch.setitem(KINDS, "bell", Bell)
    rung.clear()


def test_it_is_made_in_the_editor_run_and_exported(client, api):
    typed = form_values(client.get("/tools/new/")) | {"name": "ring", "kind": "bell"}
    refused = client.post("/tools/new/", typed | {"bell-source": '{"noise": "dong"}'})
    assert (invalid_fields(refused), "implementation.sound" in refused.text) == ([], True)

    client.post("/tools/new/", typed | {"bell-source": '{"sound": "ding"}'})

    [tool] = [each for each in api.ok("tools")["items"] if each["name"] == "ring"]
    assert "ding" in form_values(client.get(f"/tools/{tool['id']}/"))["bell-source"]
    session = api.chat(tool)
    assert session.turn(chat(("ring", {}))).results[0]["content"] == "ding"
    assert "def ring(**arguments):\n    return 'ding'" in session.export("python")


@pytest.mark.parametrize(("has_external_effects", "sounds"), [(True, []), (False, ["ding"])])
def test_a_trial_simulates_its_writes_unless_it_says_that_they_stay_here(
    api, monkeypatch, has_external_effects, sounds
):
    if not has_external_effects:
        monkeypatch.setattr(Bell, "has_external_effects", False)
    tool = api.tool("ring", implementation={"kind": "bell", "sound": "ding"}, effect="write", confirm=False)
    api.service.answers.append(chat(("ring", {})))

    api.ok("trials", body(api, tools=[tool]))

    assert rung == sounds
