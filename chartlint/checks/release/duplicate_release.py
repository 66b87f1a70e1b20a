"""Two HelmReleases manage the same Helm release."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import is_helm_release
from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.data import has, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, Trait, object_rule
from chartlint.model.unknown import is_unknown

_Identity = tuple[str, str, str]  # cluster, storage namespace, name
# Weak references, so that a server does not keep every object that it has checked.
_IDENTITIES: WeakKeyDictionary[Resource, _Identity | None] = WeakKeyDictionary()


@object_rule(
    "release/duplicate-release",
    plain_only=True,
    traits=Trait.DUPLICATE,
    anonymous="{subject} and a HelmRelease that you may not read are the same Helm release",
)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if not (identity := _identity(resource)):
        return
    by_title = {title_of(other): other for other in (*_by_identity(cluster).get(identity, ()), resource)}
    # Each of them gives the same problem, which is then reported once.
    first, *others = (by_title[title] for title in sorted(by_title))
    _, namespace, name = identity
    for other in others:
        yield Problem(
            Level.ERROR,
            f"{title_of(first)} and {title_of(other)} are both the Helm release {name} in {namespace}, "
            "so each upgrade of one deletes the objects of the other",
            _name_of(other),
            related=((_name_of(first), "the same release"),),
            help="give each its own releaseName or storageNamespace",
        )


@once_a_cluster
def _by_identity(cluster: Cluster) -> dict[_Identity | None, list[Resource]]:
    groups: dict[_Identity | None, list[Resource]] = {}
    for resource in cluster.list("HelmRelease"):
        groups.setdefault(_identity(resource), []).append(resource)
    return groups


def _identity(resource: Resource) -> _Identity | None:
    if resource in _IDENTITIES:
        return _IDENTITIES[resource]
    release = HelmRelease(resource)
    # One Secret can hold the kubeconfigs of several clusters.
    destination = f"{release.kube_config}/{text_at(release.spec, 'kubeConfig', 'secretRef', 'key')}"
    identity = (destination, release.storage_namespace, release.release_name)
    is_known = release.storage_namespace and not any(map(is_unknown, identity))
    is_active = is_helm_release(resource) and not release.is_suspended
    return _IDENTITIES.setdefault(resource, identity if is_active and is_known else None)


def _name_of(resource: Resource) -> Field:
    return Field(resource, ("spec", "releaseName") if has(resource.body, ("spec", "releaseName")) else ("kind",))
