"""Keeps a session's digests up with its log. A turn is read again only if it, or what is masked in it, has changed.

A digest bears the version of the rules and the mask that it was made under. Raise `RULES_VERSION` when a rule changes.
"""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from threading import Lock
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction

from tools_app.comparison import outlines
from tools_app.comparison.outlines import Outline
from tools_app.findings import RULES_VERSION, Finding, findings, first_of_each_code
from tools_app.findings.counts import CallOutcome
from tools_app.loop.log import Log
from tools_app.loop.steps import ToolCall
from tools_app.models import Digest, Session, prepared
from tools_app.models.review import CallList, FindingList, digest_from, extent_of_digests
from tools_app.models.session import locked_rewrites_of
from tools_app.refusal import NotFound
from tools_app.runtime import bulk
from tools_app.runtime.database import in_pool

Fields = dict[str, Any]

# So that ten people who open one session start one job.
_under_way: dict[UUID, Future[None]] = {}
_lock = Lock()


class _Stored(NamedTuple):
    """How far a session's digests go, and what they were made with."""

    last_seq: int
    rules_version: int
    mask_stamp: str


def are_ready(session: Session) -> bool:
    """Brings a session's digests up to date.

    False if that is a long job, which goes on in the background: ask again.
    """
    return _catch_up(session) is None


async def ready(session: Session) -> None:
    while job := await in_pool(_catch_up, session):
        await asyncio.wrap_future(job)


def update(session: Session) -> None:
    """Brings a session's digests up to date in this thread, however long it takes."""
    while first_seq := _first_stale_seq(session, stored := _stored(session)):
        if _update_from(session, first_seq, stored):
            return


def are_far_behind(session: Session) -> bool:
    first_seq = _first_stale_seq(session, _stored(session))
    return bool(first_seq and session.is_large_after(first_seq - 1))


def outline_of(session: Session) -> Outline:
    packed = b"".join(session.digests.values_list("outline", flat=True))
    return Outline.unpack(outlines.first_of(packed, session.last_seq))


def _catch_up(session: Session) -> Future[None] | None:
    if (job := _under_way.get(session.id)) and job.done():
        _under_way.pop(session.id, job).result()  # Whoever asks next hears of a failure.
    if not (first_seq := _first_stale_seq(session, stored := _stored(session))):
        return None
    if not session.is_large_after(first_seq - 1):
        if not _update_from(session, first_seq, stored):
            update(session)
        return None
    with _lock:
        if not (job := _under_way.get(session.id)):
            job = _under_way[session.id] = bulk.start(update, session)
            job.add_done_callback(lambda done: done.exception() or _under_way.pop(session.id, None))
        return job


def _stored(session: Session) -> _Stored:
    last = extent_of_digests.rows(session.id)
    return _Stored(*last[0]) if last else _Stored(0, RULES_VERSION, "")


def _first_stale_seq(session: Session, stored: _Stored) -> int | None:
    """Returns the start of the first turn that must be read again, or None if the digests are up to date."""
    is_by_these_rules = stored.rules_version == RULES_VERSION
    if is_by_these_rules and stored.last_seq > session.last_seq:
        return None  # Someone who has read the session's row since has done it.
    changed = session.current_mask.steps_changed_since(stored.mask_stamp) if is_by_these_rules else None
    turn = session.turn_of(1 if changed is None else min([*changed, stored.last_seq + 1]))
    return turn and session.stored_log.start_of_turn(turn)


def _update_from(session: Session, first_seq: int, stored: _Stored) -> bool:
    """Makes and saves the digests from a step on. False if someone else has changed them, or the steps, meanwhile."""
    first_turn = session.turn_of(first_seq) or 1
    log = session.window(first_turn, session.turns)
    found = findings(log, session.current_mask, partial(session.stored_log.steps_before, first_seq))
    digests = list(_digests_of(session, log, found)) if log.steps else []
    with transaction.atomic():
        row = locked_rewrites_of.rows(session.id)
        if row and row != [[session.rewrites]]:
            session.refresh_from_db()
            return False
        if not digests or not row:
            raise NotFound("This session has been deleted.")
        if _stored(session) != stored:
            return False
        if stored.last_seq > log.last_seq:
            session.digests.filter(first_seq__gt=log.last_seq).delete()
        for place, contents in digests:
            if not (place["first_seq"] <= stored.last_seq and prepared.update(Digest, place, contents)):
                prepared.create(Digest, place | contents)
    return True


def _digests_of(session: Session, log: Log, found: list[Finding]) -> Iterator[tuple[Fields, Fields]]:
    """Yields each digest of the log as two sets of fields: those that say which digest it is, and its contents."""
    first_seq = log.steps[0].seq
    for start in Digest.starts_for(range(first_seq, log.last_seq + 1)):
        end = min(start + Digest.STEPS - 1, log.last_seq)
        own = [finding for finding in found if start <= finding.seq <= end]
        steps = [log[seq] for seq in range(max(start, first_seq), end + 1)]
        outline = outlines.pack(steps, log)
        calls = [
            CallOutcome.of(log.calls[step.call], session.current_mask)
            for step in steps
            if isinstance(step, ToolCall)
        ]
        if start < first_seq and (begun := digest_from.first(session.id, start)):
            own = [each for each in (*begun.findings.items, *begun.notes.items) if each.seq < first_seq] + own
            calls = [call for call in begun.calls.items if call.seq < first_seq] + calls
            outline = outlines.first_of(bytes(begun.outline), first_seq - start) + outline
        problems = [finding for finding in own if finding.level != "note"]
        contents = {
            "last_seq": end,
            "rules_version": RULES_VERSION,
            "mask_stamp": session.current_mask.stamp,
            "finding_count": len(problems),
            "suspect_count": sum(finding.level == "suspect" for finding in problems),
            "findings": FindingList(items=problems),
            "notes": FindingList(items=first_of_each_code(each for each in own if each.level == "note")),
            "calls": CallList(items=calls),
            "outline": outline,
        }
        yield {"session": session.id, "first_seq": start}, contents
