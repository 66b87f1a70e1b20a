"""What an upgrade, a rollback and an uninstall delete, and what `helm.sh/resource-policy` changes about that."""

from dataclasses import replace

from chartlint.deployers import deployer_of
from chartlint.deployers.features import fixing_patch, helm_has
from chartlint.deployers.interface import RESOURCE_POLICY
from chartlint.deployers.interface import is_kept as is_kept
from chartlint.deployers.interface import survives_uninstall as survives_uninstall
from chartlint.model.data import KeyPath, dig, list_at, text_at
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import Problem
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.model.wording import MOST_NAMED, first_few

POLICY = ("metadata", "annotations", RESOURCE_POLICY)
_ROLLBACK_BUG = "rollback-fails-on-kept-object"
_AFFECTED_HELMS = "Helm 3, 4.0.0 to 4.0.4 and 4.1"
KEEP_FIRST = f"first deploy `{RESOURCE_POLICY}: keep` on the objects that must stay"


def kept_pvc_templates(resource: Resource) -> list[KeyPath]:
    """The paths of the annotation in a StatefulSet's volumeClaimTemplates, where Helm never sees it."""
    templates = ("spec", "volumeClaimTemplates")
    paths: list[KeyPath] = [(*templates, index, *POLICY) for index in range(len(list_at(resource.body, *templates)))]
    return [path for path in paths if dig(resource.body, *path) == "keep"]


def loss_with(resource: Resource) -> str:
    """What is lost when the object is deleted. Empty if applying it again restores everything."""
    match resource.group, resource.kind:
        case "", "PersistentVolumeClaim":
            return "its data"
        case "", "Namespace":
            return "everything in it"
        case "apiextensions.k8s.io", "CustomResourceDefinition":
            return f"every {text_at(resource.body, 'spec', 'names', 'kind') or 'resource of that kind'} in the cluster"
        case "apps", "StatefulSet" if list_at(resource.body, "spec", "volumeClaimTemplates"):
            policy = dig(resource.body, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
            return "its PVCs" if policy == "Delete" else ""
    return ""


def trips_on_rollback(helm: Version | None) -> bool:
    """Whether a rollback fails on an object that is in the cluster but not in the current manifest.

    The fix came in 4.0.5, and the 4.1 branch lacks it. An unknown Helm may be any of them.
    """
    return helm is None or helm_has(_ROLLBACK_BUG, helm)


def surely_trips(target: Target) -> bool:
    return target.helm is not None and trips_on_rollback(target.helm) and not fixing_patch(_ROLLBACK_BUG, target)


def affected(target: Target) -> str:
    if patch := fixing_patch(_ROLLBACK_BUG, target):
        return f"Helm 4 before {patch}"
    if not (helm := target.helm):
        return _AFFECTED_HELMS
    return f"Helm {helm}" if helm.minor or helm.patch else f"Helm {helm.major}"  # only the major may be known


def rollback_error(resource: Resource, helm: Version | None) -> str:
    if helm and helm_has("names-original-object", helm):
        return f'original object {resource.kind} with the name "{resource.name}" not found'
    return f'no {resource.kind} with the name "{resource.name}" found'


def as_rollback_failure(
    problem: Problem,
    kept: Resource,
    release: Release,
    target: Target,
    retry: str = "its second attempt rolls back to the broken revision",
) -> Problem:
    """Adds the Helm versions and the deployer's remediation to a problem whose message says that a rollback fails."""
    message, conditions = problem.message, []
    if surely_trips(target):
        message += f" on {affected(target)}"
    else:
        conditions.append(f"on {affected(target)}")
    deployer = deployer_of(release)
    if (remediation := deployer.remediation) and remediation.operation is Operation.ROLLBACK:
        then = retry if remediation.retries else "then stalls on the bad version"
        message += f"; {deployer.name} rolls back after a failed upgrade, and {then}"
    elif remediation:
        setting = "is set to uninstall instead" if remediation.operation else "is not set to roll back"
        conditions.append(f"only if you roll back by hand: {deployer.name} {setting}")
    outcome = rollback_error(kept, target.helm)
    return replace(problem, message=message, outcome=outcome, conditions=tuple(conditions) or problem.conditions)


def with_remediation(problem: Problem, release: Release) -> Problem:
    """For a problem that fails an apply. Adds that the deployer then uninstalls, if the apply is an upgrade."""
    deployer = deployer_of(release)
    if not (deployer.remediation and deployer.remediation.operation is Operation.UNINSTALL and problem.outcome):
        return problem
    is_ordinary = isinstance(problem.at, Field) and problem.at.resource.role is ResourceClass.ORDINARY
    if not (is_ordinary and release.previous()):
        return problem
    lost = lost_in_uninstall(release)
    result = f"{deployer.name} is set to uninstall the release after that{which_deletes(lost, release)}"
    advice = f"to protect the data, {deployer.remediation.advice}" if lost and deployer.remediation.advice else ""
    return replace(
        problem, message=f"{problem.message}; {result}", help="; ".join(filter(None, (problem.help, advice)))
    )


def lost_in_uninstall(release: Release) -> list[Resource]:
    return [resource for resource in release.resources if loss_with(resource) and not survives_uninstall(resource)]


def which_deletes(lost: list[Resource], release: Release) -> str:
    """The end of a message about an uninstall."""
    if not release.rendered:
        return ", which deletes any PVC, CRD or Namespace that the chart does not keep"
    if len(lost) == 1:
        return f", which deletes {lost[0]} with {loss_with(lost[0])}"
    return f", which deletes {first_few(list(map(str, lost)))} with their contents" if lost else ""


def deletions(lost: list[Resource]) -> tuple[tuple[Pointer, str], ...]:
    return tuple((Field(resource), "it was deployed without keep") for resource in lost[:MOST_NAMED])
