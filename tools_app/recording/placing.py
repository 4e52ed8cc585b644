"""Writes a batch's requests and replies in their order, and holds back a request that may have overtaken another."""

import logging
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.conf import settings

from tools_app.recording.capture import Capture
from tools_app.recording.locking import WriteLock
from tools_app.recording.matching import LONGEST_WAIT, SessionMatcher
from tools_app.recording.write_batch import WriteBatch
from tools_app.refusal import Refusal
from tools_app.runtime.journal import DatabaseJournal

# How long a request whose session cannot be told for certain waits to be written, since the one before it may not have
# been saved yet: with one worker, and with several.
PATIENCE, PATIENCE_WITH_OTHERS = timedelta(seconds=0.5), timedelta(seconds=1.5)

logger = logging.getLogger(__name__)


async def write_captures(
    batch: WriteBatch,
    lock: WriteLock,
    captures: list[Capture],
    held: set[UUID],
    written: dict[Capture, DatabaseJournal | None],
    is_closing: bool,
) -> None:
    """Adds the captures to their sessions in a batch. `held` are the sessions whose requests are under way here.

    `written` gets the journal of each capture that it is done with, or None for one that cannot be read.
    """
    matcher = SessionMatcher(batch, held)
    for capture in captures:
        if capture.journal and capture.ended:
            written[capture] = capture.journal
            await matcher.finish(capture, capture.journal)
    requests = []
    for capture in captures:
        with suppress(Exception):  # It is met again below.
            requests += [] if capture.writer else [await capture.sent()]
    await matcher.look_ahead(requests)
    is_any_unplaced = is_any_under_way = False
    for capture in captures:
        if not capture.writer:
            is_first = not is_any_unplaced and (lock.unplaced_elsewhere or capture.started) >= capture.started
            may_guess = is_closing or _may_guess(capture, is_first, is_any_under_way)
            try:
                journal = await matcher.place(capture, may_guess)
            except Exception as error:
                written[capture], batch.trouble = None, _why_unrecorded(error, capture)
                batch.unrecorded += 1
                continue
            if journal:
                written[capture] = journal
                held.add(journal.session.id)
                if capture.ended:
                    await matcher.finish(capture, journal)
            is_any_unplaced |= not journal
        is_any_under_way |= not capture.is_answered


def _may_guess(capture: Capture, is_first_unplaced: bool, is_any_under_way: bool) -> bool:
    """Whether the request before it, if that came this way at all, must have been written by now."""
    patience = PATIENCE_WITH_OTHERS if settings.REDIS_URL else PATIENCE * is_any_under_way
    return capture.age > LONGEST_WAIT or (is_first_unplaced and capture.age >= patience)


def _why_unrecorded(error: Exception, capture: Capture) -> str:
    if not isinstance(error, Refusal):
        logger.error("Recorder %s could not read a request", capture.recorder.id, exc_info=error)
    reason = error.message if isinstance(error, Refusal) else "The server's console has the details."
    return f"A request was not recorded. {reason}"
