"""A HelmRelease uses a namespace that nothing creates."""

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
        field, namespace = "targetNamespace", target
        reason = f"installs into the namespace {target}, which is not in {cluster.source}"
    # Helm writes its record before any object, so a Namespace in the release's own chart is created too late.
    elif is_missing(storage, cluster, too_late=resource):
        field, namespace = "storageNamespace", storage
        reason = f"keeps its records in the namespace {storage}, which is not in {cluster.source} before the install"
    else:
        return
    yield Problem(
        Level.WARNING,
        f"{HelmRelease(resource)} {reason}",
        Field(resource, ("spec", field)),
        outcome=f'namespaces "{namespace}" not found',
        help="add the Namespace" + (", or set install.createNamespace" if namespace == target else ""),
    )
