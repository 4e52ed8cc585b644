import time

import pytest

from tests.support.replies import chat


def runs(done):
    return [value["runs"] for value in done.values]


def test_a_repeated_read_reuses_its_result_and_says_so(api, client):
    session = api.chat(api.tool("look", cache_s=60))

    done = session.turn(
        chat(("look", {"a": 1, "b": 2})), chat(("look", {"b": 2, "a": 1}), ("look", {"a": True, "b": 2}))
    )

    assert (runs(done), len(done.of("execution"))) == ([1, 1, 2], 2)
    assert f"cached from step {done.results[0]['seq']}" in client.get(f"/{session.path}/").text


def test_a_result_is_not_reused_when_stale_or_for_another_identity_version_or_session(api):
    tool = api.tool("look", cache_s=60)
    session, look = api.chat(tool), chat(("look", {}))
    session.turn(look)

    assert api.chat(tool).turn(look).of("execution")
    session.change(identity={"user": "other"})
    assert runs(session.turn(look)) == [2]
    api.ok(f"tools/{tool['id']}", tool | {"cache_s": 0.05}, "PUT")
    assert runs(session.turn(look)) == [3]
    time.sleep(0.06)
    assert runs(session.turn(look)) == [4]


@pytest.mark.parametrize("effect", ["write", "read"])
def test_a_write_or_a_change_of_state_ends_reuse(api, effect):
    balance = api.tool("balance", source="def balance():\n    return state.get('left', 100)", cache_s=60)
    source = "def spend():\n    state['left'] = 0\n    return 1"
    session = api.chat(balance, api.tool("spend", source=source, effect=effect, confirm=False))
    look = chat(("balance", {}))

    done = session.turn(look, chat(("spend", {})), look, look)

    assert (done.values, len(done.of("execution"))) == ([100, 1, 0, 0], 3)


def test_a_write_ends_the_reuse_of_a_read_that_ran_before_it_in_the_same_reply(api):
    session = api.chat(api.mock("look", 1, cache_s=60), api.mock("pay", 1, effect="write", confirm=False))

    done = session.turn(chat(("pay", {}), ("look", {})), chat(("look", {})))

    assert len(done.of("execution")) == 3


def test_a_rerun_does_not_reuse_a_result_that_it_copied(api):
    session, look = api.chat(api.tool("look", cache_s=60)), chat(("look", {}))

    assert runs(session.fork(session.turn(look).results[0], look).read()) == [1, 2]


def test_an_error_is_never_reused_and_a_write_cannot_be_cached(api):
    tool = api.tool("look", source="def look():\n    raise ValueError('down')", cache_s=60)

    assert len(api.chat(tool).turn(chat(("look", {})), chat(("look", {}))).of("execution")) == 2
    assert api.post("tools", json=tool | {"effect": "write"}).status_code == 422


def test_every_result_is_checked_against_the_result_schema(api):
    tool = api.tool("look", result_schema={"properties": {"runs": {"maximum": 1}}})

    done = api.chat(tool).turn(chat(("look", {})), chat(("look", {})))

    assert done.errors == [None, "invalid_result"]
    assert "runs must be at most 1" in done.values[1]["message"]
    assert done.results[1]["rejected"] == '{"runs":2}'
