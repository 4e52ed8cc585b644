"""One session on a room's screen, followed by many, and by one more who never reads."""

import asyncio
import socket
import time
from contextlib import AsyncExitStack

from tests.benchmarks.common import Figure, answered, guest_socket, product
from tests.support.replies import chat, delta
from tests.support.service import as_events
from tests.support.sockets import appended_steps
from tools_app.loop.steps import STEP

VIEWERS, TURNS = 500, 20
# More than the kernel will hold for a socket that is not read.
FLOOD = as_events(*[delta(content="x" * 100_000)] * 60, chat(text="!").body)


def measure():
    with product("--shared", "--host", "127.0.0.1") as (server, api, setup):
        session, code = api.demo(**setup), api.ok("rooms", {})["code"]
        api.ok(f"rooms/{code}/screen", {"session": session.id}, "PUT")
        tokens = [api.ok(f"rooms/{code}/join", {"name": f"Guest {n}"})["token"] for n in range(VIEWERS + 1)]
        first, received = asyncio.run(follow(server, session, tokens))
        steps = [STEP.validate_python(step) for step in session.read()["steps"][first:]]
    made = {step.seq: step.at.timestamp() for step in steps}
    seen = [
        [(seq, at) for at, frame in frames for seq in appended_steps(frame) if seq > first]
        for frames in received
    ]
    yield Figure(
        "viewers with a step lost or out of order",
        sum([seq for seq, _ in each] != list(made) for each in seen),
        most=0,
    )
    yield Figure(
        "longest wait of any viewer for any step, ms",
        1000 * max(at - made[seq] for each in seen for seq, at in each),
        most=250,
    )


async def follow(server, session, tokens):
    path = f"/follow/{session.id}/"

    async def read(connection):
        frames, answers = [], 0
        while answers < TURNS:
            frame = await connection.recv()
            frames.append((time.time(), frame))
            answers += "It is 16 degrees" in frame and "is-final_answer" in frame
        return frames

    async with AsyncExitStack() as stack:
        narrow = socket.socket()
        narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        narrow.connect(("127.0.0.1", server.port))
        stalled = await guest_socket(server.url, path, tokens.pop(), sock=narrow, ping_interval=None)
        stalled.transport.pause_reading()
        stack.callback(stalled.transport.abort)
        await asyncio.to_thread(session.turn, FLOOD)
        first = (await asyncio.to_thread(session.turn)).last["seq"]
        connections = []
        for token in tokens:
            connections.append(await stack.enter_async_context(guest_socket(server.url, path, token, first)))
            await connections[-1].recv()
        readers = asyncio.gather(*map(read, connections))
        for _ in range(TURNS):
            await asyncio.to_thread(answered, session)
            await asyncio.sleep(0.5)
        return first, await asyncio.wait_for(readers, 30)
