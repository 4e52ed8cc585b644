"""Adding a file's review of a session to the one that it has here. Neither replaces the other."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction

from tools_app import limits
from tools_app.formats.sessions.saved import SavedSession
from tools_app.loop.steps import UserMessage
from tools_app.loop.unmasking import may_have_been
from tools_app.loop.values import MASK
from tools_app.models import Ruling, Session
from tools_app.models.fields import as_tags, one_line
from tools_app.refusal import TooLarge
from tools_app.review import judging, labels


class Merged(NamedTuple):
    has_changed: bool = False
    # A sentence for each.
    clashes: Sequence[str] = ()


@transaction.atomic
def add(session: Session, saved: SavedSession) -> Merged:
    """Adds the title, tags, notes, rulings and verdict that a session lacks."""
    if not (latest := Session.objects.filter(id=session.id).select_for_update(no_key=True).first()):
        return Merged()
    latest.workspace = session.workspace
    before = _review_of(latest)
    _add_title(latest, saved)
    clashes = [_add_verdict(latest, saved.verdict), _add_tags(latest, saved.tags)]
    for seq, text in saved.notes.items():
        # Another program's log has only our own note on what was left out, which is no one's opinion.
        clash = _add_note(latest, min(seq, latest.last_seq), _without_echo(text, latest.verdict))
        clashes.append(clash if saved.is_export else "")
    if add_rulings(latest, saved):
        Session.objects.filter(id=latest.id).update(tallied_rules=0)
    has_changed = saved.is_export and _review_of(latest) != before
    return Merged(has_changed, [f"“{latest}”: {clash}" for clash in clashes if clash])


def add_rulings(session: Session, saved: SavedSession) -> bool:
    """Adds a file's rulings on the findings that have none here. Returns whether the file has any."""
    rulings = dict.fromkeys(saved.dismissed, False) | dict.fromkeys(saved.confirmed, True)
    rows = [
        Ruling(session=session, seq=seq, code=code, confirms=confirms)
        for (seq, code), confirms in rulings.items()
        if seq <= session.last_seq
    ]
    return bool(Ruling.objects.bulk_create(rows, ignore_conflicts=True))


def _review_of(session: Session) -> object:
    notes = list(session.notes.values_list("seq", "text"))
    return session.title, session.tags, session.verdict, notes, session.rulings.count()


def _add_title(session: Session, saved: SavedSession) -> None:
    """Takes the file's title if the session has only its first message for one."""
    if saved.title and MASK not in saved.title and one_line(saved.title, limits.NAME_CHARS) != session.title:
        first = next(iter(session.stored_log.steps(1, 1)), None)
        if isinstance(first, UserMessage) and session.title == one_line(first.text, limits.NAME_CHARS):
            labels.label(session, title=saved.title)


def _add_verdict(session: Session, verdict: str) -> str:
    if verdict in ("", session.verdict):
        return ""
    if not session.verdict:
        judging.give_verdict(session, verdict)
        return ""
    if session.last_seq:
        _add_note(session, 1, _note_on(verdict))
    return (
        f"the verdicts clash. Yours, {session.verdict}, stands, and a note says that the file's is {verdict}."
    )


def _note_on(verdict: str) -> str:
    return f"An imported copy of this session has the verdict “{verdict}”."


def _without_echo(note: str, verdict: str) -> str:
    """Returns a file's note without the line that its owner got about this session's own verdict."""
    return re.sub(rf"(?m)\n*^{re.escape(_note_on(verdict))}$", "", note).strip()


def _add_tags(session: Session, tags: list[str]) -> str:
    left_out = 0
    for tag in tags:
        if not _is_among(as_tags([tag]), [*session.tag_list, *session.shown_tags]):
            try:
                # Not as an edit of the tags, in which a mask would have to stand for a value of this session's.
                session.tags = as_tags([*session.tag_list, tag])
                labels.label(session)
            except TooLarge:
                left_out += 1
    return f"it has no room for {left_out} of the file's tags." if left_out else ""


def _add_note(session: Session, seq: int, text: str) -> str:
    own = session.notes.filter(seq=seq).values_list("text", flat=True).first() or ""
    shown = session.current_mask.text(own)
    own_lines, lines = [*own.splitlines(), *shown.splitlines()], text.splitlines()
    if not (new := [line for line in lines if line.strip() and not _is_among(line, own_lines)]):
        return ""
    # The file's note may be this one with more lines, as when a colleague has answered it.
    added = text if set(shown.splitlines()) <= set(lines) else "\n".join([shown, "", *new])
    if len(added) > limits.NOTE_CHARS:
        return f"the note on step {seq} has no room for the file's, which is left out."
    labels.note(session, seq, added)
    return "" if added == text else f"the notes on step {seq} clash. Both are kept, yours first."


def _is_among(text: str, own: list[str]) -> bool:
    """Whether a file's text is one of these, or may have been before it was masked."""
    return any(may_have_been(text, each) for each in own)
