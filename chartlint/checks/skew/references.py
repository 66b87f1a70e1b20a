"""References to a group or version that the target does not serve. They install, and then do nothing."""

from collections.abc import Callable, Iterator
from typing import Any

from chartlint.kube import apis
from chartlint.kube.apis import Availability, BuiltinApi
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, group_of
from chartlint.model.rule import Problem

_RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"


def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    yield from _owners(resource, cluster)
    if references := _REFERENCES.get((resource.group, resource.kind)):
        yield from references(resource, cluster)


def _owners(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    for index, owner in enumerate(list_at(resource.body, "metadata", "ownerReferences")):
        api_version, kind = text_at(owner, "apiVersion"), text_at(owner, "kind")
        if apis.find(api_version, kind) and cluster.serves(api_version, kind) is Answer.NO:
            message = f"{resource} is never garbage-collected: {cluster.target} has no {kind} in {api_version}"
            path = ("metadata", "ownerReferences", index, "apiVersion")
            yield _problem(resource, path, message, _use(api_version, kind, cluster))


def _scale_target(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    path: KeyPath = ("spec", "scaleTargetRef")
    reference = dig(resource.body, *path)
    if lack := _lack_of_kind(reference, cluster):
        api_version, kind = text_at(reference, "apiVersion"), text_at(reference, "kind")
        outcome = f'FailedGetScale: no matches for kind "{kind}" in group "{group_of(api_version)}"'
        path += ("apiVersion",) if api_version else ()
        yield _problem(resource, path, f"{resource} never scales: {lack}", _use(api_version, kind, cluster), outcome)


def _health_checks(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    for index, reference in enumerate(list_at(resource.body, "spec", "healthChecks")):
        # Flux fills in an apiVersion that is left out.
        if (api_version := text_at(reference, "apiVersion")) and (lack := _lack_of_kind(reference, cluster)):
            path, advice = ("spec", "healthChecks", index, "apiVersion"), _use(api_version, reference["kind"], cluster)
            yield _problem(resource, path, f"{resource} never becomes ready: {lack}", advice)


def _lack_of_kind(reference: Any, cluster: Cluster) -> str:
    """For references that are resolved by group and kind, whatever their version."""
    group, kind = group_of(text_at(reference, "apiVersion")), text_at(reference, "kind")
    in_group = [api for api in apis.of_kind(kind) if group_of(api.api_version) == group]
    if apis.of_kind(kind) and apis.is_builtin_group(group) and _are_all_gone(in_group, cluster):
        return f"{cluster.target} has no {kind} in the {group or 'core'} group"
    return ""


def _webhook_rules(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    for index in range(len(list_at(resource.body, "webhooks"))):
        yield from _admission_rules(resource, ("webhooks", index, "rules"), cluster)


def _policy_rules(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    return _admission_rules(resource, ("spec", "matchConstraints", "resourceRules"), cluster)


def _admission_rules(resource: Resource, path: KeyPath, cluster: Cluster) -> Iterator[Problem]:
    for index, old, new in _dead_rules(
        list_at(resource.body, *path), cluster, lambda rule: _texts(rule, "apiVersions")
    ):
        message = (
            f"{resource} never matches {old.plural}, and so lets them all in: "
            f"{cluster.target} does not serve them at {old.api_version}"
        )
        key = "apiVersions" if group_of(old.api_version) == group_of(new.api_version) else "apiGroups"
        yield _problem(resource, (*path, index, key), message, f"add a rule for {new.api_version}")


def _role_rules(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    for index, old, new in _dead_rules(list_at(resource.body, "rules"), cluster, lambda _rule: ["*"]):
        group = group_of(old.api_version)
        message = f"{resource} grants nothing on {old.plural}: {cluster.target} no longer has them in the {group} group"
        yield _problem(resource, ("rules", index, "apiGroups"), message, f"add the group {group_of(new.api_version)}")


def _dead_rules(
    rules: list[Any], cluster: Cluster, versions_of: Callable[[Any], list[str]]
) -> Iterator[tuple[int, BuiltinApi, BuiltinApi]]:
    """The rules that name a resource only where it was, when no rule names it where it is. With both APIs."""

    def names(rule: Any, api: BuiltinApi) -> bool:
        group, _, version = api.api_version.rpartition("/")
        plurals = [each.partition("/")[0] for each in _texts(rule, "resources")]
        pairs = ((group, _texts(rule, "apiGroups")), (version, versions_of(rule)), (api.plural, plurals))
        return all(wanted in listed or "*" in listed for wanted, listed in pairs)

    for index, rule in enumerate(rules):
        for plural in _texts(rule, "resources"):
            named = [api for api in apis.of_plural(plural) if names(rule, api)]
            removed = [api for api in named if api.availability(cluster.target.minor) is Availability.REMOVED]
            if not removed:
                continue
            covered = [api for api in apis.of_plural(plural) if any(names(each, api) for each in rules)]
            old = removed[0]
            if _are_all_gone(covered, cluster) and (
                new := apis.replacement(old.api_version, old.kind, cluster.target.minor)
            ):
                yield index, old, new
                break


def _are_all_gone(candidates: list[BuiltinApi], cluster: Cluster) -> bool:
    return all(cluster.serves(api.api_version, api.kind) is Answer.NO for api in candidates)


def _texts(rule: Any, key: str) -> list[str]:
    return [each or "" for each in list_at(rule, key) if isinstance(each, str | None)]


def _use(api_version: str, kind: str, cluster: Cluster) -> str:
    new = apis.replacement(api_version, kind, cluster.target.minor)
    return f"use {new.api_version}" if new else "remove it"


def _problem(resource: Resource, path: KeyPath, message: str, advice: str, outcome: str = "") -> Problem:
    return Problem(Level.WARNING, message, Field(resource, path), outcome=outcome, help=advice, gist=advice)


_REFERENCES = {
    ("autoscaling", "HorizontalPodAutoscaler"): _scale_target,
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): _health_checks,
    (_ADMISSION, "MutatingWebhookConfiguration"): _webhook_rules,
    (_ADMISSION, "ValidatingWebhookConfiguration"): _webhook_rules,
    (_ADMISSION, "MutatingAdmissionPolicy"): _policy_rules,
    (_ADMISSION, "ValidatingAdmissionPolicy"): _policy_rules,
    (_RBAC, "ClusterRole"): _role_rules,
    (_RBAC, "Role"): _role_rules,
}
