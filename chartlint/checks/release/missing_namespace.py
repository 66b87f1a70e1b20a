"""A release into a namespace that nothing creates."""

from collections.abc import Iterator

from chartlint.analysis.namespaces import is_missing
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import is_helm_release
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, object_rule


@object_rule("release/missing-namespace", plain_only=True, traits=Trait.MISSING_OBJECT)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if not is_helm_release(resource) or HelmRelease(resource).kube_config:
        return
    target, storage = (text_at(resource.body, "spec", key) for key in ("targetNamespace", "storageNamespace"))
    if is_missing(target, cluster):
        yield _problem(
            resource, cluster, "targetNamespace", "installs into", "add the Namespace, or set install.createNamespace"
        )
    # Helm writes its record before any object, so a Namespace of the release's own chart comes too late.
    elif is_missing(storage, cluster, too_late=resource):
        cure = "add the Namespace" + (", or set install.createNamespace" if storage == target else "")
        yield _problem(resource, cluster, "storageNamespace", "keeps its records in", cure)


def _problem(resource: Resource, cluster: Cluster, key: str, deed: str, cure: str) -> Problem:
    namespace = text_at(resource.body, "spec", key)
    return Problem(
        Level.WARNING,
        f"{HelmRelease(resource)} {deed} the namespace {namespace}, which is not in {cluster.source}"
        + (" beforehand" if key == "storageNamespace" else ""),
        Field(resource, ("spec", key)),
        outcome=f'namespaces "{namespace}" not found',
        help=cure,
    )
