"""A workspace that is moved keeps its dates, its audit, its trials' results and its recorders."""

import json
from datetime import UTC, datetime

import pytest

from tests.support import trials
from tests.support.api import Chat
from tests.support.recording import Recorded
from tests.support.replies import chat
from tests.support.runs import said, user
from tests.support.servers import wait_for
from tools_app.library.examples import add_examples
from tools_app.models import Attempt, Batch, Session

pytestmark = pytest.mark.postgres

NOTHING = {"tools": 0, "models": 0, "sessions": 0, "trials": 0}
LONG_AGO = datetime(2020, 2, 2, tzinfo=UTC)
CARD = "4000123412341234"


def download(api):
    return api.get("workspace/export").text


def add(api, file):
    response = api.upload("workspace/import", file)
    assert response.is_success, response.text
    return response.json()


def empty(workspace):
    for rows in (workspace.sessions, workspace.trials, workspace.recorders, workspace.tools):
        rows.all().delete()
    workspace.chat_models.filter(is_example=False).delete()


def move(api, workspace):
    file = download(api)
    empty(workspace)
    add(api, file)
    assert add(api, file) == NOTHING
    return file


def test_dates_are_kept(api, workspace):
    api.chat(api.mock("look")).turn(text="Marmot")
    for rows in (workspace.sessions, workspace.tools):
        rows.update(created=LONG_AGO, updated=LONG_AGO.replace(year=2021))
    workspace.trials.update(created=LONG_AGO)

    move(api, workspace)

    for rows in (workspace.sessions, workspace.tools):
        assert set(rows.values_list("created", "updated")) == {(LONG_AGO, LONG_AGO.replace(year=2021))}
    assert workspace.trials.get().created == LONG_AGO
    assert api.ok("sessions?q=marmot&until=2020-02-03")["count"] == 1


def test_the_audit_is_kept_with_tries_and_without_what_a_rerun_copied(api, workspace):
    def audit():
        return [entry | {"session": None} for entry in api.ok("audit")["items"]]

    tool = api.mock("pay", effect="write")
    session = api.chat(tool)
    done = session.decide(session.turn(chat(("pay", {"n": 1})))["pending"][0])
    session.fork(done.last)
    api.ok(f"tools/{api.mock('send', effect='write', confirm=False)['id']}/try", {"arguments": {}})
    file, before = download(api), audit()
    empty(workspace)

    assert [add(api, file)["sessions"] for _ in range(2)] == [2, 0]
    assert [entry["tool"] for entry in before] == ["send", "pay"]
    assert audit() == before


def test_a_trials_runs_are_kept_and_the_next_is_compared_with_them(api, workspace):
    def facts(trial):
        attempts = api.ok(f"trials/{trial['id']}/attempts")["items"]
        kinds = [Chat(api, each["session"]).read().kinds for each in attempts]
        return trials.passed(trial), trials.points(trial), trial["verdict"], kinds

    api.service.otherwise = chat(text="No.")
    trial = api.ok("trials", trials.body(api, trials.CALLS_LOOK, repeat=2))
    api.service.answers.append(chat(trials.OSLO))
    before, dates = facts(api.ok(f"trials/{trial['id']}/run", {})), list(Batch.objects.values_list("created"))

    move(api, workspace)

    path = f"trials/{Batch.objects.first().trial_id}"
    assert (facts(api.ok(path)), list(Batch.objects.values_list("created"))) == (before, dates)
    assert "out of date" not in api.get(f"{api.site}/{path}/").text
    assert (api.ok("sessions")["count"], trials.points(api.ok(f"{path}/run", {}))) == (0, [-50])
    api.delete(path)
    assert not Session.objects.exists()


def test_a_run_that_was_under_way_is_not_resumed_here_and_a_later_file_completes_it(api, workspace):
    api.service.otherwise = chat(text="No.")
    api.ok("trials", trials.body(api, trials.CALLS_LOOK, repeat=2))
    whole = download(api)
    Attempt.objects.last().session.delete()
    Attempt.objects.filter(session=None).update(is_done=False)
    Batch.objects.update(status="stopped")
    move(api, workspace)
    path = f"trials/{Batch.objects.get().trial_id}"

    assert "came in a file" in api.post(f"{path}/resume").json()["message"]
    assert "Resume" not in api.get(f"{api.site}/{path}/").text
    assert add(api, whole) == NOTHING | {"trial_runs": 1}
    assert (api.ok(path)["verdict"], api.ok(path)["results"][0]["runs"]) == ("failed", 2)


def test_what_is_added_to_the_file_is_masked(api):
    tool = api.mock("pay", sensitive=["card"], effect="write", confirm=False)
    api.service.answers.append(chat(("pay", {"card": CARD})))
    api.service.otherwise = chat(text=f"Paid with {CARD}.")
    check = {"kind": "answer_contains", "text": "refund"}
    trial = api.ok("trials", trials.body(api, check, tools=[tool], case={"message": f"Pay with {CARD}."}))
    api.ok(f"trials/{trial['id']}", trials.body(api, check, tools=[tool]), "PUT")
    api.ok("recorders", {"name": f"Card {CARD}"})

    file = download(api)

    assert ("Pay with ••••." in file, CARD in file) == (True, False)


def test_a_recorder_is_kept_with_its_sessions_and_a_new_url(api, workspace):
    def saved(turns):
        return wait_for(lambda: Session.objects.filter(turns=turns, status="idle").exists())

    app = Recorded.on(api)
    app.change(name="Shop", keep=50)
    app.chat([user("One")])
    saved(1)
    early = download(api)
    app.chat([user("One"), said("Done."), user("Two")])
    saved(2)
    late = download(api)
    empty(workspace)

    assert (add(api, early)["recorders"], add(api, late)) == (1, NOTHING | {"extended": 1})
    [recorder] = api.ok("recorders")["items"]
    assert (recorder["name"], recorder["keep"], recorder["url"] == app.recorder["url"]) == ("Shop", 50, False)
    assert not any(secret in late for secret in (app.url.rpartition("/")[2], app.id))
    assert workspace.recorders.get().sessions.get(origin="recording").turns == 2
    assert Recorded(api, recorder).chat([user("Three")]).status_code == 200


@pytest.mark.parametrize(("is_shared", "keep"), [(False, 1), (True, 2)])
def test_a_recorders_limit_is_raised_only_to_spare_a_session_and_that_is_said(
    api, workspace, is_shared, keep
):
    app = Recorded.on(api)
    for text in ("One", "Two"):
        app.chat([user(text)])
    first = Chat(api, app.sessions(requests=2)[0]["id"])
    first.post("share") if is_shared else first.change(tags=["bug"])
    app.change(keep=1)
    file = download(api)
    empty(workspace)

    done = add(api, file)

    assert (workspace.recorders.get().keep, "now keeps 2" in str(done.get("notes"))) == (keep, is_shared)


def with_an_edited_example(api, workspace, repeat=4, **changes):
    """Returns the file of a workspace whose refund_order was edited, and makes the workspace fresh again."""
    tool = api.ok(f"tools/{workspace.tools.get(name='refund_order').id}")
    api.ok(f"tools/{tool['id']}", tool | {"description": "Mine."} | changes, "PUT")
    api.demo().turn(text="Weather in Seattle?")
    workspace.trials.get().revise(repeat=repeat)
    file = download(api)
    empty(workspace)
    workspace.chat_models.all().delete()
    add_examples(workspace)
    return file


@pytest.mark.parametrize("repeat", [4, 2])
def test_examples_that_nobody_has_used_give_way_to_the_files(api, client, workspace, repeat):
    file = with_an_edited_example(api, workspace, repeat)
    client.get("/", follow=True)

    assert add(api, file)["notes"] == ["The example refund_order is now the file’s version."]

    tool, plan = workspace.tools.get(name="refund_order"), workspace.trials.get().plan
    assert (tool.summary, plan.repeat, tool.id in plan.setups[0].tools) == ("Mine.", repeat, True)
    assert tool in workspace.sessions.get(last_seq=0).offered_tools()
    assert add(api, file) == NOTHING


@pytest.mark.parametrize("is_used", [True, False])
def test_an_example_stays_if_it_was_used_or_the_files_acts_outside(api, workspace, is_used):
    outside = {"implementation": {"kind": "http", "method": "POST", "url": f"{api.service.url}/refund"}}
    file = with_an_edited_example(api, workspace, **({} if is_used else outside))
    if is_used:
        api.demo().turn(text="Hello")

    notes = add(api, file)["notes"]

    assert "you now have both: “refund_order”" in notes[0]
    assert workspace.tools.get(name="refund_order", is_example=True).summary != "Mine."
    assert workspace.trials.count() == len(notes) == 1 + is_used


def test_a_session_that_went_on_elsewhere_is_extended_and_a_clash_is_named(api, workspace):
    session = api.demo()
    session.turn(text="Weather in Seattle?")
    early = download(api)
    session.turn(text="And in Boston?")
    session.change(verdict="bad")
    late = download(api)
    empty(workspace)
    add(api, early)
    (copy := Chat(api, workspace.sessions.get().id)).change(verdict="good")

    done = add(api, late)

    assert (done["sessions"], done["extended"], "verdicts clash" in done["clashes"][0]) == (0, 1, True)
    assert (add(api, early), len(copy.read().of("user_message"))) == (NOTHING, 2)


@pytest.mark.parametrize(
    "damage",
    [
        {"audit": [{"session": 7, "seq": 1, "at": "2020-01-01T00:00:00Z"}]},
        {"recorders": [{"name": "App", "created": "2020-01-01T00:00:00Z", "model": 99}]},
        {"recorders": [{"name": "App", "created": "0001-01-01T00:00:00+14:00"}]},
        {"trials": []},
    ],
)
def test_a_damaged_file_is_refused(api, damage):
    assert api.upload("workspace/import", json.loads(download(api)) | damage).status_code == 422
