"""What only some APIs do: replies in pieces, pictures, their own tools, a history kept by the server."""

import pytest

from tests.support.api import Chat
from tests.support.recording import OSLO, PATHS, Recorded, opening, texts
from tests.support.replies import gemini, responses
from tests.support.runs import QUESTION, user
from tests.support.service import as_json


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
    assert session.of("model_response")[0]["vendor_tools"][0]["name"] == "web_search"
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
