"""Runs the engine on a live release."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from chartlint.engine.rules import TaskResult, run_rules
from chartlint.kube.validation.formats import quoted
from chartlint.live.cluster import LiveCluster
from chartlint.live.informer import live_resource
from chartlint.live.session import Session
from chartlint.model.data import dig, leaves
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import ChartField, ChartLine, Field, Pointer
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Rule, RuleResults
from chartlint.model.secrets import SHORTEST, TITLE_FIELDS, redact, release_secrets
from chartlint.workspace.input import BuildResult, InputKind

# Rule messages mention files and a full Helm version. A cluster has neither, so these phrases are replaced.
_WORDS = {
    "which no file makes": "which the cluster lacks",
    "no file makes": "the cluster has no",
    "may be made elsewhere; no file shows it": "is not in the cluster, or cannot be read",
    "no CRD in the files defines it, so whether the cluster serves it is unknown": "the cluster does not serve it yet",
    "the files say nothing of it": "no SubjectAccessReview could be made",
    "nothing in these files makes": "the cluster lacks",
    "in these files": "in the cluster",
    "Helm 3.0.0": "Helm 3",
}
_WORDING = re.compile("|".join(map(re.escape, _WORDS)))
_ABOUT_FILES = re.compile(r"--|repository|manifests of")


def check_live(rules: Sequence[Rule], cluster: LiveCluster) -> TaskResult:
    session = cluster.session
    timed = [replace(rule, check=partial(_within_deadline, session, rule.check)) for rule in rules]
    task_result = run_rules(timed, (cluster, _LiveInput(cluster.subject, session), ""))
    task_result.unchecked = [
        replace(gap, reason=_reworded(gap.reason), remedy="" if _ABOUT_FILES.search(gap.remedy) else gap.remedy)
        for gap in dict.fromkeys(task_result.unchecked)
    ]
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


def when_blind(rule: Rule, session: Session, instead: Callable[[RuleResults], RuleResults]) -> Rule:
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
        return BuildResult(
            InputKind.RELEASE, self.release, self._locate, secrets=frozenset(self.session.secrets), temper=self._worded
        )

    def _worded(self, problem: Problem) -> Problem:
        self.session.check_deadline()
        quotes = self._quotes_of_values(problem.at)

        def shown(text: str) -> str:
            for quote in quotes:
                text = text.replace(quote, '"***"')
            return redact(_reworded(text), self._secrets)

        return replace(problem.reworded(shown), fix=None)

    def _quotes_of_values(self, at: Pointer) -> list[str]:
        """The ways that a message may quote the field, if it contains a value. `redact` misses escaped or cut ones."""
        if not (self.release.rendered and isinstance(at, Field)) or at.path in TITLE_FIELDS:
            return []
        texts = (text for _, text in leaves([dig(at.resource.body, *at.path)]) if isinstance(text, str))
        made = (text for text in texts if any(value in text for value in self._values))
        return [form for text in made for form in (quoted(text), json.dumps(text, ensure_ascii=False))]

    @cached_property
    def _values(self) -> set[str]:
        """All string values. Flux may have taken any of them from a Secret."""
        texts = {text for _, text in leaves(self.release.values) if isinstance(text, str)} | self._secrets
        return {text for text in texts if len(text) >= SHORTEST}

    @cached_property
    def _secrets(self) -> set[str]:
        """Computed only when there is a message to redact."""
        releases = filter(None, (self.release, self.release.previous() if self.release.rendered else None))
        return self.session.secrets | {secret for release in releases for secret in release_secrets(release)}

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


def _reworded(text: str) -> str:
    return _WORDING.sub(lambda found: _WORDS[found[0]], text)
