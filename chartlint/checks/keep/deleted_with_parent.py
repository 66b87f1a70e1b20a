"""Kept objects that an uninstall deletes with their Namespace or CRD, which is not kept."""

from collections.abc import Iterator

from chartlint.analysis.matching import manifest_of
from chartlint.analysis.resource_policy import POLICY, is_kept
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule


@rule("keep/deleted-with-parent")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    if not release.rendered or not any(map(is_kept, release.resources)):
        return
    manifest = manifest_of(release, cluster)
    kinds = ("Namespace", "CustomResourceDefinition")
    deployer = deployer_of(release)
    deleted = [
        resource for resource in manifest.values() if resource.kind in kinds and not deployer.survives_removal(resource)
    ]
    for key, kept in manifest.items():
        for parent in deleted:
            if is_kept(kept) and (_defines(parent, kept) or (parent.kind, parent.name) == ("Namespace", key.namespace)):
                yield Problem(
                    Level.WARNING,
                    f"{deployer.removal} spares {kept} and then deletes it with {parent}, which is not kept",
                    Field(kept, POLICY),
                    "does not protect it",
                    related=((Field(parent), "this is deleted"),),
                    help=f"put `{RESOURCE_POLICY}: keep` on the {parent.kind} too",
                    key=f"{kept} {parent}",
                    operation=Operation.UNINSTALL,
                )


def _defines(crd: Resource, resource: Resource) -> bool:
    spec = crd.body.get("spec")
    return (text_at(spec, "group"), text_at(spec, "names", "kind")) == (resource.group, resource.kind)
