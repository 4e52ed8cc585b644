"""Requests with an X-Session-Id header."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.recording import PATHS, TOOLS, texts
from tests.support.replies import chat
from tests.support.runs import QUESTION, said, user


@pytest.mark.parametrize(
    ("words", "tools", "sessions"),
    [("Look outside.", TOOLS, 2), (QUESTION, [], 2), (QUESTION, TOOLS, 1)],
    ids=["a sub-agent", "a title", "a handoff"],
)
def test_under_one_session_id_only_a_side_request_stands_beside_the_session(app, words, tools, sessions):
    rest = app.ask_for_a_call([user(QUESTION)], x_session_id="a")
    messages = [{"role": "system", "content": "You forecast."}, user(words)]
    app.post(PATHS["openai-chat"], {"model": "m", "messages": messages, "tools": tools}, x_session_id="a")
    if sessions > 1:
        app.chat([user(QUESTION), *rest], x_session_id="a")
    app.chat([user("Something else.")], x_session_id="a")

    main, *beside = app.sessions(requests=sessions + 2)
    assert [each["caller"] for each in beside] == [main["id"]] * (sessions - 1)
    assert (texts(main)[-1], app.problems(main)) == ("Something else.", [] if beside else ["missing_result"])


def test_a_session_id_settles_it(app):
    app.chat([user("Hello.")], x_session_id="a")
    app.chat([user("Hello."), said("Done."), user("Mine.")], x_session_id="b")
    app.chat([user("Nothing in common.")], x_session_id="a")
    app.chat([user("Nothing in common.")], x_session_id="a")

    first, second = sorted(app.sessions(requests=5), key=lambda each: -len(each["steps"]))
    assert (texts(first), texts(second)) == (["Hello.", "Nothing in common."], ["Hello.", "Mine."])
    assert len(first.of("retry")) == 1


def test_requests_of_one_session_id_at_once_are_written_one_after_the_other(app, service):
    service.otherwise = lambda asked: chat(text=asked.json["messages"][0]["content"])
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda text: app.chat([user(text)], x_session_id="a"), "abcde"))

    session = app.only(requests=5)
    assert texts(session) == texts(session, "final_answer")
