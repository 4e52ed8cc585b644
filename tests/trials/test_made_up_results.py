"""A write that a trial does not let run, and what is said of it."""

import pytest

from tests.support.api import Chat
from tests.support.replies import chat
from tests.support.reruns import ORDER, failed_refund
from tests.support.service import Service
from tests.support.trials import body, passed
from tools_app.models import Session

pytestmark = pytest.mark.postgres

PAY = chat(("pay", {}))


@pytest.fixture
def bank():
    with Service() as service:
        yield service


def writing(api, bank, name="pay", *parameters, **policy):
    how = {"kind": "http", "method": "POST", "url": bank.url}
    return api.tool(name, *parameters, implementation=how, effect="write", **{"confirm": False} | policy)


def tried(api, tool):
    api.service.answers.append(PAY)
    trial = api.ok("trials", body(api, {"kind": "no_problems"}, tools=[tool]))
    return trial, Chat(api, api.ok(f"trials/{trial['id']}/attempts")["items"][0]["session"])


def test_it_is_marked_as_made_up_and_nothing_says_that_it_ran(api, bank, client):
    trial, run = tried(api, writing(api, bank))

    [result] = run.read().results
    assert (passed(trial), run.read().of("execution"), bank.asked) == ([1], [], [])
    assert (result["content"], result["made_up"]) == ('{"ok":true}', True)
    assert not Session.objects.get(id=run.id).needs_indexing
    page = client.get(f"/{run.path}/?step={result['seq']}").text
    assert (">made up<" in page, "was started" in page) == (True, False)
    assert "pay gets a made-up success" in client.get(f"/trials/{trial['id']}/").text
    assert api.imported(run.export("json")).read().results[0]["made_up"]


def test_it_follows_the_result_schema(api, bank):
    shape = {"type": "object", "properties": {"paid": {"const": "yes"}}}

    assert tried(api, writing(api, bank, result_schema=shape))[1].read().values == [{"paid": "yes"}]


def test_a_later_message_sends_nothing_either(api, bank):
    _, run = tried(api, writing(api, bank))

    run.turn(PAY)

    assert ([each["made_up"] for each in run.read().results], bank.asked) == ([True, True], [])


@pytest.mark.parametrize("start", ["user_message", "tool_call", "validation", "tool_result"])
def test_a_live_rerun_asks_and_then_really_writes(api, bank, start):
    _, run = tried(api, writing(api, bank))
    api.service.answers += [PAY] * (start == "user_message")

    rerun = run.fork(run.read().of(start)[0], results="live")

    [call] = rerun.read()["pending"]
    assert not bank.asked
    rerun.decide(call)
    assert (len(bank.asked), "made_up" in rerun.read().results[0]) == (1, False)


def test_it_is_never_played_back_as_a_recorded_result(api, bank):
    _, run = tried(api, writing(api, bank))

    assert run.fork(run.read().of("tool_call")[0], results="recorded").read().errors == ["not_recorded"]


@pytest.mark.parametrize("real_writes", [False, True])
def test_in_a_case_with_recorded_results_a_linked_write_really_runs_or_is_not_recorded(
    api, bank, real_writes
):
    api.model()
    session, links = api.imported(failed_refund()), {"refund_order": writing(api, bank, "pay", ORDER)["id"]}
    trial = api.ok(f"{session.path}/repeat", {"at": session.read().last["seq"], "repeat": 1, "links": links})
    api.ok(f"trials/{trial['id']}", trial | {"concurrency": 1, "real_writes": real_writes}, "PUT")
    done = chat(text="Done! It has been successfully completed.")
    api.service.answers += [done, chat(("refund_order", {"id": "ZZ9"})), done]

    trial = api.ok(f"trials/{trial['id']}/run", {})

    assert (len(bank.asked), trial["results"][1]["not_recorded"]) == ((1, 0) if real_writes else (0, 1))


def test_letting_writes_run_changes_no_tool(api, bank):
    trial, _ = tried(api, writing(api, bank))

    changed = api.ok(f"trials/{trial['id']}", trial["plan"] | {"real_writes": True}, "PUT")

    assert changed["outdated_by"] == ["real writes on"]
