"""A call runs only if both the tool that was offered and today's allow it, whichever way it comes."""

import pytest
from django.db import connection

from tests.support.api import Chat, schema
from tests.support.replies import chat
from tests.support.servers import wait_for
from tests.support.service import Answer, Service
from tools_app.runtime.journal import Commit

pytestmark = pytest.mark.postgres

PAY = chat(("pay", {"cents": 4000}))
AT_MOST_100 = [{"field": "cents", "op": "<=", "value": 100, "reason": "too much"}]


@pytest.fixture
def bank():
    with Service() as running:
        yield running


@pytest.fixture
def pay(api, bank):
    def add(**fields):
        how = {"kind": "http", "method": "POST", "url": f"{bank.url}/old"}
        return api.tool("pay", schema("cents", cents={"type": "integer"}), implementation=how, **fields)

    return add


def change(api, tool, **fields):
    api.ok(f"tools/{tool['id']}", tool | fields, "PUT")


def paths(bank):
    return [each.path for each in bank.asked]


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        (lambda api, tool, _: change(api, tool, rules=AT_MOST_100), "too much"),
        (lambda api, tool, _: change(api, tool, roles=["boss"]), "needs the role boss"),
        (lambda api, tool, _: change(api, tool, parameters=schema(cents={"maximum": 9})), "at most 9"),
        (lambda api, tool, _: api.delete(f"tools/{tool['id']}"), "has been deleted"),
        (lambda api, tool, session: session.change(tools=[]), "no longer offered"),
    ],
)
def test_an_approval_meets_todays_policy(api, bank, pay, meanwhile, reason):
    tool = pay()
    session = api.chat(tool)
    [call] = session.turn(PAY)["pending"]
    meanwhile(api, tool, session)

    done = session.decide(call)

    assert (done.errors, done.last["text"], bank.asked) == (["denied"], "Done.", [])
    assert reason in session.sent_results()[0]
    assert api.imported(session.export("json")).read().errors == ["denied"]


def test_a_policy_that_was_loosened_still_holds_for_the_call_that_waited(api, bank, pay):
    tool = pay(rules=AT_MOST_100)
    session = api.chat(tool)
    [call] = session.turn(chat(("pay", {"cents": 1})))["pending"]
    change(api, tool, rules=[], confirm=False)

    assert session.decide(call, arguments={"cents": 4000}).errors == ["denied"]
    assert bank.asked == []


def test_a_change_that_the_call_does_not_feel_asks_nothing(api, bank, pay):
    tool = pay()
    session = api.chat(tool)
    [call] = session.turn(chat(("pay", {"cents": 1})))["pending"]
    change(api, tool, rules=AT_MOST_100, description="Other words.", name="send_money")

    assert session.decide(call).kinds[:3] == ["confirmation", "execution", "tool_result"]


def test_another_url_needs_another_approval_and_keeps_the_edit(api, bank, pay):
    tool = pay()
    session = api.chat(tool)
    [call] = session.turn(PAY)["pending"]
    change(api, tool, implementation=tool["implementation"] | {"url": f"{bank.url}/new"})

    assert (session.decide(call, arguments={"cents": 5})["pending"], bank.asked) == ([call], [])
    session.decide(call)

    assert [(each.path, each.json) for each in bank.asked] == [("/new", {"cents": 5})]
    assert [each["decision"] for each in api.ok("audit")["items"]] == ["edited"]


@pytest.mark.parametrize("fields", [{"confirm": True}, {"effect": "write", "confirm": True}])
def test_a_call_at_a_breakpoint_asks_if_its_tool_has_begun_to(api, bank, pay, fields):
    tool = pay(effect="read")
    session = api.chat(tool, pauses={"breakpoints": ["pay"]})
    session.turn(PAY)
    change(api, tool, **fields)

    [call] = session.post("continue")["pending"]

    assert (session.decide(call, approve=False).errors, bank.asked) == (["declined"], [])


def test_try_it_meets_todays_policy(api, bank, pay):
    tool = pay()
    waiting = api.ok(f"tools/{tool['id']}/try", {"arguments": {"cents": 4000}})
    change(api, tool, rules=AT_MOST_100)

    assert (Chat(api, waiting["id"]).decide(waiting["pending"][0]).errors, bank.asked) == (["denied"], [])


@pytest.mark.parametrize("changes", [{}, {"descriptions": {"pay": "Pinned now."}}, {"tools": "current"}])
@pytest.mark.parametrize("start", ["user_message", "tool_call", "execution"])
def test_a_rerun_asks_before_it_writes_outside(api, bank, pay, changes, start):
    session = api.chat(pay(confirm=False))
    [step] = session.turn(PAY).of(start)

    rerun = session.fork(step, *[PAY] * (start == "user_message"), **changes)
    [call] = rerun.read()["pending"]

    assert paths(bank) == ["/old"]
    assert rerun.decide(call).errors == [None]
    assert paths(bank) == ["/old", "/old"]


def test_a_write_that_came_in_a_file_asks_before_it_acts_outside(api, client, pay):
    session = api.chat(pay(confirm=False))
    session.turn()
    file = api.get(f"{session.path}/export?format=json").text
    api.delete(session.path)
    imported = Chat(api, api.upload("sessions/import", file).json()["id"])
    api.ok(imported.path, {"model": api.demo().read()["model"]}, "PATCH")

    done = imported.turn(text="pay cents=5")

    assert (len(done["pending"]), done.of("execution")) == (1, [])
    card = client.get(f"/{imported.path}/").text
    assert "The tool came in a file" in card
    assert "POST http://" in card


@pytest.mark.parametrize("is_in_the_library", [False, True])
def test_a_files_write_goes_on_asking_in_the_library_unless_its_owner_has_that_very_tool(
    api, client, pay, is_in_the_library
):
    tool = pay(confirm=False)
    session = api.chat(tool)
    session.turn()
    file = api.get(f"{session.path}/export?format=json").text
    if not is_in_the_library:
        api.delete(f"tools/{tool['id']}")

    for _ in range(2):
        client.post(f"/{api.imported(file).path}/unpin/")

    asks = [each["confirm"] for each in api.ok("tools")["items"] if each["name"] == "pay"]
    assert asks == [not is_in_the_library]


def test_a_rerun_does_not_ask_for_what_stays_in_the_session_or_only_reads(api, bank, pay):
    session = api.chat(api.tool("note", effect="write", confirm=False), pay(effect="read"))
    both = chat(("note", {}), ("pay", {"cents": 1}))

    assert session.fork(session.turn(both)["steps"][0], both).read().errors == [None, None]


@pytest.mark.parametrize("how", [None, {"kind": "mock", "default": "ok"}])
@pytest.mark.parametrize("is_deleted", [True, False])
def test_a_rerun_of_an_old_version_meets_todays_policy(api, client, bank, pay, how, is_deleted):
    tool = pay(effect="read")
    change(api, tool := tool | {"implementation": how or tool["implementation"]})
    session = api.chat(tool)
    first = session.turn(PAY)["steps"][0]
    bank.asked.clear()
    api.delete(f"tools/{tool['id']}") if is_deleted else change(api, tool, rules=AT_MOST_100)

    rerun = session.fork(first, PAY).read()

    assert (rerun.errors, rerun.of("execution"), bank.asked) == (["denied"], [], [])
    assert ("and so denied: pay" in client.get(f"/{session.path}/steps/1/rerun/").text) == is_deleted
    assert session.fork(first, PAY, results="recorded").read().errors == [None]


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda api, tool: api.delete(f"tools/{tool['id']}"),
        lambda api, tool: change(api, tool, rules=AT_MOST_100),
        lambda api, tool: change(api, tool, effect="write"),
        lambda api, tool: change(api, tool, confirm=True),
    ],
)
def test_a_trial_stops_calling_a_tool_that_is_withdrawn_and_does_not_blame_the_model(
    api, bank, pay, meanwhile
):
    tool, gate = pay(effect="read"), api.service.gate()
    api.service.answers.append(Answer([gate, PAY.body]))
    plan = {
        "setups": [{"model": api.model()["id"], "tools": [tool["id"]]}],
        "cases": [{"message": "Pay.", "checks": [{"kind": "refused"}]}],
    }
    path = f"trials/{api.ok('trials?wait=false', plan)['id']}"
    wait_for(lambda: api.service.asked)
    meanwhile(api, tool)
    gate.set()

    wait_for(lambda: api.ok(path)["status"] != "running")

    assert (bank.asked, api.ok(path)["results"][0]["runs"], api.ok(path)["verdict"]) == ([], 0, "error")


@pytest.mark.parametrize(
    ("method", "given", "effect"),
    [
        ("POST", {}, "write"),
        ("delete", {}, "write"),
        ("GET", {}, "read"),
        ("HEAD", {}, "read"),
        ("POST", {"effect": "read"}, "read"),
    ],
)
def test_an_http_tool_that_does_not_say_is_a_write_by_its_method(api, bank, method, given, effect):
    tool = api.tool("act", implementation={"kind": "http", "method": method, "url": bank.url}, **given)
    [again] = api.upload("tools/import", api.ok(f"tools/export?id={tool['id']}")).json()["tools"]

    assert (tool["effect"], tool["confirm"], again["effect"]) == (effect, effect == "write", effect)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL waits for the disk at every commit")
def test_only_the_intent_to_write_outside_waits_for_the_disk(api, pay, monkeypatch):
    save, levels = Commit.save, {}

    def noting(commit):
        with connection.cursor() as cursor:
            [level] = cursor.execute("PRAGMA synchronous").fetchone()
        levels.update((step.seq, level) for step in commit.steps)
        return save(commit)

    monkeypatch.setattr(Commit, "save", noting)
    session = api.chat(api.tool("note", effect="write", confirm=False), pay(confirm=False))

    done = session.turn(chat(("note", {})), PAY)

    full, normal = 2, 1
    assert [levels[step["seq"]] for step in (*done.of("execution"), done.last)] == [normal, full, normal]


def test_a_file_cannot_borrow_a_tools_reach_by_way_of_a_later_version(api, bank, pay):
    tool = pay()
    session = api.chat(tool)
    [call] = session.turn(PAY)["pending"]
    change(api, tool, implementation=tool["implementation"] | {"url": f"{bank.url}/new"})
    session.decide(call)
    file = session.export("json").replace("/old", "/new")
    api.delete(session.path)

    done = api.imported(file).decide(call)

    assert (done.errors, bank.asked) == (["tool_error"], [])
