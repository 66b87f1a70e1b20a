"""Bindings and Pods that name a role or an account which is not there."""

from chartlint.kube.rbac.bindings import Binding, Key
from chartlint.kube.rbac.index import BINDING_KINDS, made_by
from chartlint.model.release import Release

SYSTEM = "kube-system"  # where Kubernetes and its distributions make many accounts


def bindings_of(release: Release) -> list[Binding]:
    return [Binding(resource, key.namespace) for key, resource in made_by(release) if key.kind in BINDING_KINDS]


def title(key: Key) -> str:
    return f"{key.kind} {key.namespace}/{key.name}" if key.namespace else f"{key.kind} {key.name}"
