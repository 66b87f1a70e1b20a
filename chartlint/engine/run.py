"""Checks a workspace, or one for each target."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from chartlint.engine.judge import Judgement, judge
from chartlint.engine.merge import merge, merge_targets
from chartlint.model.finding import Report
from chartlint.model.rule import Rule
from chartlint.model.semver import Version
from chartlint.system.parallel import spread
from chartlint.workspace.workspace import Workspace

Progress = Callable[[Iterator[Judgement], int], Iterable[Judgement]]


def check_targets(workspaces: Iterable[Workspace], rules: Sequence[Rule], jobs: int, progress: Progress) -> Report:
    return merge_targets([check(workspace, rules, jobs, progress) for workspace in workspaces])


def check(workspace: Workspace, rules: Sequence[Rule], jobs: int, progress: Progress) -> Report:
    judgements = spread(partial(judge, rules), workspace.tasks, jobs)
    report = merge(list(progress(judgements, len(workspace.tasks))), workspace.base, workspace.target)
    return replace(report, revision=workspace.revision, flux_of_clusters=_flux_of_clusters(workspace))


def _flux_of_clusters(workspace: Workspace) -> tuple[tuple[str, Version | None], ...]:
    clusters = () if workspace.target.flux else dict.fromkeys(task.cluster for task in workspace.tasks)
    return tuple(dict.fromkeys((each.name, each.target.flux) for each in clusters if each.uses_flux))
