"""Custom resources that their CRD refuses."""

from collections.abc import Iterator

from chartlint.analysis.applying import applied
from chartlint.analysis.crds.definitions import Definition, Definitions, custom_resources, version_of
from chartlint.analysis.crds.validation import CrdValidationError, rejections
from chartlint.analysis.hooks import described, rejection_level
from chartlint.analysis.mutating_webhooks import labels_of, namespace_labels, operations_on, webhook_condition
from chartlint.kube.crds import plural_of
from chartlint.kube.structural import ViolationKind
from chartlint.kube.webhooks import WebhookRequest
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule
from chartlint.model.unchecked import Unchecked, UncheckedKind

# The server finds these before any webhook sees the object.
_BEFORE_ADMISSION = (None, ViolationKind.UNKNOWN_FIELD)


@rule("skew/custom-resource", traits=Trait.INVALID_VALUE | Trait.CRD_SCHEMA)
def check(release: Release, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    definitions = Definitions(release, cluster)
    for resource in custom_resources(applied(release, cluster)):
        own = definitions.own_of(resource)
        if not (candidates := own or definitions.others_of(resource.group, resource.kind)):
            continue
        definition = next((candidate for candidate in candidates if candidate.serves(resource)), candidates[0])
        is_declared = cluster.serves(resource.api_version, resource.kind) is Answer.YES
        if (
            is_declared
            and not definition.serves(resource)
            and (definition.is_in_crds_directory or not definition.release)
        ):
            continue  # the cluster has another copy of the CRD
        if definition.serves(resource) and not definition.schema(version_of(resource)):
            reason = f"{definition} has no structural schema of apiextensions.k8s.io/v1, so fields were not checked"
            yield Unchecked(f"{resource.api_version} {resource.kind}", reason, kind=UncheckedKind.UNSUPPORTED)
        for rejection in rejections(resource, definition, release, cluster):
            # Of several copies of a CRD, any may be the one in the cluster.
            copies = (*own, *definitions.others_of(resource.group, resource.kind))
            if all(_shares(rejection, resource, copy, definitions) for copy in copies if copy is not definition):
                yield _problem(resource, rejection, definition, definitions)


def _shares(
    rejection: CrdValidationError, resource: Resource, definition: Definition, definitions: Definitions
) -> bool:
    found = rejections(resource, definition, definitions.release, definitions.cluster)
    return any(error.kind is None or error.key == rejection.key for error in found)


def _problem(
    resource: Resource, rejection: CrdValidationError, definition: Definition, definitions: Definitions
) -> Problem:
    condition = _webhook_condition(resource, rejection, definition, definitions)
    source = f" of {definition.bringer}" if definition.bringer and definition not in definitions.own else ""
    result = f"is refused by {definition}{source}"
    if rejection.fate:
        result = f"does not fit {definition}{source}, so it {rejection.fate}"
    return Problem(
        Level.WARNING if rejection.fate or condition else rejection_level(resource, definitions.release),
        f"{described(resource)} {result}{condition}: {rejection.reason}",
        Field(resource, rejection.path),
        related=((definition.at(version_of(resource)), "its CRD"),),
        outcome=rejection.outcome,
        help=rejection.hint,
        key=f"{resource.kind} {rejection.key}",
    )


def _webhook_condition(
    resource: Resource, rejection: CrdValidationError, definition: Definition, definitions: Definitions
) -> str:
    """An operator that was not rendered may have a webhook that fills in what is missing."""
    if rejection.kind in _BEFORE_ADMISSION or rejection.fate:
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
        return f", {condition}"
    is_apart = definition.release is None and rejection.kind is ViolationKind.REQUIRED
    is_hidden = is_apart and not all(other_release.rendered for other_release in definitions.other_releases)
    return ", unless a release that did not render has a mutating webhook that fixes it" if is_hidden else ""
