"""The API server rejects a value, or a missing field, when it validates the object."""

from collections.abc import Iterator
from functools import partial

from chartlint.analysis.applying import LABELS, nearest, readings
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.analysis.kubernetes_versions import allowing_for_older
from chartlint.analysis.mutating_webhooks import namespace_labels, webhook_condition
from chartlint.deployers import applier_of, deployer_of
from chartlint.kube.decoding import Decoded, decode
from chartlint.kube.validation.field import ValidationError
from chartlint.kube.validation.objects import is_deferred, rejections, server_error
from chartlint.kube.webhooks import Labels, WebhookRequest
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, dig, dotted, map_at, text_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem, Trait, rule, with_condition
from chartlint.model.unknown import is_unknown


@rule("chart/invalid-field", traits=Trait.INVALID_VALUE | Trait.FAILS_APPLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        if release.rendered and _is_nameless(resource):
            message = f"{cannot_be_created(resource)}: {deployer_of(release).program} requires metadata.name"
            at = nearest(resource, ("metadata", "name"))
            yield Problem(rejection_level(resource, release), message, at, outcome="resource name may not be empty")
        loses_labels = not release.rendered and any(error.path[:2] == LABELS for error in reading.mistyped)
        for rejection in rejections(reading):
            if loses_labels and rejection.path[:2] == LABELS:
                continue
            harm, condition = cannot_be_created(resource), ""
            if is_deferred(reading, rejection):
                harm = f"{resource} is accepted by {cluster.target}, but its Pods are not"
                condition = _condition_about_pods(resource, rejection, release, cluster)
            if rejection.is_missing and applier_of(resource, release, cluster).may_be_partial(resource):
                condition = "unless this file is only a patch"
            problem = Problem(
                rejection_level(resource, release),
                f"{harm}: {dotted(rejection.path)} {rejection.complaint}",
                nearest(resource, rejection.path),
                outcome=server_error(reading, rejection),
                help=rejection.help,
                key=f"{rejection.path[-1]} {rejection.outcome}",
            )
            is_rejected = partial(_is_rejected, resource, reading, rejection.path)
            yield allowing_for_older(with_condition(problem, condition), cluster.target, is_rejected)


def _is_rejected(resource: Resource, reading: Decoded, path: KeyPath, minor: int) -> bool:
    return any(rejection.path == path for rejection in rejections(decode(resource.body, minor, reading.is_open)))


def _condition_about_pods(
    stateful_set: Resource, rejection: ValidationError, release: Release, cluster: Cluster
) -> str:
    """Its Pods and PVCs pass through admission separately, before they are validated."""
    if rejection.affects_pods:
        return "unless the hash of its revision happens to be short"
    replicas = dig(stateful_set.body, "spec", "replicas")
    if replicas == 0 or is_unknown(replicas):
        return "once it has replicas"
    plural = "persistentvolumeclaims" if rejection.path[1] == "volumeClaimTemplates" else "pods"
    # The controller adds labels of its own.
    labels = Labels(map_at(stateful_set.body, *rejection.path[:2], "metadata", "labels"), is_complete=False)
    of_namespace = namespace_labels(stateful_set, release, cluster)
    request = WebhookRequest(("CREATE",), "", "v1", (), plural, labels, of_namespace)
    return webhook_condition(request, release, cluster)


def _is_nameless(resource: Resource) -> bool:
    """Helm looks an ordinary object up before it creates it, so only a hook can use generateName."""
    is_generated = resource.role is ResourceClass.HOOK and text_at(resource.body, "metadata", "generateName")
    metadata = resource.body.get("metadata")
    lacks_name = metadata is None or (isinstance(metadata, dict) and metadata.get("name") in (None, ""))
    return bool(resource.api_version and resource.kind) and lacks_name and not is_generated
