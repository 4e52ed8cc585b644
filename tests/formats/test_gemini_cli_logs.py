"""Gemini CLI's chat files."""

import pytest

from tests.support.agent_logs import at, context_in, gemini, gemini_chat, gemini_result, inputs, messages_in
from tests.support.runs import ANSWER, QUESTION, as_lines, assert_is_the_weather_run, codes_in, read

AGAIN = [
    gemini("8", "user", [{"text": "Again?"}], 8),
    gemini("9", "gemini", "Yes.", 9, model="m", tokens={"input": 5}),
]


def test_a_message_that_is_written_again_counts_once():
    run = read(as_lines(*gemini_chat(), {"$patch": {"updates": [{"id": "4", "content": []}]}}))

    assert_is_the_weather_run(run)
    first = run.of("model_response")[0]
    assert (inputs(run), first["reasoning"], run["title"]) == ([100, 120], "Hm\nCold?", QUESTION)
    assert [first["usage"][f"{name}_tokens"] for name in ("output", "cached", "reasoning")] == [10, 40, 3]


def test_the_older_single_object_is_read():
    lines = gemini_chat()
    messages = [gemini("1", "user", QUESTION), lines[6], lines[8], gemini("5", "info", "Saved.")]

    assert_is_the_weather_run(read({"sessionId": "s", "messages": [*messages, gemini("6", "user", "/quit")]}))


@pytest.mark.parametrize(("second", "requests"), [(1, 1), (4, 2)])
def test_calls_that_an_older_version_put_in_one_message_are_split_by_their_times(second, requests):
    keys = [f"get_weather-{(1_893_456_000 + each) * 1000}-ab" for each in (1, second)]
    calls = [{"id": key, "name": "get_weather", "args": {}, "timestamp": at(3)} for key in keys]

    run = read(
        {
            "sessionId": "s",
            "messages": [gemini("1", "user", QUESTION), gemini("2", "gemini", "", toolCalls=calls)],
        }
    )

    assert (len(run.of("request")), len(run.of("tool_call"))) == (requests, 2)


@pytest.mark.parametrize(
    ("response", "error"),
    [
        ({"output": "Output: No.\nExit Code: 3\nProcess Group PGID: 1"}, "tool_error"),
        ({"output": "Output: Yes.\nExit Code: 0\nSignal: (none)\nProcess Group PGID: 1"}, None),
        ({"error": "No such city."}, "tool_error"),
        ({"error": "[Operation Cancelled] Reason: User denied execution."}, "declined"),
    ],
)
def test_a_result_says_how_its_call_went(response, error):
    assert read(gemini_chat(response=response)).errors == [error]


def test_what_is_written_again_after_a_summary_counts_once():
    rewritten = [
        gemini("a", "user", [{"text": "<state_snapshot>We looked.</state_snapshot>"}]),
        gemini("b", "gemini", [{"text": "Understood."}]),
        gemini("c", "user", [{"text": QUESTION}]),
        gemini("d", "gemini", [{"functionCall": {"id": "a", "name": "get_weather"}}]),
        gemini("e", "user", [gemini_result()]),
        gemini("f", "gemini", [{"text": ANSWER}]),
    ]

    for change in ([*rewritten, {"$patch": {"removeIds": ["1", "2"]}}], [{"$set": {"messages": rewritten}}]):
        run = read([*gemini_chat(), *change, *AGAIN])

        assert (messages_in(run), inputs(run), run.errors) == ([QUESTION, "Again?"], [100, 120, 5], [None])
        assert [step.get("history") for step in run.of("request")] == [None, None, "compacted"]


def test_a_turn_that_was_rewound_is_left_out_and_named():
    run = read(as_lines(*gemini_chat(), *AGAIN, {"$rewindTo": "8"}))

    assert (messages_in(run), run["notes"]) == (
        [QUESTION],
        "Line 10 begins turns that were rewound. They are left out.",
    )


def test_files_that_a_message_names_are_context():
    parts = [{"text": text} for text in ("Read @a", "\n--- Content from referenced files ---", "\n4711")]

    run = read([gemini_chat()[0], gemini("1", "user", parts), AGAIN[1]])

    assert (messages_in(run), context_in(run)) == (
        ["Read @a"],
        ["--- Content from referenced files ---\n4711"],
    )


def test_what_comes_beside_a_result_is_no_turn():
    lines = gemini_chat()
    lines[7]["content"] = [gemini_result(), {"text": "The file."}]

    assert (messages_in(read(lines)), context_in(read(lines))[-1]) == ([QUESTION], "The file.")


def test_a_message_of_an_unknown_type_is_named_and_leaves_the_answers_checked():
    lines = [*gemini_chat()[:-1], gemini("x", "zork", "?"), gemini("4", "gemini", "It is 9137 degrees.")]

    assert read(lines)["notes"] == "Item 9 is of a type that we do not know, and is left out."
    assert codes_in(lines) == ["ungrounded_answer"]
