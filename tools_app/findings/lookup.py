"""Texts that are looked through only when a question is asked of them, and only as far as it takes."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Generic, TypeVar

T = TypeVar("T")


class LazySearch(Generic[T]):
    """The set of what `find` finds in a growing list of texts, read only as far as each look-up needs.

    Each text is read at most once, the latest first.
    """

    def __init__(
        self, find: Callable[[str], Iterable[T]], texts: list[str], earlier: Callable[[], Iterable[str]]
    ) -> None:
        """Searches `texts` first. `earlier` gives texts that are costly to get, and is called when those run out."""
        self._find, self._texts, self._seen = find, texts, 0
        self._unread: list[str] = []
        self._earlier = chain.from_iterable(give() for give in [earlier])
        self.found: set[T] = set()

    def __contains__(self, item: T) -> bool:
        while item not in self.found:
            if not self.read_more():
                return False
        return True

    def __bool__(self) -> bool:
        while not self.found and self.read_more():
            pass
        return bool(self.found)

    def read_more(self) -> bool:
        self._unread += self._texts[self._seen :]
        self._seen = len(self._texts)
        text = self._unread.pop() if self._unread else next(self._earlier, None)
        self.found.update(() if text is None else self._find(text))
        return text is not None
