"""Pods that break the Pod Security level that their namespace enforces."""

from collections.abc import Iterator

from chartlint.analysis.applying import LABELS, nearest
from chartlint.analysis.kubernetes_versions import allowing_for_older
from chartlint.analysis.pods import PodTemplate, pod_templates
from chartlint.kube.policy.pod_security import ENFORCE, Standard
from chartlint.kube.validation.field import ValidationError
from chartlint.model.cluster import Cluster
from chartlint.model.data import map_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule, with_condition

_MOST_NAMED = 4


@rule("policy/pod-security")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for pod in pod_templates(release, cluster):
        # Two copies of a Namespace may overwrite each other's labels, so the Pod must break the level of each.
        copies = pod.in_namespace("Namespace")
        if copies and all(_violations(pod, namespace, cluster.target.minor) for namespace in copies):
            yield _problem(pod, copies[0])


def _standard(namespace: Resource, minor: int) -> Standard | None:
    return Standard.enforced_by(map_at(namespace.body, *LABELS), minor)


def _violations(pod: PodTemplate, namespace: Resource, minor: int) -> list[ValidationError]:
    standard = _standard(namespace, minor)
    return standard.violations(pod.node) if standard else []


def _problem(pod: PodTemplate, namespace: Resource) -> Problem:
    target = pod.cluster.target
    standard, violations = _standard(namespace, target.minor), _violations(pod, namespace, target.minor)
    complaints = list(dict.fromkeys(violation.complaint for violation in violations))
    rest = f", and {len(complaints) - _MOST_NAMED} more" if len(complaints) > _MOST_NAMED else ""
    settings = ", ".join(dict.fromkeys(f"`{violation.help}`" for violation in violations if violation.help))
    is_only_missing = all(violation.is_missing for violation in violations)
    problem = Problem(
        pod.level,
        f"{pod.is_rejected}: {namespace} enforces the Pod Security level {standard}, "
        f"and the Pod {', '.join(complaints[:_MOST_NAMED])}{rest}",
        nearest(pod.resource, violations[0].path),
        related=((Field(namespace, (*LABELS, ENFORCE)), "the level is set here"),),
        outcome=f'violates PodSecurity "{standard}": …{violations[0].outcome}',
        help=f"set {settings} in each container's securityContext"
        if is_only_missing
        else "remove what the level forbids, or run the Pod in a namespace that allows it",
        key=str(pod.resource),
    )
    if namespace.name == "kube-system":
        problem = with_condition(problem, "unless the API server exempts kube-system, as many distributions do")
    return allowing_for_older(
        pod.unless_mutated(problem), target, lambda minor: bool(_violations(pod, namespace, minor))
    )
