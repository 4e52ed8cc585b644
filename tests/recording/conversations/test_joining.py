"""Which session a request goes on in."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from tests.support.recording import OSLO, new_call_id, texts
from tests.support.replies import chat
from tests.support.runs import QUESTION, asks, result, said, user
from tests.support.service import as_json
from tools_app.models import StepRecord, StoredSign

pytestmark = pytest.mark.postgres

BUSY = as_json({"error": {"message": "Busy."}}, 503)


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
