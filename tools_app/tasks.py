"""Background tasks: work that outlives the request which began it."""

import asyncio
import contextvars
from collections.abc import Collection, Coroutine, Hashable, Iterable
from typing import Any, Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
T = TypeVar("T")

# The event loop itself keeps no task alive.
_alive: set[asyncio.Task[Any]] = set()


def start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Starts a task that inherits no context, so it holds nothing of the request that began it."""
    task = asyncio.create_task(work, context=contextvars.Context())
    _alive.add(task)
    task.add_done_callback(_alive.discard)
    return task


async def cancel(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancels the tasks, and waits until they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class Registry(Generic[K, V]):
    """The running tasks of one kind, by key. Each has an owner: the object that it works for."""

    def __init__(self) -> None:
        self._entries: dict[K, tuple[V, asyncio.Task[Any]]] = {}

    def start(self, key: K, owner: V, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Starts a task, which takes the key over from any earlier one until it ends."""
        task = start(work)
        entry = self._entries[key] = owner, task

        def forget(_: object) -> None:
            if self._entries.get(key) is entry:
                del self._entries[key]

        task.add_done_callback(forget)
        return task

    def get(self, key: K) -> V | None:
        # A task is done a moment before it is forgotten.
        return entry[0] if (entry := self._entries.get(key)) and not entry[1].done() else None

    def owners(self) -> dict[K, V]:
        return {key: owner for key, (owner, task) in list(self._entries.items()) if not task.done()}

    async def wait(self, keys: Iterable[K]) -> None:
        if tasks := self._tasks(keys):
            await asyncio.wait(tasks)

    async def cancel(self, keys: Iterable[K]) -> None:
        """Cancels the tasks of these keys, and waits until they have ended."""
        await cancel(self._tasks(keys))

    def _tasks(self, keys: Iterable[K]) -> list[asyncio.Task[Any]]:
        return [self._entries[key][1] for key in keys if key in self._entries]
