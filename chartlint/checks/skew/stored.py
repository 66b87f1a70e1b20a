"""A deployed revision whose stored manifest holds an API that is gone."""

from collections.abc import Iterator

from chartlint.kube import apis
from chartlint.kube.apis import Availability
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Role
from chartlint.model.rule import Problem


def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    previous = release.previous()
    if not previous or not previous.rendered:
        return
    current = {(each.kind, each.name): each for each in release.resources}
    for resource in previous.resources:
        api = apis.find(resource.api_version, resource.kind)
        if not api or api.availability(cluster.target.minor) is not Availability.REMOVED:
            continue
        # Helm reads neither hooks nor crds/ back, and what is still rendered is an error of its own.
        successor = current.get((resource.kind, resource.name))
        is_mended = resource.role is Role.ORDINARY and not (successor and successor.api_version == api.api_version)
        if is_mended and cluster.serves(api.api_version, api.kind) is Answer.NO:
            action = "uninstalled" if release.is_removed else "upgraded"
            yield Problem(
                Level.WARNING,
                f"if the base revision is deployed, the release cannot be {action} on {cluster.target}: "
                f"its stored manifest holds {resource} at {api.api_version}, removed in 1.{api.removed}",
                Field(successor or resource, ("apiVersion",)),
                related=((Field(resource, ("apiVersion",)), "as it was deployed"),) if successor else (),
                outcome="failed to delete release"
                if release.is_removed
                else "unable to build kubernetes objects from current release manifest",
                help=f"deploy this change before the cluster runs 1.{api.removed}; after that, run `helm mapkubeapis`",
                gist=f"{api.api_version} {api.kind}",
            )
