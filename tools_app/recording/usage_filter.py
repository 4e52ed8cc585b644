"""Keeps from a guest's program the chunk of usage that we asked a lent model for, and the program did not."""

import json
import re

# A blank line ends an event.
_EVENT_END = re.compile(rb"(?<=\n\n)|(?<=\n\r\n)")


class UsageFilter:
    """Passes a stream of Chat Completions on, an event at a time, without the one that holds only usage.

    That one has no choices, so it breaks a program that reads `chunk.choices[0]`.
    """

    def __init__(self) -> None:
        # What has come since the last whole event.
        self.rest = b""

    def passed(self, piece: bytes) -> bytes:
        *events, self.rest = _EVENT_END.split(self.rest + piece)
        return b"".join(event for event in events if not _is_only_usage(event))


def _is_only_usage(event: bytes) -> bool:
    data = b"\n".join(line.removeprefix(b"data:") for line in event.splitlines() if line.startswith(b"data:"))
    try:
        chunk = json.loads(data)
    except ValueError:
        return False
    return (
        isinstance(chunk, dict)
        and bool(chunk.get("usage"))
        and not (chunk.get("choices") or "error" in chunk)
    )
