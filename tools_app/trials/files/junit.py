"""A trial's grid as JUnit XML: a suite for each set-up, and a test for each case."""

import re
from collections import Counter
from xml.etree import ElementTree

from tools_app.trials.results.grid import Grid
from tools_app.trials.results.rates import PassCount
from tools_app.trials.results.verdict import TrialVerdict

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(name: str, grid: Grid, min_rate: float) -> str:
    root = ElementTree.Element("testsuites", name=name)
    rows, verdict = grid.rows(), TrialVerdict(grid, min_rate)
    for index, setup in enumerate(grid.plan.setups):
        suite = ElementTree.SubElement(root, "testsuite", name=setup.name, tests=str(len(rows)))
        for place, (case, cells) in enumerate(rows):
            tally = cells[index].tally
            seconds = f"{sum(report.ms for report in tally.reports) / 1000:.3f}"
            test = ElementTree.SubElement(
                suite, "testcase", classname=setup.name, name=case.message[:200], time=seconds
            )
            if (standing := verdict.of_cell(index, place)) != "passed":
                fault = ElementTree.SubElement(
                    test, "failure" if standing == "failed" else "error", message=summary(tally)
                )
                fault.text = "\n".join(reasons(tally))
            ElementTree.SubElement(test, "system-out").text = "\n".join([summary(tally), *reasons(tally)])
    return _document(root)


def write_error(name: str, message: str) -> str:
    """Returns a report with one error, for a trial that has no grid to show."""
    root = ElementTree.Element("testsuites", name=name)
    suite = ElementTree.SubElement(root, "testsuite", name=name, tests="1")
    test = ElementTree.SubElement(suite, "testcase", classname=name, name="The trial runs")
    ElementTree.SubElement(test, "error", message=message)
    return _document(root)


def _document(root: ElementTree.Element) -> str:
    for suite in root:
        suite.attrib |= {f"{kind}s": str(len(suite.findall(f"*/{kind}"))) for kind in ("failure", "error")}
    ElementTree.indent(root)
    return _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, "unicode")) + "\n"


def summary(tally: PassCount) -> str:
    low, high = tally.interval
    rate = (
        "none judged"
        if tally.shown_rate is None
        else f"{tally.passed}/{tally.runs} passed, {tally.shown_rate:.0%} ({low:.0%} to {high:.0%})"
    )
    counts = {
        "provider failures": tally.provider_failures,
        "left out after a call that was not recorded": tally.not_recorded,
    }
    return rate + "".join(f"; {label}: {count}" for label, count in counts.items() if count)


def reasons(tally: PassCount) -> list[str]:
    counts = Counter(report.failure for report in tally.reports if report.failure)
    counts.update(
        f"not recorded: {call}"
        for report in tally.reports
        if report.lacked_a_result
        for call in report.unrecorded
    )
    counts.update(
        f"expected: {check.expected}; got: {check.actual}"
        for report in tally.judged
        for check in report.checks
        if not check.passed
    )
    return [f"{count}× {reason}" for reason, count in counts.most_common(5)]
