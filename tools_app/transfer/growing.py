"""Extending a session with what a file holds of it since. It keeps its id, its links and its review."""

import re
from itertools import takewhile
from uuid import uuid4

from django.db import transaction
from django.db.models import F

from tools_app.formats.sessions.consistency import closed
from tools_app.loop.log import Log
from tools_app.loop.steps import ModelResponse, Step
from tools_app.models import Session, Write
from tools_app.models.step import StepRow, append_steps
from tools_app.models.step_codec import Encoded
from tools_app.recording.traced_steps import move_remarks
from tools_app.refusal import Conflict
from tools_app.review import indexing, labels, staging
from tools_app.transfer.conversation import Conversation
from tools_app.transfer.facts import may_be_same

# A rerun's inherited steps are its parent's, and a session that is recorded here goes on only through its recorder.
_MADE_HERE = (Session.Origin.WORKBENCH, Session.Origin.API, Session.Origin.LESSON)
_NOT_UNDERSTOOD = re.compile(r"^Line \d+: .* was not understood, and is left out: .*\n?", re.MULTILINE)


def can_grow(session: Session, conversation: Conversation) -> bool:
    was_moved = session.is_observed and session.last_seq == session.inherited_seq and not session.parent_id
    is_ours = conversation.saved.is_export and (session.origin in _MADE_HERE or was_moved)
    return (is_ours or session.origin == Session.Origin.IMPORT) and not session.is_held


@transaction.atomic
def extend(session: Session, conversation: Conversation, is_reread: bool = False) -> None:
    """Adds the steps that a session lacks, in place of any that only closed it or, if it `is_reread`, of all.

    Raises Conflict if it has gone on, or was deleted, since it was matched.
    """
    row = Session.objects.filter(id=session.id, writer=session.writer, last_seq=session.last_seq)
    if not row.update(writer=uuid4()):
        raise Conflict("Its session changed while it was being imported. Import it again.")
    saved, before = conversation.saved, (own := session.log()).steps
    # All of its steps will count as inherited, and the indexer takes none of those into the audit.
    Write.objects.bulk_create(indexing.writes_in(session, own), ignore_conflicts=True)
    kept = 0 if is_reread else len(list(takewhile(bool, map(_is_same_step, before, conversation.log.steps))))
    log = Log([*before[:kept], *conversation.log.after(kept)])
    is_as_imported = session.origin == Session.Origin.IMPORT and session.last_seq == session.inherited_seq
    # A call that the file leaves open must never run with a tool of this workspace, and so with its secrets.
    log = log if is_as_imported else closed(log)
    # A request's body is stored as a difference from the one before.
    has_same_wires = session.steps.filter(seq__lte=kept).packed_wires() == {
        seq: wire for seq, wire in saved.wires.items() if seq <= kept
    }
    wires = saved.wires if has_same_wires else {}
    rows = staging.rows_of(log, wires, session.stored_log.codec_after(kept), kept)
    replaced = sum(StepRow.of(Encoded(step, step.model_dump_json()), 0, None).size for step in before[kept:])
    session.mask = session.current_mask
    changes = staging.columns_of(session, log) | {
        "updated": max(session.updated, conversation.dates.get("updated", session.updated)),
        "stored_bytes": F("stored_bytes") + sum(each.size for each in rows) - replaced,
        "source_key": session.source_key or conversation.source_key,
        "rewrites": session.rewrites + 1,
        "indexed_seq": 0,
        "is_listed": session.is_listed or bool(session.lesson),
    }
    if is_as_imported and saved.setup:
        changes |= session.adopt(saved.setup)
    Session.objects.filter(id=session.id).update(**changes)
    for rewritten in (session.steps, session.writes):
        rewritten.filter(seq__gt=kept).delete()
    session.digests.all().delete()
    append_steps(session.id, rows)
    if kept < len(before):
        move_remarks(session.id, before, log.steps)
    if is_reread:
        _drop_earlier_reading(session, own, log)
    conversation.sign(session)
    session.workspace.check_storage()
    session.refresh_from_db()


def _drop_earlier_reading(session: Session, before: Log, now: Log) -> None:
    """Removes our note on what an earlier reader did not understand, and moves sub-agents to their calls' new steps."""
    for note in session.notes.all():
        if (text := _NOT_UNDERSTOOD.sub("", note.text).strip()) != note.text:
            labels.note(session, note.seq, text)
    seqs = {call.step.provider_id: call.step.seq for call in now.calls.values()}
    moved = {call.step.seq: seqs.get(call.step.provider_id, 0) for call in before.calls.values()}
    for key, seq in list(session.sub_runs.values_list("id", "caller_seq")):
        Session.objects.filter(id=key).update(caller_seq=moved.get(seq, 0))


def _is_same_step(ours: Step, theirs: Step) -> bool:
    """Whether a step stays. The two logs are known to say the same, so this only finds where ours stops short."""
    if isinstance(ours, ModelResponse) and isinstance(theirs, ModelResponse):
        # A reply that the file shows only as history has less to it than ours.
        return (
            theirs.usage in (None, ours.usage)
            and theirs.cost_usd in (None, ours.cost_usd)
            and theirs.duration_ms in (None, ours.duration_ms)
            and may_be_same(ours.text, theirs.text)
            and may_be_same(ours.reasoning, theirs.reasoning or ours.reasoning)
        )
    names = ("kind", "call", "setup_seq", "error", "ok")
    return all(getattr(ours, name, None) == getattr(theirs, name, None) for name in names)
