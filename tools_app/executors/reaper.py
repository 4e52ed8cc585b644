"""Ends our child processes when the server dies without the chance to end them itself.

An idle one exits when its pipe closes, but a busy one does not look at its pipe. So this file also runs as a small
process, which is told whom to watch and ends them when its own pipe closes.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

GRACE_S = 0.5

_reaper: subprocess.Popen[bytes] | None = None


@contextmanager
def watching(pid: int) -> Iterator[None]:
    """Has the reaper end `pid` if the server dies while the block runs.

    A negative number stands for a process group.
    """
    global _reaper
    if not _reaper or _reaper.poll() is not None:
        shut_down()
        # In a session of its own, so that Ctrl+C in the terminal does not end it first.
        _reaper = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
    _tell(f"+{pid}")
    try:
        yield
    finally:
        _tell(f"-{pid}")


def shut_down() -> None:
    global _reaper
    if _reaper:
        _reaper.communicate()
        _reaper = None


def _tell(line: str) -> None:
    if _reaper and _reaper.stdin:
        with suppress(OSError):
            _reaper.stdin.write(f"{line}\n".encode())


def main() -> None:
    busy: set[int] = set()
    for line in sys.stdin:
        (busy.add if line.startswith("+") else busy.discard)(int(line[1:]))
    _signal(busy, signal.SIGTERM)
    if groups := {pid for pid in busy if pid < 0}:
        time.sleep(GRACE_S)
        _signal(groups, signal.SIGKILL)


def _signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


if __name__ == "__main__":
    main()
