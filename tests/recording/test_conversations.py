"""Which session a request goes on in, and what is said of it there."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from tests.support.api import Chat
from tests.support.recording import OSLO, PATHS, TOOLS, Recorded, new_call_id, opening
from tests.support.replies import chat, gemini, responses
from tests.support.runs import QUESTION, asks, result, said, user
from tests.support.service import as_json
from tools_app.models import StepRecord, StoredSign

BUSY = as_json({"error": {"message": "Busy."}}, 503)
LONG_ANSWER = "Oslo is the capital of Norway."


@pytest.fixture
def app(api):
    """Whatever a test has recorded must also come back from its export."""
    yield (app := Recorded.on(api))
    for session in app.listed():
        steps = session.read()["steps"]
        assert api.imported(session.export("json")).read()["steps"][: len(steps)] == steps


def texts(session, kind="user_message"):
    return [step["text"] for step in session.of(kind)]


def test_rounds_and_turns_make_one_session(app):
    messages = [{"role": "system", "content": "Be brief."}, user(QUESTION)]
    messages += app.ask_for_a_call(messages)
    app.chat(messages)
    app.chat([*messages, said("Done."), user("Thanks.")])

    session = app.only(requests=3)
    assert (texts(session), session.values, session["system"]) == (
        [QUESTION, "Thanks."],
        [{"degrees": 4}],
        "Be brief.",
    )
    assert [(each["messages"], each.get("history")) for each in session.of("request")] == [
        (2, None),
        (4, None),
        (6, None),
    ]
    assert app.problems(session) == []


@pytest.mark.parametrize("has_own_ids", [True, False])
def test_many_users_who_ask_the_same_at_once_stay_apart(app, service, has_own_ids):
    def model(asked):
        last = asked.json["messages"][-1]
        return (
            chat(text=last["content"])
            if last["role"] == "tool"
            else chat(OSLO, ids=[has_own_ids and new_call_id()])
        )

    def converse(number):
        call = json.loads(app.chat([user(QUESTION)]).text.split("data: ")[2])["choices"][0]["delta"][
            "tool_calls"
        ][0]
        app.chat([user(QUESTION), asks((call["id"] or "", *OSLO)), result(call["id"] or "", str(number))])
        return call["id"] or "", str(number), str(number)

    service.otherwise = model
    with ThreadPoolExecutor(20) as users:
        expected = sorted(users.map(converse, range(20)))

    found = [
        (call["provider_id"], given["content"], answer["text"])
        for session in app.sessions(requests=40)
        for [call], [given], [answer] in [map(session.of, ("tool_call", "tool_result", "final_answer"))]
    ]
    assert sorted(found) == expected


def test_a_program_that_is_run_again_gets_a_new_session(app):
    for answer in (BUSY, chat(text="Done."), chat(text="Done.")):
        app.chat([user(QUESTION)], answer, x_stainless_retry_count="0")

    assert len(app.sessions(requests=3)) == 3


@pytest.mark.parametrize("headers", [{}, {"x_stainless_retry_count": "1"}])
def test_a_request_that_is_sent_again_after_a_failure_is_a_retry(app, headers):
    messages = [user(QUESTION)]
    app.chat(messages, BUSY)
    messages += app.ask_for_a_call(messages, **headers)
    app.chat(messages, BUSY)
    app.chat(messages, **headers)

    session = app.only(requests=4)
    assert [step["by"] for step in session.of("retry")] == ["application"] * 2
    assert (texts(session), session.values, session.last["text"]) == ([QUESTION], [{"degrees": 4}], "Done.")
    assert app.problems(session) == []


def test_a_message_after_a_failure_repeats_nothing(app):
    messages = [user(QUESTION)]
    messages += app.ask_for_a_call(messages)
    app.chat(messages, BUSY)
    app.chat([*messages, user("Hello?")])

    session = app.only(requests=3)
    assert (texts(session), session.values, session.of("stray_result")) == (
        [QUESTION, "Hello?"],
        [{"degrees": 4}],
        [],
    )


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
    assert "An earlier request had a problem" in page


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


def test_a_dropped_result_is_not_shown_as_told_to_the_model(app):
    app.chat([user(QUESTION), app.ask_for_a_call([user(QUESTION)])[0]])

    session = app.only(requests=2)
    [missing] = session.of("tool_result")
    panel = app.api.get(f"{Chat(app.api, session['id']).page}steps/{missing['seq']}/").text
    assert "The model was told nothing" in panel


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


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (lambda a, b: [asks(a, b), result(a[0], "4")], ["missing_result"]),
        (lambda a, b: [asks(a), result(a[0], "4")], ["missing_result"]),
        (lambda a, b: [asks(a, b)], ["missing_result"] * 2),
        (lambda a, b: [result(a[0], "4"), result(b[0], "5")], ["unmatched_result"] * 2),
        (lambda a, b: [asks(a), result(a[0], "4"), result(b[0], "5")], ["unmatched_result"]),
        (
            lambda a, b: [asks(a, b), result(a[0], "4"), result("x", "5")],
            ["missing_result", "unmatched_result"],
        ),
        (lambda a, b: [asks(("x", *a[1:]), ("y", *b[1:])), result("y", "5"), result("x", "4")], []),
    ],
    ids=[
        "a result",
        "a call with its result",
        "all results",
        "the reply",
        "a call",
        "a wrong id",
        "other ids",
    ],
)
@pytest.mark.parametrize("prefix", ["c", "call_0123456789abcde"])
def test_what_the_application_drops_is_a_finding(app, rest, codes, prefix):
    calls = [(f"{prefix}{at}", "get_weather", {"city": city}) for at, city in enumerate(["Oslo", "Rome"])]
    app.chat([user(QUESTION)], chat(*(call[1:] for call in calls), ids=[call[0] for call in calls]))
    app.chat([user(QUESTION), *rest(*calls)])

    session = app.only(requests=2)
    assert (texts(session), app.problems(session)) == ([QUESTION], codes)


@pytest.mark.parametrize(
    ("content", "was_run"),
    [
        ('{"degrees": 4}', True),
        ("Sunny, with no unexpected rain.", True),
        ('{"error": "no"}', False),
        ("Refused: admin is not a parameter", False),
        ("get_weather() got an unexpected keyword argument 'admin'", False),
        ("Additional properties are not allowed ('admin' was unexpected)", False),
    ],
)
def test_an_invalid_call_is_named_only_if_the_application_ran_it(app, content, was_run):
    [asked, given] = app.ask_for_a_call([user(QUESTION)], ("get_weather", {"city": "Oslo", "admin": True}))
    waiting = Chat(app.api, app.only(requests=1)["id"])
    page = app.api.get(waiting.page).text
    app.chat([user(QUESTION), asked, given | {"content": content}])

    assert "has sent no result" in page
    assert "The tool did not run" not in page
    assert ("unvalidated_call" in app.problems(app.only(requests=2))) == was_run


@pytest.mark.parametrize(
    ("call", "content", "was_run"),
    [
        (("get_time", {}), "Noon", True),
        (("get_time", {}), "Unknown tool: get_time", False),
        (("get_time", {}), "The function get_time was not found.", False),
        (("get_weather", '{"city": "Oslo",'), "Sleet", True),
        (("get_weather", '{"city": "Oslo",'), "Expecting value: line 1 column 17 (char 16)", False),
        (("get_weather", '{"city": "Oslo",'), "Could not parse the arguments", False),
    ],
)
def test_so_is_a_call_to_an_unknown_tool_or_with_broken_json(app, call, content, was_run):
    [asked, given] = app.ask_for_a_call([user(QUESTION)], call)
    [before] = Chat(app.api, app.only(requests=1)["id"]).findings()
    app.chat([user(QUESTION), asked, given | {"content": content}])

    assert "recover" not in before["message"]
    assert ("unvalidated_call" in app.problems(app.only(requests=2))) == was_run


def test_geminis_reply_in_pieces_and_its_calls_without_ids_are_recognised(api):
    app, body = Recorded.on(api, "gemini"), opening("gemini")
    app.post(PATHS["gemini"], body, gemini(OSLO, text="Let me look."))
    parts = [{"text": "Let me "}, {"text": "look."}, {"functionCall": {"name": OSLO[0], "args": OSLO[1]}}]
    response = {"functionResponse": {"name": OSLO[0], "response": {"degrees": 4}}}
    body["contents"] += [
        *({"role": "model", "parts": [each]} for each in parts),
        {"role": "user", "parts": [response]},
    ]
    app.post(PATHS["gemini"], body, gemini(text="Cold."))

    session = app.only(requests=2)
    assert (session.values, session.of("request")[1].get("history")) == ([{"degrees": 4}], None)


def test_a_picture_in_a_reply_is_no_empty_reply_and_splits_nothing(api):
    app, body = Recorded.on(api, "gemini"), opening("gemini")
    picture = {"role": "model", "parts": [{"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]}
    app.post(PATHS["gemini"], body, as_json({"candidates": [{"content": picture, "finishReason": "STOP"}]}))
    body["contents"] += [picture, {"role": "user", "parts": [{"text": "Thanks."}]}]
    app.post(PATHS["gemini"], body, gemini(text="Bye."))

    assert texts(app.only(requests=2), "final_answer") == ["[inlineData]", "Bye."]


def test_a_pause_for_the_vendors_own_tool_is_no_answer_and_a_moved_cache_mark_is_not_new(api):
    app, body = Recorded.on(api, "anthropic"), opening("anthropic") | {"stream": False}
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "Oslo"}}
    paused = {"role": "assistant", "content": [{"type": "text", "text": "Searching."}, search]}
    asked = {"type": "text", "text": QUESTION}
    marked = {"role": "user", "content": [asked | {"cache_control": {"type": "ephemeral"}}]}
    app.post(
        PATHS["anthropic"], body | {"messages": [marked]}, as_json(paused | {"stop_reason": "pause_turn"})
    )
    answer = {"role": "assistant", "content": [{"type": "text", "text": "Cold."}], "stop_reason": "end_turn"}
    app.post(PATHS["anthropic"], body | {"messages": [user([asked]), paused]}, as_json(answer))

    session = app.only(requests=2)
    assert texts(session, "final_answer") == ["Cold."]
    assert "web_search" in session.of("model_response")[0]["reasoning"]
    panel = api.get(f"{Chat(api, session['id']).page}steps/{session.of('request')[1]['seq']}/").text
    assert ("Searching." in panel, QUESTION in panel) == (True, False)


class TestKeptByTheServer:
    @pytest.fixture
    def respond(self, api):
        def respond(given, answer, name, **fields):
            answer.chunks[-1] = answer.chunks[-1].replace(
                b'{"output"', b'{"id": "%b", "output"' % name.encode()
            )
            body = opening("openai-responses") | {"input": given} | fields
            return respond.app.post(PATHS["openai-responses"], body, answer)

        respond.app = Recorded.on(api, "openai-responses")
        return respond

    OUTPUT = [{"type": "function_call_output", "call_id": "c0", "output": "4"}]

    def test_previous_response_id_joins_also_for_a_retry_and_keeps_system_messages(self, respond):
        respond([{"role": "developer", "content": "Be brief."}, user(QUESTION)], responses(OSLO), "one")
        respond(self.OUTPUT, as_json({"error": "Busy."}, 503), "none", previous_response_id="one")
        respond(self.OUTPUT, responses(text="Cold."), "two", previous_response_id="one")

        session = respond.app.only(requests=3)
        assert (session.values, len(session.of("retry")), session["system"]) == ([4], 1, "Be brief.")
        assert respond.app.problems(session) == []

    def test_instructions_that_are_not_sent_again_are_gone(self, respond):
        respond(QUESTION, responses(OSLO), "one", instructions="Be brief.")
        respond(self.OUTPUT, responses(text="Cold."), "two", previous_response_id="one")

        assert [each["setup"]["system"] for each in respond.app.only(2).of("request")] == ["Be brief.", ""]

    def test_going_on_from_an_earlier_response_is_a_fork(self, respond):
        respond("Hello.", responses(text="Hi."), "one")
        respond("This way.", responses(text="Yes."), "two", previous_response_id="one")
        respond("That way.", responses(text="No."), "three", previous_response_id="one")

        first, second = respond.app.sessions(requests=4)
        assert (texts(first), texts(second)) == (["Hello.", "This way."], ["Hello.", "That way."])
        assert second["parent"] == first["id"]

    def test_a_result_for_a_response_that_was_never_seen_is_no_fault(self, respond):
        respond(self.OUTPUT, responses(text="It is 77."), "two", previous_response_id="unseen")

        session = respond.app.only(requests=1)
        assert (session.of("stray_result")[0]["call_unseen"], respond.app.problems(session)) == (True, [])

    def test_references_to_items_stand_for_them(self, respond):
        respond([user(QUESTION)], responses(OSLO), "one")
        history = [user(QUESTION), {"type": "item_reference", "id": "fc_0"}, *self.OUTPUT]
        respond(history, responses(text="Cold."), "two")
        respond(
            [*history, {"type": "item_reference", "id": "msg_1"}, user("Thanks.")],
            responses(text="Bye."),
            "x",
        )

        session = respond.app.only(requests=3)
        assert (texts(session), session.values, respond.app.problems(session)) == (
            [QUESTION, "Thanks."],
            [4],
            [],
        )

    def test_a_call_to_a_free_text_tool_is_a_call(self, respond):
        item = {"type": "custom_tool_call", "call_id": "c0", "name": "patch", "input": "a diff"}
        respond(QUESTION, responses(thought=item), "one", tools=[{"type": "custom", "name": "patch"}])
        output = [self.OUTPUT[0] | {"type": "custom_tool_call_output"}]
        respond(output, responses(text="Patched."), "two", previous_response_id="one")

        session = respond.app.only(requests=2)
        assert (session.values, respond.app.problems(session)) == ([4], [])


def test_a_deleted_session_comes_back_only_with_its_next_request(app):
    messages = [user(QUESTION)]
    messages += app.ask_for_a_call(messages)
    app.api.delete(f"sessions/{app.only(requests=1)['id']}")
    app.chat(messages)

    assert app.only(requests=2).values == [{"degrees": 4}]


def test_storage_grows_with_the_length_of_a_conversation(app):
    messages, sizes = [user(QUESTION)], []
    for rounds in (30, 60):
        for _ in range(30):
            messages += app.ask_for_a_call(messages)
            messages[-1]["content"] = " ".join(new_call_id() for _ in range(20))
        app.only(requests=rounds)
        stored = StepRecord.objects.aggregate(body=Sum(Length("body")), wire=Sum(Length("wire")))
        sizes.append((stored["body"], stored["wire"], StoredSign.objects.count()))

    assert all(later < 2.1 * earlier for earlier, later in zip(*sizes, strict=True))
