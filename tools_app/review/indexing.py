"""Brings the search terms and the audit up to date with the logs, after the turns that changed them.

They are derived afterwards, so that a turn does not pay for them, and in plain tables, so that both databases search
alike.
"""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import assert_never

from django.db import transaction
from django.db.models import F, QuerySet
from pydantic import ValidationError

from tools_app import limits
from tools_app.findings.failures import is_failure
from tools_app.loop.log import Log
from tools_app.loop.steps import (
    Authorization,
    Confirmation,
    Context,
    Execution,
    FinalAnswer,
    ModelResponse,
    Request,
    Retry,
    Step,
    StrayResult,
    ToolCall,
    ToolResult,
    TurnError,
    Unfinished,
    UserMessage,
    Validation,
)
from tools_app.loop.values import UNSPACED
from tools_app.models import Session, Term, Write
from tools_app.models.review import TERM_CHARS
from tools_app.runtime import bulk
from tools_app.runtime.database import in_slices
from tools_app.schema.strict_json import dumps

INDEXED_CHARS_PER_STEP = 20_000
WORD_CHARS = 40
# A row with its two indexes.
TERM_BYTES = 220
ROWS_PER_SLICE = 300

# `tallies.py` writes these, since they follow from the findings and from what people make of them.
TALLIED_FACETS = ("finding:", "failed:", "verdict:")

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
    """Yields each word's match in the text, with the words that it is indexed as."""
    return ((found, words_of(found[0])) for found in _WORD.finditer(text[:INDEXED_CHARS_PER_STEP]))


def facet(name: str, value: str) -> str:
    return f"{name}:{value}".replace("\0", "")[:TERM_CHARS]


def add_tag(sessions: Sequence[Session], tag: str) -> None:
    """Indexes a tag that these sessions have just been given, without reading their logs again."""
    rows = [
        Term(workspace_id=session.workspace_id, session=session, started=session.created, text=text)
        for session in sessions
        if session.is_listed
        for shown in [session.current_mask.text(tag)]
        for text in (facet("tag", shown), *words_of(shown))
    ]
    Term.objects.bulk_create(rows, ignore_conflicts=True)


def catch_up(sessions: QuerySet[Session], most: int | None = None) -> None:
    """Indexes the sessions that need it, up to `most`.

    A long session takes seconds to read, so this is not for the thread that commits.
    """
    behind = sessions.filter(needs_indexing=True).exclude(origin=Session.Origin.ARRIVING).order_by()
    for session_id in behind.values_list("id", flat=True)[:most]:
        if session := behind.filter(id=session_id).first():
            try:
                bulk.call(
                    session.is_large and session.is_large_after(_still_indexed(session)), _index, session
                )
            except ValidationError:
                # Trying again cannot help, and would keep every later session from being indexed.
                logger.exception("Session %s cannot be read, so it cannot be searched", session_id)
                behind.filter(id=session_id).update(needs_indexing=False)


def writes_in(session: Session, log: Log, done: int = 0) -> list[Write]:
    """Returns the audit's rows for the steps after `done` that happened in this session."""
    steps = log.after(max(done, session.inherited_seq))
    calls = {call: step for step in reversed(steps) if (call := log.call_of(step))}
    return [
        Write(workspace_id=session.workspace_id, session=session, seq=call.step.seq, at=first.at)
        for call, first in calls.items()
        if call.is_write
    ]


def _index(session: Session) -> None:
    done = _still_indexed(session)
    log = session.shown_rounds(done + 1, session.last_seq)
    held = set(session.terms.filter(seq__lte=session.last_seq).values_list("text", flat=True))
    wanted = _wanted_terms(session, log, done, held if done else set()) if session.is_listed else {}
    own = {"workspace_id": session.workspace_id, "session": session, "started": session.created}
    rows: list[Write | Term] = [
        *writes_in(session, log, done),
        *(Term(**own, text=text, seq=seq) for text, seq in wanted.items() if text not in held),
    ]
    batches = in_slices(rows, lambda _: 1, ROWS_PER_SLICE)
    if all(_store(session, batch) for batch in batches):
        outdated = () if done else held - wanted.keys()
        _finish(session, [text for text in outdated if not text.startswith(TALLIED_FACETS)])


def _still_indexed(session: Session) -> int:
    """How many steps need not be read again. Search must forget a value that has since been masked."""
    mask = session.current_mask
    if not session.indexed_seq or session.indexed_mask == mask.stamp:
        return session.indexed_seq
    changed, added = mask.steps_changed_since(session.indexed_mask), mask.added_since(session.indexed_mask)
    is_affected = changed is None or any(seq <= session.indexed_seq for seq in changed)
    return (
        0
        if is_affected or any(added.text(text) != text for text in _own_texts(session))
        else session.indexed_seq
    )


def _wanted_terms(session: Session, log: Log, done: int, held: set[str]) -> dict[str, int]:
    """Returns the terms to index, each with its first step. Facets and a person's own words are kept past the limit."""
    terms: dict[str, int] = {}
    for step in log.after(done):
        for word in (
            words_of(searched_text(step)) if len(held) + len(terms) < limits.WORDS_PER_SESSION else ()
        ):
            if word not in held and len(held) + len(terms) < limits.WORDS_PER_SESSION:
                terms.setdefault(word, step.seq)
        for each in _facets(step, log):
            terms.setdefault(each, step.seq)
    return dict.fromkeys(() if done else _own_terms(session), 0) | terms


@transaction.atomic
def _store(session: Session, rows: Sequence[Write | Term]) -> bool:
    if not _locked_as_it_was_read(session):
        return False
    terms = [row for row in rows if isinstance(row, Term)]
    Write.objects.bulk_create([row for row in rows if isinstance(row, Write)], ignore_conflicts=True)
    Term.objects.bulk_create(terms, ignore_conflicts=True)
    Session.objects.filter(id=session.id).update(stored_bytes=F("stored_bytes") + len(terms) * TERM_BYTES)
    return True


@transaction.atomic
def _finish(session: Session, outdated: list[str]) -> None:
    if latest := _locked_as_it_was_read(session):
        session.terms.filter(text__in=outdated).delete()
        Session.objects.filter(id=session.id).update(
            needs_indexing=latest.last_seq != session.last_seq,
            indexed_seq=session.last_seq,
            tallied_rules=0,
            indexed_mask=session.current_mask.stamp,
            stored_bytes=F("stored_bytes") - len(outdated) * TERM_BYTES,
        )


def _locked_as_it_was_read(session: Session) -> Session | None:
    """Locks the session's row and returns it, if the terms that were read from it still hold.

    None if it has been indexed, labelled or rewritten since, or holds more that is sensitive.
    """
    unchanged = {name: getattr(session, name) for name in ("id", "indexed_seq", "title", "tags", "rewrites")}
    row = Session.objects.filter(**unchanged, needs_indexing=True).only("last_seq", "mask")
    latest = row.select_for_update().first()
    return latest if latest and set(latest.mask.values) <= set(session.current_mask.values) else None


def _own_texts(session: Session) -> list[str]:
    return [session.title, session.tags, *session.notes.values_list("text", flat=True)]


def _own_terms(session: Session) -> Iterator[str]:
    for text in _own_texts(session):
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
        case ToolResult() | StrayResult():
            return _spaced(step.content)
        case TurnError():
            return step.message
        case Context():
            return ""  # An agent adds much the same to every session, so a search would find them all.
        case (
            Request()
            | Retry()
            | Validation()
            | Authorization()
            | Confirmation()
            | Execution()
            | FinalAnswer()
            | Unfinished()
        ):
            return ""  # They repeat what another step says, or hold only our own words.
        case _:
            assert_never(step)


def _facets(step: Step, log: Log) -> Iterator[str]:
    match step:
        case Request():
            yield facet("model", log.setups[step.setup_seq].model.name)
        case ToolCall():
            yield facet("tool", step.name)
        case ToolResult(error="tool_error" | "timeout" | "invalid_result"):
            yield facet("outcome", "tool_failed")
        case ToolResult(error=None) if is_failure(log, step):
            yield facet("outcome", "tool_failed")
        case ToolResult() if step.error not in (None, "cancelled", "interrupted"):
            yield facet("outcome", "refused")
        case FinalAnswer():
            yield facet("outcome", "answered")
        case TurnError():
            yield facet("outcome", "stopped" if step.error == "cancelled" else "error")


def _spaced(json_text: str) -> str:
    return re.sub(r"\\[nrt]", " ", json_text[:INDEXED_CHARS_PER_STEP])
