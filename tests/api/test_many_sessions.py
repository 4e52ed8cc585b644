"""Importing many conversations, counting across them, and acting on them together."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from django.db import IntegrityError
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import Chat
from tests.support.replies import chat
from tests.support.runs import ANSWER, as_lines, user, weather
from tests.support.servers import wait_for
from tests.support.shapes import claude, claude_code, pydantic_ai, tool_result, tool_use
from tools_app.models import Session, TallySum

pytestmark = pytest.mark.postgres

GOOD, INVENTED = weather("Oslo"), weather("Rome", answer="It is 25 degrees.")
IGNORED = weather("Bern", "Error: down", "It is sunny and mild.")


def many(api, *records, tag=""):
    response = api.upload(f"sessions/import?many=true&tag={tag}", as_lines(*records))
    assert response.status_code == 201, response.text
    return response.json()


def ids_of(done):
    return [each["id"] for each in done["items"]]


def counted(api, query=""):
    overview = wait_for(lambda: not (found := api.ok(f"findings?{query}"))["not_yet_counted"] and found)
    return overview["sessions"], {each["code"]: each["sessions"] for each in overview["items"]}


def test_bad_lines_are_named_and_the_rest_are_kept(api):
    done = many(
        api, "{oops}", GOOD, "", {"messages": 7}, INVENTED, {"messages": [{"role": "wizard"}]}, '{"cut": '
    )

    assert [each["title"] for each in done["items"]] == ["How cold is Oslo?", "How cold is Rome?"]
    assert [each["message"].partition(":")[0] for each in done["problems"]] == [
        f"Line {n}" for n in (1, 4, 6, 7)
    ]


@pytest.mark.parametrize(
    "content",
    [[GOOD, INVENTED], [GOOD["messages"], INVENTED["messages"]], json.dumps([GOOD, INVENTED], indent=1)],
)
def test_a_list_of_conversations_is_read_too(api, content):
    assert api.upload("sessions/import?many=true", content).json()["count"] == 2


def test_a_file_with_nothing_to_keep_is_refused(api):
    assert "no transcript" in api.upload("sessions/import?many=true", {"name": "a tool"}).json()["message"]


def test_importing_again_doubles_nothing_and_tags_what_is_there(api):
    first = many(api, GOOD, GOOD, INVENTED, tag="One")
    again = many(api, INVENTED, GOOD, IGNORED, GOOD, tag="two")

    assert [(done["count"], done["added"]) for done in (first, again)] == [(3, 3), (4, 1)]
    assert [api.ok(f"sessions?{query}")["count"] for query in ("", "tag=one", "tag=two", "q=two")] == [
        4,
        3,
        4,
        4,
    ]


def test_two_imports_at_once_double_nothing(api):
    cities = [weather(f"Town {number}") for number in range(15)]
    with ThreadPoolExecutor(2) as tabs:
        first, second = tabs.map(lambda _: many(api, *cities), range(2))

    assert (ids_of(first), api.ok("sessions")["count"], counted(api)[0]) == (ids_of(second), 15, 15)


def test_a_single_import_is_always_new_and_is_known_afterwards(api):
    assert api.imported(GOOD).id != api.imported(GOOD).id
    assert many(api, GOOD)["added"] == 0


def test_a_log_of_interleaved_requests_is_sorted_into_conversations(api):
    bodies = [
        body | {"messages": body["messages"][:length]} for length in (1, 3, 4) for body in (GOOD, INVENTED)
    ]

    assert [Chat(api, key).read().last["text"] for key in ids_of(many(api, *bodies))] == [
        ANSWER,
        "It is 25 degrees.",
    ]


def test_a_sub_agent_in_a_file_of_its_own_is_linked(api, client, tmp_path):
    call = tool_use("t", "Task", {})
    files = {
        "agent.jsonl": [each | {"isSidechain": True, "agentId": "x"} for each in claude_code()],
        "main.jsonl": [
            *(claude("1", user("Ask.")), claude("2", call)),
            claude("3", tool_result("t", ANSWER), toolUseResult={"agentId": "x"}),
        ],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text(as_lines(*lines))

    with (tmp_path / "agent.jsonl").open() as agent, (tmp_path / "main.jsonl").open() as main:
        response = client.post("/sessions/import/", {"file": [agent, main]})

    sub_run = Session.objects.get(caller__isnull=False)
    assert (response.url, sub_run.caller_seq) == (sub_run.caller.get_absolute_url(), 4)


def test_the_overview_counts_problems_by_kind_and_tool_and_each_is_a_filter(api):
    _, invented, ignored = ids_of(many(api, GOOD, INVENTED, IGNORED, tag="batch"))
    api.imported(pydantic_ai())

    overview = api.ok("findings?tag=batch")

    assert (overview["sessions"], overview["with_problems"], overview["with_suspects"]) == (3, 0, 2)
    assert [(each["code"], each["level"], each["tools"]) for each in overview["items"]] == [
        ("ignored_error", "suspect", {"get_weather": 1}),
        ("ungrounded_answer", "suspect", {"get_weather": 1}),
    ]
    assert api.ok("findings")["tools"] == [
        {"name": "get_weather", "calls": 4, "errors": 1, "error_rate": 0.25, "median_ms": 500}
    ]
    for query, wanted in {
        "finding=ungrounded_answer": [invented],
        "finding=ignored_error:get_weather": [ignored],
        "finding=any": [ignored, invented],
        "failed=get_weather": [ignored],
        "outcome=tool_failed": [ignored],
        "finding=any&q=rome": [invented],
    }.items():
        assert (ids_of(api.ok(f"sessions?{query}")), counted(api, query)[0]) == (wanted, len(wanted))


def test_a_session_that_goes_on_is_counted_once_and_a_note_is_said_once(api):
    session = api.chat(api.mock("look", {"degrees": 4}))
    for _ in range(2):
        session.turn(chat(("look", {"user_id": 1})), chat(text="It is 25."))
        assert counted(api) == (1, {"ungrounded_answer": 1, "identity_in_arguments": 1})

    assert [each["level"] for each in session.findings()] == ["note", "suspect", "suspect"]
    assert api.ok("findings")["tools"][0]["calls"] == 2


def test_a_dismissed_finding_is_kept_but_not_counted_and_travels_with_its_session(api):
    session = api.imported(INVENTED)
    [finding] = session.findings()
    address = f"{session.path}/steps/{finding['seq']}/dismissed/{finding['code']}"
    session.change(verdict="good")

    assert [api.put(address).status_code for _ in range(2)] == [204, 204]
    assert api.put(f"{session.path}/steps/1/dismissed/ungrounded_answer").status_code == 404
    copy = api.imported(session.export("json"))
    assert ([each["dismissed"] for each in copy.findings()], copy.read()["verdict"]) == ([True], "good")
    assert counted(api, "verdict=good") == (2, {})
    api.delete(address)
    session.change(verdict=None)
    assert counted(api, "verdict=none") == (1, {"ungrounded_answer": 1})


def test_sessions_saved_under_older_rules_are_counted_in_the_background(api, workspace):
    many(api, *(weather(f"Town {number}", answer="It is 99.") for number in range(45)))

    def has_forgotten_the_sums():
        # A round of chores that began during the import may still be counting.
        with suppress(IntegrityError):
            return TallySum.objects.all().delete()

    wait_for(has_forgotten_the_sums)
    workspace.terms.filter(text__startswith="finding:").delete()
    workspace.sessions.update(tallied_rules=0)

    wait_for(lambda: not workspace.sessions.filter(tallied_rules=0).exists())

    assert counted(api, "finding=ungrounded_answer") == (45, {"ungrounded_answer": 45})


@settings(max_examples=6)
@given(
    st.lists(
        st.tuples(st.sampled_from(["import", "tag", "untag", "verdict", "delete"]), st.integers(0, 9)),
        min_size=8,
        max_size=12,
    )
)
def test_the_kept_sums_always_equal_a_count_from_scratch(api, changes):
    for change, number in changes:
        there = ids_of(api.ok("sessions"))
        if change == "import" or not there:
            api.imported([GOOD, INVENTED, IGNORED][number % 3])
        elif change == "tag":
            api.ok("sessions/tag", {"sessions": there[number % len(there) :], "tag": "x"})
        elif change == "delete":
            api.delete(f"sessions/{there[number % len(there)]}")
        else:
            Chat(api, there[number % len(there)]).change(
                **{"verdict": "bad"} if change == "verdict" else {"tags": []}
            )
        counted(api)

    for query in ("", "tag=x", "verdict=bad&finding=any"):
        assert api.ok(f"findings?{query}") == api.ok(f"findings?{query}&since=2001-01-01")
        assert counted(api, query)[0] == api.ok(f"sessions?{query}")["count"]


def test_an_export_of_several_comes_back_once(api):
    driven = api.demo()
    driven.turn(text="Weather in Seattle?")
    chosen = {"sessions": [driven.id, *ids_of(many(api, GOOD, INVENTED, tag="kept"))]}
    file = api.post("sessions/export", json=chosen).text

    assert api.upload("sessions/import?many=true", file).json()["added"] == 0
    assert api.post("sessions/delete", json=chosen).status_code == 204
    assert (counted(api), TallySum.objects.count()) == ((0, {}), 0)
    assert [api.upload("sessions/import?many=true", file).json()["added"] for _ in range(2)] == [3, 0]
    assert counted(api, "tag=kept") == (2, {"ungrounded_answer": 1})


def test_a_link_shows_its_own_sessions_only_until_it_is_revoked(api, client):
    good, invented, other = ids_of(many(api, GOOD, INVENTED, IGNORED))
    link = api.ok("links", {"sessions": [good, invented]})
    path = urlsplit(link["url"]).path

    assert ("Rome" in (listed := client.get(path).text), "Bern" in listed) == (True, False)
    assert [client.get(f"{path}{key}/steps/1/").status_code for key in (invented, other)] == [200, 404]
    assert "Dismiss" not in client.get(f"{path}{invented}/").text
    api.delete(f"sessions/{good}")
    assert [each["sessions"] for each in api.ok("links")["items"]] == [1]
    api.delete(f"links/{link['id']}")
    assert [client.get(each).status_code for each in (path, f"{path}{invented}/")] == [404, 404]


@pytest.mark.parametrize("route", ["sessions/tag", "sessions/export", "sessions/delete", "links"])
def test_someone_elses_session_cannot_be_ticked(api, outsider, route):
    theirs = outsider.sessions.create(is_listed=True)
    body = {"sessions": [str(theirs.id)]} | ({"tag": "x"} if route.endswith("tag") else {})

    assert api.post(route, json=body).status_code == 404
    assert outsider.sessions.get().tags == ""


def test_acting_on_every_page_is_refused_if_the_list_has_changed(api, client):
    many(api, GOOD, INVENTED, tag="batch")

    response = client.post(
        "/sessions/selection/", {"action": "delete", "query": "tag=batch", "matching": "1"}
    )

    assert (response.status_code, api.ok("sessions")["count"]) == (409, 2)


def test_conversations_that_share_a_calls_id_stay_apart(api):
    cut = GOOD | {"messages": GOOD["messages"][:2]}
    other = GOOD | {"messages": [user("And there?"), *GOOD["messages"][1:]]}

    assert many(api, cut, other)["count"] == 2


def test_next_from_a_session_that_was_deleted_leads_to_its_list(api, client):
    gone, _ = ids_of(many(api, GOOD, INVENTED, tag="batch"))
    api.delete(f"sessions/{gone}")

    assert client.get(f"/sessions/{gone}/review/next/?tag=batch").url == "/sessions/?tag=batch"


def test_a_confirmed_suspect_is_a_problem_that_is_counted_apart_and_travels(api):
    session, _ = (Chat(api, key) for key in ids_of(many(api, INVENTED, IGNORED)))
    [suspect] = session.findings()
    address = f"{session.path}/steps/{suspect['seq']}/%s/{suspect['code']}"

    for request in (
        api.put(address % "dismissed"),
        api.put(address % "confirmed"),
        api.delete(address % "dismissed"),
    ):
        request.raise_for_status()
    overview, copy = api.ok("findings"), api.imported(session.export("json"))

    assert (overview["with_problems"], overview["with_suspects"]) == (1, 1)
    assert [(each["level"], each["confirmed"], each["dismissed"]) for each in copy.findings()] == [
        ("problem", True, False)
    ]
    counts = [
        api.ok(f"sessions?finding={each}")["count"] for each in ("any", "problem", "suspect", suspect["code"])
    ]
    assert counts == [3, 2, 1, 2]
    api.delete(address % "confirmed")
    assert session.findings() == [suspect]


def test_what_the_log_proves_cannot_be_confirmed(api):
    session = api.imported(weather(content="[object Object]", answer="I cannot say."))
    [problem] = session.findings()

    assert api.put(f"{session.path}/steps/{problem['seq']}/confirmed/{problem['code']}").status_code == 422
