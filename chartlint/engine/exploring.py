"""Runs `--explore` on a standalone chart, and turns its faults into warnings."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from chartlint.engine.findings import findings_of
from chartlint.engine.rules import TaskResult, results_of
from chartlint.explore.coverage import line_of
from chartlint.explore.search import Fault, Search
from chartlint.explore.settings import assignments, masked
from chartlint.model.finding import Exploration, Finding, Level
from chartlint.model.release import Requirement
from chartlint.model.rule import Rule
from chartlint.workspace.cluster import Task
from chartlint.workspace.input import BuildableCluster, BuildResult, InputKind
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.rendering import FROM_CHART, built_from

_DORMANT = "skew/dormant-api"  # itself a search for values, which every run makes


def starts(tasks: Sequence[Task], results: Sequence[TaskResult]) -> list[Task]:
    """For each standalone chart, its first render that works: the defaults, or else a values file."""
    first: dict[str, Task] = {}
    for task, result in zip(tasks, results, strict=True):
        if isinstance(task.input, StandaloneChart) and result.rendered and result.kind is InputKind.RELEASE:
            first.setdefault(result.subject, task)
    return list(first.values())


def check(
    budget: int, rules: Sequence[Rule], cluster: BuildableCluster, built: BuildResult, condition: str, into: TaskResult
) -> None:
    assert built.attempt, "only a standalone chart that renders is explored"
    into.rendered, into.ran = True, frozenset(rule.id for rule in rules)
    usable = [rule for rule in rules if rule.needs <= FROM_CHART and rule.needs != {Requirement.CHART}]
    usable = [rule for rule in usable if rule.id != _DORMANT]
    build = partial(built_from, subject=into.subject, label=built.release.label)
    search = Search(built.attempt, build, usable, partial(results_of, cluster=cluster), budget)
    findings: dict[object, Finding] = {}
    faults = list(search.faults())
    for fault in (fault for fault in faults if not any(map(fault.repeats, faults))):
        finding = _finding(fault, cluster, condition)
        findings.setdefault((finding.rule, finding.location.file, finding.location.line), finding)
    for finding in findings.values():
        (into.suppressed if finding.suppression else into.findings).append(finding)
    chart, branches = built.attempt.request.chart, search.branches.all
    unreached = tuple(
        replace((chart.location / clause.template.name).location, line=line_of(clause))
        for clause in branches
        if clause not in search.reached
    )
    into.exploration = Exploration(into.subject, len(branches), unreached, search.renders, search.is_complete)


def without_known(explored: TaskResult, results: Sequence[TaskResult]) -> TaskResult:
    """Leaves out the faults that the chart shows without generated values too."""
    known = {_place(finding) for result in results for finding in (*result.findings, *result.suppressed)}
    return replace(explored, findings=[finding for finding in explored.findings if _place(finding) not in known])


def _place(finding: Finding) -> tuple[str, str, int]:
    rule = "skew/removed-api" if finding.rule == _DORMANT else finding.rule
    return rule, finding.location.file + finding.location.member, finding.location.line


def _finding(fault: Fault, cluster: BuildableCluster, condition: str) -> Finding:
    rule, problem = fault.found
    # A fix is proved by a run without the generated values, which would not show the fault.
    (finding,), _ = findings_of([(rule, replace(problem, fix=None))], fault.built, cluster, condition)
    sets = assignments(masked(fault.settings))
    opening = f"with --set {shlex.quote(','.join(sets))}, "
    return replace(
        finding, level=Level.WARNING, message=opening + finding.message, cause=opening + finding.cause, sets=sets
    )
