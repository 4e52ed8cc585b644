"""A conversation goes on in its session after a restart, and whichever worker each request reaches."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.runtime.test_workers import workers  # noqa: F401
from tests.support.api import Api, Chat
from tests.support.recording import OSLO, Recorded, model_span, new_call_id
from tests.support.replies import chat
from tests.support.runs import QUESTION, asks, result, said, user
from tests.support.servers import wait_for
from tests.support.service import as_events

pytestmark = pytest.mark.postgres


def test_a_stop_saves_what_has_passed_and_the_conversation_goes_on(product, product_api):
    app, messages = Recorded.on(product_api), [user(QUESTION)]
    messages += app.ask_for_a_call(messages)
    messages += app.ask_for_a_call(messages)
    product.stop()
    product.start()
    app.chat(messages)

    assert [each["answerer"] for each in app.only(requests=3).of("request")] == ["server"] * 3


def test_a_request_that_a_crash_cut_off_is_retried_in_its_session(product, product_api, service):
    app, messages = Recorded.on(product_api), [user(QUESTION)]
    messages += app.ask_for_a_call(messages)
    with ThreadPoolExecutor(1) as thread:
        cut = thread.submit(app.chat, messages, as_events(service.gate()))
        wait_for(lambda: [each for each in app.listed() if len(each.read().of("request")) == 2])
        product.crash()
    product.start()
    app.chat(messages)

    assert isinstance(cut.exception(), httpx2.TransportError)
    assert app.only(requests=3).kinds[-5:] == ["error", "retry", "request", "model_response", "final_answer"]


@pytest.fixture
def pair(workers, service):  # noqa: F811
    with Api(workers[0].url, service) as one, Api(workers[1].url, service) as two:
        app = Recorded.on(one)
        yield app, app.through(two)


@pytest.mark.parametrize(
    "start", [[], [user("An example"), said("Its answer")]], ids=["plain", "with examples"]
)
@pytest.mark.parametrize("is_named", [False, True])
def test_each_request_of_each_user_reaches_another_worker(pair, service, start, is_named):
    service.otherwise = lambda _: chat(OSLO, ids=[new_call_id()])

    def converse(number):
        messages, headers = [*start, user(QUESTION)], {"x_session_id": str(number)} if is_named else {}
        for round_ in range(4):
            events = pair[(number + round_) % 2].chat(messages, **headers).text.split("data: ")
            key = json.loads(events[2])["choices"][0]["delta"]["tool_calls"][0]["id"]
            messages += [asks((key, *OSLO)), result(key, str(number))]

    with ThreadPoolExecutor(8) as users:
        list(users.map(converse, range(8)))

    sessions = pair[0].sessions(requests=8 * (4 + len(start) // 2))
    assert sorted(each.values for each in sessions) == [[number] * 3 for number in range(8)]
    assert {sum("answerer" in step for step in each["steps"]) for each in sessions} == {4}


def test_a_reply_typed_at_one_worker_reaches_the_request_at_the_other(pair):
    here, there = pair
    here.change(model=here.api.ok("models", {"name": "Me", "api": "manual"})["id"])
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(here.chat, [user(QUESTION)])
        [session] = wait_for(there.listed)
        typed = Chat(there.api, session.id).post("reply", {"text": "Cold."})

    assert "Cold." in answer.result().text
    assert typed.kinds == ["model_response", "final_answer"]


def test_spans_of_one_conversation_reach_two_workers_at_once(pair):
    first = [user(QUESTION)]
    spans = [
        model_span("a", 0, first, said("Cold.")),
        model_span("b", 50, [*first, said("Cold."), user("Why?")], said("Winter.")),
    ]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Recorded.trace, pair * 2, [*spans, *spans[::-1]]))

    assert [step["usage"]["input_tokens"] for step in pair[0].only(requests=2).of("model_response")] == [
        10,
        10,
    ]
