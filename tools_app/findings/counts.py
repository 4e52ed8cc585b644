"""What a session adds to an overview of many. Counts can be added and taken away, so sums are kept and not redone."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Literal, NamedTuple

from tools_app.findings.failures import has_failed
from tools_app.findings.record import Finding, short_name
from tools_app.loop.masking import Mask
from tools_app.loop.rounds import Call
from tools_app.loop.values import Value

Subject = Literal["sessions", "findings", "calls", "times"]


class CallOutcome(NamedTuple):
    seq: int
    tool: str
    has_failed: bool
    ms: float | None

    @classmethod
    def of(cls, call: Call, mask: Mask) -> "CallOutcome":
        """A call's tool, duration and whether it failed. One that a person declined is not the tool's error."""
        name = call.step.name if call.tool else mask.text(call.step.name)
        is_error = bool(
            call.result and call.result.error != "declined" and has_failed(call.result, call.step.name)
        )
        return cls(
            call.step.seq,
            short_name(name),
            is_error,
            call.result.duration_ms if call.result else None,
        )


class Counts(Value):
    # Findings are grouped by their key, and calls and their times by tool.
    groups: dict[Subject, dict[str, dict[str, int]]] = {}


class CountsSum:
    def __init__(self) -> None:
        self.groups: defaultdict[Subject, defaultdict[str, Counter[str]]] = defaultdict(
            partial(defaultdict, Counter)
        )

    def add(self, counts: Counts) -> None:
        for subject, group in counts.groups.items():
            for name, numbers in group.items():
                self.groups[subject][name].update(numbers)

    def take_away(self, counts: Counts) -> None:
        for subject, group in counts.groups.items():
            for name, numbers in group.items():
                self.groups[subject][name].subtract(numbers)

    def total(self) -> Counts:
        kept = {
            subject: {name: left for name, numbers in group.items() if (left := +numbers)}
            for subject, group in self.groups.items()
        }
        return Counts(groups={subject: group for subject, group in kept.items() if group})


def counts_of(found: list[Finding], calls: Iterable[CallOutcome]) -> Counts:
    """One session's counts for the overview.

    A finding counts once a session, under no tool and again under each of its tools.
    """
    groups = (adder := CountsSum()).groups
    groups["sessions"][""].update({"all", *(each.level for each in found)})
    for finding in found:
        groups["findings"][finding.key][""] = groups["findings"][finding.key][finding.tool] = 1
    for call in calls:
        groups["calls"][call.tool].update(all=1, errors=int(call.has_failed))
        if call.ms is not None:
            # To two digits, so that a million calls make some hundreds of entries.
            groups["times"][call.tool][f"{call.ms:.2g}"] += 1
    return adder.total()


def median(times: Counter[str]) -> float | None:
    """The median of values given as text with how often each occurs, or None if there are none."""
    total, seen, lower = sum(times.values()), 0, None
    for spelled in sorted(times, key=float):
        value, seen = float(spelled), seen + times[spelled]
        if lower is None and 2 * seen >= total:
            lower = value
        if lower is not None and 2 * seen > total:
            return (lower + value) / 2
    return None
