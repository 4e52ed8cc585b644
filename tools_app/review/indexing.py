"""Brings the search terms and the audit up to date with the logs, after the turns that changed them."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from django.db import transaction
from django.db.models import F, QuerySet
from pydantic import ValidationError

from tools_app import limits
from tools_app.loop.log import Log
from tools_app.loop.steps import (
    FinalAnswer,
    ModelResponse,
    Request,
    Step,
    ToolCall,
    ToolResult,
    TurnError,
    UserMessage,
)
from tools_app.loop.values import UNSPACED
from tools_app.models import Session, Term, Write
from tools_app.models.review import TERM_CHARS
from tools_app.schema.strict_json import dumps

INDEXED_CHARS_PER_STEP = 20_000
WORD_CHARS = 40
# A row with its two indexes.
TERM_BYTES = 220

OUTCOMES = {
    "answered": "Answered",
    "refused": "A call was refused",
    "tool_failed": "A tool failed",
    "error": "Ended in an error",
    "stopped": "Stopped",
}

# In a script without spaces, each character counts as a word.
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")

logger = logging.getLogger(__name__)


def words_of(text: str) -> list[str]:
    plain = re.sub(
        "[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text[:INDEXED_CHARS_PER_STEP].casefold())
    )
    return [word[:WORD_CHARS] for word in _WORD.findall(plain)]


def places_of_words(text: str) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Each word where it stands, with what it is indexed as."""
    return ((found, words_of(found[0])) for found in _WORD.finditer(text[:INDEXED_CHARS_PER_STEP]))


def facet(name: str, value: str) -> str:
    return f"{name}:{value}".replace("\0", "")[:TERM_CHARS]


def catch_up(sessions: QuerySet[Session], most: int | None = None) -> None:
    """A long session takes seconds to read, so this is not for the thread that commits."""
    behind = sessions.filter(needs_indexing=True).order_by()
    for session_id in behind.values_list("id", flat=True)[:most]:
        if session := behind.filter(id=session_id).first():
            try:
                _index(session)
            except ValidationError:
                # Trying again cannot help, and would keep every later session from being indexed.
                logger.exception("Session %s cannot be read, so it cannot be searched", session_id)
                behind.filter(id=session_id).update(needs_indexing=False)


def _index(session: Session) -> None:
    done = session.indexed_seq
    log = session.shown(session.turn_of(done + 1) or session.turns)
    searchable = log.after(done) if session.is_listed else []
    terms: dict[str, int] = {}
    for step in searchable:
        for term in [*words_of(searched_text(step)), *_facets(step, log)]:
            terms.setdefault(term, step.seq)
    calls = {
        call: step
        for step in reversed(log.after(max(done, session.inherited_seq)))
        if (call := log.call_of(step))
    }
    writes = [
        Write(workspace_id=session.workspace_id, session=session, seq=call.step.seq, at=first.at)
        for call, first in calls.items()
        if call.is_write
    ]
    with transaction.atomic():
        row = Session.objects.filter(id=session.id, needs_indexing=True, indexed_seq=done)
        if (latest := row.select_for_update().first()) and set(latest.mask.values) <= set(
            session.mask.values
        ):
            Write.objects.bulk_create(writes, ignore_conflicts=True)
            added = _store_terms(latest, terms) if latest.is_listed else 0
            row.update(
                needs_indexing=latest.last_seq != session.last_seq,
                indexed_seq=session.last_seq,
                stored_bytes=F("stored_bytes") + added * TERM_BYTES,
            )


def _store_terms(session: Session, terms: dict[str, int]) -> int:
    """Returns how many more it has. Facets and a person's own words are kept even past the limit."""
    before = held = session.terms.count()
    if not session.indexed_seq:
        held -= session.terms.all().delete()[0]
    words = islice((term for term in terms if ":" not in term), max(limits.WORDS_PER_SESSION - held, 0))
    kept = {
        *words,
        *(term for term in terms if ":" in term),
        *(() if session.indexed_seq else _own_terms(session)),
    }
    rows = (
        Term(
            workspace_id=session.workspace_id,
            text=text,
            started=session.created,
            session=session,
            seq=terms.get(text, 0),
        )
        for text in kept
    )
    Term.objects.bulk_create(rows, ignore_conflicts=True)
    return session.terms.count() - before


def _own_terms(session: Session) -> Iterator[str]:
    for text in [session.title, session.tags, *session.notes.values_list("text", flat=True)]:
        yield from words_of(session.current_mask.text(text))
    for tag in session.shown_tags:
        yield facet("tag", tag)


def searched_text(step: Step) -> str:
    match step:
        case UserMessage() | ModelResponse():
            return step.text
        case ToolCall():
            return _spaced(
                f"{step.name} {step.raw_arguments if step.arguments is None else dumps(step.arguments)}"
            )
        case ToolResult():
            return _spaced(step.content)
        case TurnError():
            return step.message
    return ""


def _facets(step: Step, log: Log) -> Iterator[str]:
    match step:
        case Request():
            yield facet("model", log.setups[step.setup_seq].model.name)
        case ToolCall():
            yield facet("tool", step.name)
        case ToolResult(error="tool_error" | "timeout" | "invalid_result"):
            yield facet("outcome", "tool_failed")
        case ToolResult() if step.error not in (None, "cancelled", "interrupted"):
            yield facet("outcome", "refused")
        case FinalAnswer():
            yield facet("outcome", "answered")
        case TurnError():
            yield facet("outcome", "stopped" if step.error == "cancelled" else "error")


def _spaced(json_text: str) -> str:
    return re.sub(r"\\[nrt]", " ", json_text[:INDEXED_CHARS_PER_STEP])
