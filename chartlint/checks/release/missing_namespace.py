"""A release or a Kustomization uses a namespace that nothing creates in time."""

from collections.abc import Iterator

from chartlint.analysis.flux.order import comes_after
from chartlint.analysis.matching import manifest_of
from chartlint.analysis.namespaces import ALWAYS_THERE, is_left_out, is_missing, is_never_created, unless_it_exists
from chartlint.deployers import deployer_of, deployers_in
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import is_helm_release, is_kustomization
from chartlint.flux.versions import is_flux_group
from chartlint.kube import apis
from chartlint.model.cluster import Cluster, once_a_cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, Trait, rule, with_condition


@rule("release/missing-namespace", traits=Trait.MISSING_OBJECT)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource in () if release.rendered else filter(is_helm_release, release.resources):
        if not HelmRelease(resource).kube_config:
            yield from _of_helm_release(resource, cluster)
    if release.declaration and is_kustomization(release.declaration) and cluster.is_closed:
        yield from _of_objects(release, release.declaration, cluster)
    if release.rendered or release.is_complete:
        yield from _of_target(release, cluster)


def _of_target(release: Release, cluster: Cluster) -> Iterator[Problem]:
    deployer = deployer_of(release)
    if not (deployer.declaration and deployer.target_key):
        return
    namespace = text_at(deployer.declaration.body, *deployer.target_key)
    used = {resource.namespace or namespace for resource in release.resources if _is_namespaced(resource)}
    if namespace in used and is_left_out(namespace, deployer.declaration, cluster):
        problem = Problem(
            Level.ERROR,
            f"{title_of(deployer.declaration)} deploys into the namespace {namespace}, which nothing creates",
            Field(deployer.declaration, deployer.target_key),
            outcome=f'namespaces "{namespace}" not found',
            help=f"{deployer.create_namespace_advice}, or add the Namespace",
        )
        yield with_condition(problem, unless_it_exists(namespace, cluster))


def _is_namespaced(resource: Resource) -> bool:
    api = apis.find(resource.api_version, resource.kind)
    return bool(api and api.namespaced)


def _of_objects(release: Release, applier: Resource, cluster: Cluster) -> Iterator[Problem]:
    """Flux retries until the namespace exists, but applies nothing while one object is rejected."""
    objects = reversed(manifest_of(release, cluster).items())
    users = {key.namespace: resource for key, resource in objects if not deployer_of(release).skips(resource)}
    for namespace, resource in users.items():
        # Of an unknown kind, the namespace that kustomize has added may be ignored.
        is_known = apis.of_kind(resource.kind) or is_flux_group(resource.group)
        if not is_known or resource.namespace != namespace or namespace in (*ALWAYS_THERE, applier.namespace):
            continue
        creators, before = _creators(namespace, cluster), cluster.before()
        if not creators and before and before.list("Namespace", namespace):
            continue  # upgrade/data-deleted reports a Namespace that the change prunes
        if creators and all(creator and comes_after(creator, applier, cluster) for creator in creators):
            assert creators[0]
            reason, condition = f"which {title_of(creators[0])} creates only after it", "on a new cluster"
        elif not creators and is_never_created(namespace, cluster):
            reason, condition = "which nothing creates", unless_it_exists(namespace, cluster)
        else:
            continue
        yield Problem(
            Level.ERROR,
            f"{title_of(applier)} applies nothing: {resource} is in the namespace {namespace}, {reason}",
            Field(resource, ("metadata", "namespace")),
            related=tuple((Field(creator), "creates the namespace") for creator in creators[:1] if creator),
            outcome=f'namespaces "{namespace}" not found',
            help="add the Namespace to this Kustomization, or to one that does not wait for it",
            key=f"{title_of(applier)} {namespace}",
            conditions=(condition,) if condition else (),
        )


def _creators(namespace: str, cluster: Cluster) -> list[Resource | None]:
    """The Kustomizations and HelmReleases that create it without a chart's help."""
    plain = map(cluster.declaration_of, cluster.list("Namespace", namespace))
    return [*plain, *_installers(cluster).get(namespace, ())]


@once_a_cluster
def _installers(cluster: Cluster) -> dict[str, list[Resource]]:
    found: dict[str, list[Resource]] = {}
    for deployer in deployers_in(cluster):
        if declaration := deployer.declaration:
            for namespace in set(deployer.namespaces) - {declaration.namespace}:
                found.setdefault(namespace, []).append(declaration)
    return found


def _of_helm_release(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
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
        Level.WARNING if unless_it_exists(namespace, cluster) else Level.ERROR,
        f"{HelmRelease(resource)} {reason}",
        Field(resource, ("spec", field)),
        outcome=f'namespaces "{namespace}" not found',
        help="add the Namespace" + (", or set install.createNamespace" if namespace == target else ""),
    )
