"""A response that the server makes in the background, with OpenAI's own SDK."""

import openai
import pytest

from tests.support.api import Chat
from tests.support.recording import Recorded, texts
from tests.support.service import as_json

CALL = {"type": "function_call", "call_id": "c", "name": "count", "arguments": "{}"}
DONE = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}


def response(status, *output, key="resp_1"):
    usage = {"input_tokens": 50, "output_tokens": 5} if output else None
    return as_json({"id": key, "background": True, "status": status, "output": list(output), "usage": usage})


@pytest.fixture
def app(api):
    app = Recorded.on(api, "openai-responses")
    with openai.OpenAI(base_url=f"{app.url}/v1", api_key="unused", max_retries=0) as app.client:
        yield app


def test_the_reply_is_recorded_once_when_it_is_fetched_and_the_conversation_goes_on(app, service):
    service.answers += [response("queued"), response("in_progress"), *[response("completed", CALL)] * 2]
    queued = app.client.responses.create(model="m", input="Count.", background=True)
    app.client.responses.retrieve(queued.id)

    waiting = app.only(requests=1)
    assert (waiting.last["is_queued"], app.api.ok(app.path)["trouble"]) == (True, None)
    assert "Queued" in app.api.get(Chat(app.api, waiting["id"]).page).text

    assert [app.client.responses.retrieve(queued.id).status for _ in range(2)] == ["completed"] * 2
    service.answers.append(response("completed", DONE, key="resp_2"))
    result = {"type": "function_call_output", "call_id": "c", "output": "1"}
    app.client.responses.create(model="m", input=[result], previous_response_id=queued.id)

    session = app.only(requests=2)
    assert (session.values, texts(session, "final_answer"), session["totals"]["input_tokens"]) == (
        [1],
        ["Done."],
        100,
    )
    assert app.api.imported(Chat(app.api, session["id"]).export("json")).read()["steps"] == session["steps"]


def test_two_users_who_queue_the_same_each_get_their_own_outcome(app, service):
    service.answers += [response("queued"), response("queued", key="resp_2")]
    first, second = (
        app.client.responses.create(model="m", input="Count.", background=True) for _ in range(2)
    )
    service.answers += [response("cancelled", key="resp_2"), response("completed", DONE)]
    app.client.responses.cancel(second.id)
    app.client.responses.retrieve(first.id)

    assert sorted(each.last["kind"] for each in app.sessions(requests=2)) == ["error", "final_answer"]


def test_so_is_an_interaction_of_geminis(api, service):
    app, head = Recorded.on(api, "gemini"), {"id": "v1_a", "object": "interaction"}
    steps = [{"type": "model_output", "content": [{"type": "text", "text": "Done."}]}]
    body = {"model": "m", "input": "Count.", "background": True}
    app.post("/v1beta/interactions", body, as_json(head | {"status": "in_progress"}))
    service.answers.append(as_json(head | {"status": "completed", "steps": steps}))
    api.get(f"{app.url}/v1beta/interactions/v1_a")

    assert texts(app.only(requests=1), "final_answer") == ["Done."]
