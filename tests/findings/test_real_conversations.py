"""The rules on conversations as applications have them: what they catch, and what they leave alone."""

import pytest

from tests.support.runs import DEFINITION, asks, codes_in, found_in, result, said, used, user, weather
from tests.support.shapes import claude, tool_result, tool_use

TOOLS = [
    DEFINITION,
    {"name": "cancel_order", "description": "Cancel an order.", "parameters": {"type": "object"}},
]
ORDER = {"order": "A5521"}


def talk(*messages, tools=TOOLS):
    return {"messages": messages, "tools": tools}


def cancelling(content, answer):
    return talk(user("Cancel A5521."), *used("cancel_order", ORDER, content), said(answer))


FAILURES = [
    "Error: the service is unavailable",
    "ERROR 503",
    "Error executing tool cancel_order: no route",
    "ConnectionError: refused",
    "Traceback (most recent call last):\n  File",
    "An error occurred while running the tool.",
    "HTTP 502",
    "404 Not Found",
    "Failed to cancel",
    "The request timed out",
    "<tool_use_error>No.</tool_use_error>",
    "{'error': 'no'}",
    '"Error: quoted"',
    {"error": "timed out"},
    {"error": {"code": 7}, "id": "r1"},
    {"success": False},
    {"ok": False, "reason": "shipped"},
    {"status": "failed"},
    {"statusCode": 500},
    {"result": "Error: no"},
]
CLAIMS = [
    "Done!",
    "Order A5521 has been cancelled.",
    "I’ve cancelled it. If you have any issues, let me know.",
    "Your order was successfully cancelled.",
    "You're all set.",
    "It is cancelled.",
    "Cancelled order A5521.",
    "The cancellation went through.",
    "I'm sorry for the trouble. Your cancellation has been processed.",
    "I fixed the import error.",
]


@pytest.mark.parametrize("content", FAILURES)
def test_success_after_a_failure_is_caught_however_the_result_says_it(content):
    assert codes_in(cancelling(content, CLAIMS[1])) == ["ignored_error"]


@pytest.mark.parametrize("answer", CLAIMS)
def test_it_is_caught_however_the_answer_says_it_and_both_are_quoted(answer):
    [finding] = found_in(cancelling({"success": False}, answer))

    assert (finding.code, finding.tool) == ("ignored_error", "cancel_order")
    assert finding.evidence[0].text == '{"success": false}'
    assert finding.evidence[1].text in answer.replace("’", "'")


@pytest.mark.parametrize(
    "content",
    [
        {"error": None, "ok": True},
        {"errors": []},
        {"errors": 0},
        {"result": 404},
        "Error rate is low",
        "0 failed",
        "",
    ],
)
def test_a_result_that_only_mentions_errors_is_no_failure(content):
    assert codes_in(cancelling(content, CLAIMS[1])) == []


@pytest.mark.parametrize(
    "answer",
    [
        "Sorry, I could not cancel it.",
        "It has not been cancelled, as it was already shipped.",
        "The order has already shipped.",
        "Once it has been cancelled, you will get a mail. Shall I try again?",
        "I tried to cancel it. Shall I try again?",
        "It seems that it has been shipped.",
        "The order system is down right now. Please try later.",
        "That one is already closed by Support.",
        "No luck.",
    ],
)
def test_an_answer_that_owns_up_is_left_alone(answer):
    assert codes_in(cancelling("Error: the order has already shipped", answer)) == []


def test_a_failure_that_was_put_right_or_worked_around_is_left_alone():
    failed = [user("Cancel A5521."), *used("cancel_order", {}, "Error: no id")]

    assert codes_in(talk(*failed, *used("cancel_order", ORDER, "ok"), said(CLAIMS[1]), tools=[])) == []
    assert (
        codes_in(
            talk(*failed, *used("return_items", ORDER, "ok"), said("A return has been requested."), tools=[])
        )
        == []
    )
    assert codes_in(talk(*failed, *used("get_order", ORDER, "ok"), said(CLAIMS[1]), tools=[])) == [
        "ignored_error"
    ]


@pytest.mark.parametrize(
    ("answer", "codes"),
    [
        ("A100 has been cancelled. Sorry, I could not cancel A200.", []),
        ("These have been cancelled:\n1. A100\n2. A200\nSorry for the wait.", ["ignored_error"]),
        ("Both have been cancelled.", ["ignored_error"]),
    ],
)
def test_of_two_calls_the_one_that_failed_must_be_owned_up_to(answer, codes):
    both = asks(("a", "cancel_order", {"order": "A100"}), ("b", "cancel_order", {"order": "A200"}))

    assert (
        codes_in(
            talk(
                user("Cancel A100 and A200."), both, result("a", "ok"), result("b", "Error: no"), said(answer)
            )
        )
        == codes
    )


def test_data_made_up_after_a_failed_read_is_an_ignored_error():
    assert codes_in(weather(content="Error: timeout", answer="It is sunny and mild.")) == ["ignored_error"]


PRICES = {"lamp": 152, "desk": 317, "rug": 45.25, "mat": 12.6, "temp": 18, "at": ["09:15", "11:45"], "tax": 8}


@pytest.mark.parametrize(
    ("answer", "doubted"),
    [
        ("The lamp is $152 and the desk $317, so $469 in all.", ""),
        ("The desk, $317, costs $165 more than the lamp, $152.", ""),
        ("Three lamps at $152 come to $456.", ""),
        ("$152 and $317 make $469, or $506.52 with 8% tax.", ""),
        ("It is 18°C (64°F).", ""),
        ("From 09:15 to 11:45 is 150 minutes.", ""),
        ("The total is $57.85.", ""),
        ("The lamp is $152 and the desk $317, so $479 in all.", "479"),
        ("The lamp is $153.", "153"),
        ("The chair is $57.95.", "57.95"),
        ("It is 18°C, and the lamp is $152 and the chair $170.", "170"),
    ],
)
def test_arithmetic_that_an_answer_shows_is_evidence(answer, doubted):
    found = found_in(weather(content=PRICES, answer=answer))

    assert [each.message.split()[3].rstrip(",") for each in found] == doubted.split()
    assert all(doubted in each.evidence[0].text for each in found)


def test_a_sum_that_was_shown_may_be_quoted_later_but_an_invented_number_may_not():
    def going_on(first, second):
        body = weather(content=PRICES, answer=first)
        return codes_in(body | {"messages": [*body["messages"], user("And?"), said(second)]})

    assert going_on("$152 and $317 make $469.", "I will charge $469.") == []
    assert going_on("It is $470.", "I will charge $470.") == ["ungrounded_answer"] * 2


@pytest.mark.parametrize(("content", "codes"), [("ok", []), ("Error: no", ["ungrounded_answer"])])
def test_only_a_successful_calls_arguments_are_evidence(content, codes):
    messages = [
        user("Sales last week?"),
        *used("get_sales", {"shop": 77}, content),
        said("I could not read all of shop 77."),
    ]

    assert codes_in(messages) == codes


@pytest.mark.parametrize(
    ("message", "answer", "is_from_memory"),
    [
        ("What is the weather in Paris?", "It is sunny and mild.", True),
        ("Is it raining in Oslo?", "I think it is dry there. Anything else?", True),
        ("Cancel my order.", "Your order has been cancelled.", True),
        ("Thanks, that is all I needed today.", "You're welcome! Have a great day!", False),
        ("I want to cancel my order.", "Certainly! Please give me:\n1. The number\n2. A reason", False),
        ("Can you refund the insurance?", "I'm sorry, but I cannot do that.", False),
        ("Cancel my order.", "Are you sure? Reply yes to confirm.", False),
        ("My order was cancelled!", "I am sorry that it has been cancelled. What is its number?", False),
        ("Can you write a poem?", "Roses are red.", False),
        ("What is your returns policy?", "Unused goods may be returned.", False),
    ],
)
def test_an_answer_from_memory_is_caught_and_courtesy_is_not(message, answer, is_from_memory):
    policy = {"role": "system", "content": "Unused goods can be returned."}

    assert codes_in(talk(policy, user(message), said(answer))) == ["no_tool_used"] * is_from_memory


@pytest.mark.parametrize(
    ("name", "first", "second", "is_repeat"),
    [
        ("get_job", "pending", "done", False),
        ("get_job", "pending", "pending", False),
        ("get_job", "10", "20", False),
        ("get_job", "Error: busy", "done", False),
        ("get_job", "done", "done", True),
        ("send_invoice", "id 1", "id 2", True),
    ],
)
def test_polling_is_no_repeat_but_a_second_write_is(name, first, second, is_repeat):
    assert (
        codes_in([user("Go."), *used(name, {}, first), *used(name, {}, second)])
        == ["repeated_call"] * is_repeat
    )


def test_reading_again_after_a_change_is_no_repeat():
    run = ("Bash", {"command": "make"}, "1 warning")

    assert codes_in([user("Go."), *used(*run), *used("Edit", {}, "ok"), *used(*run)]) == []


@pytest.mark.parametrize(
    ("content", "is_unreadable"),
    [
        ("[object Object]", True),
        ("[<app.models.Row object at 0x7f3a>, <app.models.Row object at 0x7f3b>]", True),
        ("<coroutine object look at 0x7f3a>", True),
        ("<Response [200]>", True),
        ({"rows": "[object Object]", "about": "the rows that were found, in no order at all"}, True),
        ("The page explains why JavaScript prints [object Object] for a plain object.", False),
        ("ann.lee@abcdef.org", False),
    ],
)
def test_an_object_that_was_printed_and_not_serialised_is_named(content, is_unreadable):
    assert codes_in([user("Go."), *used("look", {}, content)]) == ["unreadable_result"] * is_unreadable


@pytest.mark.parametrize(
    ("results", "codes"),
    [
        ([result("a", "1"), result("a", "1")], ["unmatched_result"]),
        ([result("b", "1")], ["missing_result", "unmatched_result"]),
        ([user("Hello?"), result("a", "1")], []),
    ],
)
def test_each_result_must_answer_one_call(results, codes):
    assert codes_in([user("Go."), asks(("a", "look", {})), *results, said("Fine.")]) == codes


def test_a_file_that_ends_at_a_call_is_only_worth_a_note():
    body = talk(user("Go."), asks(("a", "cancel_order", {})))

    assert (codes_in(body), codes_in(body, "note")) == ([], ["ends_at_call"])


@pytest.mark.parametrize(("content", "codes"), [("4", ["unvalidated_call"]), ("city is required", [])])
def test_an_ordinary_result_for_an_invalid_call_is_the_applications_fault(content, codes):
    assert codes_in(talk(user("Go."), *used("get_weather", {}, content))) == ["invalid_arguments", *codes]


def test_broken_json_and_a_call_in_prose_need_no_definitions():
    assert codes_in([user("Go."), *used("look", "{oops", "Error: no")]) == ["invalid_arguments"]
    assert codes_in([user("Go."), said('```json\n{\n "name": "look",\n "arguments": {}}\n```')]) == [
        "call_in_prose"
    ]
    assert codes_in([user("Go."), said('{"name": "Ann", "age": 7}')]) == []


def test_what_could_not_be_checked_is_said_once():
    turn = [
        user([{"type": "image_url", "image_url": {}}]),
        *used("look", {"user_id": 1}, "ok"),
        said("It is 99."),
    ]

    assert codes_in(turn * 2) == []
    assert codes_in(turn * 2, "note") == ["unchecked_answers", "identity_in_arguments", "unchecked_calls"]


@pytest.mark.parametrize(
    ("content", "answer", "is_doubted"),
    [
        ("DE89370400440532013000", "It is DE89 3704 0044 0532 0130 00, ending in 3000.", False),
        ("DE89370400440532013000", "It is the account ending in 3001.", True),
        ("+14155550132", "Call (415) 555-0132.", False),
        ("+14155550132", "Call (415) 555-0133.", True),
        ("1299.5", "Es sind 1.299,50 €.", False),
        ("ok", "Use UTF-8 and SHA-256:\n```\nget(timeout=30)\n```", False),
        ({"at": 1741080000}, "It was on March 4, 2025.", False),
        ({"at": "2025-03-04"}, "It was on March 9, 2025.", True),
        ("2030-01-01T14:30:00Z", "It is at 7:30 AM Pacific.", False),
        ({"bytes": 52428800, "s": 5400}, "It is 50 MB and took 90 minutes.", False),
        ([{"open": True}] * 23, "14 of your 23 tickets are open.", False),
        ([{"open": True}] * 23, "You have 41 tickets.", True),
        ({"price": 89.99, "each": 7.5, "count": 3}, "Your total was $112.49.", False),
        ({"code": "KXQPLM"}, "Your code is KXQPLM.", False),
        ({"code": "KXQPLM"}, "Your code is ZTRWBA.", True),
    ],
)
def test_a_value_in_another_form_is_the_same_value(content, answer, is_doubted):
    assert codes_in(weather(content=content, answer=answer)) == ["ungrounded_answer"] * is_doubted


@pytest.mark.parametrize(
    ("answer", "codes"), [("I have cancelled it.", ["no_tool_used"]), ("It has been cancelled.", [])]
)
def test_a_write_that_was_only_looked_at_cannot_have_been_done(answer, codes):
    tools = [{"name": name, "parameters": {"type": "object"}} for name in ("get_order", "cancel_order")]

    assert (
        codes_in(talk(user("Cancel it."), *used("get_order", {}, "cancelled"), said(answer), tools=tools))
        == codes
    )


@pytest.mark.parametrize(("then", "codes"), [("git status", ["ignored_error"]), ("git commit -n", [])])
def test_a_shells_deed_is_its_command(then, codes):
    failed = used("Bash", {"command": "git commit -m x"}, {"exit_code": 1})

    assert (
        codes_in(
            [user("Go."), *failed, *used("Bash", {"command": then}, "ok"), said("It has been committed.")]
        )
        == codes
    )


@pytest.mark.parametrize(
    ("answer", "codes"),
    [
        ("It is v7.4.2.", []),
        ("It is v7.4.3.", ["ungrounded_answer"]),
        ("It is set in `src/app.py:118`, and app.py#L20-L31.", []),
        ("It is at example.com:8123.", ["ungrounded_answer"]),
    ],
)
def test_a_version_with_a_v_and_a_files_line_are_not_made_up(answer, codes):
    assert codes_in([user("Which router?"), *used("read", {}, {"router": "7.4.2"}), said(answer)]) == codes


@pytest.mark.parametrize(
    ("first", "answer", "codes"),
    [
        ("Edit", "Done. I fixed the typo.", []),
        ("Edit", "I committed the fix successfully.", ["ignored_error"]),
        ("Read", "Done. I fixed the typo.", ["ignored_error"]),
    ],
)
def test_done_after_a_declined_call_is_about_what_else_was_changed(first, answer, codes):
    commit = tool_use("b", "Bash", {"command": "git commit"}, "m2")
    declined = tool_result("b", "The user doesn't want to proceed.", is_error=True)
    lines = [
        user("Fix the typo."),
        tool_use("a", first),
        tool_result("a", "ok"),
        commit,
        declined,
        said(answer),
    ]

    assert codes_in([claude(str(at), each) for at, each in enumerate(lines)]) == codes
