"""What a recorder adds to a request, how many it saves a second, and how its storage grows."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.common import Figure, median_ms, product
from tests.benchmarks.long_session import stored_kb
from tests.support.recording import OSLO, PATHS, TOOLS, Recorded, model_span, new_call_id, tool_span
from tests.support.replies import chat
from tests.support.runs import asks, result, said, user
from tests.support.servers import wait_for

USERS, CONVERSATIONS, TRACES, BATCH = 20, 500, 1000, 25


def model(asked):
    is_result = asked.json["messages"][-1]["role"] == "tool"
    return chat(text="It is 4.") if is_result else chat(OSLO, ids=[asked.json["messages"][-1]["content"]])


def take_a_turn(app, messages):
    """The message is the id that the call is to have."""
    key = new_call_id()
    messages.append(user(key))
    assert app.chat(messages).is_success
    messages += [asks((key, *OSLO)), result(key, '{"degrees":4}')]
    assert app.chat(messages).is_success
    messages.append(said("It is 4."))


def trace(number):
    """No two have the same words or arguments."""
    key, at, options = new_call_id(), number * 100, {"trace": str(number + 1)}
    opening, call = [user(f"Question {number}")], asks((key, "get_weather", {"city": f"Town {number}"}))
    return [
        model_span("1", at, opening, call, **options),
        tool_span("2", at + 20, key, "4", **options),
        model_span("3", at + 40, [*opening, call, result(key, "4")], said("It is 4."), **options),
    ]


def wait_until_saved(app, sessions):
    path = f"sessions?limit=1&recorder={app.id}"
    wait_for(lambda: app.api.ok(path)["count"] == sessions, 120)


def measure():
    yield from speed()
    yield from growth()


def growth():
    with product() as (server, api, setup):
        api.service.otherwise = model
        app, messages, sizes = Recorded(api, model=setup["model"]), [], {}
        for turns in (50, 500):
            while len(messages) < 4 * turns:
                take_a_turn(app, messages)
            app.only(2 * turns, seconds=300)
            sizes[turns] = stored_kb(server)
            yield Figure(f"one conversation of {turns} turns, KB stored", sizes[turns])
        yield Figure("storage, times", sizes[500] / sizes[50], most=10.5)


def speed():
    with product() as (_, api, setup), ThreadPoolExecutor(USERS) as pool:
        api.service.otherwise = model
        alone, crowded, traced = (Recorded(api, model=setup["model"]) for _ in range(3))
        body = {"model": "m", "stream": True, "tools": TOOLS, "messages": [user("Oslo?")]}
        direct = median_ms(lambda: api.post(api.service.url + PATHS["openai-chat"], json=body), 100)
        yield Figure("added to a request, ms", median_ms(lambda: alone.chat(body["messages"]), 100) - direct)

        started = time.perf_counter()
        list(pool.map(lambda _: take_a_turn(crowded, []), range(CONVERSATIONS)))
        wait_until_saved(crowded, CONVERSATIONS)
        yield Figure(f"requests a second, {USERS} users", 2 * CONVERSATIONS / (time.perf_counter() - started))

        started = time.perf_counter()
        for first in range(0, TRACES, BATCH):
            traced.trace(*(span for number in range(first, first + BATCH) for span in trace(number)))
        wait_until_saved(traced, TRACES)
        yield Figure("traces a second", TRACES / (time.perf_counter() - started))
