"""The requests that have passed through a recorder and are still to be saved."""

import asyncio
import time
from collections.abc import Callable, Iterator

from tools_app import limits
from tools_app.recording.capture import Capture

# A batch takes on no more new requests than these, so that it commits within a second or two.
BATCH_REQUESTS, BATCH_BYTES = 200, 4 * limits.MB
# What a capture takes in memory besides its bodies, roughly.
OVERHEAD_BYTES = 4 * limits.KB
POLL_S = 0.02


class Backlog:
    """Captures in the order of their arrival, until their replies are saved."""

    def __init__(self) -> None:
        # Each has its size while anything of it waits to be saved, and 0 while it only waits for its reply.
        self._sizes: dict[Capture, int] = {}
        self._bytes = 0
        # Those that have been in a batch.
        self._tried: set[Capture] = set()
        self._moved_at = time.monotonic()

    def __iter__(self) -> Iterator[Capture]:
        return iter(self._sizes)

    def __len__(self) -> int:
        return len(self._sizes)

    def __contains__(self, capture: Capture) -> bool:
        return capture in self._sizes

    @property
    def is_full(self) -> bool:
        return self._bytes >= limits.UNSAVED_BYTES

    def put(self, capture: Capture) -> None:
        """Adds a capture, or weighs it again now that its request has been saved or its reply has ended."""
        if not self._bytes:
            self.note_progress()
        is_due = capture.ended or not capture.journal
        size = capture.size + OVERHEAD_BYTES if is_due else 0
        self._bytes += size - self._sizes.get(capture, 0)
        self._sizes[capture] = size

    def remove(self, capture: Capture) -> None:
        self._bytes -= self._sizes.pop(capture)
        self._tried.discard(capture)

    def next_batch(self) -> list[Capture]:
        """Returns those that an earlier batch has left, and as many of the following as fit."""
        batch, count, size = [], 0, 0
        for capture, own_size in self._sizes.items():
            if capture not in self._tried:
                if count >= BATCH_REQUESTS or size >= BATCH_BYTES:
                    break
                count, size = count + 1, size + own_size
            batch.append(capture)
        self._tried.update(batch)
        return batch

    def note_progress(self) -> None:
        self._moved_at = time.monotonic()

    async def wait_while(self, condition: Callable[[], bool]) -> None:
        """Waits for as long as a condition holds, unless nothing has been saved for a long time."""
        while condition() and time.monotonic() < self._moved_at + limits.SAVING_STALL_SECONDS:  # noqa: ASYNC110
            await asyncio.sleep(POLL_S)
