"""Claude Code's session files and its printed stream."""

import pytest

from tests.support.agent_logs import at, context_in, inputs, messages_in
from tests.support.runs import ANSWER, CITY, QUESTION, as_steps, codes_in, read, read_all, said, user
from tests.support.shapes import claude, claude_code, tool_result, tool_use
from tools_app.refusal import Refusal

TOOL = {"name": "get_weather", "description": "The weather.", "input_schema": CITY}


def request(key, system, *tools):
    shape = {"system": [{"type": "text", "text": system}], "tools": tools}
    return [
        {"type": "api-request-shape", "shapeHash": system, "shape": shape},
        {"type": "api-request", "id": key, "shapeHash": system, "params": {"model": "m", "max_tokens": 99}},
    ]


def attached(kind, rendered=None, **fields):
    shown = {"rendered": [{"content": rendered}]} if rendered else {}
    return {"type": "attachment", "attachment": {"type": kind, **fields}, **shown}


def with_usage(message, tokens_in, tokens_out=1):
    return message | {"usage": {"input_tokens": tokens_in, "output_tokens": tokens_out}}


def printed(message, parent=None, **fields):
    return {
        "type": message["role"],
        "message": message,
        "session_id": "s",
        "parent_tool_use_id": parent,
        **fields,
    }


def outputs(run):
    return [step["usage"]["output_tokens"] for step in run.of("model_response")]


def test_a_reply_has_the_prompt_and_tools_of_its_own_request():
    run = read(
        [
            claude("1", user(QUESTION)),
            *request("main", "Be brief.", TOOL),
            *request("side", "Write a title."),
            claude("2", tool_use("a", arguments={}), requestRef="main"),
        ]
    )

    setup = run.of("request")[0]["setup"]
    assert (setup["system"], setup["model"]["model"], setup["settings"]["max_tokens"]) == (
        "Be brief.",
        "m",
        99,
    )
    assert [step["ok"] for step in run.of("validation")] == [False]


def test_a_snapshot_of_the_prompt_serves_where_no_request_is_logged():
    snapshot = attached("prompt_snapshot", systemPrompt=["Be brief."], tools=[{"schema": TOOL}])
    lines = [claude("1", user(QUESTION)), snapshot, claude("2", tool_use("a", "loaded_later"))]

    setup = read(lines).of("request")[0]["setup"]

    assert (setup["system"], [tool["name"] for tool in setup["tools"]]) == ("Be brief.", ["get_weather"])
    assert "unknown_tool" not in codes_in(lines)


def test_bookkeeping_that_we_do_not_know_leaves_the_answers_checked():
    lines = [
        {"type": "new-in-a-later-release"},
        *claude_code()[:-1],
        claude("5", said("It is 9137 degrees.")),
    ]

    assert (read(lines)["notes"], codes_in(lines)) == ("", ["ungrounded_answer"])


@pytest.mark.parametrize(
    "added",
    [
        attached("date", "It will be 9137."),
        attached("file", content={"file": {"content": "It will be 9137."}}),
        claude("x", user("It will be 9137."), isMeta=True),
        claude("x", user("<system-reminder>It will be 9137.</system-reminder>")),
        claude("x", user("<bash-stdout>9137</bash-stdout>")),
        claude("x", said("It will be 9137.") | {"model": "<synthetic>"}),
    ],
)
def test_what_the_program_adds_is_context_that_an_answer_may_rest_on(added):
    lines = [*claude_code()[:-1], added, claude("5", said("It is 9137 degrees."))]

    run = read(lines)

    assert (messages_in(run), run["setup"]["system"], len(context_in(run))) == ([QUESTION], "", 1)
    assert codes_in(lines) == []


def test_only_a_command_that_asks_the_model_is_a_turn():
    local = "<command-name>/clear</command-name>\n<command-message>clear</command-message>"
    prompt = "<command-message>fix</command-message><command-name>/fix</command-name><command-args>a<b</command-args>"
    lines = [user(local), user(prompt), said("Fixed."), user(local)]

    run = read([claude(str(number), each) for number, each in enumerate(lines)])

    assert (messages_in(run), run.last["kind"]) == (["/fix a<b"], "final_answer")


def test_a_log_of_local_commands_alone_is_refused_as_that():
    with pytest.raises(Refusal, match="holds no message to a model"):
        read([claude("1", user("<command-name>/exit</command-name>"))])


ABSORBED = {
    "type": "queue-operation",
    "operation": "remove",
    "content": "And Rome?",
    "reason": "absorbed_mid_turn",
}
QUEUED = attached("queued_command", prompt="And Rome?")


@pytest.mark.parametrize(
    ("lines", "count"),
    [([ABSORBED], 1), ([QUEUED], 1), ([QUEUED, ABSORBED], 1), ([ABSORBED | {"reason": "cancelled"}], 0)],
)
def test_a_message_typed_during_a_turn_is_there_once(lines, count):
    run = read([*claude_code()[:-1], *lines, claude_code()[-1]])

    assert messages_in(run) == [QUESTION, *["And Rome?"] * count]


def test_a_shell_command_with_an_old_parent_rewinds_nothing():
    lines = [each | {"parentUuid": "0"} for each in claude_code()]

    run = read([*lines, claude("6", user("<bash-input>ls</bash-input>"), parentUuid="0")])

    assert (len(run.of("tool_call")), run["notes"]) == (1, "")


def test_a_compaction_is_no_turn():
    summary = claude("6", user("We looked at Oslo."), isCompactSummary=True)

    run = read([*claude_code(), summary, claude("7", user("And Rome?")), claude("8", said("Warm."))])

    assert (messages_in(run), context_in(run)) == ([QUESTION, "And Rome?"], ["We looked at Oslo."])
    assert (run.of("request")[-1]["history"], run.of("request")[-1]["messages"]) == ("compacted", 2)


@pytest.mark.parametrize(
    ("content", "fields", "error"),
    [
        ("The user doesn't want to proceed.", {}, "declined"),
        ("This command requires approval", {}, "denied"),
        ("It needs approval.", {"toolDenialKind": "user-rejected"}, "declined"),
    ],
)
def test_a_call_that_was_not_allowed_is_no_error_of_the_tool(content, fields, error):
    refused = claude("4", tool_result("a", content, is_error=True), **fields)

    assert read([*claude_code()[:4], refused]).errors == [error]


@pytest.mark.parametrize(
    ("opening", "mark"),
    [([{"type": "queue-operation", "timestamp": at(30)}], {}), ([], {"forkedFrom": {"sessionId": "p"}})],
)
def test_a_fork_counts_only_its_own_calls_and_tokens(opening, mark):
    copied = [each | mark for each in claude_code()[1:]]
    own = [claude("6", user("Again?"), 31), claude("7", with_usage(said("Still 4."), 70), 32)]

    run = read([*opening, *copied, *own, {"type": "cost-state", "totalCostUSD": 3}])

    assert (messages_in(run), run.of("tool_call"), inputs(run)) == (["Again?"], [], [70])
    assert ANSWER in context_in(run)[0]
    assert run.of("model_response")[0]["cost_usd"] is None


def test_the_cost_is_what_the_log_states_last():
    first, second = ({"type": "cost-state", "totalCostUSD": total} for total in (0.25, 1))
    more = [claude("6", user("Again?")), claude("7", said("Yes."))]

    run = read([*claude_code(), first, first, *more, second])

    assert [step["cost_usd"] for step in run.of("model_response")] == [None, 0.25, 0.75]


def test_a_summary_of_another_session_is_no_title():
    def titled(leaf):
        return read([{"type": "summary", "summary": "Weather", "leafUuid": leaf}, *claude_code()])["title"]

    assert (titled("5"), titled("elsewhere")) == ("Weather", QUESTION)


def test_a_stream_has_the_tokens_of_its_sums():
    report = {"agentId": "x", "content": ANSWER, "usage": {"input_tokens": 30, "output_tokens": 5}}
    lines = [
        printed(with_usage(tool_use("t", "Agent", {"prompt": QUESTION}), 10)),
        printed(user(QUESTION), "t"),
        printed(with_usage(tool_use("a", message_id="m2"), 20), "t"),
        printed(tool_result("a"), "t"),
        printed(tool_result("t", ANSWER), tool_use_result=report),
        printed(with_usage(said(ANSWER), 40)),
        {"type": "result", "total_cost_usd": 2, "usage": {"output_tokens": 50}}
        | {"modelUsage": {"m": {"inputTokens": 100, "outputTokens": 70}}},
    ]

    main, sub_run = map(as_steps, saved := read_all(lines))

    assert (sum(outputs(main)), sum(outputs(sub_run)), sub_run.last["text"]) == (50, 20, ANSWER)
    assert (main.of("model_response")[-1]["cost_usd"], list(saved[0].sub_runs)) == (2, ["t"])
    assert "only in sum" in main["notes"]


def test_a_stream_with_its_events_has_each_replys_tokens():
    delta = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 8}}
    lines = [printed(with_usage(said(ANSWER), 40)), {"type": "stream_event", "event": delta}]

    run = read([*lines, {"type": "result", "usage": {"output_tokens": 8}}])

    assert (outputs(run), run["notes"]) == ([8], "")


def test_a_stream_that_only_failed_shows_its_error():
    run = read([printed(said("API Error: 400"), is_api_error_message=True), {"type": "result", "usage": {}}])

    assert run.last["message"] == "API Error: 400"
