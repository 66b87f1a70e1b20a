"""What Helm does with `helm.sh/resource-policy`."""

from chartlint.model.resource import Resource, Role
from chartlint.model.semver import Version

ANNOTATION = "helm.sh/resource-policy"
AFFECTED_HELMS = "Helm 3, 4.0.0 to 4.0.4 and 4.1"


def is_kept(resource: Resource) -> bool:
    """Whether an upgrade that drops the object leaves it in the cluster. That takes this exact spelling."""
    return resource.role is Role.ORDINARY and resource.annotations.get(ANNOTATION) == "keep"


def trips_on_rollback(helm: Version | None) -> bool:
    """Whether a rollback fails on an object that is in the cluster but not in the current manifest.

    The fix came in 4.0.5, and the 4.1 branch lacks it. An unknown Helm may be any of them.
    """
    return helm is None or helm < Version(4, 0, 5) or Version(4, 1) <= helm < Version(4, 2)


def rollback_error(resource: Resource, helm: Version | None) -> str:
    if helm and helm.major >= 4:
        return f'original object {resource.kind} with the name "{resource.name}" not found'
    return f'no {resource.kind} with the name "{resource.name}" found'
