"""Filters and tags for the list of sessions, its overview, imports and the audit."""

from datetime import timedelta

from django import template
from django.template.defaultfilters import pluralize
from django.urls import reverse

from tools_app.models import Answer, ImportJob, Question, Session, disk
from tools_app.review.overview import ToolCount
from tools_app.review.search import Search

register = template.Library()
register.simple_tag(disk.has_skipped_writes)


@register.simple_tag
def searched(search: Search, url_name: str, *args: object, **changes: object) -> str:
    """Like `url`, for an address that carries a search, with some filters changed."""
    return search.url_at(reverse(url_name, args=args), **changes)


@register.simple_tag
def hit_url(search: Search, session: Session, step: int | None, excerpt_seq: int | None) -> str:
    """Where a listed session leads: to its review at the step that a filter found, or else to its own page."""
    if step:
        return searched(search, "review", session.id, step=step)
    return session.get_absolute_url() + (f"?step={excerpt_seq}" if excerpt_seq else "")


@register.filter
def provenance(session: Session) -> str:
    """Where a session came from or, if it was run here, its model."""
    if session.caller_id:
        return "a sub-agent’s run"
    if session.is_observed:
        return "recorded"
    if session.origin == Session.Origin.IMPORT:
        return "imported"
    return str(session.model_in_force or "")


@register.filter
def error_percent(tool: ToolCount) -> str:
    """The share of a tool's calls that failed. A small one is not rounded down to none."""
    return "<1%" if tool.error_rate < 0.01 else f"{tool.error_rate:.0%}"


@register.filter
def failed_calls(tool: ToolCount) -> str:
    return f"{tool.errors:,} of the {tool.calls:,} call{pluralize(tool.calls)} to {tool.name} failed"


@register.filter
def imported_url(job: ImportJob) -> str:
    """The page that shows what an import added: its only session, or else the list by its tag or from its date."""
    report = job.report
    if report.only:
        return reverse("session", args=[report.only])
    if job.tag:
        return reverse("sessions", query={"tag": job.tag})
    # A day later, so that it holds in every time zone.
    until = report.newest and min(report.newest, job.updated) + timedelta(days=1)
    return reverse(
        "sessions", query={"until": until.date().isoformat()} if until and until < job.updated else None
    )


@register.filter
def outcome_tone(outcome: str) -> str:
    """The CSS class for the outcome of a write in the audit."""
    return {"ok": "ok", "open": "wait"}.get(outcome, "bad")


@register.filter
def answer_url(answer: Answer) -> str:
    """An answer's step in Review, among the sessions that got the same answer."""
    search = Search(answer=f"{answer.question_id}:{answer.value}")
    return searched(search, "review", answer.session_id, step=answer.seq)


@register.filter
def opinions_in_short(question: Question) -> str:
    counts = question.counts()
    given = ", ".join(f"{count:,} {value}" for value, count in counts.items() if count)
    return f"{question.asked_of.name}: {given or 'no session is left'}"


@register.filter
def roughly(estimate: float) -> float:
    """An estimate to two digits, so that it does not look exact."""
    return type(estimate)(float(f"{estimate:.2g}"))
