"""Runs the engine on a live release."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from chartlint.engine.rules import TaskResult, run_rules
from chartlint.live.cluster import LiveCluster
from chartlint.live.informer import live_resource
from chartlint.live.session import Session
from chartlint.model.cluster import Cluster
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import ChartField, ChartLine, Field, Pointer
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Rule, RuleResults, Trait, with_condition
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.input import BuildResult, InputKind


@dataclass
class RuleRun:
    """What one rule found in one object or release."""

    problems: list[Problem] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    was_forbidden: bool = False  # whether the API server answered one of the rule's reads with a 403

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.is_certain]

    def add_condition(self, condition: str) -> None:
        self.problems = [with_condition(problem, condition) for problem in self.problems]


def run_rule(rule: Rule, subject: Resource | Release, cluster: LiveCluster) -> RuleRun:
    """Run a rule, but do not let it guess about an object that the requester may not read."""
    session, run = cluster.session, RuleRun()
    session.check_deadline()
    forbidden_reads, hidden_lookups = session.forbidden_reads, session.hidden_lookups
    for result in rule.check(subject, cluster):  # type: ignore[arg-type]
        is_guess = session.hidden_lookups > hidden_lookups
        hidden_lookups = session.hidden_lookups
        if isinstance(result, Unchecked):
            if not is_guess:
                run.unchecked.append(result)
        elif not is_guess:
            run.problems.append(result)
        elif Trait.MISSING_OBJECT not in rule.traits:
            run.problems.append(with_condition(result, "as far as you may read the cluster"))
    run.was_forbidden = session.forbidden_reads > forbidden_reads
    return run


def check_live(
    rules: Iterable[Rule], cluster: LiveCluster, run: Callable[[Rule, Resource | Release], RuleRun]
) -> TaskResult:
    """The engine calls `run` in place of a rule's own check. `run` calls `run_rule`, and adapts what that finds."""

    def check(rule: Rule, subject: Resource | Release, _cluster: Cluster) -> RuleResults:
        found = run(rule, subject)
        return [*found.problems, *found.unchecked]

    adapted = [replace(rule, check=partial(check, rule)) for rule in rules]
    task_result = run_rules(adapted, (cluster, _LiveInput(cluster.subject.label, cluster.subject, cluster.session), ""))
    # These remedies and fixes are for someone who checks files.
    task_result.unchecked = [
        replace(entry, remedy="") if entry.kind is UncheckedKind.UNKNOWN else entry
        for entry in dict.fromkeys(task_result.unchecked)
    ]
    task_result.findings = [replace(finding, resolved_fix=None) for finding in task_result.findings]
    return task_result


@dataclass(frozen=True)
class _LiveInput:
    subject: str
    release: Release
    session: Session
    variant: str = ""

    def build(self) -> BuildResult:
        return BuildResult(
            InputKind.RELEASE,
            self.release,
            lambda pointers: [Trace(self._location(pointer)) for pointer in pointers],
            secrets=self.session.secrets,
            is_live=True,
            check_deadline=self.session.check_deadline,
        )

    def _location(self, pointer: Pointer) -> Location:
        """A cluster has no source lines, so the location is the object, or the template that rendered it."""
        directory = f"{self.release.namespace}/{self.release.name}"
        match pointer:
            case Field(resource) if resource.origin == live_resource(resource.body).origin:
                return Location(resource.origin.file)
            case Field(resource):
                return Location(f"{directory}/{resource.origin.file or resource.kind}")
            case ChartLine(file, line):
                return Location(f"{directory}/{file}", line=line)
            case ChartField():
                return Location(f"{directory}/Chart.yaml")
        return pointer if isinstance(pointer, Location) else Location(directory)
