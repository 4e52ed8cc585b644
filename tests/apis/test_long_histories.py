"""A long session's request is made by adding to the last one. It must be the request that the log gives."""

import json

import pytest

from tests.support.replies import APIS, delta, reply
from tests.support.service import as_events
from tools_app.apis import DIALECTS
from tools_app.apis.dialect import LONG_TURNS
from tools_app.loop.history import build_prompt
from tools_app.loop.log import Log
from tools_app.models import Session


def grow(session, dialect):
    for number in range(LONG_TURNS // 2):
        session.turn(reply(dialect, ("look", {"n": number}), ("nope", {})), text=f"Zoë's question {number}")


def spelled_whole(session):
    log = Session.objects.get(id=session.id).log()
    prompts = [build_prompt(Log(log.steps[: each.request.seq - 1]), each.setup) for each in log.rounds]
    return [json.dumps(DIALECTS[each.setup.model.api].body(each)).encode() for each in prompts]


def sent(session):
    return [asked.body for asked in session.api.service.asked]


@pytest.mark.parametrize("dialect", APIS)
def test_through_changes_of_the_set_up(api, dialect):
    session = api.chat(api.mock("look"), api=dialect)
    grow(session, dialect)

    for change in (
        {"system": "Be brief."},
        {"settings": {"temperature": 0, "extra_body": {"user": "someone"}}},
        {"tools": [api.mock("other")["id"]]},
        {"model": api.model(dialect, name="Another", model="another")["id"]},
    ):
        session.change(**change)
        session.turn(reply(dialect, ("look", {})))

    assert sent(session) == spelled_whole(session)


def test_when_a_late_reply_changes_how_the_earlier_ones_are_spelled(api):
    session = api.chat(api.mock("look"))
    grow(session, "openai-chat")

    session.turn(as_events(delta(reasoning_content="Hm."), delta("stop", content="So."), b"data: [DONE]\n\n"))
    session.turn()

    assert api.service.last["messages"][1]["reasoning_content"] == ""
    assert sent(session) == spelled_whole(session)
