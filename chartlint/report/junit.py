"""JUnit XML: a failed test for a finding, an error for a failure to check, and a skipped test for an unchecked item."""

import re
from collections import Counter
from xml.etree import ElementTree

from chartlint.model.finding import Level, Report
from chartlint.report import summary, unchecked
from chartlint.report.findings import details, worst_first
from chartlint.report.terminal import printable

_NO_CHARACTERS = re.compile("[\ufffe\uffff]")  # all else that XML forbids is unprintable
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def write(report: Report, fail_on: Level | None) -> str:
    """A finding below `fail_on` is a test that passes, so that the tests agree with the exit code."""
    suite = _Suite()
    for failure in report.failures:
        suite.add("chartlint", failure, "error", [failure])
    for entry in report.failed_checks:
        outcome = "skipped" if entry.kind in report.allow_unchecked else "error"
        suite.add("failed-to-check", entry.subject, outcome, [unchecked.sentence(entry)])
    for finding in worst_first(report.findings):
        outcome = "failure" if fail_on and finding.level.reaches(fail_on) else "system-out"
        lines = [f"{finding.location}: {finding.level}: {finding.message}", *details(finding, report)]
        suite.add(finding.rule, finding.message, outcome, lines, file=finding.location.file)
    for entry in report.unchecked:
        if not entry.kind.is_failure:
            suite.add("not-checked", entry.subject, "skipped", [unchecked.sentence(entry)])
    # Several JUnit readers treat a report without tests as broken.
    suite.add("chartlint", "summary", "system-out", list(summary.lines(report)))
    return suite.written()


class _Suite:
    def __init__(self) -> None:
        self._root = ElementTree.Element("testsuites")
        self._suite = ElementTree.SubElement(self._root, "testsuite", name="chartlint")
        self._seen: Counter[tuple[str, str]] = Counter()

    def add(self, group: str, name: str, outcome: str, lines: list[str], file: str = "") -> None:
        name = _legal(name)
        self._seen[group, name] += 1
        if (number := self._seen[group, name]) > 1:  # GitLab keeps only the first test of a name
            name += f" ({number})"
        case = ElementTree.SubElement(self._suite, "testcase", classname=group, name=name)
        if file:
            case.set("file", _legal(file))
        result = ElementTree.SubElement(case, outcome, {} if outcome == "system-out" else {"message": _legal(lines[0])})
        result.text = "\n".join(map(_legal, lines))

    def written(self) -> str:
        self._suite.set("tests", str(len(self._suite)))
        for attribute, tag in _COUNTS.items():
            self._suite.set(attribute, str(len(self._suite.findall(f"testcase/{tag}"))))
        ElementTree.indent(self._root)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(self._root, encoding="unicode")}\n'


def _legal(line: str) -> str:
    return _NO_CHARACTERS.sub("\ufffd", printable(line))
