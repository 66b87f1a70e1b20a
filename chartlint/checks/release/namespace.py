"""A release into a namespace that nothing makes."""

from collections.abc import Iterator

from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import is_helm_release
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem
from chartlint.model.unknown import is_unknown

_ALWAYS_THERE = ("default", "kube-system", "kube-public", "kube-node-lease", "flux-system")


def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    wanted = text_at(resource.body, "spec", "targetNamespace")
    if not (is_helm_release(resource) and wanted and cluster.is_closed) or HelmRelease(resource).kube_config:
        return
    if wanted in _ALWAYS_THERE or is_unknown(wanted) or _is_made(wanted, cluster):
        return
    yield Problem(
        Level.WARNING,
        f"{HelmRelease(resource)} installs into the namespace {wanted}, which no file makes",
        Field(resource, ("spec", "targetNamespace")),
        outcome=f'namespaces "{wanted}" not found',
        help="add the Namespace, or set install.createNamespace",
    )


def _is_made(namespace: str, cluster: Cluster) -> bool:
    """A repository that holds no Namespace at all leaves them to something else."""
    written = cluster.objects("Namespace")
    if not written or any(each.name == namespace or is_unknown(each.name) for each in written):
        return True
    for each in cluster.objects("HelmRelease"):
        creates = dig(each.body, "spec", "install", "createNamespace") not in (None, False)
        if each.namespace == namespace or (creates and HelmRelease(each).target_namespace == namespace):
            return True
    rendered = (each for release in cluster.releases() for each in release.resources)
    return any((each.kind, each.name) == ("Namespace", namespace) for each in rendered)
