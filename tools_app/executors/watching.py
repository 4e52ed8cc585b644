"""Noticing that one of a source's files has been saved."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import aclosing, suppress
from pathlib import Path

# An editor may write a file in several steps.
QUIET_MS = 50
# Network drives and some containers report no events.
LOOK_ANYWAY_MS = 1000

# Its two times of change, since a copy can keep the first, and its size. None for a file that is not there.
Stamp = tuple[int, int, int] | None


class WatchedFiles:
    def __init__(self) -> None:
        self._stamps: dict[Path, Stamp] = {}
        self._has_new_folder = asyncio.Event()

    def add(self, path: Path, stamp: Stamp) -> None:
        """Watches a file, given its stamp from when it was read."""
        if path not in self._stamps and path.parent not in self._folders:
            self._has_new_folder.set()
        self._stamps[path] = stamp

    def take_as_read(self, only: Iterable[Path] | None = None) -> None:
        paths = list(self._stamps if only is None else only)
        self._stamps = {path: self._stamps[path] for path in paths if path in self._stamps}
        for path in paths:
            self.add(path, _stamp_of(path))

    def have_changed(self) -> bool:
        return any(_stamp_of(path) != stamp for path, stamp in self._stamps.items())

    async def watch(self, on_change: Callable[[], None]) -> None:
        """Calls `on_change` whenever a file has changed, until it is cancelled.

        It watches the files' folders, since many editors save by putting a new file in place of the old.
        """
        await self._has_new_folder.wait()
        from watchfiles import awatch

        while True:
            self._has_new_folder.clear()
            events = awatch(
                *filter(Path.is_dir, self._folders),
                watch_filter=lambda _, path: Path(path) in self._stamps,
                step=QUIET_MS,
                rust_timeout=LOOK_ANYWAY_MS,
                yield_on_timeout=True,
                recursive=False,
                stop_event=self._has_new_folder,
            )
            with suppress(OSError):
                async with aclosing(events):
                    async for _ in events:
                        if self.have_changed():
                            on_change()
            if self.have_changed():
                on_change()
            await asyncio.sleep(QUIET_MS / 1000 if self._has_new_folder.is_set() else LOOK_ANYWAY_MS / 1000)

    @property
    def _folders(self) -> set[Path]:
        return {path.parent for path in self._stamps}


def _stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
