"""Checks a custom resource against its CRD."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chartlint.analysis.applying import is_final, is_server_side
from chartlint.analysis.crds.definitions import Definition, no_matches, version_of
from chartlint.deployers import applier_of, deployer_of
from chartlint.deployers.features import kubernetes_has
from chartlint.kube import cel
from chartlint.kube.cel_rules import broken_rules, rules_in
from chartlint.kube.structural import (
    Schema,
    Violation,
    ViolationKind,
    is_closed_to_clients,
    is_common_metadata,
    validate,
    with_defaults,
)
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, dotted, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.model.unknown import has_placeholder

DEPENDS_ON_HELM = "loses a field under Helm 3, and is rejected under Helm 4"


@dataclass(frozen=True)
class CrdValidationError:
    path: KeyPath
    reason: str
    outcome: str
    hint: str = ""
    kind: ViolationKind | None = None  # None for a version that is not served
    effect: str = ""  # what happens to the object if it is not simply rejected, such as "loses a field"
    condition: str = ""  # when the object is not rejected after all

    @property
    def key(self) -> str:
        """Equal for two CRDs that find the same error."""
        return f"{self.kind} {dotted(self.path)}"


def field_of(resource: Resource, error: Violation | CrdValidationError) -> Field:
    """A missing field has no line, so this points to its parent."""
    path = error.path[:-1] if error.kind is ViolationKind.REQUIRED else error.path
    return Field(resource, path or ("kind",))


def rejections(
    resource: Resource, definition: Definition, release: Release, cluster: Cluster
) -> Iterator[CrdValidationError]:
    """`release` is the one that holds the resource."""
    version = version_of(resource)
    if version not in definition.served:
        why = "has served: false" if version in definition.versions else "is not one of its versions"
        hint = f"use {' or '.join(definition.served)}" if definition.served else ""
        yield CrdValidationError(("apiVersion",), f"{version} {why}", no_matches(resource), hint)
        return
    if not (schema := definition.schema(version)):
        return
    body = {key: value for key, value in resource.body.items() if key != "sops"}  # decryption removes it
    server_side = is_server_side(resource, release, cluster)
    violations = strict = [] if server_side is Answer.NO else list(validate(schema, body, server_side=True))
    if server_side is not Answer.YES:
        nulls = [violation for violation in strict if violation.kind is ViolationKind.NULL]
        violations = [*validate(schema, body, server_side=False), *nulls]
    if all(violation.is_pruned or violation.kind is ViolationKind.NULL for violation in violations):
        violations = [*violations, *_by_cel_rules(schema, body, resource, release, cluster)]
    rejected = {(violation.kind, violation.path) for violation in strict if not violation.is_pruned}
    is_on_client = server_side is not Answer.YES and not kubernetes_has("server-side-field-validation", cluster.target)
    for violation in violations:
        path, value = violation.path, dig(body, *violation.path)
        # In a loose file, another tool may still replace a variable.
        is_variable = isinstance(value, str) and has_placeholder(value) and not is_final(resource, release, cluster)
        if is_variable or is_common_metadata(path):
            continue
        effect, outcome = "", violation.outcome
        if violation.kind is ViolationKind.NULL and server_side is Answer.UNKNOWN:
            effect = "is rejected under server-side apply, as by Helm 4"
        elif violation.is_pruned and is_on_client and _client_rejects(path, resource, definition, release):
            outcome = f'unknown field "{path[-1]}"'
        elif violation.is_pruned and is_on_client:
            effect = "is rejected by client-side validation, or loses a field"
        elif violation.is_pruned and (violation.kind, path) in rejected:
            effect = DEPENDS_ON_HELM if deployer_of(release).runs_helm else "is rejected, or loses a field"
        elif violation.is_pruned:
            effect = "loses a field"
        condition = _condition(violation, resource, release, cluster)
        yield CrdValidationError(path, violation.message, outcome, violation.hint, violation.kind, effect, condition)


def _by_cel_rules(
    schema: Schema, body: Any, resource: Resource, release: Release, cluster: Cluster
) -> Iterator[Violation]:
    """The server runs them only on an object that fits the schema. A loose file may be incomplete."""
    if resource.is_validated or not is_final(resource, release, cluster):
        return
    for rule in broken_rules(schema, with_defaults(schema, body), cluster.target.minor):
        message = f"{dotted(rule.level) or 'the object'} breaks a rule: {' '.join(rule.message.split())}"
        yield Violation(ViolationKind.COMBINATION, rule.path, message, rule.message)


def unchecked_rules(resource: Resource, definition: Definition) -> Iterator[Unchecked]:
    subject, schema = f"{resource.api_version} {resource.kind}", definition.schema(version_of(resource))
    expressions = {text_at(rule, "rule") for _, _, rule in rules_in(schema, resource.body)}
    if expressions and not resource.is_validated and not cel.is_installed():
        yield cel.not_installed(subject)
    elif not (resource.is_validated or all(map(cel.is_supported, expressions))):
        yield Unchecked(subject, "some of its CRD's rules cannot be evaluated here", kind=UncheckedKind.UNSUPPORTED)


def _client_rejects(path: KeyPath, resource: Resource, definition: Definition, release: Release) -> bool:
    """Helm uses the server's OpenAPI document, which may not have a CRD yet that the same install created."""
    is_off = any(map(deployer_of(release).skips_validation, (Operation.INSTALL, Operation.UPGRADE)))
    return (
        (release.rendered or deployer_of(release).syncs_charts)
        and not is_off
        and deployer_of(release).validates(resource)
        and resource.role is not ResourceClass.CRD
        and definition.resource not in release.resources
        and dig(resource.body, *path) is not None
        and is_closed_to_clients(definition.schema(version_of(resource)), path[:-1])
    )


def _condition(violation: Violation, resource: Resource, release: Release, cluster: Cluster) -> str:
    """Why the server may not get the object as it is written here."""
    is_incomplete = violation.kind in (ViolationKind.REQUIRED, ViolationKind.COMBINATION)
    if is_incomplete and applier_of(resource, release, cluster).may_be_partial(resource):
        return "unless this file is only a patch"
    is_boolean = violation.kind is ViolationKind.TYPE and isinstance(dig(resource.body, *violation.path), bool)
    if is_boolean and deployer_of(release).uses_kustomize:
        return "unless the field is written as yes, no, on or off, which Flux quotes"
    return ""
