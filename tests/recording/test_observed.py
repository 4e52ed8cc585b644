"""A recorded session among the others: what can be done with it, and how long it is kept."""

import pytest

from tests.support.api import Chat
from tests.support.recording import Recorded, two_rounds
from tests.support.runs import QUESTION, user
from tests.support.servers import wait_for
from tools_app.transfer.exports import FORMATS

pytestmark = pytest.mark.postgres


@pytest.fixture
def app(api):
    return Recorded.on(api)


def test_our_loop_never_runs_it_and_a_fork_is_ours(app, service):
    app.ask_for_a_call([user(QUESTION)])
    before = app.only(requests=1)
    session, [call] = Chat(app.api, before["id"]), before.of("tool_call")
    actions = {"messages": {"text": "x"}, "retry": {}, "next": {}, "stop": {}}
    actions[f"calls/{call['call']}/decision"] = {"approve": True}

    refusals = [app.api.post(f"{session.path}/{action}", json=body) for action, body in actions.items()]
    fork = session.fork(call).read()

    assert {(each.status_code, "only watches" in each.text) for each in refusals} == {(409, True)}
    assert session.read() == before
    assert (fork["is_observed"], fork["recorder"], fork.last["text"]) == (False, None, "Done.")
    assert (fork.errors, fork.of("execution")) == (["not_recorded"], [])
    assert session.fork(call, results="live").read().of("execution")
    assert 'id="composer"' not in app.api.get(session.page).text


def test_it_is_exported_imported_and_inspected_like_any_other(app):
    two_rounds(app)
    session = Chat(app.api, app.only(requests=2)["id"])

    assert all(session.export(wanted) for wanted in FORMATS)
    assert "def get_weather" in session.export("python")
    assert app.api.imported(session.export("json")).read()["steps"] == session.read()["steps"]
    for step in session.read()["steps"]:
        for tab in ("details", "request", "response", "schema"):
            assert app.api.get(f"{session.page}steps/{step['seq']}/?tab={tab}").is_success
    second = app.api.get(f"{session.page}steps/{session.read().of('request')[1]['seq']}/").text
    assert ("tool_call_id" in second, QUESTION in second) == (True, False)


def test_a_sensitive_parameter_is_masked_in_it(app):
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}}
    app.api.mock("get_weather", parameters=parameters, sensitive=["city"])
    app.ask_for_a_call([user("Is it cold in Hammerfest?")], ("get_weather", {"city": "Hammerfest"}))
    session = Chat(app.api, app.only(requests=1)["id"])

    for page in (session.page, app.api.site + app.page, f"{session.page}steps/2/?tab=request"):
        assert "Hammerfest" not in app.api.get(page).text


def test_sessions_and_findings_are_filtered_by_recorder(app):
    other = Recorded.on(app.api)
    app.ask_for_a_call([user("Mine")], ("made_up", {}))
    other.ask_for_a_call([user("Not mine")], ("get_weather", {}))
    session, _ = app.only(requests=1), other.only(requests=1)

    for query in ("", "&q=mine", "&finding=any"):
        assert [each["id"] for each in app.api.ok(f"sessions?recorder={app.id}{query}")["items"]] == [
            session["id"]
        ]
    assert [each["code"] for each in app.api.ok(f"findings?recorder={app.id}")["items"]] == ["unknown_tool"]


def test_only_the_latest_are_kept_besides_those_that_someone_cares_for(app):
    for number in range(8):
        app.chat([user(str(number))])
    tagged, noted, judged, shared, *_ = (Chat(app.api, each["id"]) for each in app.sessions(requests=8))
    tagged.change(tags=["bug"])
    app.api.put(f"{noted.path}/steps/1/note", json={"text": "Look."})
    judged.change(verdict="bad")
    shared.post("share")

    def titles():
        return "".join(each["title"] for each in app.api.ok(f"sessions?recorder={app.id}")["items"])

    app.change(keep=2)
    wait_for(lambda: titles() == "763210")
    app.chat([user("8")])
    wait_for(lambda: titles() == "873210")


def test_a_session_that_was_renamed_is_kept(app):
    app.chat([user("0")])
    app.chat([user("An example"), {"role": "assistant", "content": "Yes."}, user("1")])
    # That one is saved late, since the request before it might still come.
    wait_for(lambda: app.api.ok(f"sessions?recorder={app.id}")["count"] == 2)
    for text in ("2\n  2", "3"):
        app.chat([user(text)])
    wait_for(lambda: app.api.ok(f"sessions?recorder={app.id}")["count"] == 4)
    Chat(app.api, app.api.ok(f"sessions?recorder={app.id}")["items"][-1]["id"]).change(title="Mine")

    app.change(keep=1)

    wait_for(lambda: {each["title"] for each in app.api.ok("sessions")["items"]} == {"Mine", "3"})


def test_all_are_kept_unless_a_limit_is_set_and_null_lifts_it(api):
    app = Recorded(api)

    assert app.recorder["keep"] is None
    assert [app.change(**each)["keep"] for each in ({"keep": 3}, {"name": "A"}, {"keep": None})] == [
        3,
        3,
        None,
    ]


def test_a_change_leaves_the_other_settings_alone_and_a_bad_one_is_named(api):
    app = Recorded(api, name="Shop", keep=5, fault="broken_json")

    assert app.change(name="Till") == app.recorder | {"name": "Till"}
    for field, value in {"fault": "timeout", "keep": 0, "name": ""}.items():
        assert field in api.patch(app.path, json={field: value}).json()["message"]
    assert api.ok("recorders")["items"] == [app.recorder | {"name": "Till"}]


def test_the_demo_script_answers_even_after_the_demo_model_was_deleted(api):
    api.delete(f"models/{api.ok('models')['items'][0]['id']}")

    assert "scripted" in Recorded(api).chat([user("Hello")]).text


def test_a_case_from_a_handoff_warns_of_the_tool_that_is_gone(app):
    messages = [user("Hand me over.")]
    messages += app.ask_for_a_call(messages)
    app.post("/v1/chat/completions", {"model": "m", "messages": messages, "tools": [{"name": "other"}]})

    [session] = [each for each in app.answered() if each["title"] == "Hand me over."]
    page = app.api.get(Chat(app.api, session["id"]).case_page).text
    assert "called get_weather, which the session no longer offers" in page
