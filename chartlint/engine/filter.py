"""Applies the config and the comments to what the rules found, and checks the suppressions."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from chartlint.checks import all_rules
from chartlint.config.config import OFF
from chartlint.config.selectors import selects
from chartlint.config.versions import Versions
from chartlint.engine.levels import capped
from chartlint.engine.rule_set import ON_CHANGES, RuleSet
from chartlint.engine.rules import TaskResult
from chartlint.engine.suppressions import Comments
from chartlint.model.finding import EXPLORED, Finding, Suppression
from chartlint.model.location import Location
from chartlint.model.rule import SuppressionRule, SuppressionUse
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.cluster import Task
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.manifests import STDIN, RenderedInput
from chartlint.workspace.task_paths import config_paths_of, files_in, files_of
from chartlint.workspace.workspace import Workspace


@dataclass
class FindingFilter:
    """All targets of a run share one filter, so a suppression is in use if any target needs it."""

    rule_set: RuleSet
    workspace: Workspace  # any of the run's, for its root and paths
    _comments: Comments = field(init=False)
    _ran: dict[str, frozenset[str]] = field(default_factory=dict)  # by file, or by a chart's directory
    _explorable: set[str] = field(default_factory=set)  # directories of charts
    _explored: dict[str, bool] = field(default_factory=dict)  # whether the budget was enough, on every target
    _annotations: set[Suppression] = field(default_factory=set)
    _input_paths: set[str] = field(default_factory=set)
    _standalone_charts: set[str] = field(default_factory=set)
    _used: set[Suppression] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._comments = Comments(self.workspace.base)

    def apply(self, task: Task, result: TaskResult) -> TaskResult:
        if isinstance(task.input, RenderedInput):
            self._comments.add(STDIN, task.input.data)
        for file in files_of(task):
            self._ran[file] = self._ran.get(file, result.ran) & result.ran
            if result.reads_values:
                self._explorable.add(file)
            if result.exploration:
                self._explored[file] = self._explored.get(file, True) and result.exploration.is_complete
        self._annotations.update(result.annotations)
        paths = config_paths_of(task)
        self._input_paths.update(paths)
        if isinstance(task.input, StandaloneChart):
            self._standalone_charts.update(paths)
        exclude = self.rule_set.config.exclude
        filtered = replace(result, findings=[], suppressed=[])
        # A subject with a space in it is an object, not a file.
        filtered.unchecked = [
            entry
            for entry in result.unchecked
            if " " in entry.subject or not exclude.match(entry.subject.split(":")[0])
        ]
        for finding in (*result.findings, *result.suppressed):
            level = self.rule_set.level(finding.rule, finding.level, (*paths, finding.location.file))
            if not level or exclude.match(finding.location.file):
                continue
            suppression = finding.suppression or self._comments.suppression_for(finding)
            self._used.update(filter(None, [suppression]))
            into = filtered.suppressed if suppression else filtered.findings
            into.append(replace(finding, level=capped(level, task.condition, *finding.sets), suppression=suppression))
        return filtered

    def coverage(self) -> dict[str, frozenset[str]]:
        """The rules that ran on each file in the run's paths. Other files may affect releases that were not checked."""
        config, coverage = self.rule_set.config, dict[str, frozenset[str]]()
        for path, rules in self._ran.items():
            ran = rules | {EXPLORED} if self._explored.get(path, path not in self._explorable) else rules
            files = files_in(self.workspace.base, path) if path.endswith("/") else [path]
            for file in files:
                if (file == STDIN or self.workspace.selects(file)) and not config.exclude.match(file):
                    coverage[file] = coverage.get(file, ran) & ran
        for file, ran in coverage.items():
            if any(section.paths and section.settings and section.paths.match(file) for section in config.sections):
                coverage[file] = frozenset(rule for rule in ran if config.setting(rule, [file]) != OFF)
        return coverage

    def notes(self, coverage: dict[str, frozenset[str]]) -> Iterator[Finding]:
        """Runs the rules that check suppressions."""
        uses = list(self._suppression_uses(coverage))
        for rule in all_rules():
            if not isinstance(rule, SuppressionRule):
                continue
            for problem in rule.check(uses):
                assert isinstance(problem.at, Location)
                if level := self.rule_set.level(rule.id, problem.level, [problem.at.file]):
                    yield Finding(rule.id, level, problem.message, problem.at, help=problem.help, key=problem.key)

    def _suppression_uses(self, coverage: dict[str, frozenset[str]]) -> Iterator[SuppressionUse]:
        comments = (comment for file in coverage for comment in self._comments.in_file(file))
        written = {suppression for comment in comments for suppression in comment.suppressions} | self._annotations
        for suppression in sorted(written, key=lambda suppression: (suppression.location, suppression.rule)):
            if suppression.location and suppression.location.file in coverage:
                named = {rule for rule in self.rule_set.ids if selects(suppression.rule, rule)}
                needed = named | {EXPLORED} if "explore" in suppression.reason else named
                is_unused = suppression not in self._used and needed <= coverage[suppression.location.file]
                on_changes = not named.isdisjoint(ON_CHANGES)
                yield SuppressionUse(suppression, suppression.location, is_unused, on_changes, self.rule_set.ids)

    def unused_overrides(self) -> Iterator[Unchecked]:
        """Overrides whose target or values sets were never used. Only a run on the whole repository shows that."""
        if not self.workspace.selects("."):
            return
        for section in self.rule_set.config.sections:
            if section.paths and section.values and not section.paths.match(*self._standalone_charts):
                reason = (
                    "its values sets are not tried: its paths match no chart, or only one that a release here declares"
                )
                yield Unchecked(f"the override at {section.origin}", reason, kind=UncheckedKind.NOT_DEPLOYED)
            elif section.paths and section.versions != Versions() and not section.paths.match(*self._input_paths):
                reason = "its target is not tried: its paths match no cluster, release, chart or manifest"
                yield Unchecked(f"the override at {section.origin}", reason, kind=UncheckedKind.NOT_DEPLOYED)
