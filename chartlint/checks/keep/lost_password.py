"""A PVC is kept, but the generated password for its data is not."""

from collections.abc import Iterator

from chartlint.analysis.change import as_upgrade_of, delete_policies
from chartlint.analysis.generated_secrets import changed_keys, entry, random_templates, refers_to
from chartlint.analysis.resource_policy import (
    POLICY,
    is_kept,
    kept_pvc_templates,
    loss_with,
    survives_uninstall,
)
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.model.cluster import Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, RenderOverrides, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind


@rule("keep/lost-password", needs={Requirement.CHART, Requirement.VARIANTS}, traits=Trait.FIXED_BY_VALUES)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    # Where `lookup` finds nothing, every upgrade loses the password, which upgrade/regenerated-secret reports.
    suspects = {} if deployer_of(release).renders_as_template else dict(_secrets_beside_kept_pvcs(release))
    if not suspects:
        return
    left = tuple(filter(survives_uninstall, as_upgrade_of(release).live))
    if not (reinstall := release.variant(RenderOverrides(live=left))):
        reason = "it did not render a second time, so what it generates is unknown"
        yield Unchecked(release.label, reason, kind=UncheckedKind.NEEDS_VALUES)
        return
    for secret, (pvc, policy) in suspects.items():
        if keys := changed_keys(secret, reinstall):
            yield Problem(
                Level.WARNING,
                f"an uninstall keeps {pvc} but not the generated {', '.join(keys)} of {secret}, "
                "so a reinstall uses the old data with a new password",
                entry(secret, keys[0]),
                "a reinstall generates a new value",
                related=((policy, "the data stays"),),
                help=f"put `{RESOURCE_POLICY}: keep` on the Secret too and reuse its value with `lookup`, "
                "or set the value",
                key=" ".join((str(secret), *keys)),
            )


def _secrets_beside_kept_pvcs(release: Release) -> Iterator[tuple[Resource, tuple[str, Field]]]:
    """Each generated Secret that a workload uses together with a kept PVC."""
    for pvc, policy, workloads in _kept_pvcs(release):
        for secret in release.resources:
            is_used = secret.kind == "Secret" and any(refers_to(workload, secret) for workload in workloads)
            if is_used and _is_created_again(secret) and random_templates(release, secret):
                yield secret, (pvc, policy)


def _kept_pvcs(release: Release) -> Iterator[tuple[str, Field, list[Resource]]]:
    """Each kept PVC, with its annotation and the workloads that mount it."""
    for resource in release.resources:
        if resource.kind == "PersistentVolumeClaim" and is_kept(resource):
            yield (
                str(resource),
                Field(resource, POLICY),
                [user for user in release.resources if refers_to(user, resource)],
            )
        elif resource.kind == "StatefulSet" and not loss_with(resource):
            for path in kept_pvc_templates(resource):
                yield f"the PVCs of {resource}", Field(resource, path), [resource]


def _is_created_again(secret: Resource) -> bool:
    """An uninstall does not delete a hook, but the next install replaces it."""
    return "before-hook-creation" in delete_policies(secret) if secret.hook_events else not survives_uninstall(secret)
