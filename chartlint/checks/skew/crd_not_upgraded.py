"""A change to `crds/` does not reach the cluster, because an upgrade skips that directory."""

from collections.abc import Iterator
from typing import Any

from chartlint.analysis.crds.definitions import Definition, Definitions, by_name, in_the_cluster, no_matches, version_of
from chartlint.analysis.crds.validation import CrdValidationError, field_of, rejections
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
        if old and (not old.is_in_crds_directory or _effective_spec(old) == _effective_spec(new)):
            continue
        if (current := in_the_cluster(new, cluster)) and _schemas(current) == _schemas(new):
            continue  # someone has applied it
        if not old and all(cluster.serves(f"{new.group}/{version}", new.kind) is Answer.YES for version in new.served):
            continue
        applied = upgrades_crds(release, cluster) if old else creates_crds(release, cluster, Operation.UPGRADE)
        has_template = any(crd.resource.name == new.resource.name for crd in definitions.own if crd not in in_directory)
        if applied is not Answer.YES and not has_template and not definitions.others_of(new.group, new.kind):
            yield from _problems(new, old, applied is Answer.NO, definitions)


def _problems(new: Definition, old: Definition | None, is_certain: bool, definitions: Definitions) -> Iterator[Problem]:
    release = definitions.release
    verb = f"{'does' if is_certain else 'may'} not {'update' if old else 'create'}"
    cause = f"the upgrade {verb} {new}, which is in crds/"
    advice = deployer_of(release).upgrade_crds_advice
    # Some charts apply their own CRDs from a Job. That is in time for fields, but not for Helm's mapping of kinds.
    has_job = any(other.kind == "Job" and "pre-upgrade" in events_of(other, release) for other in release.resources)
    affected = list(_affected(new, old, definitions))
    for resource, rejection in affected:
        is_mapped = resource.role is ResourceClass.ORDINARY and resource in release.resources
        job_helps = has_job and not (is_mapped and rejection.kind is None)
        conditions = (rejection.condition, "unless a pre-upgrade Job applies the CRD" if job_helps else "")
        effect = rejection.effect or "is rejected"
        yield Problem(
            rejection_level(resource, release) if is_certain and not rejection.effect else Level.WARNING,
            f"{cause}, {'and' if is_certain else 'and if so'} {described(resource)} {effect}: {rejection.reason}",
            field_of(resource, rejection),
            related=((new.at(version_of(resource)), "not applied by an upgrade"),),
            outcome=rejection.outcome,
            help=advice,
            key=f"{resource.kind} {rejection.key}",
            conditions=tuple(filter(None, conditions)),
        )
    if not affected:
        level = Level.WARNING if is_certain and deployer_of(release).declaration and not has_job else Level.NOTE
        yield Problem(level, cause, Field(new.resource, ("metadata", "name")), "changed" if old else "new", help=advice)


def _affected(
    new: Definition, old: Definition | None, definitions: Definitions
) -> Iterator[tuple[Resource, CrdValidationError]]:
    """The objects of the whole cluster that the new CRD accepts and the installed one does not."""
    cluster = definitions.cluster
    plain = Release("", resources=tuple(cluster.list(new.kind)))
    for owner in (definitions.release, plain, *definitions.other_releases):
        for resource in filter(new.serves, owner.resources):
            if owner is definitions.release and not _is_applied_by_upgrade(resource, owner):
                continue
            is_served = cluster.serves(resource.api_version, resource.kind) is Answer.YES
            if not (old and old.serves(resource)) and (is_served or _checks_for_api(resource, owner, old)):
                continue
            if not (old and old.serves(resource)):
                reason = f"the old CRD does not serve {version_of(resource)}" if old else "nothing serves its kind"
                yield resource, CrdValidationError(("apiVersion",), reason, no_matches(resource))
            else:
                with_new_crd = {rejection.key for rejection in rejections(resource, new, owner, cluster)}
                found = rejections(resource, old, owner, cluster)
                yield from ((resource, error) for error in found if error.key not in with_new_crd)


def _is_applied_by_upgrade(resource: Resource, release: Release) -> bool:
    runs_later = any(not event.endswith("-install") for event in events_of(resource, release))
    return runs_later or resource.role is ResourceClass.ORDINARY


def _checks_for_api(resource: Resource, release: Release, old: Definition | None) -> bool:
    """The chart was rendered with the new CRD. Without it, a template that checks for the API takes another branch."""
    actions, wanted = actions_run(release, resource), resource.api_version if old else resource.group
    names_it = any(wanted in text for action in actions for text in action.strings)
    return names_it and any(action.reads("APIVersions") or action.calls("lookup") for action in actions)


def _schemas(definition: Definition) -> dict[str, dict[Any, Any]]:
    """Of each served version, without the texts that only document it."""
    fields = {version: leaves(definition.schema(version)) for version in definition.served}
    return {
        version: {path: value for path, value in found if not {"description", "example"}.intersection(path[-1:])}
        for version, found in fields.items()
    }


def _effective_spec(definition: Definition) -> dict[Any, Any]:
    """The spec without its descriptions, which do not affect any object."""
    return {path: value for path, value in leaves(definition.resource.body.get("spec")) if path[-1] != "description"}
