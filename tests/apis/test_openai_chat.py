"""The ways in which servers that imitate Chat Completions differ."""

import pytest

from tests.support.replies import chat, delta, fragment
from tests.support.service import as_events


@pytest.mark.parametrize(
    "fragments",
    [
        pytest.param(
            [
                fragment("echo", '{"n"', id="a"),
                fragment(arguments=":1}"),
                fragment("echo", '{"n":2}', id="b"),
            ],
            id="no index",
        ),
        pytest.param(
            [
                fragment("echo", '{"n":1}', index=0, id="a"),
                fragment("echo", "", index=0, id="b"),
                fragment("", '{"n":2}', index=0, id=""),
            ],
            id="always index 0",
        ),
        pytest.param(
            [fragment("echo", '{"n":1}', index=0, id=""), fragment("echo", '{"n":2}', index=0, id="")],
            id="index 0 and no ids",
        ),
        pytest.param(
            [fragment("echo", '{"n":1}', index=1, id="a"), fragment("echo", '{"n":2}', index=2, id="a")],
            id="one id for both",
        ),
        pytest.param(
            [
                fragment("echo", '{"n"', index=0, id="a"),
                fragment("echo", '{"n":2}', index=1, id="b"),
                fragment("echo", ":1}", index=0, id="a"),
            ],
            id="interleaved",
        ),
        pytest.param(
            [fragment("echo", {"n": 1}, index=0), fragment("echo", {"n": 2}, index=1)],
            id="objects for strings",
        ),
    ],
)
def test_fragments_make_two_calls_each_with_its_own_result(api, fragments):
    session = api.chat(api.tool("echo", source="def echo(n):\n    return n"))

    session.turn(as_events(*fragments, delta("stop")))

    assert session.sent_results() == ["1", "2"]


def test_an_id_reused_in_a_later_round_keeps_its_own_result(api):
    session = api.chat(api.tool("count"))

    session.turn(chat(("count", {}), ids=["same"]), chat(("count", {}), ids=["same"]))

    assert session.sent_results() == ['{"runs":1}', '{"runs":2}']


def test_empty_arguments_are_an_empty_object(api):
    done = api.chat(api.tool("count")).turn(chat(("count", "")))

    assert done.values == [{"runs": 1}]
    assert api.service.last["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(
    ("finish", "text", "code"),
    [("tool_calls", "Calling.", "no_call"), ("stop", "", "empty_reply"), ("length", "", "empty_reply")],
)
def test_a_reply_with_nothing_to_act_on_ends_the_turn_and_says_so(api, finish, text, code):
    session = api.chat()

    assert session.turn(chat(text=text, finish=finish)).last["error"] == code
    session.turn()
    assert all(message["content"] for message in api.service.last["messages"])


def test_a_call_written_as_text_is_not_run_and_gets_a_hint(api):
    session = api.chat(api.mock("act"))

    done = session.turn(chat(text='{"name": "act", "arguments": {}}'))

    assert (done.of("tool_call"), done.last["kind"]) == ([], "final_answer")
    assert "tool call written as text" in api.get(session.page + "pins/").text


def test_a_stream_is_complete_at_its_finish_reason(api):
    unterminated = b'data: {"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}'
    held_open = as_events(delta("stop", content="Hi"), api.service.gate())
    session = api.chat()

    assert [session.turn(answer).last["text"] for answer in (as_events(unterminated), held_open)] == [
        "Hi",
        "Hi",
    ]


def test_a_character_split_between_chunks_is_joined(api):
    halves = [delta(content=half) for half in ("\ud83d", "\ude00 \ud83d")]

    assert api.chat().turn(as_events(*halves, delta("stop"))).last["text"] == "😀 \ufffd"


@pytest.mark.parametrize(
    ("deltas", "sent_back"),
    [
        ([{"reasoning_content": "Hm"}, {"reasoning_content": "m."}], {"reasoning_content": "Hmm."}),
        (
            [
                {
                    "reasoning": "Hm",
                    "reasoning_details": [{"type": "reasoning.text", "text": "Hm", "index": 0}],
                },
                {
                    "reasoning": "m.",
                    "reasoning_details": [{"type": "reasoning.text", "text": "m.", "index": 0}],
                },
                {"reasoning_details": [{"type": "reasoning.text", "signature": "SIGNED", "index": 0}]},
            ],
            {
                "reasoning_details": [
                    {"type": "reasoning.text", "text": "Hmm.", "index": 0, "signature": "SIGNED"}
                ]
            },
        ),
        ([{"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}]}], {}),
    ],
)
def test_reasoning_is_shown_and_sent_back_as_it_came(api, deltas, sent_back):
    call = fragment("act", "{}", id="a", extra_content={"google": {"thought_signature": "G"}})

    done = api.chat(api.mock("act")).turn(
        as_events(*(delta(**each) for each in deltas), call, delta("tool_calls"))
    )

    message = api.service.last["messages"][1]
    assert done.of("model_response")[0]["reasoning"] == "Hmm."
    assert message.pop("tool_calls")[0]["extra_content"] == {"google": {"thought_signature": "G"}}
    assert message == {"role": "assistant", "content": None, **sent_back}
