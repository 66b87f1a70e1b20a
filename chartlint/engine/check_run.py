"""A whole run: the rules on every target, without the findings that are already known."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from chartlint.engine.rule_set import BUILT_IN, RuleSet
from chartlint.engine.run import Progress, check_targets
from chartlint.model.finding import Report
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.options import RunOptions
from chartlint.workspace.workspace import Workspace

if TYPE_CHECKING:
    from chartlint.config.baseline import Baseline


@dataclass
class CheckRun:
    inputs: RunOptions
    progress: Progress
    baseline: "Baseline | None" = None
    only_new: bool = False  # than the `--base`
    _seen: list[Workspace] = field(default_factory=list)  # without their tasks
    subjects: set[str] = field(default_factory=set)  # the charts, releases and files of the last report

    @cached_property
    def policy(self) -> RuleSet:
        return RuleSet(self.inputs.settings.config)

    def report(self, workspaces: Iterable[Workspace] | None = None) -> Report:
        """`workspaces` replace those of the inputs, as when fixes are tried in a copy."""
        opened = self._noted(self.inputs.workspaces() if workspaces is None else workspaces)
        report = check_targets(opened, self.policy, self.inputs.settings.jobs, self.progress)
        # With `--changed`, it is normal that there is nothing to check.
        if not self.inputs.settings.changed and _is_empty(report):
            report = replace(report, unchecked=(*report.unchecked, self._no_input(report)))
        if not (self.only_new or self.baseline):
            return report
        from chartlint.engine import baseline as known  # most runs start sooner without it

        if self.baseline:  # first, so that its findings are marked the same with and without a base
            report = known.without_baseline(report, self.baseline, self.selects)
        return known.without_base(report, self._earlier, self.selects) if self.only_new else report

    def selects(self, file: str) -> bool:
        """Whether the file lies within the paths of the last report."""
        return self._seen[-1].selects(file)

    def _no_input(self, report: Report) -> Unchecked:
        reason = "nothing in them could be checked" if report.unchecked else "they hold no chart and no manifest"
        remedy = "see `exclude` in the config" if self.policy.config.exclude.lines else ""
        return Unchecked("the given paths", reason, remedy, kind=UncheckedKind.NO_INPUT)

    def _noted(self, workspaces: Iterable[Workspace]) -> Iterator[Workspace]:
        for workspace in workspaces:
            self._seen.append(workspace.with_tasks(()))
            self.subjects.update(task.input.subject for task in workspace.tasks)
            yield workspace

    @cached_property
    def _earlier(self) -> Report:
        from chartlint.workspace.base.workspace import as_it_was, counterparts

        inputs = as_it_was(self.inputs, self._seen[0], sorted(self.subjects), BUILT_IN)
        workspaces = (counterparts(workspace, self._seen[0], self.subjects) for workspace in inputs.workspaces())
        return check_targets(workspaces, RuleSet(inputs.settings.config), inputs.settings.jobs, self.progress)


def _is_empty(report: Report) -> bool:
    checked = report.releases + report.libraries + report.kustomizations + report.manifests
    return not (checked or report.findings or report.suppressed or report.failed_checks)
