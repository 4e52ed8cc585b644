"""A guest's whole turn on a model that the host lends."""

import pytest

from tests.support.api import KEY
from tests.support.proxy import Proxy, name_proxies
from tests.support.replies import APIS, reply
from tests.support.sockets import frames_until, watch

HEADER = "gw-4711-only-for-tests"


@pytest.mark.parametrize("dialect", APIS)
def test_a_lent_model_streams_to_the_guest_who_sees_no_secret(api, join, dialect):
    model = api.model(dialect, headers={"X-Gateway": HEADER})
    guest, gate = join(api.ok("rooms", {"models": [model["id"]]})), api.service.gate()
    session = guest.demo(model=model["id"], tools=[guest.mock("look", "drizzle")["id"]])
    answer = reply(dialect, text="Take a coat")
    answer.chunks.insert(-3 if dialect == "openai-chat" else -1, gate)

    with watch(guest, session.id) as socket:
        session.turn(reply(dialect, ("look", {})), answer, wait=False)
        streamed = frames_until(socket, "Take a coat")
        assert session.read()["status"] == "running"
        gate.set()

    assert session.until("final_answer")["text"] == "Take a coat"
    assert [asked.headers["x-gateway"] for asked in api.service.asked] == [HEADER] * 2
    assert b"drizzle" in api.service.asked[1].body
    seen = streamed + guest.get("models").text + session.export("json")
    assert [secret for secret in (KEY, HEADER, "X-Gateway") if secret in seen] == []


def test_a_lent_model_uses_the_hosts_proxy_and_a_guests_own_stays_behind_the_guard(api, join, monkeypatch):
    lent = api.model(base_url="http://model.test/v1")["id"]
    guest = join(api.ok("rooms", {"models": [lent]}))

    with Proxy(api.service) as proxy:
        name_proxies(monkeypatch, HTTP_PROXY=proxy.address)
        borrowed, own = guest.chat(model=lent).turn().last, guest.chat().turn().last

    assert (borrowed["text"], "private address" in own["message"]) == ("Done.", True)
    assert len(proxy.heads) == len(api.service.asked) == 1
