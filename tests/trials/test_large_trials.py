"""A trial stores its tools once, and sends an open page only the rows that have changed."""

import html
import re

import pytest

from tests.support.api import Chat
from tests.support.replies import chat, delta
from tests.support.servers import wait_for
from tests.support.service import as_events
from tests.support.trials import body
from tools_app import limits
from tools_app.models import Session, SharedToolset, StepRecord
from tools_app.refusal import TooLarge

pytestmark = pytest.mark.postgres

WORDS = "Words that only this description has."


@pytest.fixture
def run(api):
    """The trial's path, its tool, and the session of its first run."""
    tool = api.mock("look", parameters={"properties": {"a": {}, "b": {}}}, description=WORDS)
    path = "trials/" + api.ok("trials", body(api, tools=[tool], repeat=3))["id"]
    return path, tool, Chat(api, api.ok(f"{path}/attempts")["items"][0]["session"])


def offered(session):
    return [step["setup"]["tools"] for step in session.read().of("request") if step["setup"]]


def test_runs_share_one_stored_set_which_goes_with_the_trial(api, run):
    path, _, _ = run
    api.ok(f"{path}/run", {})

    assert (SharedToolset.objects.count(), Session.objects.filter(pinned=None).count()) == (1, 6)
    assert not StepRecord.objects.filter(body__contains=WORDS).exists()
    assert api.delete(path).status_code == 204
    assert (SharedToolset.objects.count(), Session.objects.count()) == (0, 0)


def test_a_run_shows_its_tools_everywhere_and_its_copies_outlast_the_trial(client, api, run):
    path, tool, session = run
    api.delete(f"tools/{tool['id']}")
    assert WORDS in client.get(f"/{session.path}/steps/2/?tab=request").text
    assert WORDS in api.get(f"{session.path}/steps/2/translation?api=gemini").text
    session.turn(chat(("look", {})))
    assert api.service.last["tools"][0]["function"]["description"] == WORDS
    copies = [api.imported(session.export("json")), session.fork({"seq": 3})]

    api.delete(path)

    assert [offered(copy)[0][0]["description"] for copy in copies] == [WORDS, WORDS]


def test_a_run_that_is_carried_on_with_other_tools_keeps_both_sets(api, run):
    _, tool, session = run
    api.ok(f"tools/{tool['id']}", tool | {"parameters": {"properties": {"b": {}, "a": {}}}}, "PUT")
    session.change(tools=[tool["id"]], system="Changed.")
    session.turn()
    session.change(tools=[])
    session.turn()

    assert [[list(each["parameters"]["properties"]) for each in tools] for tools in offered(session)] == [
        [["a", "b"]],
        [["b", "a"]],
        [],
    ]


def test_a_run_counts_towards_a_guests_storage(workspace, run, monkeypatch):
    monkeypatch.setattr(limits, "GUEST_BYTES", limits.MB)
    workspace.is_host = False
    workspace.check_storage()

    Session.objects.update(stored_bytes=limits.MB)

    with pytest.raises(TooLarge):
        workspace.check_storage()


def test_a_page_is_sent_the_rows_that_changed_even_out_of_order_and_then_the_end(client, api):
    gates = [api.service.gate() for _ in range(3)]

    def answer(asked):
        return as_events(
            gates[int(asked.json["messages"][0]["content"])], delta(content="Done.", finish="stop")
        )

    api.service.otherwise = answer
    plan = body(api, concurrency=3) | {"cases": [{"message": str(number)} for number in range(3)]}
    path = "trials/" + api.ok("trials?wait=false", plan)["id"]
    page = client.get(f"/{path}/").text

    def rows_sent_after(case):
        nonlocal page
        gates[case].set()
        wait_for(lambda: api.ok(path)["results"][case]["runs"])
        page = client.get(html.unescape(re.search(r'hx-get="([^"]+/progress/[^"]+)"', page)[1])).text
        return re.findall(r'<tr id="case-(\d)"', page)

    assert [rows_sent_after(1), rows_sent_after(1), rows_sent_after(0)] == [["1"], [], ["0"]]
    gates[2].set()
    wait_for(lambda: api.ok(path)["status"] == "done")
    assert rows_sent_after(2) == ["0", "1", "2"]
    assert "/progress/" not in page
