"""What Helm does with `helm.sh/resource-policy`."""

from chartlint.deployers import deployer_of
from chartlint.deployers.features import helm_has
from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.versions import helm_inside
from chartlint.model.data import KeyPath, dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.semver import Version
from chartlint.model.target import Target

ANNOTATION = "helm.sh/resource-policy"
POLICY = ("metadata", "annotations", ANNOTATION)
_AFFECTED_HELMS = "Helm 3, 4.0.0 to 4.0.4 and 4.1"


def is_kept(resource: Resource) -> bool:
    """Whether an upgrade that drops the object leaves it in the cluster. That takes this exact spelling."""
    return resource.role is ResourceClass.ORDINARY and resource.annotations.get(ANNOTATION) == "keep"


def survives_uninstall(resource: Resource) -> bool:
    """An uninstall reads the stored manifest, takes any value for `keep`, and does not look into a List."""
    return resource.role is not ResourceClass.ORDINARY or (
        ANNOTATION in resource.annotations and not resource.origin.prefix
    )


def kept_claim_templates(resource: Resource) -> list[KeyPath]:
    """The paths of the annotation in a StatefulSet's claim templates, where Helm never sees it."""
    claims = ("spec", "volumeClaimTemplates")
    paths: list[KeyPath] = [(*claims, index, *POLICY) for index in range(len(list_at(resource.body, *claims)))]
    return [path for path in paths if dig(resource.body, *path) == "keep"]


def loss_with(resource: Resource) -> str:
    """What else goes when the object is deleted. Empty if applying it again would bring everything back."""
    match resource.group, resource.kind:
        case "", "PersistentVolumeClaim":
            return "its data"
        case "", "Namespace":
            return "everything in it"
        case "apiextensions.k8s.io", "CustomResourceDefinition":
            return f"every {text_at(resource.body, 'spec', 'names', 'kind') or 'resource of it'} in the cluster"
        case "apps", "StatefulSet" if list_at(resource.body, "spec", "volumeClaimTemplates"):
            policy = dig(resource.body, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
            return "its claims" if policy == "Delete" else ""
    return ""


def trips_on_rollback(helm: Version | None) -> bool:
    """Whether a rollback fails on an object that is in the cluster but not in the current manifest.

    The fix came in 4.0.5, and the 4.1 branch lacks it. An unknown Helm may be any of them.
    """
    return helm is None or helm_has("rollback-fails-on-kept-object", helm)


def rollback_level(release: Release, target: Target) -> Level:
    """For a Helm that trips. Under Flux it is an error only if the HelmRelease is set to roll back."""
    spec = release.helm_release and HelmRelease(release.helm_release)
    is_by_hand = spec and not spec.is_legacy and deployer_of(release).remediation != "rollback"
    return Level.ERROR if surely_trips(target) and not is_by_hand else Level.WARNING


def surely_trips(target: Target) -> bool:
    return target.helm is not None and trips_on_rollback(target.helm) and not _fixed_in_patch(target)


def _fixed_in_patch(target: Target) -> str:
    """A version such as 4.0 stands for any of its patches, and a later one may have the fix."""
    if target.helm == Version(4):
        return "4.0.5"
    is_inside_flux = target.flux == Version(2, 8) and target.helm == helm_inside(Version(2, 8))
    return "Flux 2.8.8" if is_inside_flux else ""


def affected(target: Target) -> str:
    if patch := _fixed_in_patch(target):
        return f"Helm 4 before {patch}"
    if target.helm == Version(3):  # only the major version is known
        return "Helm 3"
    return f"Helm {target.helm}" if target.helm else _AFFECTED_HELMS


def rollback_error(resource: Resource, helm: Version | None) -> str:
    if helm and helm.major >= 4:
        return f'original object {resource.kind} with the name "{resource.name}" not found'
    return f'no {resource.kind} with the name "{resource.name}" found'


def under_flux(release: Release, retrying: str) -> str:
    """What the HelmRelease's remediation makes of the rollback fault, as a clause to end a message with."""
    if not release.helm_release or (spec := HelmRelease(release.helm_release)).is_legacy:
        return ""
    if not (remedy := deployer_of(release).remediation):
        return "; Flux is not set to roll back, so only a rollback by hand meets that"
    if remedy == "uninstall":
        return "; Flux is set to uninstall instead, so only a rollback by hand meets that"
    then = retrying if spec.retries("upgrade") else "then stalls on the bad version"
    return f"; Flux rolls back after a failed upgrade, and {then}"
