"""A release into a namespace that nothing makes."""

from collections.abc import Iterator

from chartlint.checks.neighbours import rendered_named
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import is_helm_release
from chartlint.model.cluster import Answer, Cluster, once_a_cluster
from chartlint.model.data import dig, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem
from chartlint.model.unknown import is_unknown

_ALWAYS_THERE = ("default", "kube-system", "kube-public", "kube-node-lease", "flux-system")


def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    wanted = text_at(resource.body, "spec", "targetNamespace")
    if not (is_helm_release(resource) and wanted) or HelmRelease(resource).kube_config:
        return
    if wanted in _ALWAYS_THERE or is_unknown(wanted):
        return
    if not (cluster.is_closed or cluster.holds("Namespace", "", wanted) is Answer.NO) or _is_made(wanted, cluster):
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
    if not written or namespace in _made_before_any_chart(cluster) or any(is_unknown(each.name) for each in written):
        return True
    return any(each.kind == "Namespace" for _, each in rendered_named(cluster, namespace))


@once_a_cluster
def _made_before_any_chart(cluster: Cluster) -> set[str]:
    made = {each.name for each in cluster.objects("Namespace")}
    for each in cluster.objects("HelmRelease"):
        made.add(each.namespace)
        if dig(each.body, "spec", "install", "createNamespace") not in (None, False):
            made.add(HelmRelease(each).target_namespace)
    return made
