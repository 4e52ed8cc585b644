from tests.support.replies import chat

CASES = [
    {"when": {"id": 1, "filter": {"open": True}}, "result": "open one"},
    {"when": {"id": 1}, "result": {"any": "one"}},
    {"when": {"id": 2}, "error": "two is gone"},
]


def test_the_first_case_that_the_arguments_include_wins(api):
    tool = api.tool("find", implementation={"kind": "mock", "cases": CASES})
    asked = [
        {"id": 1, "filter": {"open": True, "page": 1}},
        {"id": 1, "filter": {"open": 1}},
        {"id": 2},
        {"id": True},
    ]

    done = api.chat(tool).turn(chat(*[("find", arguments) for arguments in asked]))

    assert [result["content"] for result in done.results[:2]] == ["open one", '{"any":"one"}']
    assert done.errors[2:] == ["tool_error", "tool_error"]
    assert "two is gone" in done.results[2]["content"]


def test_null_is_a_default_like_any_other(api):
    assert api.chat(api.mock("find", None)).turn(chat(("find", {}))).values == [None]


def test_a_delay_past_the_timeout_is_a_timeout(api):
    assert api.chat(api.mock("find", delay_ms=5000, timeout_s=0.05)).turn(chat(("find", {}))).errors == [
        "timeout"
    ]
