"""The logs of coding agents as they come: in several files, more than once, or of a kind that we do not read."""

import pytest

from tests.support.agent_logs import called, event, gemini_chat, meta, returned, rollout, typed, wrote
from tests.support.api import Chat
from tests.support.runs import ANSWER, QUESTION, as_lines, said, user
from tests.support.shapes import claude, claude_code, tool_result, tool_use
from tools_app.models import Note, Session, StoredSign

pytestmark = pytest.mark.postgres

ASKS = [claude("a", user("Ask.")), claude("b", tool_use("t", "Task", {"prompt": QUESTION}))]
REPORTED = claude("c", tool_result("t", ANSWER), toolUseResult={"agentId": "x"})
SIDE_CHAIN = [each | {"isSidechain": True, "agentId": "x"} for each in claude_code()]
SPAWNS = [meta("p"), typed("Ask."), called("t", "spawn_agent")]
STARTED = event(
    "item_completed", item={"type": "SubAgentActivity", "kind": "started", "id": "t", "agent_thread_id": "x"}
)
CHILD = rollout(meta("x", parent_thread_id="p"), typed(QUESTION), wrote(ANSWER), start=3)
FAMILIES = {
    "Claude Code": ([*ASKS, REPORTED], SIDE_CHAIN),
    "Claude Code, interrupted": (ASKS, SIDE_CHAIN),
    "Codex": (rollout(*SPAWNS, STARTED, returned("t")), CHILD),
    "Codex, older": (rollout(*SPAWNS, returned("t", '{"agent_id": "x"}')), CHILD),
    "Gemini CLI": (gemini_chat("p", agentId="x"), gemini_chat("x", "subagent")),
}


def upload(api, lines):
    return api.upload("sessions/import?many=true", as_lines(*lines))


def imported(api, lines):
    [item] = upload(api, lines).json()["items"]
    return Session.objects.get(id=item["id"])


def call_in(api, session):
    return Chat(api, str(session.id)).read().of("tool_call")[0]["seq"]


@pytest.mark.parametrize("order", [1, -1], ids=["caller first", "sub-agent first"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_sub_agent_is_linked_to_its_call_when_the_files_come_one_by_one(api, family, order):
    caller, sub_run = [imported(api, lines) for lines in FAMILIES[family][::order]][::order]

    assert list(Session.objects.exclude(caller=None).values_list("id", "caller", "caller_seq")) == [
        (sub_run.id, caller.id, call_in(api, caller))
    ]


def test_a_sub_agent_gains_its_call_when_the_callers_log_grows(api):
    caller, sub_run = imported(api, ASKS[:1]), imported(api, SIDE_CHAIN)
    assert (sub_run.caller_id, sub_run.caller_seq) == (caller.id, 0)

    imported(api, [*ASKS, REPORTED])

    sub_run.refresh_from_db()
    assert (sub_run.caller_id, sub_run.caller_seq) == (caller.id, call_in(api, caller))


def test_a_sub_agent_of_another_year_with_the_same_short_id_is_not_linked(api):
    imported(api, [*ASKS, REPORTED])

    assert imported(api, [as_lines(*SIDE_CHAIN).replace("2030", "2031")]).caller is None


def test_a_cost_that_comes_late_is_gained(api):
    session = imported(api, claude_code())

    imported(api, [*claude_code(), {"type": "cost-state", "totalCostUSD": 0.5}])

    assert Chat(api, str(session.id)).read()["totals"]["cost_usd"] == 0.5


def test_a_chat_of_gemini_cli_that_is_imported_after_each_line_is_one_session(api):
    lines = gemini_chat()

    [session] = {imported(api, lines[:end]) for end in range(3, len(lines) + 1)}

    assert Chat(api, str(session.id)).read().last["text"] == ANSWER


class TestASessionOfAnEarlierReader:
    @pytest.fixture(params=["", "kept"], ids=["released", "with its key"])
    def session(self, api, request):
        """It lacks the context that is read now, and has a command as a turn."""
        session = imported(api, [claude("0", user("/clear")), *claude_code(), claude("6", user("Thanks"), 7)])
        StoredSign.objects.all().delete()
        Session.objects.update(source_key=request.param and session.source_key)
        Note.objects.create(
            session=session, seq=1, text="Line 2: a line was not understood, and is left out: {}"
        )
        Note.objects.create(session=session, seq=call_in(api, session), text="Mine")
        return session

    def today(self, *more):
        first, question, *rest = claude_code()
        return [first, question, claude("x", user("In Celsius."), isMeta=True), *rest, *more]

    def test_is_read_again_and_keeps_its_review(self, api, session):
        sub_run = imported(api, [each | {"sessionId": "other"} for each in SIDE_CHAIN[:2]])
        Session.objects.filter(id=sub_run.id).update(caller=session, caller_seq=call_in(api, session))
        lines = self.today(claude("6", user("Thanks"), 7), claude("7", said("Welcome."), 8))

        reports = [upload(api, lines).json() for _ in range(2)]

        now, call = Chat(api, str(session.id)).read(), call_in(api, session)
        assert [(each["added"], each["extended"]) for each in reports] == [(0, 1), (0, 0)]
        assert (len(now.of("context")), now.last["text"], now["notes"]) == (
            1,
            "Welcome.",
            {str(call): "Mine"},
        )
        assert Session.objects.get(id=sub_run.id).caller_seq == call

    def test_stays_as_it_is_if_the_file_holds_less(self, api, session):
        assert imported(api, self.today()[:-1]).last_seq == session.last_seq

    def test_is_not_taken_for_a_conversation_with_other_replies(self, api, session):
        assert imported(api, [*self.today()[:-1], claude("5", said("Cold."), 6)]) != session


@pytest.mark.parametrize(
    "lines",
    [
        [{"event": "start", "n": number} for number in range(300)],
        [
            {"role": "user", "message": {"content": "Hi"}},
            {"role": "assistant", "message": {"content": "Hello"}},
        ],
        [{"role": "user", "text": "Hi"}, {"role": "assistant", "text": "Hello"}],
        [{"messages": [user("Hi"), {"role": "assistant", "body": "Hello"}]}] * 3,
        [{"type": "user", "uuid": "1", "message": {"role": "user", "parts": [{"text": "Hi"}]}}] * 2,
    ],
)
def test_a_format_that_we_do_not_know_gets_one_refusal_that_names_those_we_do(api, lines):
    for response in (upload(api, lines), api.upload("sessions/import", as_lines(*lines))):
        assert (response.status_code, response.json()["message"].count("no transcript")) == (422, 1)
        assert "Claude Code, Codex or Gemini CLI" in response.json()["message"]
    assert not Session.objects.exists()


@pytest.mark.parametrize(
    ("first", "folder"),
    [
        ({"type": "thread.started", "thread_id": "t"}, ".codex"),
        ({"type": "init", "session_id": "s", "model": "m"}, ".gemini"),
    ],
)
def test_an_agents_output_is_refused_with_where_its_log_is(api, first, folder):
    assert folder in upload(api, [first, user("Hi")]).json()["message"]
