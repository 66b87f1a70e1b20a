"""The closing lines of a report: the verdict, and what was checked."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from chartlint.model.finding import Finding, Level, Report, SuppressionKind
from chartlint.model.unchecked import ungrouped
from chartlint.report import targets, unchecked
from chartlint.report.findings import groups_of
from chartlint.report.terminal import counted, printable

COLOURS = {Level.ERROR: "red", Level.WARNING: "yellow", Level.NOTE: "cyan"}
_HIDDEN = {"suppressed": "suppressed", "in_baseline": "in the baseline", "in_base": "from before", "mended": "fixed"}

Highlight = Callable[[str, str | None], str]  # a text and its colour


def lines(report: Report, highlight: Highlight = lambda text, _colour: text) -> Iterator[str]:
    checked = _checked(report)
    against = f"{checked or 'nothing'} checked against {targets.of_run(report)}"
    yield "; ".join([_verdict(report, highlight, has_checked=bool(checked)), against, *_left_out(report)])
    yield from map(printable, targets.of_clusters(report))
    yield from map(printable, _coverage(report))
    if fixable := [finding for finding in report.findings if finding.replacements]:
        yield f"--fix can fix {_count(fixable, 'finding')}; --diff shows how"


def hidden_counts(report: Report) -> dict[str, int]:
    """The findings that do not count, by their field in the JSON summary."""
    kinds = Counter(finding.suppression.kind for finding in report.suppressed if finding.suppression)
    return {
        "suppressed": kinds[SuppressionKind.COMMENT] + kinds[SuppressionKind.ANNOTATION],
        "in_baseline": kinds[SuppressionKind.BASELINE],
        "in_base": kinds[SuppressionKind.BASE],
        "mended": len(report.fixed),
        "mended_in_baseline": len(report.outdated),
    }


def _coverage(report: Report) -> Iterator[str]:
    for explored in report.explored:
        share = f" ({100 * explored.reached // explored.branches}%)" if explored.branches else ""
        reached = f"{explored.reached} of {counted(explored.branches, 'branch', 'branches')}{share}"
        more = "" if explored.is_complete else "; raise --explore-budget to try more"
        yield f"explored {explored.chart}: reached {reached} in {counted(explored.renders, 'render')}{more}"
    if report.empty_templates:
        yield f"{counted(len(report.empty_templates), 'template')} rendered nothing; --explore tries other values"


def _verdict(report: Report, highlight: Highlight, *, has_checked: bool) -> str:
    """A run that failed to check something never says "no findings"."""
    parts = []
    if failures := len(list(ungrouped(report.failed_checks))) or len(report.failures):
        title, colour = ("incomplete", "yellow") if report.has_verdict else ("no verdict", "red")
        parts.append(highlight(f"{title}: {counted(failures, 'check')} could not run", colour))
    for level in Level:
        if findings := [finding for finding in report.findings if finding.level is level]:
            parts.append(highlight(_count(findings, level), COLOURS[level]))
    verdict = ", ".join(parts) or highlight("no findings", "green" if has_checked else None)
    counts = hidden_counts(report)
    return verdict + "".join(f", {counts[key]} {words}" for key, words in _HIDDEN.items() if counts[key])


def _count(findings: Sequence[Finding], noun: str) -> str:
    causes = len(groups_of(findings))
    return counted(causes, noun) + (f" ({len(findings)} places)" if len(findings) > causes else "")


def _checked(report: Report) -> str:
    counts = (
        (report.rendered, "release", ""),
        (report.libraries, "library", "libraries"),
        (report.kustomizations, "Kustomization", ""),
        (report.manifests, "manifest file", ""),
    )
    return ", ".join(counted(number, noun, plural) for number, noun, plural in counts if number)


def _left_out(report: Report) -> Iterator[str]:
    if unrendered := report.releases - report.rendered:
        yield f"{counted(unrendered, 'release')} not checked"
    expected = unchecked.expected(report.unchecked)
    if expected and len(list(ungrouped(report.unchecked))) > unrendered:
        yield counted(len(expected), "unchecked item")
    if accepted := unchecked.by_reason(report.accepted_unchecked):
        yield counted(len(accepted), "accepted unchecked item")
    if report.releases and not report.is_live:
        yield f"compared with {printable(report.revision)}" if report.revision else "upgrades need --base"
