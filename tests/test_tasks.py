import asyncio

from tools_app import fairness, tasks


async def test_a_task_is_found_by_its_key_until_the_moment_that_it_ends():
    registry, seen = tasks.Registry(), []

    async def work():
        seen.append(registry.get("key"))
        asyncio.get_running_loop().call_soon(lambda: seen.append((registry.get("key"), registry.owners())))

    await registry.start("key", "owner", work())

    assert seen == ["owner", (None, {})]


async def test_an_earlier_task_that_ends_leaves_its_key_to_the_later_one():
    registry = tasks.Registry()
    earlier = registry.start("key", "earlier", asyncio.sleep(0))
    later = registry.start("key", "later", asyncio.sleep(60))

    await earlier
    assert registry.owners() == {"key": "later"}

    await registry.cancel(["key", "unknown"])
    assert (later.cancelled(), registry.owners()) == (True, {})


async def test_a_task_is_not_held_back_for_the_guest_whose_request_began_it():
    async def guest():
        return fairness.guest.get()

    fairness.guest.set("Ada")
    assert await tasks.start(guest()) is None
