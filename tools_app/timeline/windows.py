"""The part of a long log that a page holds: some rows, and gaps that can be filled on demand.

Only the rounds in a window are read, so a page's cost does not depend on the length of the log or the turn.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tools_app.loop.log import Log
from tools_app.timeline.rows import Row

STEPS_SHOWN = 200

# Given the first and the last of some steps, the rounds that hold them, as the viewer may see them.
ReadRounds = Callable[[int, int], Log]


@dataclass(frozen=True)
class Gap:
    """Steps that are not on the page."""

    first: int
    last: int

    def __bool__(self) -> bool:
        return self.first <= self.last

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    @property
    def fits_a_window(self) -> bool:
        return self.size <= STEPS_SHOWN

    def around(self, seq: int) -> "Gap":
        """The part of the gap around this step that fits in a window."""
        first = max(min(seq - STEPS_SHOWN // 2, self.last - STEPS_SHOWN + 1), self.first)
        return Gap(first, min(first + STEPS_SHOWN - 1, self.last))

    @property
    def start(self) -> "Gap":
        return self.around(self.first)

    @property
    def end(self) -> "Gap":
        return self.around(self.last)


@dataclass(frozen=True)
class Window:
    before: Gap | None
    rows: list[Row]
    after: Gap
    log: Log


def window_in(gap: Gap, at: int, read: ReadRounds) -> Window:
    """The gap, with the steps around one of them filled in."""
    filled = gap.around(at)
    first, last = filled.first, filled.last
    log = read(first, last)
    rows = [Row(log[seq], log) for seq in range(first, last + 1)]
    return Window(Gap(gap.first, first - 1), rows, Gap(last + 1, gap.last), log)


def windows_of_page(last_seq: int, linked_seq: int, read: ReadRounds) -> list[Window]:
    """The windows that a page opens with: one around a linked step, and always the latest, for new steps to follow."""
    latest = window_in(Gap(1, last_seq), last_seq, read)
    if latest.before and 1 <= linked_seq <= latest.before.last:
        return [window_in(latest.before, linked_seq, read), replace(latest, before=None)]
    return [latest]
