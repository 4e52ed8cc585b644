"""A page holds a window of a session's steps, and can get any other."""

import html
import json
import re

import pytest

from tests.support.long_runs import last_seq_of, long_turn
from tests.support.replies import chat
from tools_app.timeline.windows import STEPS_SHOWN

pytestmark = pytest.mark.postgres

MESSAGES = 400
LAST = last_seq_of(MESSAGES)


@pytest.fixture
def long(api):
    """Its 11th and 151st calls name a tool that was not offered."""
    return api.imported(long_turn(MESSAGES, wrong_calls={10, 150}))


def shown_steps(response):
    return [int(seq) for seq in re.findall(r'id="step-(\d+)"', response.text)]


def gaps(response):
    return [
        tuple(map(int, gap)) for gap in re.findall(r'data-first="(\d+)" data-last="(\d+)"', response.text)
    ]


@pytest.mark.parametrize("page", ["", "review/"])
@pytest.mark.parametrize("linked", ["", 1, 500, LAST - STEPS_SHOWN, LAST, LAST + 1])
def test_a_page_and_its_gaps_hold_every_step_once(client, long, page, linked):
    opened = client.get(f"/{long.path}/{page}", {"step": linked})
    steps, unfilled = shown_steps(opened), gaps(opened)
    assert len(steps) <= 2 * STEPS_SHOWN
    assert {LAST, min(linked or LAST, LAST)} <= set(steps)

    while unfilled:
        first, last = unfilled.pop()
        more = client.get(f"/{long.path}/steps/", {"first": first, "last": last, "at": (first + last) // 2})
        steps, unfilled = steps + shown_steps(more), unfilled + gaps(more)

    assert sorted(steps) == list(range(1, LAST + 1))


@pytest.mark.parametrize(
    "query", ["first=9&last=3", f"first={LAST + 1}", "first=0&last=0&at=x", "at=99999999"]
)
def test_a_gap_that_makes_no_sense_is_no_error(client, long, query):
    response = client.get(f"/{long.path}/steps/?{query}")

    assert response.status_code == 200
    assert all(1 <= seq <= LAST for seq in shown_steps(response))


def test_next_and_previous_problem_go_through_every_finding_and_wrap_around(client, long):
    seqs = sorted({finding["seq"] for finding in long.findings()})

    def problem(**side):
        return client.get(f"/{long.path}/problem/", side).json()["seq"]

    assert seqs[-1] - seqs[0] > 2 * STEPS_SHOWN
    assert [problem(after=seq) for seq in [0, *seqs]] == [*seqs, seqs[0]]
    assert [problem(before=seq) for seq in seqs] == [seqs[-1], *seqs[:-1]]


def test_a_late_request_shows_its_last_messages_and_downloads_whole(client, long):
    request = f"/{long.path}/steps/{LAST - 2}/"

    details, tab = (html.unescape(client.get(request, {"tab": tab}).text) for tab in ("details", "request"))
    body = json.loads(client.get(f"{request}curl/").text.partition("<<'JSON'\n")[2].removesuffix("\nJSON"))

    assert set(re.findall(r"call_\d+", details)) == {"call_198"}
    assert ("only its last messages" in tab, "call_198" in tab, "call_100" in tab) == (True, True, False)
    assert (len(body["messages"]), body["messages"][0]["content"]) == (
        MESSAGES - 1,
        "Find out why the build fails.",
    )
    assert client.get(f"/{long.path}/steps/1/curl/").status_code == 404
    assert client.get(f"/{long.path}/steps/{LAST + 9}/curl/").status_code == 404


def test_a_downloaded_request_is_masked(client, api):
    session = api.chat(api.mock("pay", parameters={"properties": {"card": {}}}, sensitive=["card"]))
    seq = session.turn(chat(("pay", {"card": "4000123412341234"}))).of("request")[-1]["seq"]

    command = client.get(f"/{session.path}/steps/{seq}/curl/").text

    assert ("card" in command, "4000123412341234" in command) == (True, False)


def test_compare_opens_at_the_first_difference(client, api, long):
    other = api.imported(long_turn(MESSAGES, wrong_calls={10}))

    page = client.get(f"/{long.path}/compare/", {"with": other.id}).text

    assert ("read_folder" in page, "src/part_150.py" in page, "src/part_10.py" in page) == (True, True, False)
