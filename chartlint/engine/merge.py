"""Merges the results of all tasks into one report without duplicates."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from chartlint.engine.rules import TaskResult
from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.model.finding import Finding, Level, Report, in_order
from chartlint.model.target import Target
from chartlint.model.unchecked import Unchecked, UncheckedKind, grouped
from chartlint.model.wording import first_few
from chartlint.workspace.input import InputKind


def merge(checked: Mapping[Target, Sequence[TaskResult]], root: Path) -> Report:
    """Targets may have different releases. A release counts as rendered if it rendered on all of its targets."""
    everything = [result for results in checked.values() for result in results]

    def subjects(*kinds: InputKind) -> set[tuple[str, str]]:
        return {(result.cluster, result.subject) for result in everything if result.kind in kinds}

    unrendered = {subject for results in checked.values() for subject in _unrendered(results)}
    unchecked = {entry for target, results in checked.items() for entry in _unchecked(results, target)}
    has_many_clusters = len({result.cluster for result in everything} - {""}) > 1
    findings = _across_targets(
        {target: _across_renders(results, has_many_clusters) for target, results in checked.items()}
    )
    explored = {result.subject: result.exploration for result in everything if result.exploration}
    return Report(
        root=root,
        target=next(iter(checked)),
        targets=tuple(checked) if len(checked) > 1 else (),
        findings=tuple(finding for finding in findings if not finding.suppression),
        suppressed=tuple(finding for finding in findings if finding.suppression),
        unchecked=grouped(unchecked),
        failures=tuple(dict.fromkeys(failure for result in everything for failure in result.failures)),
        releases=len(subjects(InputKind.RELEASE)),
        rendered=len(subjects(InputKind.RELEASE) - unrendered),
        libraries=len(subjects(InputKind.LIBRARY) - unrendered),
        kustomizations=len(subjects(InputKind.KUSTOMIZATION)),
        manifests=len(subjects(InputKind.MANIFESTS, InputKind.RENDERED)),
        empty_templates=_empty_templates(result for result in everything if result.subject not in explored),
        explored=tuple(explored.values()),
    )


def _empty_templates(results: Iterable[TaskResult]) -> tuple[str, ...]:
    templates = {pair for result in results for pair in result.templates.items()}
    return tuple(sorted(file for file, _ in templates if (file, True) not in templates))


def _unrendered(results: Sequence[TaskResult]) -> set[tuple[str, str]]:
    rendered = {(result.cluster, result.subject) for result in results if result.rendered}
    return {(result.cluster, result.subject) for result in results} - rendered


def _unchecked(results: Sequence[TaskResult], target: Target) -> set[Unchecked]:
    has_values = {
        result.subject for result in results if result.rendered and result.variant and not result.needs_values
    }
    unchecked = {entry for result in results if not result.variant for entry in result.unchecked}
    unchecked |= {
        _naming_values(entry, result) for result in results for entry in result.unchecked if entry not in unchecked
    }
    unchecked |= {
        _naming_values(entry, result)
        for result in results
        if result.variant or result.subject not in has_values
        for entry in result.needs_values
    }
    if target.minor > apis.newest_minor():
        unchecked.add(_too_new(str(target), f"1.{apis.newest_minor()}"))
    if (flux := target.flux) and flux.minor > versions.newest_minor():
        subject = f"Flux 2.{flux.minor}"
        unchecked = {entry for entry in unchecked if entry.subject != subject}
        unchecked.add(_too_new(subject, f"2.{versions.newest_minor()}"))
    return unchecked


def _too_new(subject: str, newest: str) -> Unchecked:
    reason = f"chartlint's tables end at {newest}, so what was added or removed since is unknown"
    return Unchecked(subject, reason, "upgrade chartlint", kind=UncheckedKind.UNSUPPORTED)


def _naming_values(entry: Unchecked, result: TaskResult) -> Unchecked:
    """Names the values file that was not checked, because the chart may have been checked with others."""
    if result.variant and entry.subject == result.subject:
        return replace(entry, subject=f"{entry.subject} with {result.variant}")
    return entry


def _across_targets(found: Mapping[Target, Iterable[Finding]]) -> tuple[Finding, ...]:
    """Merges findings across targets. The message comes from the first target with the highest level."""
    if len(found) == 1:
        return in_order(*found.values())
    groups: dict[object, list[tuple[Finding, Target]]] = {}
    for target, findings in found.items():
        seen: Counter[object] = Counter()
        for finding in in_order(findings):
            key = (finding.identity, finding.location, finding.clusters, finding.suppression)
            seen[key] += 1
            groups.setdefault((key, seen[key]), []).append((finding, target))
    return in_order(map(_on_targets, groups.values()))


def _on_targets(group: list[tuple[Finding, Target]]) -> Finding:
    findings = [finding for finding, _ in group]
    worst = min(findings, key=lambda finding: list(Level).index(finding.level))
    targets = tuple((target, finding.level) for finding, target in group)
    return replace(_with_releases_of(worst, findings), targets=targets)


def _with_releases_of(finding: Finding, group: Sequence[Finding]) -> Finding:
    return replace(
        finding,
        releases=tuple(dict.fromkeys(label for other in group for label in other.releases)),
        declarations=tuple(dict.fromkeys(title for other in group for title in other.declarations)),
    )


def _across_renders(results: Sequence[TaskResult], has_many_clusters: bool) -> Iterator[Finding]:
    """Merges findings across renders. If one line creates several objects, their findings are matched in order."""
    groups: dict[object, list[tuple[Finding, TaskResult]]] = {}
    for result in _without_repeats(results):
        seen: Counter[object] = Counter()
        distinct = {(finding, finding.statement): finding for finding in (*result.findings, *result.suppressed)}
        for finding in distinct.values():
            # Not by `identity`: clusters that run different versions each need their own message.
            key = (finding.rule, finding.level, finding.location, finding.statement, finding.suppression)
            seen[key] += 1
            groups.setdefault((key, seen[key]), []).append((finding, result))
    for group in groups.values():
        first = min(group, key=lambda pair: bool(pair[1].variant))[0]
        first = _with_releases_of(first, [finding for finding, _ in group])
        variants = list(dict.fromkeys(result.variant for _, result in group))
        clusters = sorted({result.cluster for _, result in group} - {""})
        message = first.message + ("" if "" in variants else f" (with {first_few(variants)})")
        message += f" (in {first_few(clusters)})" if clusters and has_many_clusters else ""
        yield replace(first, message=message, clusters=tuple(clusters))


def _without_repeats(results: Sequence[TaskResult]) -> Iterator[TaskResult]:
    """A render with assumed values adds only the findings that the chart's other renders do not have."""
    known: dict[object, set[object]] = {}
    for result in results:
        for finding in () if result.is_assumed else (*result.findings, *result.suppressed):
            known.setdefault((result.subject, finding.rule, finding.location), set()).update(finding.related)

    def new(result: TaskResult, findings: list[Finding]) -> list[Finding]:
        related = (known.get((result.subject, finding.rule, finding.location)) for finding in findings)
        pairs = zip(findings, related, strict=True)
        return [finding for finding, lines in pairs if lines is None or not lines.issuperset(finding.related)]

    for result in results:
        if result.is_assumed:
            yield replace(result, findings=new(result, result.findings), suppressed=new(result, result.suppressed))
        else:
            yield result
