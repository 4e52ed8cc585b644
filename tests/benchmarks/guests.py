"""A full room, whose host has its grid open.

Each guest does what a lesson's page does: posts the form, reads its two sockets, fetches the findings and is checked.
"""

import asyncio
import random
import statistics
import time
from contextlib import AsyncExitStack, contextmanager
from threading import Thread

import httpx2
from websockets.sync.client import connect

from tests.benchmarks.common import (
    CITY,
    Figure,
    answered,
    cpu_ms,
    guest_socket,
    median_ms,
    milliseconds,
    product,
)
from tests.support.api import Api, Chat
from tests.support.servers import wait_for

GUESTS, SECONDS = 300, 10
SOURCE = "def get_weather(city):\n    return {'city': city, 'temperature': sum(range(7)) - 5}"
CSRF = "a" * 32
LESSON = "five-stages"


def measure():
    with product("--shared", "--host", "127.0.0.1") as (server, api, setup):
        room, seats = filled_room(api, setup, in_a_lesson)
        with open_grid(api, room) as frames:
            times, cpu_per_turn = turns(server, seats, has_lesson=True)
            wait_for(lambda: any(f"{GUESTS} of {GUESTS} passed" in frame for frame in frames))
            hand = f"{room}/guests/{api.ok(f'{room}/guests?limit=1')['items'][0]['id']}/hand"
            api.put(hand, json={"is_raised": True}).raise_for_status()
            behind = milliseconds(wait_for, lambda: "Raised hands" in frames[-1])
        yield Figure("errors", GUESTS - len(times), most=0)
        yield Figure("from sending to the answer on the socket, median ms", statistics.median(times))
        yield Figure("the same, p95 ms", statistics.quantiles(times, n=20)[-1], most=500)
        yield Figure("CPU a turn, ms", cpu_per_turn)
        yield Figure("from a raised hand until the grid has it, ms", behind, most=5000)
        for label, url in [
            ("the room's page", f"{api.site}/{room}/"),
            ("the record", f"{room}/guests?format=csv"),
        ]:
            yield Figure(
                f"{label}, ms", median_ms(lambda url=url: api.get(url).raise_for_status(), 9), most=250
            )
        yield Figure(
            "all open one lesson at once: the last page, ms", asyncio.run(all_open_a_lesson(server, seats))
        )


def full_room(checkout):
    """The time of each turn that succeeded, and the server's CPU for one, with only what the first release had."""
    with product("--shared", "--host", "127.0.0.1", checkout=checkout) as (server, api, setup):
        _, seats = filled_room(api, setup, lambda guest, model: guest.demo(model=model))
        return turns(server, seats, has_lesson=False)


def filled_room(api, setup, session_for):
    tool = api.tool("get_weather", CITY, SOURCE)
    answered(api.demo(**setup | {"tools": [tool["id"]]}))
    room = f"rooms/{api.ok('rooms', {'models': [setup['model']], 'tools': [tool['id']]})['code']}"
    seats = []
    for number in range(GUESTS):
        token = api.ok(f"{room}/join", {"name": f"Guest {number}"})["token"]
        with Api(api.site, api.service, token) as guest:
            seats.append((token, f"/{session_for(guest, setup['model']).path}/"))
    return room, seats


def in_a_lesson(guest, model):
    """A session in a lesson that one turn will pass. Of the other lessons, one is started and most are passed."""
    slugs = [each["slug"] for each in guest.ok("lessons")["items"]]
    file = {"format": "tool-playground/workspace", "version": 1, "lessons_passed": slugs[2:]}
    guest.upload("workspace/import", file).raise_for_status()
    guest.ok(f"lessons/{slugs[1]}/check", {})
    session = Chat(guest, guest.ok(f"lessons/{LESSON}/check", {"answers": {1: 2, 2: 1, 3: 0}})["session"])
    session.change(model=model, tools=guest.demo().read()["tools"])
    return session


@contextmanager
def open_grid(api, room):
    """The frames that the host's page gets."""
    address, frames = f"{api.site.replace('http', 'ws')}/{room}/socket/", []
    headers = {"authorization": api.headers["authorization"]}
    with connect(address, origin=api.site, additional_headers=headers, proxy=None, max_size=None) as socket:
        socket.recv()
        Thread(target=lambda: [frames.append(frame) for frame in socket], daemon=True).start()
        yield frames


def turns(server, seats, has_lesson):
    outcomes, spent = asyncio.run(everyone(server, seats, has_lesson))
    return [each for each in outcomes if isinstance(each, float)], spent / GUESTS


async def everyone(server, seats, has_lesson):
    dice, seated, readings = random.Random(1), asyncio.Barrier(GUESTS), []

    async def wait_for_the_others():
        if await seated.wait() == GUESTS - 1:
            readings.append(cpu_ms(server))

    async def one(client, token, path, delay):
        headers = {"cookie": f"playground_guest={token}; playground_csrf={CSRF}", "x-csrftoken": CSRF}
        async with asyncio.timeout(90), AsyncExitStack() as sockets:
            for address in ["/guest/"] * has_lesson + [path]:
                socket = await sockets.enter_async_context(guest_socket(server.url, address, token))
                await socket.recv()
            await wait_for_the_others()
            await asyncio.sleep(delay)
            started, shown = time.perf_counter(), ""
            (
                await client.post(f"{path}messages/", data={"text": "Seattle?"}, headers=headers)
            ).raise_for_status()
            while "is-final_answer" not in shown:
                shown += await socket.recv()
            elapsed = (time.perf_counter() - started) * 1000
            assert "temperature" in shown
            (await client.get(f"{path}pins/", headers=headers)).raise_for_status()
            if has_lesson:
                assert "Passed." in (await client.post(f"/lessons/{LESSON}/check/", headers=headers)).text
            await wait_for_the_others()
            return elapsed

    async with httpx2.AsyncClient(base_url=server.url, trust_env=False, timeout=60) as client:
        guests = [one(client, *seat, dice.uniform(0, SECONDS)) for seat in seats]
        outcomes = await asyncio.gather(*guests, return_exceptions=True)
    assert len(readings) == 2, next(each for each in outcomes if isinstance(each, BaseException))
    return outcomes, readings[1] - readings[0]


async def all_open_a_lesson(server, seats):
    async with httpx2.AsyncClient(base_url=server.url, trust_env=False, timeout=120) as client:
        started = time.perf_counter()
        pages = await asyncio.gather(
            *(
                client.get("/lessons/validation/", headers={"cookie": f"playground_guest={token}"})
                for token, _ in seats
            )
        )
    assert all("Your task" in page.text for page in pages)
    return (time.perf_counter() - started) * 1000
