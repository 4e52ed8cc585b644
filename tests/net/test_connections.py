import asyncio

import pytest

from tests.support.servers import ThreadServer
from tools_app.net import outbound


async def tell_port(scope, receive, send):
    """Answers with the client's port, which names the connection."""
    if scope["type"] == "lifespan":
        for event in ("startup", "shutdown"):
            await receive()
            await send({"type": f"lifespan.{event}.complete"})
        return
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"%d" % scope["client"][1], "more_body": True})
    await asyncio.sleep(0.05)
    await send({"type": "http.response.body"})


@pytest.fixture
async def connection_used():
    async def ask(is_read_whole=True):
        async with outbound.request(
            "GET", server.url, headers={}, seconds=9, max_bytes=99, may_reach_private=True
        ) as answer:
            return await answer.read() if is_read_whole else None

    with ThreadServer(tell_port) as server:
        yield ask
        await outbound.shut_down()


async def test_requests_at_once_have_a_connection_each_and_later_ones_use_those(connection_used):
    first, second = [await asyncio.gather(*(connection_used() for _ in range(3))) for _ in range(2)]

    assert len(set(first)) == 3
    assert set(second) == set(first)


async def test_a_connection_with_an_unread_answer_is_not_used_again(connection_used):
    first = await connection_used()

    await connection_used(is_read_whole=False)

    assert await connection_used() != first
