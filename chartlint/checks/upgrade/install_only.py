"""Objects that only an install renders, and that the first upgrade therefore drops."""

from collections.abc import Iterator

from chartlint.analysis import resource_policy
from chartlint.analysis.change import GIVE_UPGRADE_VALUES, as_upgrade_of
from chartlint.analysis.generated_secrets import names
from chartlint.analysis.matching import Identity, identity, manifest_of
from chartlint.analysis.templates import condition_actions, is_install_only
from chartlint.deployers import deployer_of
from chartlint.kube.apis import BUILT_IN_NAMESPACES
from chartlint.model.cluster import Answer, Cluster, Scope
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule, with_condition
from chartlint.model.unchecked import Unchecked, UncheckedKind


@rule("upgrade/install-only", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    manifest = manifest_of(release, cluster)
    suspects = {key: other for key, other in manifest.items() if _is_guarded(other, release)}
    if not suspects:
        return
    if not (upgrade := release.variant(as_upgrade_of(release))):
        yield Unchecked(
            release.label,
            "it does not render as an upgrade, so what that would drop is unknown",
            GIVE_UPGRADE_VALUES,
            kind=UncheckedKind.NEEDS_VALUES,
        )
        return
    later = manifest_of(upgrade, cluster)
    renamed = {(other.origin.file, other.kind) for key, other in later.items() if key not in manifest}
    for key, resource in suspects.items():
        if key not in later and (resource.origin.file, resource.kind) not in renamed:
            is_there = _is_there_already(key, resource, release, cluster)
            if is_there is not Answer.YES:
                why = "unless it is in the cluster before the install" if is_there is Answer.UNKNOWN else ""
                yield from (with_condition(problem, why) for problem in _problem(resource, release, upgrade, cluster))


def _is_guarded(resource: Resource, release: Release) -> bool:
    if not (
        resource_policy.loss_with(resource)
        or resource_policy.is_kept(resource)
        or resource.kind in ("Secret", "ConfigMap", "ServiceAccount")
    ):
        return False
    tests = condition_actions(release, resource)
    # A CRD's own API is served once the install has created it.
    if resource.kind == "CustomResourceDefinition" and any(test.reads("APIVersions") for test in tests):
        return True
    is_looked_up = any(lookup.name in ("", resource.name) for lookup in release.lookups)
    return (is_looked_up and any(test.calls("lookup") for test in tests)) or is_install_only(release, resource)


def _is_there_already(key: Identity, resource: Resource, release: Release, cluster: Cluster) -> Answer:
    """A template that finds the object in the cluster never creates it, and so never drops it."""
    if is_install_only(release, resource):
        return Answer.NO
    deployer = deployer_of(release)
    owner = deployer.declaration
    home = (deployer.storage_namespace, owner.namespace) if owner else (release.namespace,)
    if key.kind == "Namespace" and key.name in (*home, *BUILT_IN_NAMESPACES):
        return Answer.YES
    if cluster.find(key.kind, key.namespace, key.name).exists is Answer.YES:
        return Answer.YES
    for copy in cluster.list(key.kind, key.name, Scope.RENDERED):
        other = cluster.release_of(copy) or release
        if other.label != release.label and identity(copy, other, cluster) == key:
            return Answer.UNKNOWN if _is_guarded(copy, other) else Answer.YES
    is_shared = owner and not key.namespace
    return Answer.UNKNOWN if is_shared and not all(other.rendered for other in cluster.releases()) else Answer.NO


def _problem(resource: Resource, release: Release, upgrade: Release, cluster: Cluster) -> Iterator[Problem]:
    helm, loss, outcome = cluster.target.helm, resource_policy.loss_with(resource), ""
    if resource_policy.is_kept(resource):
        if not resource_policy.trips_on_rollback(helm):
            return
        level, outcome = (
            resource_policy.rollback_level(release, cluster.target),
            resource_policy.rollback_error(resource, helm),
        )
        harm = f"a rollback to the first revision fails on {resource_policy.affected(cluster.target)}"
        harm += resource_policy.under_flux(release, "its second try aims at the broken revision")
    elif loss:
        level, harm = Level.ERROR, f"the first upgrade deletes it with {loss}"
    elif user := next((other for other in upgrade.resources if names(other, resource)), None):
        level, harm = Level.WARNING, f"the first upgrade deletes it while {user} still uses it"
    else:
        return
    yield Problem(
        level,
        f"only an install renders {resource}, so {harm}",
        Field(resource),
        "missing from the manifest of an upgrade",
        outcome=outcome,
        help="render it always; to hold on to a generated value, read it from the live object with `lookup`",
    )
