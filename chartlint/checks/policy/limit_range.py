"""Pods and PVCs whose resources a LimitRange of their namespace does not allow."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from chartlint.analysis.applying import nearest, readings
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.analysis.mutating_webhooks import mutation_condition
from chartlint.analysis.pods import pod_templates
from chartlint.analysis.policies import is_new, namespace_objects, request_to_create
from chartlint.kube.policy.limit_ranges import Breach, pod_breaches, pvc_breaches, resources_of
from chartlint.kube.validation.field import FieldNode, UnknowableError
from chartlint.model.cluster import Cluster
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule, with_condition


@rule("policy/limit-range")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for pod in pod_templates(release, cluster):
        if limit_ranges := pod.in_namespace("LimitRange"):
            with suppress(UnknowableError):
                if breach := next(pod_breaches(pod.node, resources_of(pod.node, limit_ranges), limit_ranges), None):
                    yield pod.unless_mutated(_problem(pod.is_rejected, pod.resource, breach, release))
    for resource, reading in readings(release, cluster):
        for pvc in _pvcs(resource, FieldNode(reading.body, (), reading.minor)):
            with suppress(UnknowableError):
                if breach := next(pvc_breaches(pvc, namespace_objects("LimitRange", resource, release, cluster)), None):
                    yield _of_pvc(resource, breach, release, cluster)


def _of_pvc(resource: Resource, breach: Breach, release: Release, cluster: Cluster) -> Problem:
    request = replace(request_to_create(resource, release, cluster), group="", plural="persistentvolumeclaims")
    if resource.kind == "StatefulSet":
        problem = replace(_problem(f"{resource} gets no PVCs", resource, breach, release), is_in_pod=True)
        problem = with_condition(problem, "" if is_new(resource, release, cluster) else "unless its PVCs exist already")
    else:
        problem = _problem(cannot_be_created(resource), resource, breach, release)
    return with_condition(problem, mutation_condition(request, release, cluster))


def _pvcs(resource: Resource, node: FieldNode) -> Iterator[FieldNode]:
    with suppress(UnknowableError):
        if (resource.group, resource.kind) == ("", "PersistentVolumeClaim"):
            yield node
        elif (resource.group, resource.kind) == ("apps", "StatefulSet"):
            yield from node["spec"]["volumeClaimTemplates"]


def _problem(harm: str, resource: Resource, breach: Breach, release: Release) -> Problem:
    limit_range = breach.limit.resource
    return Problem(
        rejection_level(resource, release),
        f"{harm}: {breach.complaint} in {limit_range}",
        nearest(resource, breach.path),
        related=((breach.limit, "the limit is set here"),),
        outcome=breach.outcome,
        help=f"set resources that {limit_range} allows, or change it",
    )
