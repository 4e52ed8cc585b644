"""Filters and tags for the pages of trials."""

from collections.abc import Container
from uuid import UUID

from django import template
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from tools_app.models import Batch, Trial
from tools_app.timeline.markup import counted
from tools_app.trials import real_writes
from tools_app.trials.plans.cases import Case
from tools_app.trials.plans.plan import Plan
from tools_app.trials.results.rates import PassCount
from tools_app.trials.watching import SeenAttempts

CHANGES_LISTED = 12

register = template.Library()


@register.filter
def masked(shown: Case | str, trial: Trial) -> Case | str:
    """A case or a text, with the trial's sensitive values hidden."""
    return trial.current_mask.text(shown) if isinstance(shown, str) else trial.shown(shown)


@register.filter
def plan_size(plan: Plan) -> SafeString:
    """How its cases, set-ups and repeats multiply to its number of runs."""
    return format_html(
        "{} × {} × {} = <b>{}</b>",
        counted(len(plan.cases), "case"),
        counted(len(plan.setups), "set-up"),
        counted(plan.repeat, "repeat"),
        f"{plan.run_count:,} run{pluralize(plan.run_count)}",
    )


@register.filter
def request_count(plan: Plan) -> str:
    """How many requests a press of Run sends, such as "10 to 80 requests"."""
    fewest, most = plan.request_range
    count = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return f"{count} request{pluralize(most)}"


@register.filter
def real_writes_warning(trial: Trial) -> str:
    return real_writes.warning_about(trial)


@register.filter
def listed_changes(changes: list[str], trial: Trial) -> str:
    """The first changes to a trial, masked and between semicolons, and a count of the rest."""
    listed = [trial.current_mask.text(change) for change in changes[:CHANGES_LISTED]]
    if rest := len(changes) - len(listed):
        listed.append(f"and {rest} more")
    return "; ".join(listed)


@register.filter
def rate_tone(tally: PassCount) -> str:
    """The CSS class of a cell of the grid: "ok" if every run passed, "bad" if none did, or else "wait"."""
    if not tally.is_conclusive:
        return "wait"
    return "ok" if tally.rate == 1 else "bad" if tally.rate == 0 else "wait"


@register.filter
def passed_of_runs(tally: PassCount) -> str:
    return f"{tally.passed} of {tally.runs}" if tally.runs else "none judged"


@register.simple_tag
def progress_url(trial: Trial, batch: Batch, seen: SeenAttempts) -> str:
    """Where the page of a running trial asks for what has changed since the attempts that it has seen."""
    query = {
        "run": batch.id,
        "marks": trial.workspace.marks.version,
        "last": seen.last,
        "unfinished": seen.unfinished,
    }
    return reverse("trial-progress", args=[trial.id], query=query)


@register.simple_tag
def delete_question(name: str, key: UUID, in_trials: Container[UUID | None]) -> str:
    """What to ask before a tool or a model is deleted, with a warning if a trial uses it."""
    warning = " A trial uses it, and will not run until you edit its set-up." if key in in_trials else ""
    return f"Delete {name}?{warning}"
