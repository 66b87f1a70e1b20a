"""CRDs that a chart puts where a first install cannot use them."""

from collections.abc import Iterator

from chartlint.checks.applying import is_server_side
from chartlint.checks.refusal import cannot_be_made, events_of, level_of_refusing
from chartlint.checks.skew.applied import applied
from chartlint.checks.skew.crds.definitions import Definition, Definitions, definitions_in, no_matches
from chartlint.checks.skew.installer import (
    Action,
    is_by_flux,
    skips_crds_folder,
    takes_ownership,
)
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource, Role
from chartlint.model.rule import Problem

_NAME = ("metadata", "name")


def too_late(release: Release, cluster: Cluster) -> Iterator[Problem]:
    definitions = Definitions(release, cluster)
    for resource in applied(release, cluster) if definitions.own else ():
        own = [each for each in definitions.own if each.serves(resource)]
        if not own or any(_is_in_time(each, resource, release) for each in own):
            continue
        is_served = cluster.serves(resource.api_version, resource.kind) is Answer.YES
        if is_served or any(each.serves(resource) for each in definitions.others_of(resource.group, resource.kind)):
            continue
        upgrades = _was_served(resource, release)
        message = f"{cannot_be_made(resource)}: its {own[0]} is a template of the same release, and is made too late"
        yield Problem(
            Level.WARNING if upgrades else level_of_refusing(resource, release),
            message + ("; this upgrade works, but no first install will" if upgrades else ""),
            Field(resource, ("kind",)),
            "not served yet",
            ((Field(own[0].resource), "its CRD"),),
            no_matches(resource),
            "move the CRD to crds/ or to a release of its own; if it is installed, first annotate it with "
            "helm.sh/resource-policy: keep",
            gist=resource.kind,
        )


def _was_served(resource: Resource, release: Release) -> bool:
    previous = release.previous()
    return bool(previous and any(each.serves(resource) for each in definitions_in(previous.resources)))


def _is_in_time(definition: Definition, resource: Resource, release: Release) -> bool:
    """Helm maps all ordinary objects before it runs a hook or creates anything, and each hook when its turn comes."""
    crd = definition.resource
    if crd.role is Role.CRD or resource.role is not Role.HOOK:
        return Role.CRD in (crd.role, resource.role)
    early = {"pre-install", "pre-upgrade"}.intersection(events_of(resource, release))
    if "pre-upgrade" in early and not _is_new_to_an_upgrade(resource, release):
        early.remove("pre-upgrade")
    return not early or (early <= set(crd.hook_events) and crd.hook_weight <= resource.hook_weight)


def _is_new_to_an_upgrade(resource: Resource, release: Release) -> bool:
    previous = release.previous()
    return bool(previous and previous.rendered) and not _was_served(resource, release)


def twice(release: Release, cluster: Cluster) -> Iterator[Problem]:
    definitions = list(definitions_in(release.resources))
    if not definitions or skips_crds_folder(release, Action.INSTALL, cluster.target):
        return
    in_folder = {each.resource.name: each.resource for each in reversed(definitions) if each.is_in_crds_folder}
    for template in (each.resource for each in definitions if not each.is_in_crds_folder):
        if not (first := in_folder.get(template.name)):
            continue
        passes, condition, outcome = _second_copy(template, first, release, cluster)
        if passes is not Answer.YES:
            message = f"CRD {template.name} is both in crds/ and a template, so the install fails"
            yield Problem(
                Level.ERROR if passes is Answer.NO else Level.WARNING,
                message + (condition if passes is Answer.UNKNOWN else ""),
                Field(template, _NAME),
                "it already exists by then",
                ((Field(first, _NAME), "Helm creates this one first"),),
                outcome,
                "keep one of the two" + (", or set install.crds: Skip" if is_by_flux(release) else ""),
            )


def _second_copy(template: Resource, first: Resource, release: Release, cluster: Cluster) -> tuple[Answer, str, str]:
    """Whether the template gets past the copy from crds/; if that is unknown, when it does not; and the error."""
    if template.role is Role.HOOK:
        runs = {"pre-install", "post-install"}.intersection(events_of(template, release))
        passes = is_server_side(template, release, cluster) if runs else Answer.YES
        return passes, " without server-side apply, as under Helm 3", f'"{template.name}" already exists'
    passes = Answer.YES if _is_marked_as_owned(first, release) else takes_ownership(release, cluster.target)
    return passes, " on Flux 2.3 and older", "cannot be imported into the current release: invalid ownership metadata"


def _is_marked_as_owned(resource: Resource, release: Release) -> bool:
    manager = text_at(resource.body, "metadata", "labels", "app.kubernetes.io/managed-by")
    # The name and namespace of a lone chart are a guess, so any will do.
    names = [resource.annotations.get(f"meta.helm.sh/release-{key}") for key in ("name", "namespace")]
    return manager == "Helm" and (names == [release.name, release.namespace] if release.helm_release else all(names))
