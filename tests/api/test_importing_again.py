"""A conversation that comes again, longer, shorter or with someone else's review, is one session."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.api import Chat
from tests.support.replies import chat
from tests.support.runs import ANSWER, QUESTION, as_lines, asks, result, said, user, weather
from tests.support.shapes import claude, claude_code, codex, tool_result, tool_use
from tools_app import limits
from tools_app.models import Session, StoredSign

pytestmark = pytest.mark.postgres

HELLO = [user("hi"), said("Hello!")]
REFUND, TRACK = ([*HELLO, user(text), said("Done.")] for text in ("Refund it.", "Track it."))
IN_BLOCKS = [
    claude("1", user(QUESTION)),
    claude("2", said("Let me look.") | {"id": "m1"}, 1),
    claude("3", tool_use("a"), 2),
    claude("4", tool_result("a"), 3),
    claude("5", tool_use("b"), 4),
    claude("6", tool_result("b"), 5),
    claude("7", said("It is") | {"id": "m2"}, 6),
    claude("8", said("cold.") | {"id": "m2"}, 7),
]
REQUESTS = [
    {
        "request": weather() | {"messages": weather()["messages"][:at]},
        "response": {"choices": [{"message": reply}]},
    }
    for at, reply in enumerate(weather()["messages"])
    if at % 2
]


def many(api, *records):
    response = api.upload("sessions/import?many=true", as_lines(*records))
    assert response.status_code == 201, response.text
    return response.json()


def one(api, *records):
    [item] = many(api, *records)["items"]
    return Chat(api, item["id"])


def body(messages, **fields):
    return {"messages": messages, **fields}


def gist(session):
    names = ("kind", "text", "name", "content", "error", "usage")
    return [[step.get(name) for name in names] for step in session.read()["steps"]]


def note(session, seq, text):
    assert session.api.put(f"{session.path}/steps/{seq}/note", json={"text": text}).is_success


def count(api, query=""):
    return api.ok(f"sessions?{query}")["count"]


@pytest.mark.parametrize(
    ("lines", "first"),
    [(claude_code(), 2), (IN_BLOCKS, 1), (codex(), 3), (REQUESTS, 1), (weather()["messages"] + REFUND, 2)],
    ids=["claude", "blocks", "codex", "requests", "messages"],
)
def test_a_log_that_is_imported_after_each_line_ends_as_if_it_came_whole(api, lines, first):
    ends = range(first, len(lines) + 1)

    [key] = {one(api, *lines[:end]).id for end in [*ends, *ends]}

    assert count(api) == 1
    assert gist(Chat(api, key)) == gist(api.imported(as_lines(*lines)))


def test_usage_is_gained_when_it_comes_late_and_kept_when_a_later_file_lacks_it(api):
    def exchange(messages, **fields):
        return {
            "request": body(messages[:-1]),
            "response": {"choices": [{"message": messages[-1]}], **fields},
        }

    usage = {"prompt_tokens": 7, "completion_tokens": 2}
    files = [exchange(HELLO), exchange(HELLO, usage=usage), exchange(REFUND)]

    [key] = {one(api, file).id for file in files}

    first, second = Chat(api, key).read().of("model_response")
    assert (first["usage"]["input_tokens"], second["text"]) == (7, "Done.")


def test_a_grown_session_keeps_its_review_and_is_searched_and_counted_anew(api):
    messages = weather(answer="It is 25 degrees.")["messages"]
    session = one(api, weather() | {"messages": messages[:2]})
    session.change(verdict="bad", tags=["mine"], title="Named")
    note(session, 1, "First")
    note(session, session.read().last["seq"], "Cut off")

    done = many(api, weather() | {"messages": messages})

    now = session.read()
    assert (done["added"], done["extended"], done["problems"]) == (0, 1, [])
    assert (now["verdict"], now["tags"], now["title"]) == ("bad", ["mine"], "Named")
    assert (list(now["notes"].values()), now.errors) == (["First", "Cut off"], [None])
    assert count(api, "q=25&finding=ungrounded_answer&tag=mine") == 1


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ([body(REFUND)], [body(TRACK)]),
        ([body(HELLO[:1])], [body(REFUND)]),
        ([body(REFUND)], [body(HELLO[:1])]),
        ([body(HELLO, system="Shop A")], [body(REFUND, system="Shop B")]),
        ([body(HELLO[:1], system="Shop A")], [body(HELLO[:1], system="Shop B")]),
        ([body(HELLO, model="a")], [body(REFUND, model="b")]),
        ([body(HELLO)], [body(REFUND), body(TRACK)]),
        ([body(REFUND), body(TRACK)], [body(HELLO)]),
    ],
)
def test_conversations_that_only_begin_alike_stay_apart(api, earlier, later):
    many(api, *earlier)

    assert [many(api, *later)["added"] for _ in range(2)] == [len(later), 0]


@pytest.mark.parametrize("change", [{"sessionId": "other"}, {"timestamp": "2030-02-02T00:00:00Z"}])
def test_a_log_with_another_id_or_other_times_is_another_conversation(api, change):
    short = one(api, claude("1", HELLO[0]), claude("2", HELLO[1]))

    assert one(api, *(claude(str(at), each) | change for at, each in enumerate(REFUND))).id != short.id


def test_a_session_that_the_file_still_holds_is_not_taken_by_a_longer_one(api):
    short = one(api, body(HELLO))

    done = many(api, body(REFUND), body(HELLO))

    assert (done["added"], done["items"][1]["id"], len(gist(short))) == (1, short.id, 4)


def test_a_session_that_went_on_here_is_left_as_it_is(api):
    session = one(api, body(HELLO))
    session.turn(text="Weather in Seattle?")
    before = gist(session)

    assert one(api, body(REFUND)).id != session.id
    assert (one(api, body(HELLO)).id, gist(session)) == (session.id, before)


def test_what_an_earlier_release_imported_grows_too_and_gets_its_own_date(api, workspace):
    session = one(api, *claude_code()[:4])
    StoredSign.objects.all().delete()
    StoredSign.objects.create(session_id=session.id, digest=0)
    workspace.sessions.update(created=datetime(2031, 5, 5, tzinfo=UTC), source_key="")

    assert (one(api, *claude_code()).id, session.read().last["text"]) == (session.id, ANSWER)
    assert count(api, "q=oslo&until=2030-01-02") == 1


def test_an_import_is_dated_by_its_own_times(api):
    one(api, *claude_code())
    one(api, body(HELLO))

    assert [count(api, f"{words}since=2030-01-01&until=2030-01-01") for words in ("", "q=oslo&")] == [1, 1]


def colleagues(api, lines, review):
    """Someone else's export of their own import of a log."""
    theirs = one(api, *lines)
    review(theirs)
    file = theirs.export("json")
    api.delete(theirs.path)
    return file


@pytest.mark.parametrize("lines", [[weather(answer="It is 25.")], claude_code()], ids=["untimed", "timed"])
def test_a_colleagues_review_joins_yours_once_and_a_clash_is_named(api, lines):
    def review(session):
        session.change(verdict="bad", tags=["theirs"])
        note(session, 2, "Wrong tool")
        note(session, 3, "Slow")

    file, mine = colleagues(api, lines, review), one(api, *lines)
    mine.change(verdict="good", tags=["mine"])
    note(mine, 2, "Fine")

    first, again = (many(api, file) for _ in range(2))

    now = mine.read()
    assert (count(api), now["verdict"], now["tags"]) == (1, "good", ["mine", "theirs"])
    assert ("“bad”" in now["notes"].pop("1"), now["notes"]) == (
        True,
        {"2": "Fine\n\nWrong tool", "3": "Slow"},
    )
    verdicts, notes = (each["message"] for each in first["problems"])
    assert QUESTION in verdicts
    assert ("verdicts clash" in verdicts, "step 2" in notes) == (True, True)
    assert again["problems"] == first["problems"][:1]


def test_a_review_that_comes_back_does_not_report_your_own_verdict_as_a_copys(api):
    def review(session):
        session.change(verdict="bad")
        note(session, 1, "An imported copy of this session has the verdict “good”.\n\nSee step 2.")

    lines = [weather()]
    file, mine = colleagues(api, lines, review), one(api, *lines)
    mine.change(verdict="good")

    many(api, file)

    assert mine.read()["notes"] == {
        "1": "An imported copy of this session has the verdict “bad”.\n\nSee step 2."
    }


def test_a_colleagues_verdict_title_and_dismissal_fill_what_you_left_open(api):
    def review(session):
        [finding] = session.findings()
        api.put(f"{session.path}/steps/{finding['seq']}/dismissed/{finding['code']}")
        session.change(verdict="good", title="Rounding")

    lines = [weather(answer="It is 25.")]
    file, mine = colleagues(api, lines, review), one(api, *lines)

    assert many(api, file)["problems"] == []
    assert (mine.read()["title"], count(api, "verdict=good"), count(api, "finding=any")) == ("Rounding", 1, 0)


def test_a_note_that_has_no_room_for_the_files_is_left_whole(api):
    file = colleagues(api, [body(HELLO)], lambda session: note(session, 1, "Theirs"))
    note(mine := one(api, body(HELLO)), 1, full := "x" * limits.NOTE_CHARS)

    assert "no room" in many(api, file)["problems"][0]["message"]
    assert mine.read()["notes"] == {"1": full}


def test_a_colleagues_masked_copy_extends_yours_and_hides_nothing_of_it(api):
    api.mock("pay", sensitive=["card"])
    key, card = "call_Qm81xTzLw0PaYv3K", "4000123412341234"
    messages = [
        user(f"Pay with {card}."),
        asks((key, "pay", {"card": card})),
        result(key, "ok"),
        said("Paid."),
    ]
    file = colleagues(api, [body(messages + REFUND)], lambda session: note(session, 1, f"Card {card}"))
    note(mine := one(api, body(messages)), 1, f"Card {card}")

    done = many(api, file)

    assert (card in file, done["extended"], done["problems"]) == (False, 1, [])
    assert mine.read().last["text"] == "Done."
    assert card in Session.objects.get().log()[1].text


def test_exports_that_may_differ_under_their_masks_stay_apart(api):
    api.mock("pay", sensitive=["card"])
    logs = [
        [user("Pay."), asks(("a", "pay", {"card": card})), result("a", "ok")]
        for card in ("40001111", "40002222")
    ]
    files = [colleagues(api, [body(messages)], lambda _: None) for messages in logs]

    assert [many(api, file)["added"] for file in files * 2] == [1, 1, 0, 0]


def test_a_later_export_extends_an_earlier_one_but_a_rerun_does_not(api):
    session = api.chat(api.mock("look"))
    session.turn(chat(("look", {})))
    early = session.export("json")
    rerun = session.fork(session.read().last)
    rerun.turn(text="Another way.")
    session.turn(text="And on.")
    files, steps = [rerun.export("json"), session.export("json")], session.read().of("request")
    wire = session.wire(steps[-1])
    api.post("sessions/delete", json={"sessions": [session.id, rerun.id]})
    copy = one(api, early)

    assert [one(api, file).id == copy.id for file in [*files, early]] == [False, True, True]
    assert copy.wire(steps[-1]) == wire


def test_a_file_cannot_leave_a_call_open_in_a_session_that_was_made_here(api, workspace):
    session = api.chat(api.mock("pay", effect="write"))
    last = session.turn().last["seq"]
    session.turn(chat(("pay", {})), text="Pay.")
    file = json.loads(session.export("json"))
    workspace.sessions.get(id=session.id).steps.filter(seq__gt=last).delete()
    workspace.sessions.filter(id=session.id).update(last_seq=last, turns=1, status="idle")

    assert one(api, file).id == session.id
    assert (session.read()["pending"], session.read().errors) == ([], ["interrupted"])
