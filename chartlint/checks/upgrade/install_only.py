"""Objects that only an install renders, so that the first upgrade removes them from the manifest."""

from chartlint.analysis.change import as_upgrade_of, upgrade_does_not_render
from chartlint.analysis.generated_secrets import refers_to
from chartlint.analysis.matching import Identity, identity, manifest_of, replacements
from chartlint.analysis.resource_policy import as_rollback_failure, is_kept, loss_with, trips_on_rollback
from chartlint.analysis.templates import condition_actions, only_install_renders
from chartlint.deployers import deployer_of
from chartlint.kube.apis import BUILT_IN_NAMESPACES
from chartlint.model.cluster import Answer, Cluster, Scope
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, RuleResults, rule, with_condition

_REUSE = "; to keep a generated value, read it from the live object with `lookup`"


@rule("upgrade/install-only", needs={Requirement.CHART, Requirement.VARIANTS})
def check(release: Release, cluster: Cluster) -> RuleResults:
    manifest = manifest_of(release, cluster)
    suspects = {key: resource for key, resource in manifest.items() if _may_be_install_only(resource, release)}
    if not suspects:
        return
    if not (upgrade := release.variant(as_upgrade_of(release))):
        yield upgrade_does_not_render(release, "what an upgrade deletes")
        return
    later = manifest_of(upgrade, cluster)
    for key, resource in suspects.items():
        if key in later or replacements(resource, manifest, later):
            continue
        exists = _exists_before_install(key, resource, release, cluster)
        if exists is not Answer.YES and (problem := _problem(resource, release, upgrade, cluster)):
            condition = "unless it is in the cluster before the install" if exists is Answer.UNKNOWN else ""
            yield with_condition(problem, condition)


def _may_be_install_only(resource: Resource, release: Release) -> bool:
    if not (loss_with(resource) or is_kept(resource) or resource.kind in ("Secret", "ConfigMap", "ServiceAccount")):
        return False
    tests = condition_actions(release, resource)
    # A CRD's own API is served once the install has created it.
    if resource.kind == "CustomResourceDefinition" and any(test.reads("APIVersions") for test in tests):
        return True
    is_looked_up = any(lookup.name in ("", resource.name) for lookup in release.lookups)
    tests_lookup = is_looked_up and any(test.calls("lookup") for test in tests)
    return tests_lookup or only_install_renders(release, resource) is not Answer.NO


def _exists_before_install(key: Identity, resource: Resource, release: Release, cluster: Cluster) -> Answer:
    """A template that finds the object in the cluster never creates it, and so never deletes it."""
    if only_install_renders(release, resource) is Answer.YES:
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
            return Answer.UNKNOWN if _may_be_install_only(copy, other) else Answer.YES
    is_shared = owner and not key.namespace
    return Answer.UNKNOWN if is_shared and not all(other.rendered for other in cluster.releases()) else Answer.NO


def _problem(resource: Resource, release: Release, upgrade: Release, cluster: Cluster) -> Problem | None:
    deployer = deployer_of(release)
    if stays := deployer.keeps(resource):
        if not (deployer.runs_helm and trips_on_rollback(cluster.target.helm)):
            return None
        level, result = Level.ERROR, "a rollback to the first revision fails"
    elif loss := loss_with(resource):
        level, result = Level.ERROR, f"the first upgrade deletes it with {loss}"
    elif user := next((other for other in upgrade.resources if refers_to(other, resource)), None):
        level, result = Level.WARNING, f"the first upgrade deletes it while {user} still uses it"
    else:
        return None
    problem = Problem(
        level,
        f"only an install renders {resource}, so {result}",
        Field(resource),
        "missing from the manifest of an upgrade",
        help="always render it" + ("" if deployer.renders_as_template else _REUSE),
    )
    if stays:
        return as_rollback_failure(problem, resource, release, cluster.target)
    return with_condition(problem, deployer.pruning_condition(resource))
