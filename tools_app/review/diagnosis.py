"""The findings that a viewer may see. Pages, the API and exports all ask here."""

from tools_app.analysis.findings import DEPEND_ON_HISTORY, Finding, findings
from tools_app.models import Session
from tools_app.workshops import learning


def findings_of(session: Session, first_turn: int = 1, reveals: bool = False) -> list[Finding] | None:
    """None while they would give a lesson's answers away."""
    if learning.is_unsolved_exhibit(session):
        return None
    found = findings(session.shown(first_turn, reveals=reveals))
    if first_turn > 1 and any(finding.code in DEPEND_ON_HISTORY for finding in found):
        return findings(session.shown(reveals=reveals))
    return found
