"""The product's own cost of a turn, with a model that answers at once."""

from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.common import Figure, answered, median_ms, megabytes, milliseconds, product

USERS, TURNS = 50, 5


def measure():
    with product() as (server, api, setup), ThreadPoolExecutor(USERS) as pool:
        sessions = [api.demo(**setup) for _ in range(2 * USERS)]
        yield Figure("one turn alone, ms", median_ms(lambda: answered(sessions.pop()), USERS))
        elapsed = sum(milliseconds(lambda: list(pool.map(answered, sessions))) for _ in range(TURNS))
        yield Figure(f"turns a second, {USERS} users", USERS * TURNS / elapsed * 1000)
        yield Figure("memory, MB", megabytes(server))
