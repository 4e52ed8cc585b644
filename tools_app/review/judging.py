"""What a reviewer decides: a session's verdict, and which of its findings to dismiss."""

from django.db import transaction

from tools_app.models import Session
from tools_app.refusal import NotFound, Refusal
from tools_app.review import digests
from tools_app.review.diagnosis import Diagnosis


def give_verdict(session: Session, verdict: str) -> None:
    """Saves a session's verdict: good or bad. An empty one takes it back."""
    if verdict not in ("", *Session.Verdict.values):
        raise Refusal("A verdict is good, bad or empty.", field="verdict")
    session.verdict = verdict
    _count_again(session, verdict=verdict)


def dismiss(session: Session, seq: int, code: str, is_dismissed: bool = True) -> None:
    is_there = digests.are_ready(session) and any(
        finding.code == code for finding in Diagnosis.of(session).all_within([range(seq, seq + 1)])
    )
    if not is_there:
        raise NotFound("This step has no such finding.")
    with transaction.atomic():
        _count_again(session)
        if is_dismissed:
            session.dismissals.get_or_create(seq=seq, code=code)
        else:
            session.dismissals.filter(seq=seq, code=code).delete()


def _count_again(session: Session, **changes: str) -> None:
    if not Session.objects.filter(id=session.id).update(tallied_rules=0, **changes):
        raise NotFound("This session has been deleted.")
