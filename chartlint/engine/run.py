"""A whole run: the rules on every target, without the findings that the baseline or the base has."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from chartlint.config.baseline import Baseline
from chartlint.engine import reuse
from chartlint.engine.baseline import without_base, without_baseline
from chartlint.engine.filter import FindingFilter
from chartlint.engine.merge import merge
from chartlint.engine.rule_set import BUILT_IN, ON_BRANCHES, RuleSet
from chartlint.engine.rules import Check, TaskResult, run_rules
from chartlint.model.finding import Level, Report, in_order
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.system import reads, run_limit
from chartlint.system.parallel import parallel_map
from chartlint.workspace.cluster import Task
from chartlint.workspace.input import ChartInput, InputKind
from chartlint.workspace.task_paths import config_paths_of
from chartlint.workspace.workspace import RunOptions, Workspace

Progress = Callable[[Iterator[TaskResult], int], Iterable[TaskResult]]


@dataclass(frozen=True)
class ExploreOptions:
    budget: int  # of renders for each chart
    only_changed: bool = False  # since the `--base`
    charts: frozenset[str] | None = None  # None for all

    def selects(self, chart: str, workspace: Workspace) -> bool:
        if self.only_changed:
            return bool(workspace.history and workspace.history.differs(chart))
        return self.charts is None or chart in self.charts


@dataclass
class CheckRun:
    inputs: RunOptions
    progress: Progress
    baseline: Baseline | None = None
    only_new: bool = False  # leaves out the findings that the `--base` has too
    explore: ExploreOptions | None = None
    _explored: set[str] = field(default_factory=set)
    _seen: list[Workspace] = field(default_factory=list)  # without their tasks
    subjects: set[str] = field(default_factory=set)  # the charts, releases and files of the last report

    @cached_property
    def rule_set(self) -> RuleSet:
        return RuleSet(self.inputs.settings.config)

    def report(self, workspaces: Iterable[Workspace] | None = None) -> Report:
        """`workspaces` replace those of the inputs, as when fixes are tried in a copy."""
        opened = self._remembered(self.inputs.workspaces() if workspaces is None else workspaces)
        report = self._check(opened, self.rule_set, self.explore)
        self._explored.update(exploration.chart for exploration in report.explored)
        # With `--changed`, it is normal that there is nothing to check.
        if not self.inputs.settings.changed and _is_empty(report):
            report = replace(report, unchecked=(*report.unchecked, self._no_input(report)))
        if self.inputs.settings.changed and self.inputs.ref == "HEAD":
            report = _for_one_commit(report)
        if self.baseline:  # first, so that its findings are marked the same with and without a base
            report = without_baseline(report, self.baseline, self.selects)
        return without_base(report, self._base_report, self.selects) if self.only_new else report

    def selects(self, file: str) -> bool:
        """Whether the file lies within the paths of the last report."""
        return self._seen[-1].selects(file)

    def _no_input(self, report: Report) -> Unchecked:
        reason = "nothing in them could be checked" if report.unchecked else "they hold no chart and no manifest"
        remedy = "see `exclude` in the config" if self.rule_set.config.exclude.lines else ""
        return Unchecked("the given paths", reason, remedy, kind=UncheckedKind.NO_INPUT)

    def _remembered(self, workspaces: Iterable[Workspace]) -> Iterator[Workspace]:
        for workspace in workspaces:
            self._seen.append(workspace.without_builds())
            self.subjects.update(task.input.subject for task in workspace.tasks)
            yield workspace

    @cached_property
    def _base_report(self) -> Report:
        from chartlint.workspace.base.history import counterparts, options_for_base

        inputs = options_for_base(self.inputs, self._seen[0], sorted(self.subjects), BUILT_IN)
        workspaces = (counterparts(workspace, self._seen[0], self.subjects) for workspace in inputs.workspaces())
        explore = self.explore and ExploreOptions(self.explore.budget, charts=frozenset(self._explored))
        return self._check(workspaces, RuleSet(inputs.settings.config), explore)

    def _check(self, workspaces: Iterable[Workspace], rule_set: RuleSet, explore: ExploreOptions | None) -> Report:
        def results_of(tasks: Sequence[Task], check: Check | None, purpose: str) -> Iterable[TaskResult]:
            run = partial(_run_tasks, rule_set, self.inputs.settings.jobs, check)
            # With a base, a task also depends on how the two revisions were paired.
            return self.progress(run(tasks) if self.inputs.ref else reuse.results_of(tasks, run, purpose), len(tasks))

        report = _check_targets(workspaces, rule_set, results_of, explore)
        if report.failures or report.failed_checks:
            reads.untracked("a check failed")
        return report


def _for_one_commit(report: Report) -> Report:
    kept = (found for found in report.findings if not (found.level is Level.NOTE and found.rule in ON_BRANCHES))
    return replace(report, findings=tuple(kept))


def _is_empty(report: Report) -> bool:
    checked = report.releases + report.libraries + report.kustomizations + report.manifests
    return not (checked or report.findings or report.suppressed or report.failed_checks)


def _check_targets(
    workspaces: Iterable[Workspace],
    rule_set: RuleSet,
    results_of: Callable[[Sequence[Task], Check | None, str], Iterable[TaskResult]],
    explore: ExploreOptions | None,
) -> Report:
    finding_filter = None
    checked: dict[Target, list[TaskResult]] = {}
    flux: list[tuple[str, Version | None]] = []
    for workspace in workspaces:
        finding_filter = finding_filter or FindingFilter(rule_set, workspace.without_builds())
        results = list(results_of(workspace.tasks, None, f"check {workspace.target!r}"))
        # Clusters of one version are one target, whatever their snapshots.
        of_target = checked.setdefault(replace(workspace.target, snapshot=None), [])
        for task, result in zip(workspace.tasks, results, strict=True):
            with reads.on_behalf_of(reuse.owner_of(task)):
                of_target.append(finding_filter.apply(task, result))
        if explore:
            from chartlint.engine import exploring  # imported late, for a faster start

            tasks = [
                task
                for task in exploring.starts(workspace.tasks, results)
                if explore.selects(task.input.subject, workspace)
            ]
            check = partial(exploring.check, explore.budget)
            explored = results_of(tasks, check, f"explore {workspace.target!r}")
            news = (exploring.without_known(result, results) for result in explored)
            of_target += [finding_filter.apply(*pair) for pair in zip(tasks, news, strict=True)]
        of_target.append(TaskResult("", "", "", InputKind.NOTHING, unchecked=workspace.about_snapshots()))
        if not workspace.target.flux:
            flux += [(cluster.name, cluster.target.flux) for cluster in workspace.clusters if cluster.uses_flux]
    assert finding_filter, "there is always a target"
    report = merge(checked, finding_filter.workspace.base)
    coverage = finding_filter.coverage()
    return replace(
        report,
        findings=in_order([*report.findings, *finding_filter.notes(coverage)]),
        unchecked=(*report.unchecked, *finding_filter.unused_overrides()),
        revision=finding_filter.workspace.revision,
        flux_of_clusters=tuple(dict.fromkeys(flux)),
        coverage=coverage,
    )


def _run_tasks(rule_set: RuleSet, jobs: int, check: Check | None, tasks: Sequence[Task]) -> Iterator[TaskResult]:
    """When a worker is killed or the time is up, the tasks that are left are listed as not checked."""
    done = 0
    try:
        for task_result in parallel_map(partial(_run_task, rule_set, check), tasks, jobs):
            yield task_result
            done += 1
    except CheckFailedError as error:
        for task in tasks[done:]:
            subject = task.input.subject
            kind = InputKind.RELEASE if isinstance(task.input, ChartInput) else InputKind.NOTHING
            unchecked = [error.unchecked(subject or "the rest of the files")]
            yield TaskResult(subject, task.input.variant, task.cluster.name, kind, unchecked=unchecked)


def _run_task(rule_set: RuleSet, check: Check | None, task: Task) -> TaskResult:
    run_limit.raise_if_reached()
    with reads.on_behalf_of(reuse.owner_of(task)):
        return run_rules(rule_set.rules_for(config_paths_of(task)), task, check)
