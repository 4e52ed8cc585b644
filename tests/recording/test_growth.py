"""A long conversation stores each thing once, and a request reads none of what came before it."""

from itertools import count

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from tests.benchmarks.long_recording import answer, prose
from tests.support.recording import PATHS, Recorded, model_span
from tests.support.replies import chat
from tests.support.runs import said, user
from tests.support.servers import wait_for
from tools_app.loop.log import Log
from tools_app.models import Session, StepRecord
from tools_app.runtime import recent_logs

pytestmark = pytest.mark.postgres

REQUESTS = 24
# 10 KB each, so that a second copy of any one shows.
DEFINITIONS = [{"name": f"tool_{number}", "description": prose(number, 100)} for number in range(12)]
PROMPT = prose("start", 100), prose("end", 100)
ONE_COPY = len(str([DEFINITIONS, PROMPT]))


def system(number):
    return f" It is 10:{number}. ".join(PROMPT)


def tools(number):
    """The last comes halfway."""
    return [{"type": "function", "function": each} for each in DEFINITIONS[: 11 + (number >= REQUESTS // 2)]]


def request(number):
    earlier = [each for n in range(number) for each in (user(f"Task {n}."), reply_to(n))]
    messages = [{"role": "system", "content": system(number)}, *earlier, user(f"Task {number}.")]
    return {"model": "m", "stream": True, "messages": messages, "tools": tools(number)}


def reply_to(number):
    return said(f"I have now done task number {number}.")


def record(app, number):
    app.post(PATHS["openai-chat"], request(number), chat(text=reply_to(number)["content"]))
    wait_for(Session.objects.filter(turns=number + 1, status="idle").exists)


def trace(app, number):
    attributes = {"input.value": request(number)}
    app.trace(model_span(str(number), number * 100, [], reply_to(number), attributes=attributes))


def assert_stored_once(session):
    stored = StepRecord.objects.filter(session=session.id).aggregate(
        body=Sum(Length("body")), wire=Sum(Length("wire"), default=0)
    )
    assert max(stored.values()) < ONE_COPY + REQUESTS * 2500
    setups = [step["setup"] for step in session.read().of("request")][:REQUESTS]
    assert [each["system"] for each in setups] == list(map(system, range(REQUESTS)))
    assert [[tool["description"] for tool in each["tools"]] for each in setups] == [
        [tool["function"]["description"] for tool in tools(number)] for number in range(REQUESTS)
    ]


@pytest.mark.parametrize("send", [record, trace])
def test_a_time_and_a_new_tool_store_nothing_again_nor_do_a_fork_and_an_import(api, send):
    app = Recorded.on(api)
    for number in range(REQUESTS):
        send(app, number)

    [session] = app.listed()
    fork = session.fork(session.read().last, model=app.recorder["model"])
    for each in (session, fork, api.imported(session.export("json"))):
        assert_stored_once(each)


def test_a_driven_session_stores_nothing_again(api):
    api.service.otherwise = chat(text="Done.")
    offered = [api.mock(**each)["id"] for each in DEFINITIONS]
    session = api.chat()
    for number in range(REQUESTS):
        session.change(system=system(number), tools=offered[: len(tools(number))])
        session.turn()

    assert_stored_once(session)


@pytest.mark.parametrize("send", [record, trace])
def test_a_late_request_goes_through_no_more_steps_than_an_early_one(api, monkeypatch, send):
    app, appended = Recorded.on(api), []
    monkeypatch.setattr("tools_app.server.chores._is_quiet", lambda: False)
    append, steps = Log.append, count()
    monkeypatch.setattr(Log, "append", lambda log, step: (next(steps), append(log, step)))

    for number in range(2 * REQUESTS):
        before = next(steps)
        send(app, number)
        appended.append(next(steps) - before)

    assert max(appended[-5:]) <= max(appended[:REQUESTS])


def test_a_log_that_another_worker_has_added_to_goes_on_from_there(api, monkeypatch):
    app = Recorded.on(api)
    record(app, 0)
    wait_for(lambda: Session.objects.get().id in recent_logs._logs)
    with monkeypatch.context() as another_worker:
        another_worker.setattr(recent_logs, "_logs", {})
        record(app, 1)
        wait_for(lambda: recent_logs._logs)

    record(app, 2)

    [session] = app.listed()
    sent = [session.wire(step) for step in app.only(requests=3).of("request")]
    assert sent == [asked.body for asked in api.service.asked]


def test_instructions_do_not_pile_up_when_requests_are_saved_together(api):
    app, numbers = Recorded.on(api, "openai-responses"), count(1)
    api.service.otherwise = lambda _: answer(next(numbers))
    for number in range(20):
        body = {"model": "m", "stream": True, "instructions": f"It is 10:{number:02}.", "input": "Go on."}
        app.post(
            PATHS["openai-responses"], body | {"previous_response_id": f"resp_{number}" if number else None}
        )

    requests = app.only(requests=20).of("request")
    assert [each["setup"]["system"] for each in requests] == [
        f"It is 10:{number:02}." for number in range(20)
    ]
