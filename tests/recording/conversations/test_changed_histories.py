"""An application trims, rewrites or goes back in what it sends."""

from unittest.mock import patch

import pytest

from tests.support.api import Chat
from tests.support.recording import OSLO, PATHS, texts
from tests.support.replies import chat
from tests.support.runs import QUESTION, asks, read_all, result, said, user
from tests.support.service import as_json
from tools_app.formats.runs.bodies import read_sent
from tools_app.formats.runs.matching import joining
from tools_app.formats.runs.matching.held import LoggedExchanges
from tools_app.loop.log import Log

LONG_ANSWER = "Oslo is the capital of Norway."


@pytest.mark.parametrize(
    ("start", "change"),
    [([user("And now?")], "trimmed"), ([], "trimmed"), ([user("A summary.")], "rewritten")],
)
@pytest.mark.parametrize("key", ["call_0", "call_0123456789abcdef"])
def test_a_trimmed_or_rewritten_history_is_shown_as_such_and_only_once(app, start, change, key):
    app.chat([user("Hello.")])
    app.chat([user("Hello."), said("Done."), user("And now?")], chat(OSLO, ids=[key]))
    messages = [*start, asks((key, *OSLO)), result(key, "4")]
    app.chat(messages)
    app.chat([*messages, said("Done."), user("Thanks.")])

    session = app.only(requests=4)
    assert [each.get("history") for each in session.of("request")] == [None, None, change, None]
    assert [each["messages"] for each in session.of("request")][2:] == [len(messages), len(messages) + 2]
    assert (texts(session), session.values, app.problems(session)) == (
        ["Hello.", "And now?", "Thanks."],
        [4],
        [],
    )
    assert f"history {change}" in app.api.get(Chat(app.api, session["id"]).page).text


def test_a_sliding_window_over_a_chat_is_one_session(app):
    messages = []
    for text in ("One", "Two", "Yes", "Yes", "Yes"):
        messages += [user(text), said(f"Answer {len(messages)}")]
        app.chat(messages[-4:-1], chat(text=messages[-1]["content"]))

    session = app.only(requests=5)
    assert texts(session) == ["One", "Two", "Yes", "Yes", "Yes"]
    assert [each.get("history") for each in session.of("request")] == [None, None, *["trimmed"] * 3]


@pytest.mark.parametrize(("answer", "sessions"), [(LONG_ANSWER, 1), ("Done.", 2)])
def test_only_a_telling_answer_joins_a_history_whose_question_was_replaced(app, answer, sessions):
    app.chat([user(f"Some documents. {QUESTION}")], chat(text=answer))
    app.chat([user(QUESTION), said(answer), user("Thanks.")])

    assert len(app.sessions(requests=sessions + 1)) == sessions


def test_a_history_that_never_passed_here_is_written_out_and_a_prefill_is_no_answer(app):
    app.chat(
        [user("An example"), said("Its answer"), user(QUESTION), said("It is")], chat(text=" 4 degrees.")
    )
    app.chat(
        [user("An example"), said("Its answer"), user(QUESTION), said("It is 4 degrees."), user("Thanks.")]
    )

    session = app.only(requests=3)
    assert texts(session, "final_answer") == ["Its answer", " 4 degrees.", "Done."]
    assert [each.get("inferred") for each in session.of("request")] == [True, None, None]
    assert session["title"] == QUESTION
    assert app.api.get(Chat(app.api, session["id"]).page).text.count("not seen: it is inferred") == 1


class TestGoingBack:
    @pytest.fixture
    def turn(self, app):
        messages = [user(QUESTION)]
        messages += app.ask_for_a_call(messages)
        app.chat(messages)
        return [*messages, said("Done.")]

    def ask_without_tools(self, app, messages):
        app.post(PATHS["openai-chat"], {"model": "m", "messages": messages}, chat(text="Weather"))

    def test_users_who_start_from_one_history_get_forks(self, app, turn):
        for words in ("Thanks.", "Thanks.", "And Rome?"):
            app.chat([*turn, user(words)])

        first, *others = app.sessions(requests=9)
        assert [(each["parent"], texts(each)[1:]) for each in others] == [
            (first["id"], ["Thanks."]),
            (first["id"], ["And Rome?"]),
        ]
        assert not any(
            step.get("history") or step.get("inferred") for each in others for step in each["steps"]
        )

    def test_past_a_request_for_a_title(self, app, turn):
        self.ask_without_tools(app, [*turn, user("Give this a title.")])
        app.chat([*turn, user("Thanks.")])

        session = app.only(requests=4)
        assert [each.get("history") for each in session.of("request")] == [None, None, None, "trimmed"]
        assert (session.values, session.of("request")[-1]["messages"]) == ([{"degrees": 4}], 5)

    def test_with_a_summary(self, app, turn):
        self.ask_without_tools(app, [*turn, user("Sum this up.")])
        app.chat([user("So far: Weather"), *turn, user("Thanks.")])

        assert app.only(requests=4).of("request")[-1]["history"] == "rewritten"

    def test_for_another_answer(self, app, turn):
        app.chat(turn[:-1], chat(text="Cold."))
        app.chat([*turn[:-1], said("Cold."), user("Thanks.")])

        session = app.only(requests=4)
        assert (texts(session, "final_answer"), len(session.of("retry"))) == (["Done.", "Cold.", "Done."], 1)
        assert (session.values, app.problems(session)) == ([{"degrees": 4}], [])
        Chat(app.api, session["id"]).fork(session.of("user_message")[-1])
        assert [each["content"] for each in app.api.service.asked[-1].json["messages"][3:]] == [
            "Cold.",
            "Thanks.",
        ]

    def test_for_a_whole_turn_again_under_a_session_id(self, app):
        for _ in range(2):
            app.chat(
                [user(QUESTION), *app.ask_for_a_call([user(QUESTION)], x_session_id="a")], x_session_id="a"
            )

        session = app.only(requests=4)
        assert (session.of("request")[2]["history"], app.problems(session)) == ("trimmed", [])

    def test_while_another_branch_awaits_a_result(self, app, turn):
        branch = [*turn, user("And Rome?")]
        branch += app.ask_for_a_call(branch, ("get_weather", {"city": "Rome"}))
        app.chat([*turn, user("Thanks.")])
        app.sessions(requests=6)
        app.chat(branch)

        assert list(map(app.problems, app.sessions(requests=7))) == [[], []]


def test_a_result_that_is_shortened_after_a_failure_is_a_rewritten_history(app):
    [asked, given] = app.ask_for_a_call([user(QUESTION)])
    app.chat([user(QUESTION), asked, given], as_json({"error": {"message": "Too long."}}, 400))
    app.chat([user(QUESTION), asked, given | {"content": "4"}])

    session = app.only(requests=3)
    last = session.of("request")[-1]
    assert (last["history"], last["messages"], app.problems(session)) == ("rewritten", 3, [])
    page = app.api.get(Chat(app.api, session["id"]).page).text
    assert "An earlier request to this recorder had a problem" in page


def test_a_window_is_matched_without_reading_the_whole_log():
    messages = [each for n in range(300) for each in (user(f"Question {n}"), said(f"{LONG_ANSWER} {n}"))]
    held = LoggedExchanges(Log(read_all(messages)[0].steps))
    sent = read_sent({"messages": [*messages[:2], *messages[-4:], user("More?")]}, "openai-chat", {})
    lead = next(each for each in sent.leads if each.kind == "part")

    with patch.object(
        LoggedExchanges, "_exchange", autospec=True, side_effect=LoggedExchanges._exchange
    ) as read:
        [new] = joining.added(sent, lead, held)

    assert (new.history, [each.text for each in new.given]) == ("trimmed", ["More?"])
    assert read.call_count < 20
