"""Checks a workspace."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from chartlint.engine.judge import Judgement, judge
from chartlint.engine.merge import merge
from chartlint.model.finding import Report
from chartlint.model.rule import Rule
from chartlint.system.parallel import spread
from chartlint.workspace.workspace import Workspace

Progress = Callable[[Iterator[Judgement], int], Iterable[Judgement]]


def check(workspace: Workspace, rules: Sequence[Rule], jobs: int, progress: Progress) -> Report:
    judgements = spread(partial(judge, rules), workspace.tasks, jobs)
    report = merge(list(progress(judgements, len(workspace.tasks))), workspace.base, workspace.target)
    return replace(report, revision=workspace.revision)
