"""What a CRD makes of a custom resource."""

from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.analysis.applying import is_final, is_server_side
from chartlint.analysis.crds.definitions import Definition, no_matches, version_of
from chartlint.deployers import applier_of, deployer_of
from chartlint.deployers.features import kubernetes_has
from chartlint.kube.structural import Violation, ViolationKind, is_closed_to_clients, is_common_metadata, validate
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, dotted
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.target import Target
from chartlint.model.unknown import has_placeholder

_BY_CLIENT = "is refused by client-side validation, or loses a field"
_BY_HELM = "loses a field under Helm 3, and is refused under Helm 4"


@dataclass(frozen=True)
class CrdValidationError:
    path: KeyPath
    reason: str
    outcome: str
    hint: str = ""
    kind: ViolationKind | None = None  # None for a version that is not served
    # Where it is not refused for certain: what does happen, to follow the object's name.
    fate: str = ""
    missing: KeyPath = ()  # a required field. `path` is then what should hold it

    @property
    def key(self) -> str:
        """Equal for two CRDs that object to the same thing."""
        return f"{self.kind} {dotted(self.missing or self.path)}"


def rejections(
    resource: Resource, definition: Definition, release: Release, cluster: Cluster
) -> Iterator[CrdValidationError]:
    """`release` is the one that holds the resource."""
    version = version_of(resource)
    if version not in definition.served:
        why = "has served: false" if version in definition.versions else "is not one of its versions"
        hint = f"use {' or '.join(definition.served)}" if definition.served else ""
        yield CrdValidationError(("apiVersion",), f"{version} {why}", no_matches(resource), hint)
    elif schema := definition.schema(version):
        body = {key: value for key, value in resource.body.items() if key != "sops"}  # decryption takes it out
        server_side = is_server_side(resource, release, cluster)
        lenient = list(validate(schema, body, server_side=False)) if server_side is not Answer.YES else []
        strict = list(validate(schema, body, server_side=True)) if server_side is not Answer.NO else []
        for violation, fate in _fates(strict, lenient, server_side, release, cluster.target):
            if is_common_metadata(violation.path):
                continue
            # In a loose file, another tool may still fill a variable in.
            if is_final(resource, release, cluster) or not has_placeholder(str(_scalar(body, violation.path))):
                missing = violation.path if violation.kind is ViolationKind.REQUIRED else ()
                path = (missing[:-1] or ("kind",)) if missing else violation.path
                outcome = violation.outcome
                if fate == _BY_CLIENT and _client_rejects(path, resource, definition, release):
                    fate, outcome = "", f'unknown field "{path[-1]}"'
                fate = fate or _condition(violation, resource, release, cluster)
                yield CrdValidationError(
                    path, violation.message, outcome, violation.hint, violation.kind, fate, missing
                )


def _client_rejects(path: KeyPath, resource: Resource, definition: Definition, release: Release) -> bool:
    """Helm goes by the server's OpenAPI document, which may not yet have a CRD that the same install has just made."""
    is_off = any(map(deployer_of(release).skips_validation, (Operation.INSTALL, Operation.UPGRADE)))
    return (
        release.rendered
        and not is_off
        and resource.role is not ResourceClass.CRD
        and definition.resource not in release.resources
        and dig(resource.body, *path) is not None
        and is_closed_to_clients(definition.schema(version_of(resource)), path[:-1])
    )


def _condition(violation: Violation, resource: Resource, release: Release, cluster: Cluster) -> str:
    """Why the server may not get the object as it stands here."""
    if violation.kind in (ViolationKind.REQUIRED, ViolationKind.COMBINATION) and applier_of(
        resource, release, cluster
    ).may_be_partial(resource):
        return "is refused, unless this file is only a patch"
    is_boolean = violation.kind is ViolationKind.TYPE and isinstance(dig(resource.body, *violation.path), bool)
    if is_boolean and deployer_of(release).uses_kustomize:
        return "is refused, unless the field is written as yes, no, on or off, which Flux quotes"
    return ""


def _fates(
    strict: list[Violation], lenient: list[Violation], server_side: Answer, release: Release, target: Target
) -> Iterator[tuple[Violation, str]]:
    """Each violation with server-side apply or without it, and what comes of it unless that is a sure refusal."""
    rejected = {(each.kind, each.path) for each in strict if not each.is_pruned}
    for violation in strict if server_side is Answer.YES else lenient:
        if not violation.is_pruned:
            yield violation, ""
        elif not kubernetes_has("server-side-field-validation", target) and server_side is not Answer.YES:
            yield violation, _BY_CLIENT
        elif (violation.kind, violation.path) not in rejected:
            yield violation, "loses a field"
        else:
            yield violation, _BY_HELM if deployer_of(release).runs_helm else "is refused, or loses a field"
    if server_side is Answer.UNKNOWN:
        yield from (
            (each, "is refused under server-side apply, as by Helm 4")
            for each in strict
            if each.kind is ViolationKind.NULL
        )


def _scalar(body: object, path: KeyPath) -> object:
    value = dig(body, *path)
    return "" if isinstance(value, dict | list) else value
