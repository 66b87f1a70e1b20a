"""A custom resource is rejected by its CRD."""

from collections.abc import Iterator

from chartlint.analysis.applying import applied
from chartlint.analysis.crds.definitions import Definition, Definitions, is_custom, version_of
from chartlint.analysis.crds.validation import CrdValidationError, field_of, rejections, unchecked_rules
from chartlint.analysis.hooks import described, rejection_level
from chartlint.analysis.mutating_webhooks import labels_of, namespace_labels, operations_on, webhook_condition
from chartlint.kube.crds import plural_of
from chartlint.kube.structural import ViolationKind
from chartlint.kube.webhooks import WebhookRequest
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind

# The server finds these before any webhook sees the object.
_BEFORE_ADMISSION = (None, ViolationKind.UNKNOWN_FIELD)
_MAY_LACK_A_DEFAULT = (ViolationKind.REQUIRED, ViolationKind.COMBINATION)


@rule("skew/custom-resource", traits=Trait.INVALID_VALUE | Trait.CRD_SCHEMA)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    definitions = Definitions(release, cluster)
    for resource in filter(is_custom, applied(release, cluster)):
        own = definitions.own_of(resource)
        if not (candidates := own or definitions.others_of(resource.group, resource.kind)):
            continue
        definition = next((candidate for candidate in candidates if candidate.serves(resource)), candidates[0])
        is_served = cluster.serves(resource.api_version, resource.kind) is Answer.YES
        is_template = definition.release and not definition.is_in_crds_directory
        if is_served and not is_template and not definition.serves(resource):
            continue  # the cluster has another copy of the CRD
        if definition.serves(resource) and not definition.schema(version_of(resource)):
            reason = f"{definition} has no structural schema of apiextensions.k8s.io/v1, so fields were not checked"
            yield Unchecked(f"{resource.api_version} {resource.kind}", reason, kind=UncheckedKind.UNSUPPORTED)
        if definition.serves(resource):
            yield from unchecked_rules(resource, definition)
        for rejection in rejections(resource, definition, release, cluster):
            # The cluster may have any copy of the CRD, so every copy must reject the object.
            copies = (*own, *definitions.others_of(resource.group, resource.kind))
            by_copy = (rejections(resource, copy, release, cluster) for copy in copies if copy is not definition)
            if all(any(error.kind is None or error.key == rejection.key for error in errors) for errors in by_copy):
                yield _problem(resource, rejection, definition, definitions)


def _problem(
    resource: Resource, rejection: CrdValidationError, definition: Definition, definitions: Definitions
) -> Problem:
    condition = rejection.condition or _webhook_condition(resource, rejection, definition, definitions)
    source = f" of {definition.provider}" if definition.provider and definition not in definitions.own else ""
    result = f"is rejected by {definition}{source}"
    if rejection.effect:
        result = f"does not match {definition}{source}, so it {rejection.effect}"
    return Problem(
        Level.WARNING if rejection.effect else rejection_level(resource, definitions.release),
        f"{described(resource)} {result}: {rejection.reason}",
        field_of(resource, rejection),
        related=((definition.at(version_of(resource)), "its CRD"),),
        outcome=rejection.outcome,
        help=rejection.hint,
        key=f"{resource.kind} {rejection.key}",
        conditions=(condition,) if condition else (),
    )


def _webhook_condition(
    resource: Resource, rejection: CrdValidationError, definition: Definition, definitions: Definitions
) -> str:
    """An operator that was not rendered may have a webhook that fills in what is missing."""
    if rejection.kind in _BEFORE_ADMISSION or rejection.effect:
        return ""
    release, cluster, spec = definitions.release, definitions.cluster, definition.resource.body.get("spec")
    request = WebhookRequest(
        operations_on(resource, release, cluster),
        resource.group,
        version_of(resource),
        tuple(definition.served),
        text_at(spec, "names", "plural") or plural_of(resource.kind),
        labels_of(resource),
        None if text_at(spec, "scope") == "Cluster" else namespace_labels(resource, release, cluster),
    )
    if condition := webhook_condition(request, release, cluster):
        return condition
    may_be_defaulted = definition.release is None and rejection.kind in _MAY_LACK_A_DEFAULT
    is_hidden = may_be_defaulted and not all(other.rendered for other in definitions.other_releases)
    return "unless a release that did not render has a mutating webhook that fixes it" if is_hidden else ""
