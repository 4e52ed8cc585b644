"""Linked sessions, such as an agent and its sub-agent, all hide what any of them does."""

import json

import pytest

from tests.support.api import Chat, schema
from tests.support.recording import PATHS, Recorded
from tests.support.replies import chat
from tests.support.runs import said, used, user

pytestmark = pytest.mark.postgres

PAY = ("pay", {"salary": 64321})


def mark(api):
    return api.mock("pay", parameters=schema(salary={"type": "integer"}), sensitive=["salary"])


def shows(api, session, text):
    """Whether the text is in the session's export, its title in the list, or search."""
    found = [each["id"] for each in api.ok(f"sessions?q={text}")["items"]]
    return (
        text in session.export("json") or text in api.get(f"{api.site}/sessions/").text or session.id in found
    )


def with_side_request(api, call, side_message, side_reply):
    """Records a conversation whose call waits while the application asks something else under the same id."""
    app = Recorded.on(api)
    messages = [user("Pay Omar 64321.")]
    messages += app.ask_for_a_call(messages, call, x_session_id="s")
    side = {
        "model": "m",
        "stream": True,
        "messages": [{"role": "system", "content": "Help."}, user(side_message)],
    }
    app.post(PATHS["openai-chat"], side, side_reply, x_session_id="s")
    app.chat(messages, x_session_id="s")
    main, side = app.sessions(requests=3)
    assert side["caller"] == main["id"]
    return Chat(api, main["id"]), Chat(api, side["id"])


@pytest.mark.parametrize("is_marked_first", [True, False])
@pytest.mark.parametrize(
    "recorded",
    [(PAY, "A title for: pay 64321", chat(text="Pay")), (("delegate", {}), "Pay him 64321.", chat(PAY))],
    ids=["the caller has the call", "the other has it"],
)
def test_a_marked_value_is_hidden_in_both(api, recorded, is_marked_first):
    if is_marked_first:
        mark(api)
    sessions = with_side_request(api, *recorded)
    if not is_marked_first:
        assert all(shows(api, each, "64321") for each in sessions)
        mark(api)

    assert [shows(api, each, "64321") for each in sessions] == [False, False]


def test_a_value_stays_hidden_when_the_session_with_the_call_is_deleted(api):
    main, side = with_side_request(api, PAY, "A title for: pay 64321", chat(text="Pay"))
    mark(api)

    api.delete(f"sessions/{main.id}")
    api.mock("other", parameters=schema(pin={}), sensitive=["pin"])

    assert not shows(api, side, "64321")


def test_a_value_is_shown_again_in_both_when_it_is_unmarked(api):
    sessions = with_side_request(api, PAY, "A title for: pay 64321", chat(text="Pay"))
    tool = mark(api)
    assert not shows(api, sessions[1], "64321")

    api.ok(f"tools/{tool['id']}", tool | {"sensitive": []}, "PUT")

    assert all("64321" in each.export("json") for each in sessions)


def test_a_credential_that_an_imported_sub_agent_read_is_hidden_in_its_caller(api):
    inner = api.imported([user("Look."), *used("read", {}, "DB_PASSWORD=Kestrel8842Fig"), said("Seen.")])
    outer = api.imported([user("Ask."), *used("delegate", {}, "It is Kestrel8842Fig"), said("Done.")])
    assert shows(api, outer, "Kestrel8842Fig")
    files = [
        json.loads(inner.export("json").replace("••••", "Kestrel8842Fig")) | {"key": "inner"},
        json.loads(outer.export("json")) | {"sub_runs": {"inner": 0}},
    ]

    api.upload("sessions/import?many=true", "\n".join(map(json.dumps, files)))

    assert outer.read()["sub_runs"] == [inner.id]
    assert not shows(api, outer, "Kestrel8842Fig")
