"""Many cases at once, as people paste them and as spreadsheets save them."""

import pytest

from tools_app.refusal import Refusal
from tools_app.trials.files import case_lists

CLEAN = 'message,calls,answer_contains\n"Oslo, please",look,4\n"Two\nlines; Ærø",,\n'


async def read(source, is_csv=False):
    found = await case_lists.read(source, {}, is_csv)
    return [(case.message, [check.expected() for check in case.checks]) for case in found.cases]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        f"```csv\n{CLEAN}```",
        f"Our cases,,\n# Exported today\n\n{CLEAN}",
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        'sep=;\nMessage;Calls;Answer contains\nOslo, please;look;4\n"Two\nlines; Ærø";;\n;;\n',
        'Prompt;Expected tool;answer-contains;;\nOslo, please;look;4;;\n"Two\nlines; Ærø";;;;',
        '\n\nmessage\tcalls\tanswer_contains\nOslo, please\tlook\t4\n"Two\nlines; Ærø"\n'.encode("utf-16"),
        '"id","message", "calls","answer_contains"\n1, "Oslo, please", look , 4\n\n2,"Two\nlines; Ærø","",""',
    ],
)
async def test_every_way_of_saving_gives_the_same_cases(saved):
    assert await read(saved) == [
        ("Oslo, please", ["calls look", "the answer contains “4”"]),
        ("Two\nlines; Ærø", []),
    ]


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        ("Hello, you\n\n  Oslo; or Bergen, then  \n", ["Hello, you", "Oslo; or Bergen, then"]),
        ('"Oslo" is where?\nSay "hi"', ['"Oslo" is where?', 'Say "hi"']),
        ('"One, two"\n"Three\nfour"', ["One, two", "Three\nfour"]),
        ('message\nHello, you\n"Yes, you"', ["Hello, you", "Yes, you"]),
        ("Send a message, please\nHello", ["Send a message, please", "Hello"]),
        ("Question, what is the weather?\nHello, you", ["Question, what is the weather?", "Hello, you"]),
    ],
)
async def test_lines_are_messages(text, messages):
    assert [message for message, _ in await read(text)] == messages


async def test_each_column_makes_its_check():
    text = (
        "message,calls,arguments,calls,never_calls,in_order,answer_not_contains,answer_matches,max_rounds,no_problems,notes\n"
        'Go,look,"{""city"": ""Oslo""}",pay,wipe,"look, pay",sorry,^It,3,TRUE,mine\n'
        "Hi,none,,,,,,,,ignored_error,"
    )

    assert await read(text) == [
        (
            "Go",
            [
                'calls look with at least {"city":"Oslo"}',
                "calls pay",
                "never calls wipe",
                "calls look, then pay",
                "the answer does not contain “sorry”",
                "the answer matches ^It",
                "answers within 3 requests",
                "no problem is found",
            ],
        ),
        ("Hi", ["never calls a tool", "no “Error ignored”"]),
    ]
    assert (await case_lists.read(text, {})).ignored_columns == ["notes"]


@pytest.mark.parametrize(
    ("source", "told"),
    [
        (" \n", "no message"),
        ("message,calls\n", "no message"),
        ("message,calls\nHello, you,look", "Row 2 has more cells"),
        ("message,calls\nHi,\n,look", "Row 3: it has no message"),
        ('message,calls\n"Hello,look\nHi,pay', "not closed"),
        ("text,calls\nHello,look", "No column is named"),
        ("message,prompt\nHello,Hi", "Two columns"),
        ("Hello\tlook\nHi\tpay", "Row 1 has several columns"),
        ("message,max_rounds\nHi,many", "Row 2: max_rounds: Input should be"),
        ("message,answer_matches\nHi,(", "Row 2: .*regular expression"),
        ("message,calls,arguments\nHi,look,{city}", "Row 2: the arguments cannot be read"),
        ("message\nÆrø".encode("cp1252"), "Line 2 is not UTF-8"),
        (b"PK\x03\x04\x14\x00", "Save it as CSV"),
        ("Hello\n" * 501, "at most 500"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_what_is_unclear_is_refused_with_its_row(source, told):
    with pytest.raises(Refusal, match=told):
        await read(source)


async def test_a_csv_file_with_columns_and_no_header_is_not_taken_for_messages():
    with pytest.raises(Refusal, match="Put a first row"):
        await read(b"Hello,look\nHi,pay\n", is_csv=True)
