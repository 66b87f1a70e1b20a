"""How helm-controller reads a HelmRelease's spec. Flux v1's spec is read where it has the same meaning."""

import hashlib
from dataclasses import dataclass
from typing import Any

from chartlint.flux.durations import seconds_in
from chartlint.flux.references import Reference, is_legacy_release, reference_at
from chartlint.model.data import KeyPath, dig, has, list_at, map_at, text_at
from chartlint.model.resource import Resource, title_of

_LONGEST_NAME = 53
_DEFAULT_TIMEOUT = 300.0
_LEGACY_HOLDERS = {"configMapKeyRef": "ConfigMap", "secretKeyRef": "Secret"}


@dataclass(frozen=True)
class ValuesReference:
    """An item of `valuesFrom`."""

    holder: Reference
    key: str
    target_path: str
    is_optional: bool
    is_literal: bool


@dataclass(frozen=True)
class HelmRelease:
    resource: Resource

    @property
    def spec(self) -> dict[str, Any]:
        return map_at(self.resource.body, "spec")

    @property
    def is_legacy(self) -> bool:
        return is_legacy_release(self.resource)

    @property
    def is_suspended(self) -> bool:
        return self.spec.get("suspend") is True

    @property
    def target_namespace(self) -> str:
        return text_at(self.spec, "targetNamespace") or self.resource.namespace

    @property
    def storage_namespace(self) -> str:
        if self.is_legacy:
            return self.target_namespace
        return text_at(self.spec, "storageNamespace") or self.resource.namespace

    @property
    def release_name(self) -> str:
        if name := text_at(self.spec, "releaseName"):
            return name
        target = text_at(self.spec, "targetNamespace")
        if self.is_legacy:
            own = self.resource.namespace or "default"
            return "-".join(dict.fromkeys([own, target or own])) + f"-{self.resource.name}"
        name = f"{target}-{self.resource.name}" if target else self.resource.name
        if len(name) <= _LONGEST_NAME:
            return name
        return f"{name[:40]}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:12]}"

    @property
    def kube_config(self) -> str:
        """Names the other cluster that the release goes to. Empty for the one that holds the HelmRelease."""
        return kube_config_of(self.resource)

    @property
    def source(self) -> Reference:
        """A HelmRepository, GitRepository or Bucket; through `chartRef` an OCIRepository, HelmChart or artifact."""
        if has(self.spec, ("chartRef",)) and not has(self.spec, ("chart",)):
            return reference_at(self.resource, "spec", "chartRef")
        return reference_at(self.resource, "spec", "chart", "spec", "sourceRef")

    @property
    def values_from(self) -> list[ValuesReference]:
        references = []
        for index, item in enumerate(list_at(self.spec, "valuesFrom")):
            kind, path = text_at(item, "kind"), ("spec", "valuesFrom", index)
            legacy = next((key for key in _LEGACY_HOLDERS if self.is_legacy and map_at(item, key)), None)
            holder = Reference(kind, self.resource.namespace, text_at(item, "name"), path)
            if legacy:
                item, holder = item[legacy], reference_at(self.resource, *path, legacy, kind=_LEGACY_HOLDERS[legacy])
            key = text_at(item, "key" if legacy else "valuesKey") or "values.yaml"
            flags = (dig(item, flag) is True for flag in ("optional", "literal"))
            references.append(ValuesReference(holder, key, text_at(item, "targetPath"), *flags))
        return references

    def timeout(self, action: str) -> tuple[float | None, KeyPath | None]:
        """The seconds that `install` or `upgrade` may take, and the field that says so unless it is the default."""
        for path in (("spec", action, "timeout"), ("spec", "timeout")):
            if (written := dig(self.resource.body, *path)) is not None:
                return (float(written) if self.is_legacy and isinstance(written, int) else seconds_in(written)), path
        return _DEFAULT_TIMEOUT, None

    def waits(self, action: str) -> bool:
        if self.is_legacy:
            return self.spec.get("wait") is True
        return dig(self.spec, action, "disableWait") is not True

    def retries(self, action: str) -> int:
        """A negative number means no limit."""
        if text_at(self.spec, action, "strategy", "name") == "RetryOnFailure":
            return -1
        retries = dig(self.spec, action, "remediation", "retries")
        return retries if isinstance(retries, int) else 0

    def __str__(self) -> str:
        return title_of(self.resource)


def kube_config_of(resource: Resource) -> str:
    kube_config = map_at(resource.body, "spec", "kubeConfig")
    name = text_at(kube_config, "secretRef", "name") or text_at(kube_config, "configMapRef", "name")
    return f"{resource.namespace}/{name}" if name else ""
