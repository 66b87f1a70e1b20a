"""Objects of an API that the target does not serve, or will stop serving."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import partial

from chartlint.checks.applying import is_final
from chartlint.checks.assumed import allowing_for_older
from chartlint.checks.refusal import cannot_be_made, level_of_refusing
from chartlint.checks.skew.applied import applied
from chartlint.checks.skew.bump import bump
from chartlint.checks.skew.crds.definitions import Definitions
from chartlint.flux.versions import is_flux_group
from chartlint.kube import apis
from chartlint.kube.apis import Availability
from chartlint.kube.crds import custom_apis
from chartlint.kube.serving import is_third_party, is_unserved
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, Role
from chartlint.model.rule import Problem
from chartlint.model.unchecked import Unchecked

_WORKLOAD = "it requires spec.selector"
_WEBHOOKS = "each webhook requires sideEffects and admissionReviewVersions"
# Where a new apiVersion alone is refused.
_ALSO_CHANGES = {
    "CustomResourceDefinition": "it requires spec.versions, each with a schema",
    "DaemonSet": _WORKLOAD,
    "Deployment": _WORKLOAD,
    "HorizontalPodAutoscaler": "each metric has a `target` there",
    "Ingress": "backends are service.name and service.port there, and each path requires pathType",
    "MutatingWebhookConfiguration": _WEBHOOKS,
    "ReplicaSet": _WORKLOAD,
    "StatefulSet": _WORKLOAD,
    "ValidatingWebhookConfiguration": _WEBHOOKS,
}


def removed_api(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource in applied(release, cluster):
        yield from _removed(resource, release, cluster)


def _removed(resource: Resource, release: Release, cluster: Cluster) -> Iterator[Problem]:
    api, target = apis.find(resource.api_version, resource.kind), cluster.target
    if not api or api.removed is None:
        return
    answer = cluster.serves(api.api_version, api.kind)
    is_past = api.availability(target.minor) is Availability.REMOVED
    if is_past and answer is Answer.NO:
        message = f"{cannot_be_made(resource)} on {target}: {api.api_version} was removed"
        problem = _problem(
            resource, cluster, level_of_refusing(resource, release), message, f"not served since 1.{api.removed}"
        )
        yield allowing_for_older(problem, target, partial(is_unserved, api.api_version, api.kind))
    elif is_past and answer is Answer.UNKNOWN:
        message = f"{cannot_be_made(resource)} on {target} if {api.api_version} was removed as announced"
        yield _problem(resource, cluster, Level.WARNING, message, f"announced for removal in 1.{api.removed}")
    elif not is_past and answer is Answer.YES:
        is_next = api.removed == target.minor + 1 and level_of_refusing(resource, release) is Level.ERROR
        # Helm reads the stored manifest back, so what was installed in time still blocks the release later.
        harm = "; a release that holds it can then be neither upgraded nor uninstalled"
        message = f"{resource} uses {api.api_version}, which Kubernetes 1.{api.removed} no longer serves"
        message += harm if is_next and resource.role is Role.ORDINARY else ""
        level = Level.WARNING if is_next else Level.NOTE
        yield _problem(resource, cluster, level, message, f"served until 1.{api.removed - 1}")


def unserved_api(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    own = {(api.api_version, api.kind) for api in custom_apis(release.resources)}
    definitions = Definitions(release, cluster)
    for resource in applied(release, cluster):
        pair = (resource.api_version, resource.kind)
        if not all(pair) or pair in own or (answer := cluster.serves(*pair)) is Answer.YES:
            continue
        # skew/flux-api knows Flux's own, version by version.
        if not is_flux_group(resource.group) and not definitions.cover(resource):
            yield from _unserved(resource, release, cluster, answer)


def _unserved(resource: Resource, release: Release, cluster: Cluster, answer: Answer) -> Iterator[Problem | Unchecked]:
    api_version, target = resource.api_version, cluster.target
    api = apis.find(api_version, resource.kind)
    availability = api.availability(target.minor) if api else None
    refused = f"{cannot_be_made(resource)} on {target}"
    if availability is Availability.OFF_BY_DEFAULT:
        message = f"{refused} unless the cluster switches {api_version} on"
        yield _problem(resource, cluster, Level.WARNING, message, "off by default")
    elif api and availability is Availability.NOT_YET:
        message = f"{refused}: {api_version} does not have that kind yet"
        yield _problem(resource, cluster, level_of_refusing(resource, release), message, f"new in 1.{api.introduced}")
    elif not api and answer is Answer.NO and not _may_be_a_request(resource, release, cluster):
        message = f"{refused}: there is no {resource.kind} in {api_version}"
        yield _problem(resource, cluster, level_of_refusing(resource, release), message, "not served")
    elif not api and is_third_party(api_version):
        reason = "no CRD in the files defines it, so whether the cluster serves it is unknown"
        yield Unchecked(api_version, reason, "keep its CRDs in the repository")


def _may_be_a_request(resource: Resource, release: Release, cluster: Cluster) -> bool:
    """A loose Eviction or Scale is a body to send to a subresource, and is never applied."""
    kinds = (each.kind for api in apis.served(cluster.target.minor) for each in api.subresources)
    return not is_final(resource, release, cluster) and resource.kind in kinds


def _problem(resource: Resource, cluster: Cluster, level: Level, message: str, label: str) -> Problem:
    misspelt = _kind_meant(resource)
    return Problem(
        level,
        message,
        Field(resource, ("kind",) if misspelt else ("apiVersion",)),
        label,
        outcome=f'no matches for kind "{resource.kind}" in version "{resource.api_version}"',
        help=f"did you mean {misspelt}?" if misspelt else _way_forward(resource, cluster.target.minor),
        gist=f"{resource.api_version} {resource.kind}",
        fix=bump(resource, cluster.target.minor),
    )


def _kind_meant(resource: Resource) -> str:
    kinds = {api.kind.lower(): api.kind for api in apis.of_api_version(resource.api_version)}
    near = [] if apis.of_kind(resource.kind) else get_close_matches(resource.kind.lower(), kinds, 1, 0.8)
    return kinds[near[0]] if near else ""


def _way_forward(resource: Resource, minor: int) -> str:
    old = apis.find(resource.api_version, resource.kind)
    is_going = bool(old and old.removed and old.introduced <= minor)
    # Not to a version that goes as soon as this one does.
    new = apis.replacement(
        resource.api_version, resource.kind, max(minor, old.removed or 0) if old and is_going else minor
    )
    if new and new.availability(minor) is not Availability.SERVED:
        return f"move to {new.api_version} once the cluster runs 1.{new.introduced}"
    if new:
        also = _ALSO_CHANGES.get(resource.kind) if is_going else None
        return f"use {new.api_version}" + (f"; {also}" if also else "")
    if resource.kind == "PodSecurityPolicy":
        return "remove it, and label the namespace for Pod Security Admission instead"
    return f'remove it, or guard it with .Capabilities.APIVersions.Has "{resource.api_version}/{resource.kind}"'
