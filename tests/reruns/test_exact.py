"""A rerun sends the application's request with only the user's edits, in each API."""

import json

import pytest

from tests.support import applications as app
from tests.support.api import KEY, Chat
from tests.support.applications import recorded_run, requests_in, with_replaced
from tests.support.replies import APIS, reply
from tests.support.servers import wait_for
from tools_app.apis import DIALECTS

each_api = pytest.mark.parametrize("kind", APIS)


def sent_by(session, step, *answers, **fields):
    """The requests that a fork sends."""
    session.api.service.asked.clear()
    session.fork(step, *answers, **fields)
    return [each.json for each in session.api.service.asked]


@each_api
def test_with_no_edit_every_start_sends_the_same_request(api, kind):
    session, (first, second) = recorded_run(api, kind), requests_in(kind)
    path, read = api.service.asked[0].path, session.read()
    last_reply = read.of("model_response")[-1]["seq"]
    for step in read["steps"]:
        is_early = step["seq"] < read.of("tool_call")[0]["seq"]
        assert sent_by(session, step) == [first if is_early else second], (step["kind"], last_reply)
        [asked] = api.service.asked
        assert asked.path == path
        assert {name: asked.headers[name] for name in app.HEADERS[kind]} == app.HEADERS[kind]
        assert KEY in str(asked.headers)


@each_api
def test_an_edit_changes_that_and_nothing_else(api, kind):
    session, (first, second) = recorded_run(api, kind), requests_in(kind)
    read = session.read()
    message, request, result = read.of("user_message")[0], read.of("request")[-1], read.results[0]
    system = read.of("request")[0]["setup"]["system"]
    edits = [
        (request, {"system": system.replace(app.RULE, "Use Kelvin.")}, second, app.RULE, "Use Kelvin."),
        (request, {"system": system.replace(app.SYSTEM, "A.\nB.")}, second, app.SYSTEM, "A.\\nB."),
        (request, {"descriptions": {"get_weather": "New."}}, second, app.DESCRIPTION, "New."),
        (request, {"settings": {"max_tokens": 55}}, second, ": 99", ": 55"),
        (message, {"edit": {"text": message["text"].replace("warmer", "wetter")}}, first, "warmer", "wetter"),
        (result, {"edit": {"content": "Snow."}}, second, app.RESULTS[0], "Snow."),
        (read.of("model_response")[0], {"edit": {"text": "Wait."}}, second, app.LOOKING, "Wait."),
    ]
    for step, fields, body, old, new in edits:
        assert sent_by(session, step, **fields) == [with_replaced(body, old, new)], fields


@each_api
def test_an_edited_call_goes_with_its_new_result(api, kind):
    session = recorded_run(api, kind)
    [sent] = sent_by(session, session.read().of("tool_call")[0], edit={"arguments": {"city": "Bergen"}})
    text = json.dumps(sent)
    assert ("Bergen" in text, app.RESULTS[0] in text, app.RESULTS[1] in text) == (True, False, True)
    assert "no result was recorded" in text
    key = DIALECTS[kind].history_key
    assert (sent[key][:-5], len(sent[key])) == (
        requests_in(kind)[1][key][:-5],
        len(requests_in(kind)[1][key]),
    )


@each_api
def test_later_rounds_and_messages_are_appended_and_a_rerun_of_it_keeps_its_edit(api, kind):
    session, key = recorded_run(api, kind), DIALECTS[kind].history_key
    first = with_replaced(requests_in(kind)[0], app.DESCRIPTION, "New.")
    fork = session.fork(
        session.read().of("user_message")[0], reply(kind, app.CALLS[1]), descriptions={"get_weather": "New."}
    )
    second = api.service.last
    fork.turn(text="And Paris?")
    third = api.service.last
    for earlier, later, new in [(first, second, app.RESULTS[1]), (second, third, "And Paris?")]:
        assert later | {key: later[key][: len(earlier[key])]} == earlier
        assert new in json.dumps(later[key][-1])
    requests = fork.read().of("request")
    assert [json.loads(fork.wire(each)) for each in requests] == [first, second, third]
    assert {(each["sent_as"], str(each.get("headers", {}))) for each in requests} == {
        ("amended", str(app.HEADERS[kind] or {}))
    }
    api.delete(session.path)
    assert [sent_by(fork, each)[0] for each in requests] == [first, second, third]


@each_api
def test_another_model_of_the_api_changes_only_the_name(api, kind):
    session, second = recorded_run(api, kind), requests_in(kind)[1]
    [sent] = sent_by(session, session.read().of("request")[-1], model=api.model(kind, model="other")["id"])
    assert sent == (second if kind == "gemini" else second | {"model": "other"})
    assert ("/models/other:" in api.service.asked[-1].path) == (kind == "gemini")


def test_a_model_of_another_api_gets_a_rebuilt_request_that_says_so(api):
    session = recorded_run(api, "anthropic")
    other = api.model("openai-chat")["id"]
    fork = session.fork(session.read().of("request")[-1], reply("openai-chat", text="Hi."), model=other)
    assert fork.read().of("request")[-1]["sent_as"] == "rebuilt"
    assert (api.service.last["model"], api.service.asked[-1].headers["anthropic-beta"]) == ("m", None)


@each_api
def test_repeat_sends_the_request_before_and_with_the_edit_after(api, kind):
    session, second = recorded_run(api, kind), requests_in(kind)[1]
    trial = session.post(
        "repeat", {"at": session.read().results[0]["seq"], "edit": {"content": "Snow."}, "repeat": 1}
    )
    imported = api.upload("trials/import", api.get(f"trials/{trial['id']}/export").text).json()
    api.delete(session.path)
    for each in (trial, imported):
        api.service.asked.clear()
        api.ok(f"trials/{each['id']}/run", {})
        wait_for(lambda: len(api.service.asked) == 2)
        sent = sorted((each.json for each in api.service.asked), key=lambda body: "Snow." in str(body))
        assert sent == [second, with_replaced(second, app.RESULTS[0], "Snow.")]
        assert all(app.MODEL in each.path + each.body.decode() for each in api.service.asked)


@each_api
def test_an_imported_request_is_sent_again_without_its_loggers_fields(api, kind):
    first, second = requests_in(kind)
    session = api.imported(second | {"api_key": "sk-a-key-in-the-log-1234567890", "timeout": 5})
    api.service.otherwise = reply(kind, text="Rome.")
    model, read = api.model(kind, model=app.MODEL)["id"], session.read()
    assert sent_by(session, read.last, model=model) == [second]
    assert sent_by(session, read.results[-1], model=model) == [second]
    assert sent_by(session, read.of("user_message")[0], model=model) == [first]
    assert "sk-a-key-in-the-log" not in str([session.wire(step) for step in read["steps"]])
    alone = api.imported(with_replaced(first, "warmer", "colder"))
    [sent] = sent_by(alone, alone.read()["steps"][0], model=model, descriptions={"get_weather": "New."})
    assert sent == with_replaced(with_replaced(first, "warmer", "colder"), app.DESCRIPTION, "New.")


def test_a_log_of_requests_keeps_each_and_its_export_does_too(api):
    first, second = requests_in("openai-chat")
    answer = {"choices": [{"message": {"role": "assistant", "content": "Rome."}, "finish_reason": "stop"}]}
    lines = [{"request": first}, {"request": second | {"seed": 8}, "response": answer}]
    session = api.imported("\n".join(map(json.dumps, lines)))
    exported, model = session.export("json"), api.model(model=app.MODEL)["id"]
    api.delete(session.path)
    copy = Chat(api, api.imported(exported).id)
    sent = [sent_by(copy, each, model=model)[0] for each in copy.read().of("request")]
    assert sent == [first, second | {"seed": 8}]
