import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.replies import chat
from tests.support.service import as_json
from tools_app import limits
from tools_app.timeline.waterfall import waterfalls

pytestmark = pytest.mark.postgres

TODAY = datetime.now(UTC).date()


@pytest.fixture
def sessions(api):
    weather = api.chat(api.mock("look", {"sky": "light\ndrizzle"}), title="weather", tags=["Week 2", "bug"])
    weather.turn(chat(("look", {"city": "Tromsø"})), text="Café weather, 100%? 東京の天気")
    broken = api.chat(api="anthropic", title="broken")
    broken.turn(as_json({"error": {"message": "Bad key"}}, 401), text="The weather?")
    api.put(f"{broken.path}/steps/1/note", json={"text": "Seen in production"})


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ({"q": "WEATHER"}, ["broken", "weather"]),
        ({"q": "cafe drizzle"}, ["weather"]),
        ({"q": "weather troms"}, ["weather"]),
        ({"q": "東京"}, ["weather"]),
        ({"q": "production"}, ["broken"]),
        ({"q": "cafe production"}, []),
        ({"tool": "look"}, ["weather"]),
        ({"model": "anthropic"}, ["broken"]),
        ({"outcome": "error"}, ["broken"]),
        ({"outcome": "answered", "tag": "week 2"}, ["weather"]),
        ({"since": TODAY, "q": "key"}, ["broken"]),
        ({"until": TODAY - timedelta(days=1)}, []),
    ],
)
def test_sessions_are_found_by_text_and_filters(api, client, sessions, query, titles):
    found = api.get("sessions", params=query).json()

    assert ([item["title"] for item in found["items"]], found["count"]) == (titles, len(titles))
    assert [str(session) for session in client.get("/sessions/", query).context["page"].items] == titles


@pytest.mark.parametrize("query", [{}, {"q": "zebra crossing"}, {"outcome": "answered"}])
def test_a_longer_list_takes_no_more_queries_but_to_read_what_matched(
    api, client, django_assert_num_queries, query
):
    def add_session():
        api.chat().turn(text="Zebra crossing")
        return len(client.get("/sessions/", query).context["page"].items)

    add_session()
    with CaptureQueriesContext(connection) as for_one:
        client.get("/sessions/", query)
    count = len(for_one)

    assert [add_session() for _ in range(3)] == [2, 3, 4]
    with django_assert_num_queries(count + (3 * 2 if "q" in query else 0)):
        client.get("/sessions/", query)


def test_search_follows_later_turns_and_a_removed_tag(api):
    session = api.chat(tags=["old"])
    session.turn()
    assert api.ok("sessions?tag=old")["count"] == 1

    session.turn(text="Zebra")
    assert api.ok("sessions?q=zebra")["count"] == 1
    session.change(tags=[])

    assert (api.ok("sessions?tag=old")["count"], api.ok("sessions?q=zebra")["count"]) == (0, 1)


def test_the_audit_ties_each_write_together_once_and_its_cells_stay_text(api, client):
    tool = api.tool("pay", effect="write", roles=["boss"], sensitive=["card"])
    session = api.chat(tool, api.mock("look"), identity={"user": "@ann"})
    session.turn(chat(("pay", {}), ("look", {})), text=" =HYPERLINK(1)")
    session.change(identity={"role": "boss"})
    call = session.turn(chat(("pay", {"cents": 9, "card": "4111222233"})), text="007")["pending"][0]
    session.decide(call, arguments={"cents": 5, "card": "4111222233"})
    session.fork(session.read().last)
    api.imported(session.export("json"))

    text = client.get("/sessions/audit/?format=csv").content.decode("utf-8-sig")

    edited, denied = csv.DictReader(io.StringIO(text))
    assert [denied[key] for key in ("request", "role", "decision", "outcome")] == [
        "' =HYPERLINK(1)",
        "agent",
        "denied",
        "denied",
    ]
    assert [edited[key] for key in ("request", "decision", "approver", "ran_with", "outcome")] == [
        "'007",
        "edited",
        "'@ann",
        '{"cents":5,"card":"••••"}',
        "ok",
    ]
    assert "4111222233" not in text + client.get("/sessions/audit/").text
    assert api.ok("audit")["count"] == 2


def test_a_shared_link_reads_masked_can_do_nothing_and_dies_when_revoked(api, client):
    session = api.chat(api.tool("pay", effect="write", sensitive=["card"]))
    call = session.turn(chat(("pay", {"card": "4111222233"})))["pending"][0]
    url = session.post("share")["url"]
    client.cookies["playground_reveal"] = "1"

    pages = "".join(
        client.get(url + path).text for path in ("", "time/", "pins/", "steps/4/", "steps/4/?tab=data")
    )
    assert "Waiting for a person" in pages
    assert [word for word in ("4111222233", "Approve", session.id) if word in pages] == []
    assert client.post(f"{url}calls/{call}/", {"decision": "approve"}).status_code == 404

    with connect(url.replace("http", "ws") + "socket/", origin=api.site, proxy=None) as socket:
        assert "4111222233" not in socket.recv(10)
        api.delete(f"{session.path}/share")
        with pytest.raises(ConnectionClosed):
            socket.recv(10)
    assert client.get(url).status_code == 404
    assert session.post("share")["url"] != url


def test_the_waterfall_counts_parallel_tools_once(api, workspace):
    session = api.chat(api.mock("slow", delay_ms=100))
    session.turn(chat(("slow", {}), ("slow", {})))

    [turn] = waterfalls(workspace.sessions.get().log())

    tools = [bar.span.ms for bar in turn.bars if bar.span.party == "tool"]
    assert [bar.span.party for bar in turn.bars] == ["model", "app", "app", "tool", "tool", "model"]
    # The event loop counts whole milliseconds, so a delay can end a little early.
    assert 90 <= max(tools) <= turn.by_party["tool"] + 0.01 < sum(tools)
    assert all(0 <= bar.left_percent <= 100.01 - bar.width_percent for bar in turn.bars)


def test_past_the_limit_on_words_a_session_is_still_found_by_its_tags_and_outcome(api, monkeypatch):
    monkeypatch.setattr(limits, "WORDS_PER_SESSION", 2)
    session = api.chat()
    session.turn(text="alpha beta gamma")
    session.change(title="Named", tags=["kept"])

    queries = ["q=beta", "q=gamma", "q=named", "tag=kept", "outcome=answered"]

    assert [api.ok(f"sessions?{query}")["count"] for query in queries] == [1, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("query", "count"),
    [("product", 3), ("products", 2), ("product list", 1), ("100", 1), ("1004", 1), ("tool", 0)],
)
def test_a_word_also_finds_longer_ones_but_a_whole_number_only_itself(api, query, count):
    for text in ("One product, 100", "Two products: product list", "Production 10042"):
        api.chat(api.mock("look")).turn(chat(("look", {})), text=text)
    found = api.ok(f"sessions?q={query}")
    assert (found["count"], len(found["items"])) == (count, count)


def test_a_session_that_cannot_be_read_does_not_keep_others_from_search(api, workspace):
    broken, whole = api.chat(), api.chat()
    for session in (broken, whole):
        session.turn(text="Zebra")
    workspace.sessions.get(id=broken.id).steps.update(body="{}")
    workspace.sessions.update(needs_indexing=True, indexed_seq=0)

    assert whole.id in [each["id"] for each in api.ok("sessions?q=zebra")["items"]]
    assert not workspace.sessions.filter(needs_indexing=True).exists()


def test_the_filters_offer_every_value_whatever_words_sort_between_them(api, client):
    session = api.chat(api.mock("ask"), api.mock("send"), tags=["bug", "urgent"])
    session.turn(chat(("ask", {}), ("send", {})), text="toolkit tools models tagged")
    fields = client.get("/sessions/").context["form"].fields
    offered = [
        [value for value, _ in fields[name].widget.choices if value] for name in ("tool", "model", "tag")
    ]
    assert offered == [["ask", "send"], ["openai-chat"], ["bug", "urgent"]]
