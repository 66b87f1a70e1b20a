"""A custom resource is in the same release as the template that defines its CRD."""

from collections.abc import Iterator

from chartlint.analysis.applying import applied
from chartlint.analysis.crds.definitions import Definition, Definitions, definitions_in, no_matches
from chartlint.analysis.hooks import cannot_be_created, events_of, rejection_level
from chartlint.deployers import deployer_of
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("skew/crd-too-late", needs={Requirement.CHART}, modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    definitions = Definitions(release, cluster)
    if not (definitions.own and deployer_of(release).runs_helm):
        return
    for resource in applied(release, cluster):
        own = [definition for definition in definitions.own if definition.serves(resource)]
        if not own or any(_is_in_time(definition, resource, release) for definition in own):
            continue
        is_served = cluster.serves(resource.api_version, resource.kind) is Answer.YES
        if is_served or definitions.others_serving(resource):
            continue
        upgrades = _was_served(resource, release)
        message = (
            f"{cannot_be_created(resource)}: its {own[0]} is a template of the same release, and is created too late"
        )
        yield Problem(
            Level.WARNING if upgrades else rejection_level(resource, release),
            message + ("; this upgrade works, but no first install will" if upgrades else ""),
            Field(resource, ("kind",)),
            "not served yet",
            ((Field(own[0].resource), "its CRD"),),
            no_matches(resource),
            "move the CRD to crds/ or to a release of its own; if it is installed, first annotate it with "
            "helm.sh/resource-policy: keep",
            key=resource.kind,
        )


def _was_served(resource: Resource, release: Release) -> bool:
    previous = release.previous()
    return bool(previous and any(definition.serves(resource) for definition in definitions_in(previous.resources)))


def _is_in_time(definition: Definition, resource: Resource, release: Release) -> bool:
    """Helm maps all ordinary objects to APIs before it creates anything. It maps a hook just before it runs it."""
    crd = definition.resource
    if crd.role is ResourceClass.CRD or resource.role is not ResourceClass.HOOK:
        return ResourceClass.CRD in (crd.role, resource.role)
    early = {"pre-install", "pre-upgrade"}.intersection(events_of(resource, release))
    previous = release.previous() if "pre-upgrade" in early else None
    if not (previous and previous.rendered) or _was_served(resource, release):
        early.discard("pre-upgrade")
    return not early or (early <= set(crd.hook_events) and crd.hook_weight <= resource.hook_weight)
