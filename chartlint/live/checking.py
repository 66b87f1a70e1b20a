"""Runs the engine on a live release."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from chartlint.engine.rules import TaskResult, run_rules
from chartlint.live.cluster import LiveCluster
from chartlint.live.informer import live_resource
from chartlint.live.session import Session
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import ChartField, ChartLine, Field, Pointer
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Rule, RuleResults
from chartlint.model.unchecked import UncheckedKind
from chartlint.workspace.input import BuildResult, InputKind


def check_live(rules: Sequence[Rule], cluster: LiveCluster) -> TaskResult:
    session = cluster.session
    timed = [replace(rule, check=partial(_within_deadline, session, rule.check)) for rule in rules]
    task_result = run_rules(timed, (cluster, _LiveInput(cluster.subject, session), ""))
    # These remedies and fixes are for someone who checks files.
    task_result.unchecked = [
        replace(gap, remedy="") if gap.kind is UncheckedKind.UNKNOWN else gap
        for gap in dict.fromkeys(task_result.unchecked)
    ]
    task_result.findings = [replace(finding, resolved_fix=None) for finding in task_result.findings]
    return task_result


def _within_deadline(session: Session, check: Callable[..., RuleResults], *arguments: object) -> RuleResults:
    session.check_deadline()
    return check(*arguments)


def revised(rule: Rule, revise: Callable[[Problem], Problem | None]) -> Rule:
    """The same rule, with each of its problems changed or dropped."""

    def check(*arguments: object) -> RuleResults:
        results = rule.check(*arguments)  # type: ignore[arg-type]
        return filter(None, (revise(result) if isinstance(result, Problem) else result for result in results))

    return replace(rule, check=check)


def if_a_read_is_forbidden(rule: Rule, session: Session, instead: Callable[[RuleResults], RuleResults]) -> Rule:
    """The same rule, but its results go through `instead` if a read was forbidden while it ran."""

    def check(*arguments: object) -> RuleResults:
        before = session.blind_spots
        results = list(rule.check(*arguments))  # type: ignore[arg-type]
        return results if session.blind_spots == before else instead(results)

    return replace(rule, check=check)


@dataclass(frozen=True)
class _LiveInput:
    release: Release
    session: Session
    variant: str = ""

    @property
    def subject(self) -> str:
        return self.release.label

    def build(self) -> BuildResult:
        # The session adds to its secrets while the rules run.
        return BuildResult(InputKind.RELEASE, self.release, self._locate, secrets=self.session.secrets, is_live=True)

    def _locate(self, pointers: Sequence[Pointer]) -> list[Trace]:
        return [Trace(self._location(pointer)) for pointer in pointers]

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
