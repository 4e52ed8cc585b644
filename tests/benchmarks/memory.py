"""10,000 turns with a Python tool, in sessions of ten turns that each have a page open."""

from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.common import CITY, Figure, answered, megabytes, product
from tests.support.sockets import frames_until, watch

TURNS_PER_SESSION = 10


def measure():
    with product() as (server, api, setup), ThreadPoolExecutor(8) as pool:
        setup["tools"] = [api.tool("get_weather", CITY)["id"]]

        def converse(_):
            session = api.demo(**setup)
            with watch(api, session.id) as socket:
                for _ in range(TURNS_PER_SESSION):
                    answered(session)
                    frames_until(socket, "is-final_answer")

        readings = []
        for _ in range(5):
            list(pool.map(converse, range(2000 // TURNS_PER_SESSION)))
            readings.append(megabytes(server))
            yield Figure(f"after {2000 * len(readings):,} turns, MB", readings[-1])
        yield Figure("growth after the first 2,000, %", (readings[-1] / readings[0] - 1) * 100, most=5)
