"""The CEL rules of Flux's CRDs as Python checks. Each is looked up by the message that the schema gives it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from chartlint.kube.structural import Schema, Violation, ViolationKind
from chartlint.model.data import KeyPath, dig, dotted, list_at, map_at, text_at
from chartlint.model.unknown import is_unknown

_OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_GIT_HOSTS = ("github", "gitlab", "gitea", "bitbucketserver", "bitbucket", "azuredevops")


@dataclass(frozen=True)
class _Failure:
    field: KeyPath
    reason: str
    kind: ViolationKind = ViolationKind.COMBINATION


_Constraint = Callable[[dict[str, Any]], _Failure | None]
_Condition = Callable[[dict[str, Any]], str]  # returns the condition as text if it certainly holds, otherwise ""


def _is(field: str, *values: str, negated: bool = False) -> _Condition:
    def condition(parent: dict[str, Any]) -> str:
        value = dig(parent, *field.split("."))
        holds = not is_unknown(value) and (value in values) != negated
        return f"{'unless' if negated else 'when'} {field} is {' or '.join(values)}" if holds else ""

    return condition


def _is_not(field: str, *values: str) -> _Condition:
    return _is(field, *values, negated=True)


def _forbids(field: str, condition: _Condition) -> _Constraint:
    def constraint(parent: dict[str, Any]) -> _Failure | None:
        path, reason = tuple(field.split(".")), condition(parent)
        return _Failure(path, f"may not be set {reason}") if reason and dig(parent, *path) not in (None, []) else None

    return constraint


def _requires(field: str, condition: _Condition) -> _Constraint:
    def constraint(parent: dict[str, Any]) -> _Failure | None:
        reason = condition(parent) if parent.get(field) in (None, []) else ""
        return _Failure((field,), f"is required {reason}", ViolationKind.REQUIRED) if reason else None

    return constraint


def _one_of(usual: str, other: str) -> _Constraint:
    def constraint(parent: dict[str, Any]) -> _Failure | None:
        if usual not in parent and other not in parent:
            return _Failure((usual,), f"is required unless {other} is set", ViolationKind.REQUIRED)
        return _Failure((other,), f"may not be set beside {usual}") if usual in parent and other in parent else None

    return constraint


def _sts_provider(bucket: str, sts: str) -> _Constraint:
    def constraint(spec: dict[str, Any]) -> _Failure | None:
        is_wrong = spec.get("provider") == bucket and "sts" in spec and _is_not("sts.provider", sts)(spec)
        return _Failure(("sts", "provider"), f"must be {sts} when provider is {bucket}") if is_wrong else None

    return constraint


def _artifact_names(spec: dict[str, Any]) -> _Failure | None:
    if spec.get("pathPattern"):
        return None
    for index, artifact in enumerate(list_at(spec, "artifacts")):
        name = text_at(artifact, "name")
        if not is_unknown(name) and not _OBJECT_NAME.fullmatch(name):
            return _Failure(("artifacts", index, "name"), "must be a valid object name unless pathPattern is set")
    return None


CONSTRAINTS: dict[str, _Constraint] = {
    "artifact names must be valid Kubernetes object names when pathPattern is not set": _artifact_names,
    # Bucket
    "STS configuration is only supported for the 'aws' and 'generic' Bucket providers": _forbids(
        "sts", _is_not("provider", "aws", "generic")
    ),
    "'aws' is the only supported STS provider for the 'aws' Bucket provider": _sts_provider("aws", "aws"),
    "'ldap' is the only supported STS provider for the 'generic' Bucket provider": _sts_provider("generic", "ldap"),
    "spec.sts.secretRef is not required for the 'aws' STS provider": _forbids(
        "sts.secretRef", _is("sts.provider", "aws")
    ),
    "spec.sts.certSecretRef is not required for the 'aws' STS provider": _forbids(
        "sts.certSecretRef", _is("sts.provider", "aws")
    ),
    "ServiceAccountName is not supported for the 'generic' Bucket provider": _forbids(
        "serviceAccountName", _is("provider", "generic")
    ),
    "cannot set both .spec.secretRef and .spec.serviceAccountName": _forbids(
        "serviceAccountName", lambda spec: "beside secretRef" if "secretRef" in spec else ""
    ),
    # GitRepository and HelmChart
    "serviceAccountName can only be set when provider is 'azure'": _forbids(
        "serviceAccountName", _is_not("provider", "azure")
    ),
    "serviceAccountName can only be set when provider is 'azure' or 'aws'": _forbids(
        "serviceAccountName", _is_not("provider", "azure", "aws")
    ),
    "spec.verify is only supported when spec.sourceRef.kind is 'HelmRepository'": _forbids(
        "verify", _is_not("sourceRef.kind", "HelmRepository")
    ),
    # HelmRelease and Kustomization
    "either chart or chartRef must be set": _one_of("chart", "chartRef"),
    "exactly one of spec.kubeConfig.configMapRef or spec.kubeConfig.secretRef must be specified": _one_of(
        "secretRef", "configMapRef"
    ),
    ".retryInterval cannot be set when .name is 'RemediateOnFailure'": _forbids(
        "retryInterval", _is("name", "RemediateOnFailure")
    ),
    ".retryInterval can only be set when .name is 'RetryOnFailure'": _forbids(
        "retryInterval", _is_not("name", "RetryOnFailure")
    ),
    # ImagePolicy
    "spec.interval is only accepted when spec.digestReflectionPolicy is set to 'Always'": _forbids(
        "interval", _is_not("digestReflectionPolicy", "Always")
    ),
    "spec.interval must be set when spec.digestReflectionPolicy is set to 'Always'": _requires(
        "interval", _is("digestReflectionPolicy", "Always")
    ),
    # Provider and Receiver
    f"spec.commitStatusExpr is only supported for the {', '.join(map(repr, _GIT_HOSTS))} provider types": _forbids(
        "commitStatusExpr", _is_not("type", *_GIT_HOSTS)
    ),
    "generic-oidc receivers must define at least one oidcProvider": _requires(
        "oidcProviders", _is("type", "generic-oidc")
    ),
    "oidcProviders can only be set when type is generic-oidc": _forbids(
        "oidcProviders", _is_not("type", "generic-oidc")
    ),
    "secretRef cannot be set when type is generic-oidc": _forbids("secretRef", _is("type", "generic-oidc")),
    "secretRef is required when type is not generic-oidc": _requires("secretRef", _is_not("type", "generic-oidc")),
}


def cel_violations(schema: Schema, value: Any, path: KeyPath = ()) -> Iterator[Violation]:
    """The value must have its defaults and match the schema. Otherwise the API server does not run CEL."""
    if not isinstance(value, dict) or any(map(is_unknown, value)):
        return
    for message in dict.fromkeys(text_at(rule, "message") for rule in list_at(schema, "x-kubernetes-validations")):
        if message in CONSTRAINTS and (failure := CONSTRAINTS[message](value)):
            field = (*path, *failure.field)
            yield Violation(failure.kind, field, f"{dotted(field)} {failure.reason}", message)
    for name, field_schema in map_at(schema, "properties").items():
        if isinstance(value.get(name), dict):
            yield from cel_violations(field_schema, value[name], (*path, name))
