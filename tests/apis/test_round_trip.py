"""What must hold in all four APIs."""

import json

import pytest

from tests.support import replies
from tests.support.api import KEY, schema
from tests.support.recording import opening
from tests.support.replies import APIS, chat, reply
from tests.support.runs import read
from tests.support.service import as_json
from tools_app.apis import DIALECTS, VENDORS
from tools_app.apis.received import ReceivedReply
from tools_app.formats.runs.usage import usage_in
from tools_app.loop.conversation import ProposedCall, Reply
from tools_app.loop.steps import Usage

ODD_SCHEMA = schema(
    reasoning={"type": "string"}, **{"10": {"x-vendor": 1}, "2": {"$ref": "#/properties/10"}}, answer={}
)
ERROR_FLAGS = {
    "openai-chat": "unknown_tool",
    "openai-responses": "unknown_tool",
    "anthropic": '"is_error": true',
    "gemini": '"response": {"error"',
    "gemini-interactions": '"is_error": true',
}
LONG_IDS = ["x" * 59 + ":", "x" * 59 + "."]

each_api = pytest.mark.parametrize("dialect", APIS)


@each_api
def test_text_beside_parallel_calls_and_their_results(api, dialect):
    session = api.chat(api.mock("look", "found", parameters=ODD_SCHEMA), api=dialect)

    done = session.turn(reply(dialect, ("look", {"answer": 2**53 + 1}), ("nope", {}), text="One moment."))

    response, sent = done.of("model_response")[0], api.service.asked[-1].body.decode()
    assert response["text"] == "One moment."
    assert (response["usage"]["input_tokens"], response["usage"]["output_tokens"]) == (1000, 100)
    assert 0 <= response["first_token_ms"] <= response["duration_ms"]
    assert (done.errors, done.last["text"]) == ([None, "unknown_tool"], "Done.")
    assert json.dumps(ODD_SCHEMA) in sent
    assert sent.index("One moment.") < sent.index(str(2**53 + 1)) < sent.index("found")
    assert ERROR_FLAGS[dialect] in sent
    assert KEY in str(api.service.asked[-1].headers)


@each_api
def test_nothing_runs_from_a_reply_cut_off_by_the_output_limit(api, dialect):
    cut = {"note": "mo"} if dialect == "gemini" else '{"note":"mo'

    done = api.chat(api.mock("act"), api=dialect).turn(
        reply(dialect, ("act", {}), ("act", cut), truncated=True)
    )

    assert (done.errors, done.of("execution")) == (["truncated_call"] * 2, [])
    assert dialect == "gemini" or "INVALID_JSON" in api.service.asked[-1].body.decode()


@each_api
def test_nothing_runs_from_a_stream_that_broke_off(api, dialect):
    answer = reply(dialect, ("act", {}), text="So far")
    del answer.chunks[-3 if dialect == "openai-chat" else -1 :]

    done = api.chat(api.mock("act"), api=dialect).turn(answer)

    assert done.kinds == ["user_message", "request", "error"]
    assert (done.last["error"], done.last["partial_text"]) == ("dropped", "So far")


@pytest.mark.parametrize(
    ("dialect", "body"),
    [
        (
            "openai-chat",
            {
                "choices": [
                    {
                        "message": {
                            "tool_calls": [{"id": "a", "function": {"name": "echo", "arguments": {"n": 1}}}]
                        }
                    }
                ]
            },
        ),
        (
            "openai-responses",
            {
                "status": "completed",
                "output": [{"type": "function_call", "name": "echo", "arguments": '{"n":1}'}],
            },
        ),
        (
            "anthropic",
            {
                "stop_reason": "tool_use",
                "content": [{"type": "tool_use", "id": "a", "name": "echo", "input": {"n": 1}}],
            },
        ),
        (
            "gemini",
            [
                {
                    "candidates": [
                        {
                            "finishReason": "STOP",
                            "content": {"parts": [{"functionCall": {"name": "echo", "args": {"n": 1}}}]},
                        }
                    ]
                }
            ],
        ),
    ],
)
def test_a_plain_json_reply_is_accepted(api, dialect, body):
    assert api.chat(api.tool("echo"), api=dialect).turn(as_json(body)).values == [{"n": 1, "runs": 1}]


THOUGHTS = {
    "openai-responses": lambda *calls: replies.responses(
        *calls,
        thought={
            "type": "reasoning",
            "id": "rs_1",
            "summary": [{"type": "summary_text", "text": "Hmm."}],
            "encrypted_content": "SIGNED",
        },
    ),
    "anthropic": lambda *calls: replies.anthropic(
        *calls, thought={"thinking": "Hmm.", "signature": "SIGNED"}
    ),
    "gemini": lambda *calls: replies.gemini(*calls, thought={"text": "Hmm.", "signature": "SIGNED"}),
    "gemini-interactions": lambda *calls: replies.interactions(
        *calls, thought={"text": "Hmm.", "signature": "SIGNED"}
    ),
}


@pytest.mark.parametrize("dialect", THOUGHTS)
def test_signed_reasoning_goes_back_to_its_own_model_only(api, dialect):
    session = api.chat(api.mock("act"), api=dialect)

    done = session.turn(THOUGHTS[dialect](("act", {})))
    assert done.of("model_response")[0]["reasoning"] == "Hmm."
    assert b"SIGNED" in api.service.asked[-1].body

    session.change(model=api.model(dialect, model="another")["id"])
    assert session.turn().last["text"] == "Done."
    assert b"SIGNED" not in api.service.asked[-1].body


def test_anthropic_thinking_is_left_out_once_the_prompt_that_it_is_bound_to_changes(api):
    session = api.chat(api.mock("act"), api="anthropic")
    session.turn(THOUGHTS["anthropic"](("act", {})))

    session.change(system="Be brief.")
    session.turn()

    assert [block["type"] for block in api.service.last["messages"][1]["content"]] == ["tool_use"]


@each_api
def test_a_history_moves_to_any_api_with_legal_distinct_ids(api, dialect):
    session = api.chat(api.mock("act"))
    calls = session.turn(chat(("act", {}), ("act", "{broken"), ids=LONG_IDS)).of("tool_call")
    session.change(model=api.model(dialect, model="another")["id"])

    assert session.turn(reply(dialect, text="Moved.")).last["text"] == "Moved."

    sent = api.service.asked[-1].body.decode()
    assert [(len(call["call"]), call["call"].isalnum(), sent.count(call["call"])) for call in calls] == [
        (9, True, 2)
    ] * 2
    assert "x" * 59 not in sent
    assert sent.count("skip_thought_signature_validator") == dialect.startswith("gemini")


@pytest.mark.parametrize("api", APIS)
def test_a_reply_is_read_alike_live_and_in_a_file(api):
    usage = Usage(input_tokens=900, output_tokens=50, cached_tokens=700)
    written = Reply("Wait.", calls=[ProposedCall("c", "count", "{}")], truncated=True, usage=usage)
    received = ReceivedReply(DIALECTS[api], lambda *_: None)
    received.add(b"".join(VENDORS[api].stream(written, "m")))
    live = received.reply()

    [kept] = read({"request": opening(api), "response": VENDORS[api].whole(written, "m")}).of(
        "model_response"
    )

    assert (live.usage, live.truncated) == (usage, True)
    assert (kept["usage"], kept["stop_reason"], kept["truncated"]) == (
        usage.model_dump(),
        live.stop_reason,
        True,
    )


@pytest.mark.parametrize("prompt_tokens", [9300, 100], ids=["within", "beside"])
def test_a_gateways_cached_tokens_are_counted_once(prompt_tokens):
    counts = {
        "prompt_tokens": prompt_tokens,
        "cache_read_input_tokens": 9000,
        "cache_creation_input_tokens": 200,
    }

    assert usage_in(counts) == Usage(input_tokens=9300, cached_tokens=9000, cache_write_tokens=200)
