"""What a reviewer decides: a session's verdict, and which of its findings to confirm or dismiss."""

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


def rule(session: Session, seq: int, code: str, confirms: bool, is_undone: bool = False) -> None:
    """Confirms a suspect or dismisses a finding, in place of any earlier ruling on it, or takes that back."""
    found = Diagnosis.of(session).all_within([range(seq, seq + 1)]) if digests.are_ready(session) else []
    if not (finding := next((each for each in found if each.code == code), None)):
        raise NotFound("This step has no such finding.")
    if confirms and finding.level != "suspect":
        raise Refusal("Only a suspect can be confirmed.")
    with transaction.atomic():
        _count_again(session)
        if is_undone:
            session.rulings.filter(seq=seq, code=code, confirms=confirms).delete()
        else:
            session.rulings.update_or_create(seq=seq, code=code, defaults={"confirms": confirms})


def _count_again(session: Session, **changes: str) -> None:
    if not Session.objects.filter(id=session.id).update(tallied_rules=0, **changes):
        raise NotFound("This session has been deleted.")
