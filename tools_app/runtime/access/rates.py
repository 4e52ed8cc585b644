"""Limits on how often something happens, counted by the minute in this process."""

import time
from collections import Counter

from tools_app.refusal import TooBusy


class Rate:
    def __init__(self, per_minute: int, what: str) -> None:
        self.per_minute, self.what = per_minute, what
        self._minute, self._counts = 0, Counter[object]()

    def check(self, who: object) -> None:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._counts = minute, Counter()
        if self._counts[who] >= self.per_minute:
            raise TooBusy(f"That makes more than {self.per_minute:,} {self.what} in a minute. Wait a little.")

    def count(self, who: object) -> None:
        self.check(who)
        self._counts[who] += 1
