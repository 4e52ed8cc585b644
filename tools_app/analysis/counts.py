"""What a session adds to an overview of many. Counts can be added and taken away, so sums are kept and not redone."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from tools_app.analysis.failures import has_failed
from tools_app.analysis.findings.record import Finding, short_name
from tools_app.loop.log import Call
from tools_app.loop.masking import Mask
from tools_app.loop.values import Value

Subject = Literal["sessions", "troubled", "finding", "calls", "errors", "time"]
# A finding's code and tool; a tool's name; or a tool's name and a time that it took.
Key = tuple[Subject, str, str]


class CallOutcome(NamedTuple):
    seq: int
    tool: str
    has_failed: bool
    ms: float | None

    @classmethod
    def of(cls, call: Call, mask: Mask) -> "CallOutcome":
        """A person's no is not the tool's error."""
        name = call.step.name if call.tool else mask.text(call.step.name)
        is_error = bool(call.result and call.result.error != "declined" and has_failed(call.result))
        return cls(
            call.step.seq,
            short_name(name),
            is_error,
            call.result.duration_ms if call.result else None,
        )


class Counts(Value):
    entries: list[tuple[Subject, str, str, int]] = []

    @classmethod
    def of(cls, counter: Counter[Key]) -> "Counts":
        return cls(entries=[(*key, count) for key, count in counter.items() if count > 0])

    def add_to(self, counter: Counter[Key], times: int = 1) -> None:
        for subject, name, detail, count in self.entries:
            counter[subject, name, detail] += count * times


def counts_of(found: list[Finding], calls: Iterable[CallOutcome]) -> Counts:
    """A finding counts once a session, under its code and again under each of its tools."""
    counter: Counter[Key] = Counter()
    counter["sessions", "", ""] = 1
    counter["troubled", "", ""] = int(any(finding.level == "problem" for finding in found))
    for finding in found:
        counter["finding", finding.code, ""] = counter["finding", finding.code, finding.tool] = 1
    for call in calls:
        counter["calls", call.tool, ""] += 1
        counter["errors", call.tool, ""] += call.has_failed
        if call.ms is not None:
            # To two digits, so that a million calls make some hundreds of entries.
            counter["time", call.tool, f"{call.ms:.2g}"] += 1
    return Counts.of(counter)


def median(times: dict[float, int]) -> float | None:
    """Of values that each occur so many times."""
    total, seen, lower = sum(times.values()), 0, None
    for value in sorted(times):
        seen += times[value]
        if lower is None and 2 * seen >= total:
            lower = value
        if lower is not None and 2 * seen > total:
            return (lower + value) / 2
    return None
