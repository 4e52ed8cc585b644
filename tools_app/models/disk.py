"""What still works on a full disk: reading, which skips what it would have stored, and deleting.

SQLite needs room even to delete, since every change goes to its write-ahead log first. So once room gets scarce, a file
beside the database holds some in reserve.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from threading import RLock
from typing import ParamSpec, TypeVar

from django.db import OperationalError, connection

from tools_app.limits import MB
from tools_app.refusal import DiskFull

P = ParamSpec("P")
T = TypeVar("T")

# With more than this free, no reserve is made.
AMPLE_BYTES = 1000 * MB
# The reserve is the least and the size of the database, up to the most.
LEAST_RESERVE, MOST_RESERVE = 12 * MB, 64 * MB
# The reserve leaves this much for the log, which SQLite begins anew at 4 MB.
LOG_BYTES = 5 * MB
# How long a write that was skipped is reported. Every page that needs it tries it again.
REPORTED_S = 5

_reserve_lock = RLock()
_reported_until = 0.0


def has_skipped_writes() -> bool:
    """Whether something that is derived from the logs is out of date because the disk is full."""
    return time.monotonic() < _reported_until


@contextmanager
def skipped_if_full() -> Iterator[None]:
    """Gives up the block on a full disk, unless it is part of a transaction. It is for what can be stored later."""
    global _reported_until
    try:
        yield
    except (OperationalError, DiskFull) as error:
        if connection.in_atomic_block or not DiskFull.is_cause_of(error):
            raise
        _reported_until = time.monotonic() + REPORTED_S


def may_use_reserve(job: Callable[P, T]) -> Callable[P, T]:
    """Makes a job that finds the disk full run again, with the reserve's room."""

    @wraps(job)
    def with_reserve(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return job(*args, **kwargs)
        except OperationalError as error:
            if connection.vendor != "sqlite" or connection.in_atomic_block or not DiskFull.is_cause_of(error):
                raise
        with _reserve_released():
            return job(*args, **kwargs)

    return with_reserve


def fill_reserve() -> None:
    """Brings the reserve up to its size, as far as there is room."""
    if connection.vendor != "sqlite":
        return
    reserve = _file("-reserve")
    with _reserve_lock, suppress(OSError):
        if (free := shutil.disk_usage(reserve.parent).free) > AMPLE_BYTES:
            return
        lacking = min(LEAST_RESERVE + _size(_file()), MOST_RESERVE) - _size(reserve)
        room = free - max(LOG_BYTES - _size(_file("-wal")), 0)
        for _ in range(min(lacking, room) // MB):
            with reserve.open("ab") as file:
                file.write(os.urandom(MB))  # Zeros would take no room on a disk that compresses.


@contextmanager
def _reserve_released() -> Iterator[None]:
    global _reported_until
    with _reserve_lock:
        _file("-reserve").unlink(missing_ok=True)
        with connection.cursor() as cursor:
            [was_secure] = cursor.execute("PRAGMA secure_delete").fetchone()
            try:
                # Overwriting each page that is freed would need as much room in the log as is deleted.
                cursor.execute("PRAGMA secure_delete=FAST")
                _empty_log()
                yield
                _reported_until = 0
            finally:
                cursor.execute(f"PRAGMA secure_delete={was_secure:d}")
                _empty_log()
                fill_reserve()


def _empty_log() -> None:
    with suppress(OperationalError), connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _file(suffix: str = "") -> Path:
    return Path(f"{connection.settings_dict['NAME']}{suffix}")


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0
