"""A full room. Each guest does what the page does: posts the form, reads the socket and fetches the findings."""

import asyncio
import random
import statistics
import time

import httpx2

from tests.benchmarks.common import CITY, Figure, answered, cpu_ms, guest_socket, product
from tests.support.api import Api
from tests.support.servers import ROOT

GUESTS, SECONDS = 300, 10
SOURCE = "def get_weather(city):\n    return {'city': city, 'temperature': sum(range(7)) - 5}"
CSRF = "a" * 32


def measure():
    times, cpu_per_turn = full_room(ROOT)
    yield Figure("errors", GUESTS - len(times), most=0)
    yield Figure("from sending to the answer on the socket, median ms", statistics.median(times))
    yield Figure("the same, p95 ms", statistics.quantiles(times, n=20)[-1], most=500)
    yield Figure("CPU a turn, ms", cpu_per_turn)


def full_room(checkout):
    """The time of each turn that succeeded, and the server's CPU for one."""
    with product("--shared", "--host", "127.0.0.1", checkout=checkout) as (server, api, setup):
        tool = api.tool("get_weather", CITY, SOURCE)
        answered(api.demo(**setup | {"tools": [tool["id"]]}))
        room = api.ok("rooms", {"models": [setup["model"]], "tools": [tool["id"]]})
        seats = []
        for number in range(GUESTS):
            token = api.ok(f"rooms/{room['code']}/join", {"name": f"Guest {number}"})["token"]
            with Api(api.site, api.service, token) as guest:
                session = guest.demo(model=setup["model"])
                seats.append((token, f"/{session.path}/", {"text": "Seattle?"}))
        outcomes, spent = asyncio.run(everyone(server, seats))
    return [each for each in outcomes if isinstance(each, float)], spent / GUESTS


async def everyone(server, seats):
    dice, seated, readings = random.Random(1), asyncio.Barrier(GUESTS), []

    async def wait_for_the_others():
        if await seated.wait() == GUESTS - 1:
            readings.append(cpu_ms(server))

    async def one(client, token, path, form, delay):
        headers = {"cookie": f"playground_guest={token}; playground_csrf={CSRF}", "x-csrftoken": CSRF}
        async with asyncio.timeout(90), guest_socket(server.url, path, token) as socket:
            await socket.recv()
            await wait_for_the_others()
            await asyncio.sleep(delay)
            started, shown = time.perf_counter(), ""
            (await client.post(f"{path}messages/", data=form, headers=headers)).raise_for_status()
            while "is-final_answer" not in shown:
                shown += await socket.recv()
            elapsed = (time.perf_counter() - started) * 1000
            assert "temperature" in shown
            (await client.get(f"{path}pins/", headers=headers)).raise_for_status()
            await wait_for_the_others()
            return elapsed

    async with httpx2.AsyncClient(base_url=server.url, trust_env=False, timeout=60) as client:
        guests = [one(client, *seat, dice.uniform(0, SECONDS)) for seat in seats]
        outcomes = await asyncio.gather(*guests, return_exceptions=True)
    assert len(readings) == 2, next(each for each in outcomes if isinstance(each, BaseException))
    return outcomes, readings[1] - readings[0]
