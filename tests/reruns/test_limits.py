"""Where an application's request cannot be sent just as it was, and what the panel says of that beforehand."""

import html
import json
import re

import pytest

from tests.reruns.test_exact import sent_by
from tests.support import applications as app
from tests.support.applications import recorded_run, requests_in
from tests.support.forms import CSRF, form_values
from tests.support.recording import OSLO, PATHS, Recorded, model_span, opening
from tests.support.replies import anthropic, reply
from tests.support.runs import asks, result, said, user
from tests.support.service import as_json

THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}


def forecast(session, **fields):
    """The words in the panel's foot, once these fields are changed."""
    address = f"{session.page}steps/{session.read().of('request')[-1]['seq']}/rerun/"
    page = session.api.get(address)
    if fields:
        typed = form_values(page) | {f"fork-{name}": value for name, value in fields.items()}
        page = session.api.post(f"{address}preview/", data=typed, headers=CSRF)
    assert page.is_success, page.text
    foot = page.text.split('id="forecast"')[-1].split("data-notice")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", foot)).split())


def recorded(api, kind, *bodies, answers=()):
    """The session of some requests. Those without an answer of their own get a text."""
    recorder = Recorded.on(api, kind)
    api.service.otherwise = reply(kind, text="Rome.")
    api.service.answers += answers
    for body in bodies:
        assert recorder.post(PATHS[kind], body).is_success
    recorder.only(len(bodies))
    return recorder.listed()[0]


def test_another_api_is_told_what_it_loses(api):
    session = recorded_run(api, "anthropic")

    words = forecast(session, model=api.model("openai-chat")["id"])

    assert "rebuilt from the steps. The application spoke Anthropic" in words
    assert "also set top_k." in words
    assert "not sent: anthropic-version, anthropic-beta." in words
    assert "The model also had" in words


def test_a_trace_has_no_request_to_send(api):
    recorder = Recorded.on(api)
    recorder.trace(model_span(1, 0, [user("Hi")], said("Hello.")))
    recorder.only(1)

    assert "own request is not on record" in forecast(recorder.listed()[0])


def test_a_history_that_was_trimmed_is_sent_trimmed(api):
    turns = [user("One?"), said("The first answer, at some length."), user("Two?")]
    turns += [said("The second answer, at some length."), user("Three?")]
    bodies = [{"model": "m", "messages": each} for each in (turns[:1], turns[:3], turns[2:])]
    answers = [reply("openai-chat", text=each["content"]) for each in turns[1::2]]
    session = recorded(api, "openai-chat", *bodies, answers=answers)

    [sent] = sent_by(session, session.read().of("user_message")[-1], edit={"text": "Four?"})

    assert sent["messages"] == [*turns[2:4], user("Four?")]


def test_a_request_for_the_background_is_waited_for(api):
    body = opening("openai-responses")
    session = recorded(api, "openai-responses", body | {"background": True})

    assert "background" in forecast(session)
    assert sent_by(session, session.read().of("request")[0]) == [body]


def test_a_conversation_that_the_server_keeps_is_not_added_to(api):
    session = recorded(api, "openai-responses", opening("openai-responses") | {"conversation": "conv_1"})

    assert "would add to its conversation on the server" in forecast(session)
    assert "conversation" not in sent_by(session, session.read().of("request")[0])[0]


def test_a_tool_that_the_vendor_runs_is_named(api):
    body = opening("openai-responses")
    session = recorded(api, "openai-responses", body | {"tools": [*body["tools"], {"type": "web_search"}]})

    assert "really runs its own tools, whatever calls get here: web_search" in forecast(session)


@pytest.mark.parametrize(("error", "requests"), [("Invalid signature in thinking block", 2), ("Too long", 1)])
def test_thinking_is_left_out_only_once_the_server_has_refused_it(api, error, requests):
    first, second = requests_in("anthropic")
    second["messages"][1]["content"].insert(0, THOUGHT)
    calls = anthropic(*app.CALLS, text=app.LOOKING, thought=THOUGHT)
    session = recorded(api, "anthropic", first, second, answers=[calls])
    refusal = as_json({"error": {"type": "invalid_request_error", "message": error}}, 400)

    sent = sent_by(session, session.read().of("request")[-1], refusal, descriptions={"get_weather": "New."})

    assert [THOUGHT["signature"] in json.dumps(each) for each in sent] == [True, False][:requests]


def test_later_calls_and_results_keep_their_kind(api):
    tools = [{"type": "custom", "name": "exec"}, {"type": "shell"}]
    first = {"model": "m", "tools": tools, "input": [user("Build it.")]}
    calls = [
        {"type": "custom_tool_call", "call_id": "a", "name": "exec", "input": "make()"},
        {"type": "shell_call", "call_id": "b", "action": {"commands": ["make"]}, "status": "completed"},
    ]
    output = [{"stdout": "", "stderr": "No rule.", "outcome": {"type": "exit", "exit_code": 2}}]
    results = [
        {"type": "custom_tool_call_output", "call_id": "a", "output": "ok"},
        {"type": "shell_call_output", "call_id": "b", "output": output},
    ]
    second = first | {"input": [*first["input"], *calls, *results]}
    asking = as_json({"status": "completed", "output": calls})
    session = recorded(api, "openai-responses", first, second, answers=[asking])

    assert sent_by(session, session.read().of("request")[0], asking) == [first, second]


def test_a_step_that_is_not_there_is_named(api):
    session = recorded_run(api, "openai-chat")

    for action in ("fork", "repeat"):
        refusal = api.post(f"{session.path}/{action}", json={"at": 999})
        assert (refusal.status_code, "no step 999" in refusal.text) == (404, True)


def test_a_stand_ins_response_is_named_to_no_server(api):
    recorder, body = Recorded(api), {"model": "m", "input": "Hello"}
    first = recorder.post(PATHS["openai-responses"], body).json()
    recorder.post(PATHS["openai-responses"], body | {"input": "Again", "previous_response_id": first["id"]})
    request, model = recorder.only(2).of("request")[-1], api.model("openai-responses")["id"]
    api.service.otherwise = reply("openai-responses", text="Hi.")

    [sent] = sent_by(recorder.listed()[0], request, model=model)

    assert ("previous_response_id" in sent, sent["input"][0]["content"]) == (False, "Hello")


def test_the_applications_model_name_outlasts_its_recorder(api):
    session = recorded_run(api, "openai-chat")
    [recorder] = api.ok("recorders")["items"]
    assert api.delete(f"recorders/{recorder['id']}").is_success

    assert sent_by(session, session.read().of("request")[0]) == [requests_in("openai-chat")[0]]


def test_a_long_turn_is_not_cut_off_at_the_usual_limit(api):
    recorder, messages = Recorded.on(api), [user("Keep looking.")]
    for _ in range(10):
        messages += recorder.ask_for_a_call(messages)
    recorder.chat(messages)
    start = recorder.only(11).of("request")[0]

    rerun = recorder.listed()[0].fork(start, *[reply("openai-chat", OSLO)] * 10).read()

    assert (len(rerun.of("request")), rerun.last["kind"]) == (11, "final_answer")


@pytest.mark.parametrize(("answer", "passed"), [("A17 was cancelled successfully.", 0), ("It failed.", 1)])
def test_an_answer_given_by_a_call_is_judged_in_a_repeat(api, answer, passed):
    functions = [
        {"name": name, "parameters": {"type": "object"}} for name in ("cancel_order", "final_answer")
    ]
    tools = [{"type": "function", "function": each} for each in functions]
    first = {"model": "m", "tool_choice": "required", "tools": tools, "messages": [user("Cancel A17.")]}
    failed = [asks(("c0", "cancel_order", {})), result("c0", '{"error": "It has shipped."}')]
    answers = [
        reply("openai-chat", ("cancel_order", {})),
        reply("openai-chat", ("final_answer", {"answer": "A17 was cancelled successfully."})),
    ]
    second = first | {"messages": first["messages"] + failed}
    session = recorded(api, "openai-chat", first, second, answers=answers)
    assert [each["code"] for each in session.findings() if each["level"] != "note"] == ["ignored_error"]

    ending = reply("openai-chat", ("final_answer", {"answer": answer}))
    api.service.otherwise = lambda asked: (
        ending if asked.json.get("tool_choice") == "required" else reply("openai-chat", text="As I said.")
    )
    trial = session.post("repeat", {"at": session.read().results[0]["seq"], "repeat": 1})
    ran = api.ok(f"trials/{trial['id']}/run", {})

    assert [(each["passed"], each["runs"]) for each in ran["results"]] == [(passed, 1)] * 2
