"""Entry points of the Flux Operator, whose source and root Kustomization are in no file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chartlint.documents.fragment import Fragment
from chartlint.flux import versions
from chartlint.flux.references import BOOTSTRAP_NAME, Reference
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.patches import selects
from chartlint.kustomize.tree import join, tree_of_objects
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at
from chartlint.model.resource import Origin, Resource, group_of
from chartlint.model.semver import Version, parse_version
from chartlint.model.unchecked import CheckFailedError
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.entry_points import (
    UNFINISHED,
    EntryPoint,
    directories_above,
    is_sample,
    prefix_for,
)
from chartlint.workspace.loaders.flux.sources import RootSource, in_source
from chartlint.workspace.loaders.objects import LooseObject, ManifestSet

# Each with the flags that only it gets in a multitenant cluster.
_CONTROLLERS = {"helm-controller": (), "kustomize-controller": ("--no-remote-bases=true",)}
_USER_ROLES = {
    "flux-edit": (("create", "delete", "deletecollection", "patch", "update"), ("admin", "edit")),
    "flux-view": (("get", "list", "watch"), ("admin", "edit", "view")),
}
_KIND = re.compile("FluxInstance")
_KEY_IN_VALUES = re.compile("instance:(?<!/instance:)")  # not the label, which Flux's own large manifests have
_FLAG = re.compile(r"--[a-z][\w-]*(?:=[^\s\"']*)?")


@dataclass(frozen=True)
class FluxInstance:
    """A FluxInstance's spec, from the object itself or from the values of the chart that installs it."""

    file: str
    fragment: Fragment
    path: KeyPath

    @property
    def spec(self) -> dict[str, Any]:
        return map_at(self.fragment.value, *self.path)

    @property
    def flux(self) -> Version | None:
        return flux_named(as_text(dig(self.spec, "distribution", "version")))

    @property
    def _is_multitenant(self) -> bool:
        return dig(self.spec, "cluster", "multitenant") is True

    def entry_point(self, files: Files, builds: Builds) -> EntryPoint | None:
        sync = map_at(self.spec, "sync")
        kind, path = text_at(sync, "kind") or "GitRepository", in_source(text_at(sync, "path"))
        below_the_root = [*directories_above(self.file), *files.tree.children(".")]
        prefix = prefix_for(files.tree, path, ["."] if kind == "GitRepository" else below_the_root)
        if prefix is None or not text_at(sync, "path") or is_sample(join(prefix, path), self.file, files):
            return None
        namespace = text_at(self.fragment.value, "metadata", "namespace") or BOOTSTRAP_NAME
        source = Reference(kind, namespace, text_at(sync, "name") or namespace)
        bodies, condition = _sync_objects(source, sync, is_multitenant=self._is_multitenant), ""
        try:
            bodies = self._patched(bodies, builds)
        except CheckFailedError:  # `builds` keeps it for the report
            condition = UNFINISHED
        root, *others = (
            LooseObject(Resource(body, Origin(self.file)), self.file, self.fragment, (*self.path, "sync", "path"))
            for body in (*bodies, *self._controllers(namespace), *_user_roles(namespace))
        )
        implied = ManifestSet(self.file, tuple(others))
        return EntryPoint(join(prefix, path), root, RootSource(source, prefix), implied, self.flux, condition=condition)

    def _patched(self, bodies: list[dict[str, Any]], builds: Builds) -> list[dict[str, Any]]:
        """A patch may give the root its variables or its own patches."""
        kinds = [body["kind"] for body in bodies]
        patches = [
            patch for patch in list_at(self.spec, "kustomize", "patches") if dig(patch, "target", "kind") in kinds
        ]
        build = builds.build(tree_of_objects(bodies), ".", Edits.of({"patches": patches})) if patches else None
        built = {output.body.get("kind"): output.body for output in build.outputs} if build else {}
        return [built.get(body["kind"], body) for body in bodies]

    def _controllers(self, namespace: str) -> Iterator[dict[str, Any]]:
        """Minimal objects for the controllers, with only their flags."""
        account = text_at(self.spec, "cluster", "tenantDefaultServiceAccount") or "default"
        lockdown = ["--no-cross-namespace-refs=true", f"--default-service-account={account}"]
        for name, own_lockdown in _CONTROLLERS.items():
            flags = [*lockdown, *own_lockdown] if self._is_multitenant else []
            labels = {"app.kubernetes.io/component": name, "app.kubernetes.io/part-of": "flux"}
            metadata = {"name": name, "namespace": namespace, "labels": labels | {"control-plane": "controller"}}
            head = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata}
            for patch in list_at(self.spec, "kustomize", "patches"):
                if (target := map_at(patch, "target")) and selects(target, head):
                    flags += _FLAG.findall(text_at(patch, "patch"))
            pod = {"serviceAccountName": name, "containers": [{"name": "manager", "args": flags}]}
            if flags:
                yield head | {"spec": {"template": {"spec": pod}}}


def flux_named(text: str) -> Version | None:
    """From a version, or a range within one minor. None for a wider one, such as `2.x`."""
    written = re.fullmatch(r"~?v?(2\.\d+(?:\.\d+)?)(?:\.[x*])?", text)
    return parse_version(written[1]) if written else None


def instances(files: Files) -> Iterator[FluxInstance]:
    for file, fragment in files.documents_with(_KIND):
        if dig(fragment.value, "kind") == "FluxInstance":
            yield FluxInstance(file, fragment, ("spec",))
    for file, fragment in files.documents_with(_KEY_IN_VALUES):
        for path in (("spec", "values", "instance"), ("instance",)):
            if {"sync", "distribution"} & set(map_at(fragment.value, *path)):
                yield FluxInstance(file, fragment, path)


def _user_roles(namespace: str) -> Iterator[dict[str, Any]]:
    """Flux adds its own kinds to the built-in roles."""
    groups = sorted({group_of(api.api_version) for api in versions.apis()})
    for name, (verbs, parents) in _USER_ROLES.items():
        labels = {f"rbac.authorization.k8s.io/aggregate-to-{parent}": "true" for parent in parents}
        yield {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": f"{name}-{namespace}", "labels": labels},
            "rules": [{"apiGroups": groups, "resources": ["*"], "verbs": list(verbs)}],
        }


def _sync_objects(source: Reference, sync: dict[str, Any], *, is_multitenant: bool) -> list[dict[str, Any]]:
    def body_of(kind: str, spec: dict[str, Any]) -> dict[str, Any]:
        api = versions.stored(kind, versions.newest_minor())
        metadata = {"name": source.name, "namespace": source.namespace}
        return {"apiVersion": api.api_version if api else "", "kind": kind, "metadata": metadata, "spec": spec}

    root = {"path": text_at(sync, "path"), "prune": True, "sourceRef": {"kind": source.kind, "name": source.name}}
    if is_multitenant:
        root["serviceAccountName"] = "kustomize-controller"
    ref = text_at(sync, "ref")
    follows = {"ref": {"name": ref}} if source.kind == "GitRepository" and ref.startswith("refs/") else {}
    return [body_of("Kustomization", root), body_of(source.kind, {"url": text_at(sync, "url"), **follows})]
