"""Runs the rules on one input, and traces what they find to lines."""

import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, repeat
from pathlib import Path

from chartlint.engine import annotations, levels
from chartlint.engine.causes import cause_of
from chartlint.engine.fixes import anchors_of, resolved_fix_of
from chartlint.engine.redaction import Redactor
from chartlint.engine.remote_help import help_for
from chartlint.model.cluster import Cluster
from chartlint.model.data import dotted
from chartlint.model.errors import ChartlintError
from chartlint.model.finding import Finding, Suppression, without_changing_numbers
from chartlint.model.location import Trace
from chartlint.model.pointer import ChartField, Field, Pointer, Value
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import ObjectRule, Problem, Rule, RuleResults
from chartlint.model.secrets import redact
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.model.unknown import legible
from chartlint.workspace.input import BuildableCluster, BuildResult, Input, InputKind


@dataclass
class TaskResult:
    subject: str
    variant: str
    cluster: str
    sort: InputKind = InputKind.RELEASE
    rendered: bool = False
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    wants_values: list[Unchecked] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    suppressed: list[Finding] = field(default_factory=list)  # not among `findings`
    annotations: list[Suppression] = field(default_factory=list)  # in use or not
    ran: frozenset[str] = frozenset()  # the rules that had all that they need


def run_rules(rules: Sequence[Rule], task: tuple[BuildableCluster, Input, str]) -> TaskResult:
    """A crash skips one rule, or at worst this input, and is reported as chartlint's own failure."""
    cluster, task_input, condition = task
    task_result = TaskResult(task_input.subject, task_input.variant, cluster.name)
    try:
        built = cluster.build(task_input)
        if built.crash:
            raise built.crash
        _check_build(rules, cluster, built, condition, task_result)
    except CheckFailedError as error:
        task_result.unchecked.append(error.unchecked(task_input.subject))
        task_result.ran = frozenset()
    except ChartlintError:
        raise
    except Exception as error:
        task_result.failures.append(f"chartlint crashed on {task_input.subject}: {_describe(error)}")
        task_result.unchecked.append(
            Unchecked(task_input.subject, "chartlint crashed on it", kind=UncheckedKind.PROGRAM)
        )
        task_result.ran = frozenset()
    task_result.unchecked = [
        replace(
            entry, subject=legible(entry.subject), reason=legible(redact(entry.reason)), remedy=legible(entry.remedy)
        )
        for entry in task_result.unchecked
    ]
    return task_result


def _check_build(
    rules: Sequence[Rule], cluster: BuildableCluster, built: BuildResult, condition: str, into: TaskResult
) -> None:
    into.sort, into.rendered = built.sort, built.release.rendered
    without_secrets = Redactor(built).unchecked
    into.unchecked += map(without_secrets, built.unchecked)
    into.wants_values += map(without_secrets, built.wants_values)
    found = list(_problems(rules, cluster, built, into))
    try:
        found, unchecked = built.confirm(built.release, found, partial(_results, cluster=cluster))
    except CheckFailedError as error:
        unchecked = [error.unchecked(into.subject)]
    into.unchecked += map(without_secrets, unchecked)

    found = [(rule, problem) for rule, problem in found if not levels.is_about_unknown(problem)]
    redactor = Redactor.of_problems(built, (problem for _, problem in found))
    problems = [(rule, redactor.problem(problem)) for rule, problem in found]
    suppressions = _suppressions([problem for _, problem in problems], built, cluster)
    into.annotations += (suppression for group in suppressions.values() for suppression in group)
    for (rule, problem), finding in zip(problems, _traced(problems, condition, redactor, cluster), strict=True):
        near = chain(*(suppressions.get(holder, ()) for holder in annotations.holders(problem, built.release)))
        suppression = annotations.first_for(rule.id, near)
        (into.suppressed if suppression else into.findings).append(replace(finding, suppression=suppression))


def _problems(
    rules: Sequence[Rule], cluster: Cluster, built: BuildResult, into: TaskResult
) -> Iterator[tuple[Rule, Problem]]:
    release = built.release
    available = release.available | {Requirement.LIVE}
    # Only rendered input lacks its chart. Plain manifests never had one.
    if built.sort is InputKind.RENDERED and (lacking := [rule for rule in rules if not rule.needs <= available]):
        reason = f"these rules need the chart: {', '.join(rule.id for rule in lacking)}"
        into.unchecked.append(Unchecked(release.label, reason, "check the chart itself"))
    is_whole = release.rendered or not (built.sort is InputKind.RELEASE or release.faults or built.unchecked)
    ran = set()
    for rule in rules:
        if not rule.needs <= release.available:
            continue
        gaps = len(into.unchecked)
        try:
            for result in _results(rule, release, cluster):
                if isinstance(result, Unchecked):
                    into.unchecked.append(result)
                else:
                    yield rule, result
        except CheckFailedError as error:
            into.unchecked.append(error.unchecked(release.label))
        except Exception as error:
            into.failures.append(f"the rule {rule.id} crashed on {release.label}: {_describe(error)}")
            into.unchecked.append(
                Unchecked(release.label, f"the rule {rule.id} crashed on it", kind=UncheckedKind.PROGRAM)
            )
        if is_whole and len(into.unchecked) == gaps and (Requirement.PREVIOUS not in rule.needs or release.previous()):
            ran.add(rule.id)
    into.ran = frozenset(ran)


def _suppressions(
    problems: list[Problem], built: BuildResult, cluster: BuildableCluster
) -> dict[Resource, list[Suppression]]:
    """The suppressions in annotations. Those in a downloaded chart have no location, so they get no notes."""
    fields = annotations.annotations_in(built.release, problems)
    return {
        pointer.resource: annotations.suppressions_of(
            redact(pointer.resource.annotations[annotations.ANNOTATION], built.secrets),
            None if trace.is_remote or trace.location.revision else trace.location,
        )
        for pointer, trace in zip(fields, _locate([*fields], built, cluster), strict=True)
    }


def _results(rule: Rule, release: Release, cluster: Cluster) -> RuleResults:
    if not isinstance(rule, ObjectRule):
        return rule.check(release, cluster)
    resources = () if rule.plain_only and release.rendered else release.resources
    return chain.from_iterable(map(rule.check, resources, repeat(cluster)))


def _traced(
    problems: list[tuple[Rule, Problem]], condition: str, redactor: Redactor, cluster: BuildableCluster
) -> Iterator[Finding]:
    built = redactor.built
    pointers = [
        pointer
        for _, problem in problems
        for pointer in (problem.at, *(pointer for pointer, _ in problem.related), *anchors_of(problem.fix))
    ]
    traces = iter(_locate(pointers, built, cluster))
    for rule, found in problems:
        problem = levels.settled(found, condition)
        trace = next(traces)
        written = replace(trace.location, label=trace.location.label or problem.label)
        location = trace.chosen_at or written
        others = [replace(next(traces).location, label=label) for _, label in problem.related]
        if cluster.history and Requirement.PREVIOUS in rule.needs:
            location = next(filter(cluster.history.touches, (location, *trace.sources, *others)), location)
        related = tuple(other for other in dict.fromkeys([written, *others, *trace.sources]) if other != location)
        # Not every reader of a report can open the file that holds the fault.
        inner = f" (in {written.member or written.file}:{written.line})" if trace.is_remote else ""
        subject, cause = cause_of(problem, trace, built.release)
        yield Finding(
            rule=rule.id,
            level=problem.level,
            message=problem.message + inner,
            location=redactor.location(location),
            related=tuple(map(redactor.location, related)),
            outcome=problem.outcome,
            help=help_for(rule, problem, trace, built.release),
            releases=(legible(built.release.label),),
            key=found.key,
            statement=found.key or found.message,
            about=without_changing_numbers(redact(_about(problem.at), built.secrets)),
            subject=subject,
            cause=cause,
            resolved_fix=resolved_fix_of(problem.fix, [next(traces) for _ in anchors_of(problem.fix)]),
        )


def _about(pointer: Pointer) -> str:
    if isinstance(pointer, Field):
        return f"{pointer.resource} {dotted(pointer.path)}"
    return dotted(pointer.path) if isinstance(pointer, Value | ChartField) else ""


def _locate(pointers: list[Pointer], built: BuildResult, cluster: BuildableCluster) -> list[Trace]:
    """A rule may point at an object of the cluster or of the previous revision. Each owner traces its own."""
    own = {built.release.helm_release, *built.release.resources}

    def owner_of(pointer: Pointer) -> BuildResult:
        if not isinstance(pointer, Field) or pointer.resource in own:
            return built
        return cluster.owner_of(pointer.resource) or built.previous() or built

    owners = list(map(owner_of, pointers))
    traces = {
        id(owner): iter(owner.locate([pointer for pointer, its in zip(pointers, owners, strict=True) if its is owner]))
        for owner in {id(owner): owner for owner in owners}.values()
    }
    return [next(traces[id(owner)]) for owner in owners]


def _describe(error: Exception) -> str:
    """The exception's text is left out: it may quote a secret value."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
