"""Checks a workspace for each target."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from chartlint.engine.filter import Sieve
from chartlint.engine.merge import in_order, merge
from chartlint.engine.rule_set import Policy
from chartlint.engine.rules import Judgement, judge
from chartlint.model.finding import Report
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.model.unchecked import CheckFailedError
from chartlint.system import run_limit
from chartlint.system.parallel import spread
from chartlint.workspace.cluster import Task
from chartlint.workspace.input import Installation, Sort
from chartlint.workspace.reach import homes_of
from chartlint.workspace.workspace import Workspace

Progress = Callable[[Iterator[Judgement], int], Iterable[Judgement]]


def check_targets(workspaces: Iterable[Workspace], policy: Policy, jobs: int, progress: Progress) -> Report:
    sieve = None
    judged: dict[Target, list[Judgement]] = {}
    flux: dict[tuple[str, Version | None], None] = {}
    for workspace in workspaces:
        sieve = sieve or Sieve(policy, workspace.with_tasks(()))
        judgements = progress(_judge_all(policy, workspace.tasks, jobs), len(workspace.tasks))
        judged[workspace.target] = [sieve.sift(*pair) for pair in zip(workspace.tasks, judgements, strict=True)]
        flux |= dict.fromkeys(_flux_of_clusters(workspace))
    assert sieve, "there is always a target"
    report = merge(judged, sieve.workspace.base)
    coverage = sieve.coverage()
    return replace(
        report,
        findings=in_order([*report.findings, *sieve.notes(coverage)]),
        unchecked=(*report.unchecked, *sieve.idle_overrides()),
        revision=sieve.workspace.revision,
        flux_of_clusters=tuple(flux),
        coverage=coverage,
    )


def _judge_all(policy: Policy, tasks: Sequence[Task], jobs: int) -> Iterator[Judgement]:
    """When a worker is killed or the time is up, the tasks that are left are listed as not checked."""
    done = 0
    try:
        for judgement in spread(partial(_judge, policy), tasks, jobs):
            yield judgement
            done += 1
    except CheckFailedError as error:
        for task in tasks[done:]:
            subject, sort = task.unit.subject, Sort.RELEASE if isinstance(task.unit, Installation) else Sort.NOTHING
            unchecked = [error.unchecked(subject or "the rest of the files")]
            yield Judgement(subject, task.unit.variant, task.cluster.name, sort, unchecked=unchecked)


def _judge(policy: Policy, task: Task) -> Judgement:
    run_limit.raise_if_reached()
    return judge(policy.rules_for(homes_of(task)), task)


def _flux_of_clusters(workspace: Workspace) -> Iterator[tuple[str, Version | None]]:
    clusters = () if workspace.target.flux else dict.fromkeys(task.cluster for task in workspace.tasks)
    return ((each.name, each.target.flux) for each in clusters if each.uses_flux)
