"""Merges the results of all tasks into one report without duplicates."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from chartlint.engine.rules import TaskResult
from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.model.finding import Finding, Level, Report
from chartlint.model.target import Target
from chartlint.model.unchecked import Unchecked, UncheckedKind, grouped
from chartlint.workspace.input import InputKind

_MOST_NAMED = 3


def merge(checked: Mapping[Target, Sequence[TaskResult]], root: Path) -> Report:
    """Targets may have different releases. A release counts as rendered if it rendered on all of its targets."""
    everything = [task_result for task_results in checked.values() for task_result in task_results]

    def subjects(*kinds: InputKind) -> set[tuple[str, str]]:
        return {(result.cluster, result.subject) for result in everything if result.sort in kinds}

    unrendered = {subject for task_results in checked.values() for subject in _unrendered(task_results)}
    unchecked = {entry for target, task_results in checked.items() for entry in _unchecked(task_results, target)}
    has_many_clusters = len({result.cluster for result in everything} - {""}) > 1
    findings = _across({target: _distinct(task_results, has_many_clusters) for target, task_results in checked.items()})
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
    )


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: (finding.location, finding.rule, finding.message)))


def _unrendered(task_results: Sequence[TaskResult]) -> set[tuple[str, str]]:
    rendered = {(task_result.cluster, task_result.subject) for task_result in task_results if task_result.rendered}
    return {(task_result.cluster, task_result.subject) for task_result in task_results} - rendered


def _unchecked(task_results: Sequence[TaskResult], target: Target) -> set[Unchecked]:
    served = {
        task_result.subject
        for task_result in task_results
        if task_result.rendered and task_result.variant and not task_result.wants_values
    }
    unchecked = {entry for task_result in task_results if not task_result.variant for entry in task_result.unchecked}
    unchecked |= {
        _naming_values(entry, task_result)
        for task_result in task_results
        for entry in task_result.unchecked
        if entry not in unchecked
    }
    unchecked |= {
        _naming_values(entry, task_result)
        for task_result in task_results
        if task_result.variant or task_result.subject not in served
        for entry in task_result.wants_values
    }
    if target.minor > apis.newest_minor():
        reason = f"chartlint's tables end at 1.{apis.newest_minor()}, so what was added or removed since is unknown"
        unchecked.add(Unchecked(str(target), reason, "upgrade chartlint", kind=UncheckedKind.UNSUPPORTED))
    if (flux := target.flux) and flux.minor > versions.newest_minor():
        subject = f"Flux 2.{flux.minor}"
        reason = f"chartlint's tables end at 2.{versions.newest_minor()}, so what was added or removed since is unknown"
        unchecked = {entry for entry in unchecked if entry.subject != subject}
        unchecked.add(Unchecked(subject, reason, "upgrade chartlint", kind=UncheckedKind.UNSUPPORTED))
    return unchecked


def _naming_values(entry: Unchecked, task_result: TaskResult) -> Unchecked:
    """Names the values file that was not checked, because the chart may have been checked with others."""
    if task_result.variant and entry.subject == task_result.subject:
        return replace(entry, subject=f"{entry.subject} with {task_result.variant}")
    return entry


def _across(found: Mapping[Target, Iterable[Finding]]) -> tuple[Finding, ...]:
    """Merges findings across targets. The message comes from the first target with the highest level."""
    if len(found) == 1:
        return in_order(*found.values())
    alike: dict[object, list[tuple[Finding, Target]]] = {}
    for target, findings in found.items():
        seen: Counter[object] = Counter()
        for finding in in_order(findings):
            key = (finding.identity, finding.location, finding.clusters, finding.suppression)
            seen[key] += 1
            alike.setdefault((key, seen[key]), []).append((finding, target))
    return in_order(map(_on_targets, alike.values()))


def _on_targets(group: list[tuple[Finding, Target]]) -> Finding:
    findings = [finding for finding, _ in group]
    worst = min(findings, key=lambda finding: list(Level).index(finding.level))
    return replace(
        worst,
        releases=tuple(dict.fromkeys(label for finding in findings for label in finding.releases)),
        targets=tuple((target, finding.level) for finding, target in group),
    )


def _distinct(task_results: Sequence[TaskResult], has_many_clusters: bool) -> Iterator[Finding]:
    """Merges findings across renders. If one line creates several objects, their findings are matched in order."""
    alike: dict[object, list[tuple[Finding, TaskResult]]] = {}
    for task_result in task_results:
        seen: Counter[object] = Counter()
        for finding in _without_repeats([*task_result.findings, *task_result.suppressed]):
            # Not by `identity`: clusters that run different versions each need their own message.
            key = (finding.rule, finding.level, finding.location, finding.statement, finding.suppression)
            seen[key] += 1
            alike.setdefault((key, seen[key]), []).append((finding, task_result))
    for group in alike.values():
        first = min(group, key=lambda pair: bool(pair[1].variant))[0]
        releases = tuple(dict.fromkeys(label for finding, _ in group for label in finding.releases))
        variants = list(dict.fromkeys(result.variant for _, result in group))
        clusters = sorted({result.cluster for _, result in group} - {""})
        message = first.message + ("" if "" in variants else f" (with {_some(variants)})")
        message += f" (in {_some(clusters)})" if clusters and has_many_clusters else ""
        yield replace(first, message=message, releases=releases, clusters=tuple(clusters))


def _without_repeats(findings: list[Finding]) -> Iterable[Finding]:
    return {(finding, finding.statement): finding for finding in findings}.values()


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
