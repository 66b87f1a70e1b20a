"""From the judgements of all units to one report, in which nothing is said twice."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from chartlint.engine.judge import Judgement
from chartlint.kube import apis
from chartlint.model.finding import Finding, Report, Unchecked
from chartlint.model.target import Target
from chartlint.workspace.unit import Sort

_MOST_NAMED = 3
_MOST_APART = 5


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
    if not unchecked and all(each.sort is Sort.NOTHING for each in judgements):
        unchecked.add(Unchecked("the given paths", "they hold no chart and no manifest"))
    return Report(
        root=root,
        target=target,
        findings=tuple(sorted(_distinct(judgements), key=lambda each: (each.place, each.rule, each.message))),
        unchecked=tuple(sorted(_gathered(unchecked))),
        failures=tuple(dict.fromkeys(failure for each in judgements for failure in each.failures)),
        releases=len(subjects(Sort.RELEASE)),
        rendered=len(subjects(Sort.RELEASE) & rendered),
        libraries=len(subjects(Sort.LIBRARY) & rendered),
        manifests=len(subjects(Sort.MANIFESTS, Sort.RENDERED)),
    )


def _distinct(judgements: Sequence[Judgement]) -> Iterator[Finding]:
    """One line may give several objects, each with its finding: the nth of one render is the nth of the next."""
    alike: dict[object, list[tuple[Finding, Judgement]]] = {}
    for judgement in judgements:
        seen: Counter[object] = Counter()
        for finding, gist in dict.fromkeys(judgement.findings):
            key = (finding.rule, finding.level, finding.place, gist)
            seen[key] += 1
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
