"""A default that a tool does not send is never shown as sent."""

from tests.support.api import schema
from tests.support.replies import chat
from tests.support.service import Service


def test_the_approval_shows_only_what_is_sent(api, client):
    with Service() as shop:
        how = {"kind": "http", "method": "PATCH", "url": shop.url}
        parameters = schema(name={}, stock={"default": 987654})
        rules = [{"field": "stock", "op": ">", "value": 0}]
        session = api.chat(api.tool("act", parameters, implementation=how, effect="write", rules=rules))

        [call] = session.turn(chat(("act", {"name": "Lamp"})))["pending"]
        card = client.get(f"/{session.path}/").text.partition("Confirm this write")[2].partition("</form>")[0]
        session.decide(call)

    assert ("Lamp" in card, "987654" in card) == (True, False)
    assert shop.asked[0].json == {"name": "Lamp"}
    assert session.read().of("validation")[0]["arguments"] == {"name": "Lamp", "stock": 987654}


def test_a_patch_that_sends_its_defaults_goes_on_doing_so(api):
    how = {"kind": "http", "method": "PATCH", "url": "http://127.0.0.1/"}
    tool = api.tool("act", implementation=how | {"omit_defaults": False})

    again = api.ok(f"tools/{tool['id']}", tool | {"implementation": how}, "PUT")

    assert not tool["implementation"].get("omit_defaults")
    assert not again["implementation"].get("omit_defaults")
