"""Users whose conversations begin alike stay apart."""

import time

import pytest

from tests.support.recording import PATHS, model_span, texts
from tests.support.replies import chat
from tests.support.runs import said, user
from tests.support.service import as_json

GREETING = "Hello! How can I help you today?"


def system(text):
    return {"role": "system", "content": text}


WAYS_TO_SAY_WHO = {
    "prompt": lambda name, minute: {"messages": [system(f"Serve {name}."), user("hi")]},
    "timed prompt": lambda name, minute: {"messages": [system(f"Serve {name} at 10:{minute}."), user("hi")]},
    "later system message": lambda name, minute: {"messages": [user("hi"), system(f"Serve {name}.")]},
    "user field": lambda name, minute: {"messages": [user("hi")], "user": f"Serve {name}."},
}


def send(app, body, *more):
    body = {"model": "m", **body, "messages": [*body["messages"], *more]}
    app.post(PATHS["openai-chat"], body, chat(text=GREETING))


@pytest.mark.parametrize("way", WAYS_TO_SAY_WHO)
@pytest.mark.parametrize("names", ["ABC", "123"])
def test_each_goes_on_in_their_own_session(app, way, names):
    for name in names:
        send(app, WAYS_TO_SAY_WHO[way](name, 10))
    for name in (names[1], names[0], names[2]):
        send(app, WAYS_TO_SAY_WHO[way](name, 11), said(GREETING), user(name))

    for session in app.sessions(requests=6):
        assert f"Serve {texts(session)[-1]}" in str(session["steps"][:3])
        assert not any(each.get("inferred") for each in session.of("request"))


@pytest.mark.parametrize("way", WAYS_TO_SAY_WHO)
def test_a_user_whose_start_never_passed_here_does_not_take_over_anothers(app, way):
    send(app, WAYS_TO_SAY_WHO[way]("A", 10))
    send(app, WAYS_TO_SAY_WHO[way]("B", 11), said(GREETING), user("Mine."))

    assert sorted(map(texts, app.sessions(requests=3))) == [["hi"], ["hi", "Mine."]]


@pytest.mark.parametrize(
    ("prompts", "question"),
    [
        (["Turn 1.", "Turn 2."], "hi"),
        (["Notes on cats.", "Notes on dogs."], "Which pet suits a small flat in town?"),
    ],
)
def test_a_prompt_that_changes_splits_no_conversation(app, prompts, question):
    send(app, {"messages": [system(prompts[0]), user(question)]})
    send(app, {"messages": [system(prompts[1]), user(question)]}, said(GREETING), user("More."))

    assert texts(app.only(requests=2)) == [question, "More."]


@pytest.mark.parametrize("is_one_trace", [True, False])
def test_so_do_their_traces(app, is_one_trace):
    for at, name in enumerate("ABCBAC"):
        messages = [system(f"Serve {name}."), user("hi"), *[said(GREETING), user(name)] * (at > 2)]
        app.trace(
            model_span(f"s{at}", at * 100, messages, said(GREETING), trace="1" if is_one_trace else f"{at}1")
        )

    found = {each["system"]: texts(each) for each in app.sessions(requests=6)}
    assert found == {f"Serve {name}.": ["hi", name] for name in "ABC"}


@pytest.mark.parametrize("response_id", ["chatcmpl-1", ""])
def test_an_application_that_sends_both_requests_and_traces_gets_one_session(app, monkeypatch, response_id):
    monkeypatch.setattr("tests.support.runs.START_NS", time.time_ns())
    response = {"id": response_id, "choices": [{"message": said("Hi."), "finish_reason": "stop"}]}
    app.post(
        PATHS["openai-chat"], {"model": "m", "messages": [user("Hello.")]}, as_json(response), accept="*/*"
    )
    app.trace(model_span("a", 0, [user("Hello.")], None, attributes={"output.value": response}))
    app.trace(model_span("b", 0, [user("Only traced.")], said("Hi."), trace="2"))

    assert list(map(texts, app.sessions(requests=2))) == [["Hello."], ["Only traced."]]
