"""The text by which a search found a session."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tools_app.models import Session, Term
from tools_app.review.indexing import places_of_words, searched_text

CHARS_BEFORE, CHARS_AFTER = 30, 120
# Where the index does not say which step holds a word, it is looked for this far.
STEPS_SEARCHED = 200


@dataclass(frozen=True)
class Excerpt:
    seq: int
    before: str
    match: str
    after: str


def excerpts(sessions: Sequence[Session], words: frozenset[str]) -> list[Excerpt | None]:
    """Returns an excerpt around a searched word for each session, or None where only its title or a tag matches."""
    terms = Term.objects.filter(session__in=sessions, text__in=words).order_by("-seq")
    first_seqs = dict(terms.values_list("session", "seq")) if words else {}
    return [
        next(_matches(session, first_seqs[session.id], words), None) if session.id in first_seqs else None
        for session in sessions
    ]


def _matches(session: Session, seq: int, words: frozenset[str]) -> Iterator[Excerpt]:
    for at, text in _texts(session, seq):
        for found, indexed in places_of_words(text):
            if not words.isdisjoint(indexed):
                start, end = max(found.start() - CHARS_BEFORE, 0), found.end() + CHARS_AFTER
                before, after = text[start : found.start()], text[found.end() : end]
                yield Excerpt(at, "…" * bool(start) + before, found[0], after + "…" * (end < len(text)))


def _texts(session: Session, seq: int) -> Iterator[tuple[int, str]]:
    log = session.shown_rounds(seq or 1, seq or STEPS_SEARCHED)
    yield from ((step.seq, searched_text(step)) for step in log.after(seq - 1))
    yield from (
        (at, session.current_mask.text(text)) for at, text in session.notes.values_list("seq", "text")
    )
