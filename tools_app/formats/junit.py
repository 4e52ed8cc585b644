"""A trial's grid as JUnit XML: a suite for each set-up, and a test for each case."""

import re
from collections import Counter
from xml.etree import ElementTree

from tools_app.analysis.grid import Grid
from tools_app.analysis.rates import Tally

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(name: str, grid: Grid, min_rate: float) -> str:
    root = ElementTree.Element("testsuites", name=name)
    rows = grid.rows()
    for index, setup in enumerate(grid.plan.setups):
        suite = ElementTree.SubElement(root, "testsuite", name=setup.name, tests=str(len(rows)))
        for case, cells in rows:
            tally = cells[index].tally
            seconds = f"{sum(report.ms for report in tally.reports) / 1000:.3f}"
            test = ElementTree.SubElement(
                suite, "testcase", classname=setup.name, name=case.message[:200], time=seconds
            )
            if not tally.is_conclusive or (tally.rate or 0) < min_rate:
                fault = ElementTree.SubElement(
                    test, "failure" if tally.is_conclusive else "error", message=summary(tally)
                )
                fault.text = "\n".join(reasons(tally))
            ElementTree.SubElement(test, "system-out").text = summary(tally)
        suite.attrib |= {f"{kind}s": str(len(suite.findall(f"*/{kind}"))) for kind in ("failure", "error")}
    ElementTree.indent(root)
    return _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, "unicode")) + "\n"


def summary(tally: Tally) -> str:
    low, high = tally.interval
    rate = (
        "none judged"
        if tally.rate is None
        else f"{tally.passed}/{tally.runs} passed, {tally.rate:.0%} ({low:.0%} to {high:.0%})"
    )
    return rate + (f"; provider failures: {tally.provider_failures}" if tally.provider_failures else "")


def reasons(tally: Tally) -> list[str]:
    counts = Counter(report.failure for report in tally.reports if report.failure)
    counts.update(
        f"expected: {check.expected}; got: {check.actual}"
        for report in tally.reports
        for check in report.checks
        if not check.passed
    )
    return [f"{count}× {reason}" for reason, count in counts.most_common(5)]
