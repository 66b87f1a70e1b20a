"""From the judgements of all units to one report, in which nothing is said twice."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from chartlint.engine.judge import Judgement
from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.model.finding import Finding, Level, Report, Unchecked
from chartlint.model.place import Place
from chartlint.model.target import Target
from chartlint.workspace.unit import Sort

NOTHING_THERE = Unchecked("the given paths", "they hold no chart and no manifest")
_MOST_NAMED = 3
_MOST_APART = 5
_VERSION = re.compile(r"\b(Kubernetes|Flux|Helm) v?\d[\w.+-]*")


def merge(judgements: Sequence[Judgement], root: Path, target: Target) -> Report:
    def subjects(*sorts: Sort) -> set[tuple[str, str]]:
        return {(each.cluster, each.subject) for each in judgements if each.sort in sorts}

    rendered = {(each.cluster, each.subject) for each in judgements if each.rendered}
    served = {each.subject for each in judgements if each.rendered and each.variant and not each.wants_values}
    unchecked = {entry for each in judgements for entry in each.unchecked}
    unchecked |= {entry for each in judgements if each.subject not in served for entry in each.wants_values}
    if target.minor > apis.newest_minor():
        reason = f"chartlint's tables end at 1.{apis.newest_minor()}, so what was added or removed since is unknown"
        unchecked.add(Unchecked(str(target), reason, "upgrade chartlint"))
    if (flux := target.flux) and flux.minor > versions.newest_minor():
        subject = f"Flux 2.{flux.minor}"
        reason = f"chartlint's tables end at 2.{versions.newest_minor()}, so what was added or removed since is unknown"
        unchecked = {entry for entry in unchecked if entry.subject != subject}
        unchecked.add(Unchecked(subject, reason, "upgrade chartlint"))
    if not unchecked and all(each.sort is Sort.NOTHING for each in judgements):
        unchecked.add(NOTHING_THERE)
    return Report(
        root=root,
        target=target,
        findings=tuple(sorted(_distinct(judgements), key=_order)),
        unchecked=tuple(sorted(_gathered(unchecked))),
        failures=tuple(dict.fromkeys(failure for each in judgements for failure in each.failures)),
        releases=len(subjects(Sort.RELEASE)),
        rendered=len(subjects(Sort.RELEASE) & rendered),
        libraries=len(subjects(Sort.LIBRARY) & rendered),
        kustomizations=len(subjects(Sort.KUSTOMIZATION)),
        manifests=len(subjects(Sort.MANIFESTS, Sort.RENDERED)),
    )


def merge_targets(reports: Sequence[Report]) -> Report:
    """A finding reads as on the first target on which it is worst. The same releases were judged for each."""
    if len(reports) == 1:
        return reports[0]
    alike: dict[object, list[tuple[Finding, Target]]] = {}
    for report in reports:
        seen: Counter[object] = Counter()
        for finding in report.findings:
            key = (finding.rule, finding.place, finding.gist, finding.clusters)
            seen[key] += 1
            alike.setdefault((key, seen[key]), []).append((finding, report.target))
    unchecked = {
        Unchecked(subject, entry.reason, entry.remedy)
        for report in reports
        for entry in report.unchecked
        for subject in entry.members or (entry.subject,)
    }
    return replace(
        reports[0],
        targets=tuple(report.target for report in reports),
        findings=tuple(sorted(map(_on_targets, alike.values()), key=_order)),
        unchecked=tuple(sorted(_gathered(unchecked))),
        failures=tuple(dict.fromkeys(failure for report in reports for failure in report.failures)),
        rendered=min(report.rendered for report in reports),
        libraries=min(report.libraries for report in reports),
    )


def _on_targets(group: list[tuple[Finding, Target]]) -> Finding:
    findings = [finding for finding, _ in group]
    worst = min(findings, key=lambda each: list(Level).index(each.level))
    return replace(
        worst,
        releases=tuple(dict.fromkeys(label for each in findings for label in each.releases)),
        targets=tuple((target, finding.level) for finding, target in group),
    )


def _order(finding: Finding) -> tuple[Place, str, str]:
    return finding.place, finding.rule, finding.message


def _distinct(judgements: Sequence[Judgement]) -> Iterator[Finding]:
    """One line may give several objects, each with its finding: the nth of one render is the nth of the next."""
    alike: dict[object, list[tuple[Finding, Judgement]]] = {}
    for judgement in judgements:
        seen: Counter[object] = Counter()
        for finding, gist in dict.fromkeys(judgement.findings):
            key = (finding.rule, finding.level, finding.place, gist)
            seen[key] += 1
            finding = replace(finding, gist=_VERSION.sub(r"\1", gist))
            alike.setdefault((key, seen[key]), []).append((finding, judgement))
    has_many_clusters = len({each.cluster for each in judgements} - {""}) > 1
    for group in alike.values():
        first = min(group, key=lambda each: bool(each[1].variant))[0]
        releases = tuple(dict.fromkeys(label for finding, _ in group for label in finding.releases))
        variants = list(dict.fromkeys(each.variant for _, each in group))
        clusters = sorted({each.cluster for _, each in group} - {""})
        message = first.message + ("" if "" in variants else f" (with {_some(variants)})")
        message += f" (in {_some(clusters)})" if clusters and has_many_clusters else ""
        yield replace(first, message=message, releases=releases, clusters=tuple(clusters))


def _gathered(unchecked: set[Unchecked]) -> Iterator[Unchecked]:
    """A cause that holds for many things is said once."""
    by_cause: dict[tuple[str, str], list[str]] = {}
    for entry in sorted(unchecked):
        by_cause.setdefault((entry.reason, entry.remedy), []).append(entry.subject)
    for (reason, remedy), subjects in by_cause.items():
        if len(subjects) > _MOST_APART:
            yield Unchecked(_some(subjects), reason, remedy, tuple(subjects))
        else:
            yield from (Unchecked(subject, reason, remedy) for subject in subjects)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
