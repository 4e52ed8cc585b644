"""What people write on a session: its title, tags and notes. Masked values that they leave standing are kept."""

from collections.abc import Sequence

from django.db.models import F

from tools_app import limits
from tools_app.loop.unmasking import restored
from tools_app.models import Session
from tools_app.models.fields import as_tags, one_line
from tools_app.refusal import NotFound, TooLarge


def label(session: Session, title: str | None = None, tags: Sequence[str] | None = None) -> None:
    """Sets the title or the tags, and has the session indexed again."""
    mask = session.current_mask
    # Where nothing was hidden, a mask stands for nothing: it came as text, in a file that was exported masked.
    if title is not None:
        meant = restored(title, session.title, mask) if mask.text(session.title) != session.title else title
        session.title = one_line(meant, limits.NAME_CHARS)
    if tags is not None:
        typed = [tag.strip() for tag in tags]
        session.tags = as_tags(
            restored(typed, session.tag_list, mask) if session.shown_tags != session.tag_list else typed
        )
    changed = {"title": session.title} if title is not None else {}
    Session.objects.filter(id=session.id).update(
        **changed, tags=session.tags, needs_indexing=True, indexed_seq=0
    )


def note(session: Session, seq: int, text: str) -> None:
    """Sets the note on a step. Empty text removes it."""
    if not 1 <= seq <= session.last_seq:
        raise NotFound(f"This session has no step {seq}.")
    if len(text) > limits.NOTE_CHARS:
        raise TooLarge(f"A note has at most {limits.NOTE_CHARS:,} characters.")
    if text := text.replace("\0", "").strip():
        if saved := session.notes.filter(seq=seq).first():
            text = restored(text, saved.text, session.current_mask)
        session.workspace.check_storage()
        Session.objects.filter(id=session.id).update(stored_bytes=F("stored_bytes") + len(text))
        session.notes.update_or_create(seq=seq, defaults={"text": text})
    else:
        session.notes.filter(seq=seq).delete()
    label(session)
