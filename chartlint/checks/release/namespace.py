"""A release into a namespace that nothing makes."""

from collections.abc import Iterator

from chartlint.checks.neighbours import rendered_named
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import is_helm_release, title_of
from chartlint.kube.apis import BUILT_IN_NAMESPACES
from chartlint.model.cluster import Answer, Cluster, once_a_cluster
from chartlint.model.data import dig, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem
from chartlint.model.unknown import is_unknown

_ALWAYS_THERE = (*BUILT_IN_NAMESPACES, "flux-system")


def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if not is_helm_release(resource) or HelmRelease(resource).kube_config:
        return
    target, storage = (text_at(resource.body, "spec", key) for key in ("targetNamespace", "storageNamespace"))
    if _is_missing(target, cluster):
        yield _problem(
            resource, "targetNamespace", "installs into", "add the Namespace, or set install.createNamespace"
        )
    # Helm writes its record before any object, so a Namespace of the release's own chart comes too late.
    elif _is_missing(storage, cluster, too_late=resource):
        cure = "add the Namespace" + (", or set install.createNamespace" if storage == target else "")
        yield _problem(resource, "storageNamespace", "keeps its records in", cure)


def _problem(resource: Resource, key: str, deed: str, cure: str) -> Problem:
    namespace = text_at(resource.body, "spec", key)
    return Problem(
        Level.WARNING,
        f"{HelmRelease(resource)} {deed} the namespace {namespace}, which no file makes"
        + (" beforehand" if key == "storageNamespace" else ""),
        Field(resource, ("spec", key)),
        outcome=f'namespaces "{namespace}" not found',
        help=cure,
    )


def _is_missing(namespace: str, cluster: Cluster, too_late: Resource | None = None) -> bool:
    if not namespace or namespace in _ALWAYS_THERE or is_unknown(namespace):
        return False
    if not (cluster.is_closed or cluster.holds("Namespace", "", namespace) is Answer.NO):
        return False
    made = _made_before_any_chart(cluster)
    if made is None or namespace in made:
        return False
    makers = (release for release, each in rendered_named(cluster, namespace) if each.kind == "Namespace")
    return all(too_late and each.helm_release and title_of(each.helm_release) == title_of(too_late) for each in makers)


@once_a_cluster
def _made_before_any_chart(cluster: Cluster) -> set[str] | None:
    """None if it may be any. A repository that holds no Namespace at all leaves them to something else."""
    made = {each.name for each in cluster.objects("Namespace")}
    if not made or any(map(is_unknown, made)):
        return None
    for each in cluster.objects("HelmRelease"):
        made.add(each.namespace)
        if dig(each.body, "spec", "install", "createNamespace") not in (None, False):
            made.add(HelmRelease(each).target_namespace)
    return made
