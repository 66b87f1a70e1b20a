"""Loose files that hold only a part of an object, or that the kustomization beside them leaves out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from chartlint.kustomize.tree import directory_of
from chartlint.model.data import dig, leaves, list_at, map_at
from chartlint.model.resource import Resource
from chartlint.workspace.deployed.listing import Listing, parents_of
from chartlint.workspace.deployed.status import DeploymentStatus

_POD = "spec.template.spec.containers"
# Fields that a whole object of the kind has in every API version. `|` separates alternatives.
_ESSENTIAL_FIELDS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"), (_POD, "spec.template.metadata.labels")),
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), ("roleRef",)),
    **dict.fromkeys(("GitRepository", "OCIRepository", "HelmRepository"), ("spec.url",)),
    "CronJob": ("spec.schedule", f"spec.jobTemplate.{_POD}"),
    "CustomResourceDefinition": ("spec.names",),
    "HelmRelease": ("spec.chart.spec.sourceRef|spec.chartRef|spec.chart.repository|spec.chart.git",),
    "HorizontalPodAutoscaler": ("spec.scaleTargetRef",),
    "Job": (_POD,),
    "Kustomization": ("spec.sourceRef",),
    "PersistentVolumeClaim": ("spec.accessModes",),
    "Pod": ("spec.containers",),
    "Service": ("spec.ports|spec.externalName|spec.clusterIP",),
}
_PATCH = re.compile(r"(^|[/_.-])patch(es)?(/|\.ya?ml$)|/patch[_-]")
_NAME = re.compile(r"""\bname: *["']?([\w.-]+)""")
_LONGEST_PATCH = 2**15


@dataclass(eq=False)
class Patches:
    listing: Listing
    _by_identity: dict[tuple[str, str], list[Resource]] = field(default_factory=dict)

    def evidence(self, file: str) -> Iterator[DeploymentStatus]:
        kustomizations = list(filter(None, map(self.listing.kustomization_in, parents_of(file))))
        if len(self.listing.text(file)) <= _LONGEST_PATCH and self._is_partial(file, kustomizations):
            yield DeploymentStatus("it is a patch or a partial object that nothing applies", file, is_checked=False)
        if self.listing.kustomization_in(directory_of(file)):
            yield DeploymentStatus("the kustomization beside it does not list it", file)

    def _is_partial(self, file: str, kustomizations: list[str]) -> bool:
        """Whether the file has partial objects. A missing field alone may be a mistake, so a second sign is needed."""
        objects = self.listing.objects(file)
        if any(_has_directive(resource) for resource in objects):
            return True
        incomplete = list(filter(_is_incomplete, objects))
        if not kustomizations:
            return any(resource.body.get("status") or self._has_fuller_counterpart(resource) for resource in incomplete)
        if incomplete or _PATCH.search(file.removeprefix(directory_of(kustomizations[0]))):
            return True
        return bool(objects) and all(map(self._has_fuller_counterpart, objects))

    def _has_fuller_counterpart(self, resource: Resource) -> bool:
        """Whether another file defines the same object with more fields."""
        others = [other for other in self._definitions(resource) if other.origin.file != resource.origin.file]
        if _is_incomplete(resource):
            return not all(map(_is_incomplete, others))
        return any(map_at(resource.body, "spec").keys() < map_at(other.body, "spec").keys() for other in others)

    def _definitions(self, resource: Resource) -> list[Resource]:
        identity = (resource.kind, resource.name)
        if identity not in self._by_identity:
            files = self._files_by_name.get(resource.name, ())
            likely = (file for file in files if resource.kind in self.listing.text(file))
            objects = (other for file in likely for other in self.listing.objects(file))
            self._by_identity[identity] = [other for other in objects if (other.kind, other.name) == identity]
        return self._by_identity[identity]

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for file in self.listing.yaml_files:
            for name in set(_NAME.findall(self.listing.text(file))):
                files.setdefault(name, []).append(file)
        return files


def _has_directive(resource: Resource) -> bool:
    """Custom resources, such as policies and Flux Kustomizations, may carry patches for other objects."""
    is_builtin = "." not in resource.group or resource.group.endswith(".k8s.io")
    return "$patch" in resource.body or (is_builtin and any("$patch" in keys for keys, _ in leaves(resource.body)))


def _is_incomplete(resource: Resource) -> bool:
    def has(alternatives: str) -> bool:
        return any(dig(resource.body, *path.split(".")) is not None for path in alternatives.split("|"))

    containers = list_at(resource.body, *_POD.split(".")) if resource.kind in _ESSENTIAL_FIELDS else []
    lacks_image = any(not dig(container, "image") for container in containers)
    return lacks_image or not all(map(has, _ESSENTIAL_FIELDS.get(resource.kind, ())))
