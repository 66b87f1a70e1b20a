"""Checks a workspace for each target."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from chartlint.engine.filter import FindingFilter
from chartlint.engine.merge import in_order, merge
from chartlint.engine.rule_set import RuleSet
from chartlint.engine.rules import TaskResult, run_rules
from chartlint.model.finding import Report
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.model.unchecked import CheckFailedError
from chartlint.system import run_limit
from chartlint.system.parallel import spread
from chartlint.workspace.cluster import Task
from chartlint.workspace.input import ChartInput, InputKind
from chartlint.workspace.reach import homes_of
from chartlint.workspace.workspace import Workspace

Progress = Callable[[Iterator[TaskResult], int], Iterable[TaskResult]]


def check_targets(workspaces: Iterable[Workspace], policy: RuleSet, jobs: int, progress: Progress) -> Report:
    finding_filter = None
    checked: dict[Target, list[TaskResult]] = {}
    flux: dict[tuple[str, Version | None], None] = {}
    for workspace in workspaces:
        finding_filter = finding_filter or FindingFilter(policy, workspace.with_tasks(()))
        task_results = progress(_run_tasks(policy, workspace.tasks, jobs), len(workspace.tasks))
        checked[workspace.target] = [
            finding_filter.apply(*pair) for pair in zip(workspace.tasks, task_results, strict=True)
        ]
        flux |= dict.fromkeys(_flux_of_clusters(workspace))
    assert finding_filter, "there is always a target"
    report = merge(checked, finding_filter.workspace.base)
    coverage = finding_filter.coverage()
    return replace(
        report,
        findings=in_order([*report.findings, *finding_filter.notes(coverage)]),
        unchecked=(*report.unchecked, *finding_filter.idle_overrides()),
        revision=finding_filter.workspace.revision,
        flux_of_clusters=tuple(flux),
        coverage=coverage,
    )


def _run_tasks(policy: RuleSet, tasks: Sequence[Task], jobs: int) -> Iterator[TaskResult]:
    """When a worker is killed or the time is up, the tasks that are left are listed as not checked."""
    done = 0
    try:
        for task_result in spread(partial(_run_task, policy), tasks, jobs):
            yield task_result
            done += 1
    except CheckFailedError as error:
        for task in tasks[done:]:
            subject, sort = (
                task.input.subject,
                InputKind.RELEASE if isinstance(task.input, ChartInput) else InputKind.NOTHING,
            )
            unchecked = [error.unchecked(subject or "the rest of the files")]
            yield TaskResult(subject, task.input.variant, task.cluster.name, sort, unchecked=unchecked)


def _run_task(policy: RuleSet, task: Task) -> TaskResult:
    run_limit.raise_if_reached()
    return run_rules(policy.rules_for(homes_of(task)), task)


def _flux_of_clusters(workspace: Workspace) -> Iterator[tuple[str, Version | None]]:
    clusters = () if workspace.target.flux else dict.fromkeys(task.cluster for task in workspace.tasks)
    return ((cluster.name, cluster.target.flux) for cluster in clusters if cluster.uses_flux)
