"""The stored manifest of the deployed revision has an API that was removed."""

from collections.abc import Iterator

from chartlint.analysis.flux.installation import is_removed, server_of
from chartlint.deployers import deployer_of
from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.resource import ResourceClass
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait, rule


@rule("skew/stored-api", needs={Requirement.PREVIOUS}, modes=FILES_AND_CLUSTER, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    previous = release.previous()
    if not previous or not previous.rendered or not deployer_of(previous).runs_helm:
        return
    current = {(other.kind, other.name): other for other in release.resources}
    for resource in previous.resources:
        api_version = resource.api_version
        api = apis.find(api_version, resource.kind) or versions.find(api_version, resource.kind)
        if not (api and is_removed(api, cluster)):
            continue
        is_migrated = deployer_of(release).migrates_stored_apis and not isinstance(api, versions.FluxApi)
        if is_migrated and not release.is_removed:
            continue
        target = server_of(api_version, cluster)
        since = f"Flux 2.{api.removed}" if isinstance(api, versions.FluxApi) else f"1.{api.removed}"
        # Helm does not read hooks or crds/ back. Another rule reports an object that still uses the old API.
        successor = current.get((resource.kind, resource.name))
        is_fixed = resource.role is ResourceClass.ORDINARY and not (successor and successor.api_version == api_version)
        if is_fixed:
            action = "uninstalled" if release.is_removed else "upgraded"
            yield Problem(
                Level.ERROR,
                f"the release cannot be {action} on {target}: "
                f"its stored manifest holds {resource} at {api_version}, removed in {since}",
                Field(successor or resource, ("apiVersion",)),
                related=((Field(resource, ("apiVersion",)), "as it was deployed"),) if successor else (),
                outcome="failed to delete release"
                if release.is_removed
                else "unable to build kubernetes objects from current release manifest",
                help=f"deploy this change before the cluster runs {since}; after that, run `helm mapkubeapis`",
                key=f"{api_version} {resource.kind}",
                operation=Operation.UNINSTALL if release.is_removed else None,
                conditions=("if the base revision is deployed",),
            )
