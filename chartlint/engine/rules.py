"""Runs the rules on one input."""

import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from chartlint.analysis.resource_policy import with_remediation
from chartlint.engine import levels
from chartlint.engine.findings import findings_of
from chartlint.engine.redaction import Redactor, printable_entry
from chartlint.model.cluster import Cluster
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Exploration, Finding, Suppression
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import ObjectRule, Problem, Rule, RuleResults, Trait, with_condition
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.workspace.input import BuildableCluster, BuildResult, Input, InputKind

_MANIFEST = re.compile(r"templates/(.*/)?(?!NOTES\.txt)[^_/][^/]*")


@dataclass
class TaskResult:
    subject: str
    variant: str
    cluster: str
    kind: InputKind = InputKind.RELEASE
    rendered: bool = False
    is_assumed: bool = False  # chartlint chose the values
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    needs_values: list[Unchecked] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    suppressed: list[Finding] = field(default_factory=list)  # not among `findings`
    annotations: list[Suppression] = field(default_factory=list)  # in use or not
    ran: frozenset[str] = frozenset()  # the rules that had all that they need
    templates: dict[str, bool] = field(default_factory=dict)  # of a standalone chart: whether each gave an object
    reads_values: bool = False  # it is a standalone chart for which other values may give other findings
    exploration: Exploration | None = None


Check = Callable[[Sequence[Rule], BuildableCluster, BuildResult, str, TaskResult], None]


def run_rules(
    rules: Sequence[Rule], task: tuple[BuildableCluster, Input, str], check: Check | None = None
) -> TaskResult:
    """A crash skips one rule, or at worst this input, and is reported as chartlint's own failure."""
    cluster, item, condition = task
    task_result = TaskResult(item.subject, item.variant, cluster.name)
    try:
        built = cluster.build(item)
        if built.crash:
            raise built.crash
        (check or _check_build)(rules, cluster, built, condition, task_result)
    except CheckFailedError as error:
        task_result.unchecked.append(error.unchecked(item.subject))
        task_result.ran = frozenset()
    except ChartlintError:
        raise
    except Exception as error:
        task_result.failures.append(f"chartlint crashed on {item.subject}: {describe_error(error)}")
        task_result.unchecked.append(Unchecked(item.subject, "chartlint crashed on it", kind=UncheckedKind.PROGRAM))
        task_result.ran = frozenset()
    task_result.unchecked = list(map(printable_entry, task_result.unchecked))
    return task_result


def _check_build(
    rules: Sequence[Rule], cluster: BuildableCluster, built: BuildResult, condition: str, into: TaskResult
) -> None:
    into.kind, into.rendered = built.kind, built.release.rendered
    into.is_assumed = bool(built.assumption)
    into.templates = _templates(built)
    into.reads_values = _reads_values(built)
    without_secrets = Redactor(built).unchecked
    into.unchecked += map(without_secrets, built.unchecked)
    into.needs_values += map(without_secrets, built.needs_values)
    found = list(_problems(rules, cluster, built, into))
    try:
        found, unchecked = built.confirm(built.release, found, partial(results_of, cluster=cluster))
    except CheckFailedError as error:
        unchecked = [error.unchecked(into.subject)]
    into.unchecked += map(without_secrets, unchecked)

    found = [(rule, problem) for rule, problem in found if not levels.is_about_unknown(problem)]
    found = [
        (rule, with_remediation(problem, built.release) if Trait.FAILS_APPLY in rule.traits else problem)
        for rule, problem in found
    ]
    found = [(rule, with_condition(problem, built.assumption)) for rule, problem in found]
    findings, into.annotations = findings_of(found, built, cluster, condition)
    into.findings = [finding for finding in findings if not finding.suppression]
    into.suppressed = [finding for finding in findings if finding.suppression]


def _templates(built: BuildResult) -> dict[str, bool]:
    if not (built.attempt and built.release.rendered):
        return {}
    chart, used = built.attempt.request.chart, {resource.origin.file for resource in built.release.resources}
    names = (name for name, data in chart.files.items() if _MANIFEST.fullmatch(name) and b"kind:" in data)
    return {f"{chart.location.file}/{name}".removeprefix("./"): name in used for name in names}


def _reads_values(built: BuildResult) -> bool:
    if not built.attempt:
        return False
    chart = built.attempt.request.chart
    templates = (data for name, data in chart.files.items() if name.startswith("templates/"))
    return bool(chart.dependencies) or any(b"Values" in data for data in templates)


def _problems(
    rules: Sequence[Rule], cluster: Cluster, built: BuildResult, into: TaskResult
) -> Iterator[tuple[Rule, Problem]]:
    release = built.release
    available = release.available | {Requirement.LIVE}
    # Only rendered input lacks its chart. Plain manifests never had one.
    if built.kind is InputKind.RENDERED and (lacking := [rule for rule in rules if not rule.needs <= available]):
        reason = f"these rules need the chart: {', '.join(rule.id for rule in lacking)}"
        into.unchecked.append(Unchecked(release.label, reason, "check the chart itself"))
    is_complete = release.rendered or not (built.kind is InputKind.RELEASE or release.errors or built.unchecked)
    ran = set()
    for rule in rules:
        if not rule.needs <= release.available:
            continue
        unchecked_before = len(into.unchecked)
        try:
            for result in results_of(rule, release, cluster):
                if isinstance(result, Unchecked):
                    into.unchecked.append(result)
                else:
                    yield rule, result
        except CheckFailedError as error:
            into.unchecked.append(error.unchecked(release.label))
        except Exception as error:
            into.failures.append(f"the rule {rule.id} crashed on {release.label}: {describe_error(error)}")
            reason = f"the rule {rule.id} crashed on it"
            into.unchecked.append(Unchecked(release.label, reason, kind=UncheckedKind.PROGRAM))
        has_finished = is_complete and len(into.unchecked) == unchecked_before
        if has_finished and (Requirement.PREVIOUS not in rule.needs or release.previous()):
            ran.add(rule.id)
    into.ran = frozenset(ran)


def results_of(rule: Rule, release: Release, cluster: Cluster) -> RuleResults:
    if not isinstance(rule, ObjectRule):
        return rule.check(release, cluster)
    if rule.plain_only and release.rendered:
        return ()
    return (result for resource in release.resources for result in rule.check(resource, cluster))


def describe_error(error: BaseException) -> str:
    """The exception's text is left out: it may quote a secret value."""
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    return type(error).__name__ + "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in frames)
