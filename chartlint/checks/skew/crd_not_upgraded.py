"""A change to `crds/` does not reach the cluster, because an upgrade leaves that folder out."""

from collections.abc import Iterator
from typing import Any

from chartlint.analysis.crds.definitions import Definition, Definitions, by_name, no_matches, version_of
from chartlint.analysis.crds.validation import CrdValidationError, rejections
from chartlint.analysis.hooks import described, events_of, rejection_level
from chartlint.analysis.templates import actions_run
from chartlint.deployers import creates_crds, deployer_of, upgrades_crds
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import leaves
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release, Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import FILES_AND_CLUSTER, Problem, Trait, rule


@rule("skew/crd-not-upgraded", needs={Requirement.PREVIOUS}, modes=FILES_AND_CLUSTER, traits=Trait.FIXED_OUTSIDE_CHART)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    definitions = Definitions(release, cluster)
    in_directory = [definition for definition in definitions.own if definition.is_in_crds_directory]
    if not in_directory or upgrades_crds(release, cluster) is Answer.YES:
        return
    previous = release.previous()
    if not (previous and previous.rendered):
        return
    before = by_name(previous)
    for new in in_directory:
        old = before.get(new.resource.name)
        if old and (not old.is_in_crds_directory or _substance(old) == _substance(new)):
            continue
        if not old and all(cluster.serves(f"{new.group}/{version}", new.kind) is Answer.YES for version in new.served):
            continue
        applied = upgrades_crds(release, cluster) if old else creates_crds(release, cluster, Operation.UPGRADE)
        has_template = any(
            definition.resource.name == new.resource.name
            for definition in definitions.own
            if definition not in in_directory
        )
        if applied is not Answer.YES and not has_template and not definitions.others_of(new.group, new.kind):
            yield from _left_out(new, old, applied is Answer.NO, definitions)


def _left_out(new: Definition, old: Definition | None, is_certain: bool, definitions: Definitions) -> Iterator[Problem]:
    release = definitions.release
    verb = f"{'does' if is_certain else 'may'} not {'update' if old else 'create'}"
    cause = f"the upgrade {verb} {new}, which is in crds/"
    remedy = deployer_of(release).upgrade_crds_advice
    # Some charts apply their own CRDs from a Job. That is in time for fields, but not for Helm's mapping of kinds.
    has_job = any(other.kind == "Job" and "pre-upgrade" in events_of(other, release) for other in release.resources)
    harmed = list(_harmed(new, old, definitions))
    for resource, rejection in harmed:
        is_mapped_first = (
            rejection.kind is None and resource.role is ResourceClass.ORDINARY and resource in release.resources
        )
        is_sure = is_certain and not rejection.fate and (is_mapped_first or not has_job)
        fate = rejection.fate or "is refused"
        if has_job and not is_mapped_first:
            fate += ", unless a pre-upgrade Job applies the CRD"
        yield Problem(
            rejection_level(resource, release) if is_sure else Level.WARNING,
            f"{cause}, {'and' if is_certain else 'and if so'} {described(resource)} {fate}: {rejection.reason}",
            Field(resource, rejection.path),
            related=((new.at(version_of(resource)), "not applied by an upgrade"),),
            outcome=rejection.outcome,
            help=remedy,
            key=f"{resource.kind} {rejection.key}",
        )
    if not harmed:
        level = Level.WARNING if is_certain and deployer_of(release).declaration and not has_job else Level.NOTE
        yield Problem(level, cause, Field(new.resource, ("metadata", "name")), "changed" if old else "new", help=remedy)


def _harmed(
    new: Definition, old: Definition | None, definitions: Definitions
) -> Iterator[tuple[Resource, CrdValidationError]]:
    """What the new CRD would take and the one in the cluster does not, from anywhere in the cluster."""
    cluster = definitions.cluster
    plain = Release("", resources=tuple(cluster.list(new.kind)))
    for holder in (definitions.release, plain, *definitions.other_releases):
        for resource in filter(new.serves, holder.resources):
            if holder is definitions.release and not _is_applied_by_upgrade(resource, holder):
                continue
            is_served = cluster.serves(resource.api_version, resource.kind) is Answer.YES
            if not (old and old.serves(resource)) and (is_served or _asks_first(resource, holder, old)):
                continue
            if not old:
                yield resource, CrdValidationError(("apiVersion",), "nothing serves its kind", no_matches(resource))
            elif not old.serves(resource):
                reason = f"the old CRD does not serve {version_of(resource)}"
                yield resource, CrdValidationError(("apiVersion",), reason, no_matches(resource))
            else:
                anyway = {rejection.key for rejection in rejections(resource, new, holder, cluster)}
                found = rejections(resource, old, holder, cluster)
                yield from ((resource, error) for error in found if error.key not in anyway)


def _is_applied_by_upgrade(resource: Resource, release: Release) -> bool:
    return resource.role is ResourceClass.ORDINARY or any(
        not event.endswith("-install") for event in events_of(resource, release)
    )


def _asks_first(resource: Resource, release: Release, old: Definition | None) -> bool:
    """The render had the new CRD, as an install has. A template that tests for it takes another branch without."""
    actions, wanted = actions_run(release, resource), resource.api_version if old else resource.group
    names_it = any(wanted in text for action in actions for text in action.strings)
    return names_it and any(action.reads("APIVersions") or action.calls("lookup") for action in actions)


def _substance(definition: Definition) -> dict[Any, Any]:
    """All of its spec but the descriptions, which change nothing for an object."""
    return {path: value for path, value in leaves(definition.resource.body.get("spec")) if path[-1] != "description"}
