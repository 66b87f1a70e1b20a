"""The cluster that a repository's loose manifests describe. It may hold more than they say, but never less."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from chartlint.documents.source import Source
from chartlint.kube.crds import CustomApi, custom_apis
from chartlint.kube.serving import served_by_default
from chartlint.model.cluster import Answer
from chartlint.model.resource import Resource
from chartlint.model.target import Target
from chartlint.workspace.manifests import ManifestFile


@dataclass(frozen=True)
class FileCluster:
    target: Target
    files: Sequence[ManifestFile] = ()
    _by_kind: dict[str, list[Resource]] = field(default_factory=dict)

    @cached_property
    def custom(self) -> frozenset[CustomApi]:
        return custom_apis(self._of_kind("CustomResourceDefinition"))

    def serves(self, api_version: str, kind: str = "") -> Answer:
        if any(api.api_version == api_version and kind in ("", api.kind) for api in self.custom):
            return Answer.YES
        return served_by_default(api_version, kind, self.target.minor)

    def holds(self, kind: str, namespace: str, name: str) -> Answer:
        found = any(each.name == name and each.namespace in ("", namespace) for each in self._of_kind(kind))
        return Answer.YES if found else Answer.UNKNOWN

    def _of_kind(self, kind: str) -> list[Resource]:
        """Only the files that name the kind are parsed, so a run on one chart stays quick in a large repository."""
        if kind not in self._by_kind:
            found = self._by_kind[kind] = []
            for file in self.files:
                with contextlib.suppress(OSError):
                    if kind in Source.of("", file.content()).text:
                        found += [each for each in file.build().release.resources if each.kind == kind]
        return self._by_kind[kind]
