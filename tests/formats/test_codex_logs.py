"""Codex's rollout files."""

import pytest

from tests.support.agent_logs import (
    at,
    called,
    context_in,
    counted,
    event,
    inputs,
    line,
    messages_in,
    meta,
    returned,
    rollout,
    typed,
    wrote,
)
from tests.support.runs import ANSWER, DEFINITION, QUESTION, codes_in, read
from tests.support.shapes import codex

TOOLS = line("response_item", type="additional_tools", tools=[{"type": "function", **DEFINITION}])
TURN = [typed(QUESTION), called(), returned(), wrote(ANSWER)]


def recorded(tokens):
    return line("token_usage_record", usage={"input_tokens": tokens})


def test_context_is_no_turn_and_no_part_of_the_prompt():
    run = read(codex())

    assert (run["setup"]["system"], context_in(run)) == (
        "Be brief.",
        ["<environment_context>/home</environment_context>"],
    )
    assert (inputs(run), run["setup"]["settings"]["reasoning_effort"]) == ([50, None], "high")


@pytest.mark.parametrize(
    "text",
    [
        f"# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\n{QUESTION}\n",
        f"Message Type: NEW_TASK\nTask name: /root/a\nPayload:\n\n{QUESTION}",
    ],
)
def test_a_heading_before_the_question_is_no_title(text):
    assert read([meta(), typed(text), wrote(ANSWER)])["title"] == QUESTION


def test_instructions_that_an_item_repeats_are_there_once_and_tools_are_read():
    repeated = line("response_item", type="message", role="developer", content="Be brief.")
    lines = [meta(base_instructions={"text": "Be brief."}), TOOLS, repeated, line("world_state"), *TURN]

    run = read(lines)

    assert (run["setup"]["system"], run["notes"]) == ("Be brief.", "")
    assert [step["ok"] for step in run.of("validation")] == [True]
    assert "unknown_tool" in codes_in([*lines, called("b", "nothing")])


def test_tools_that_a_search_loaded_are_not_taken_for_all():
    search = {"call_id": "s", "execution": "client"}
    found = [
        line("response_item", type="tool_search_call", arguments={}, **search),
        line("response_item", type="tool_search_output", tools=TOOLS["payload"]["tools"], **search),
    ]

    assert codes_in([meta(), typed(QUESTION), *found, called("b", "shell"), returned("b")]) == []


@pytest.mark.parametrize(
    "lines",
    [
        [counted(10, 10), called(), returned(), counted(20, 30), wrote(ANSWER)],
        [called(), counted(10, 10), returned(), counted(10, 10), wrote(ANSWER), counted(20, 30)],
        [called(), recorded(10), returned(), counted(10, 10), wrote(ANSWER), recorded(20), counted(20, 30)],
        [wrote("Wait."), counted(10, 10), wrote(ANSWER), counted(20, 30)],
    ],
    ids=["before the items", "sent again", "with records", "two replies in a row"],
)
def test_each_reply_has_its_own_tokens(lines):
    assert inputs(read([meta(), typed(QUESTION), *lines])) == [10, 20]


def test_a_compaction_stays_in_its_session_and_its_request_is_counted():
    summary = line("compacted", message="We looked.", replacement_history=[TURN[0]["payload"], {}])
    lines = [meta(), *TURN, counted(10, 10), counted(20, 30), summary, counted(0, 30)]

    run = read([*lines, typed("Again?"), wrote("Yes."), counted(5, 35)])

    assert (inputs(run), messages_in(run)) == ([None, 10, 20, 5], [QUESTION, "Again?"])
    assert (run.of("request")[-1]["history"], context_in(run)) == ("compacted", ["We looked."])


def test_a_turn_that_was_rolled_back_is_left_out_and_named():
    undone = [
        typed("Oops"),
        typed("<turn_aborted>x</turn_aborted>"),
        called("b"),
        event("thread_rolled_back", num_turns=1),
    ]

    run = read([meta(), *TURN, *undone, typed("Thanks")])

    assert (messages_in(run), len(run.of("tool_call"))) == ([QUESTION, "Thanks"], 1)
    assert "Item 6 begins turns that were rewound" in run["notes"]


def uuid7(time):
    return f"{time:08}-0000-7000-8000-000000000000"


@pytest.mark.parametrize(
    ("fields", "began", "turn_ids"),
    [({"subagent_history_start_ordinal": 9}, 0, "ab"), ({}, 9, "ab"), ({}, 0, [uuid7(1), uuid7(3)])],
    ids=["by ordinal", "by time", "by turn id"],
)
def test_a_fork_counts_only_its_own_calls_and_tokens(fields, began, turn_ids):
    first, second = (event("task_started", turn_id=key) for key in turn_ids)
    copied = [meta("parent"), first, *TURN, counted(10, 10), event("turn_aborted")]
    head = meta(uuid7(2), forked_from_id="parent", **fields) | {"timestamp": at(began)}
    lines = rollout(head, *copied, second, typed("Again?"), wrote("Still 4."), counted(20, 30))

    run = read([each | {"ordinal": number} for number, each in enumerate(lines)])

    assert (messages_in(run), run.of("tool_call"), inputs(run)) == (["Again?"], [], [20])
    assert ANSWER in context_in(run)[0]


@pytest.mark.parametrize("also", [[], [event("error", message="Too long.")]])
def test_a_failed_turn_has_its_error_once(also):
    ended = event("task_complete", error={"message": '{"error": {"message": "Too long."}}'})

    run = read([meta(), typed(QUESTION), *also, ended])

    assert (len(run.of("request")), run.last["message"]) == (1, "Too long.")


@pytest.mark.parametrize(("code", "started", "error"), [(3, 2, "tool_error"), (0, 2, None), (3, 0, None)])
def test_a_script_fails_with_its_own_command_even_if_it_prints_no_code(code, started, error):
    item = {"type": "CommandExecution", "id": "exec-1", "exit_code": code}
    ran = event("item_completed", item=item, started_at_ms=(1_893_456_000 + started) * 1000)

    assert read(
        rollout(meta(), typed(QUESTION), called(name="exec"), ran, returned(output="No."))
    ).errors == [error]


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ("failed in sandbox: exit code: 1", "tool_error"),
        ("patch rejected by user", "declined"),
        ({"content": "No.", "success": False}, "tool_error"),
    ],
)
def test_a_result_says_how_its_call_went(output, error):
    assert read(codex(output)).errors == [error]


def test_a_result_that_comes_after_the_interruption_is_the_only_one():
    run = read([meta(), typed(QUESTION), called(), event("turn_aborted"), returned(output="aborted by user")])

    assert (run.errors, run.of("stray_result")) == (["cancelled"], [])
