"""A chart that an Application deploys."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from chartlint.argocd.globs import matches_path
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.query import ChartQuery
from chartlint.helm.request import RELEASE_NAME, RenderRequest
from chartlint.helm.values import layers_in
from chartlint.kustomize.tree import Absence, join
from chartlint.model.data import KeyPath, as_text, map_at
from chartlint.model.release import BuildError, BuildErrorKind
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.unknown import has_placeholder, is_unknown
from chartlint.model.values import merged
from chartlint.workspace.loaders.argocd.overriding import Overriding
from chartlint.workspace.loaders.argocd.source import ApplicationSource
from chartlint.workspace.loaders.argocd.values import ApplicationValues, values_of
from chartlint.workspace.loaders.declared.chart import ChartSpec, PackagedChart, ReleaseBuildError
from chartlint.workspace.loaders.declared.release import DeclaredRelease, PostRenderer
from chartlint.workspace.loaders.declared.values import ValuesOrigin


@dataclass(frozen=True, eq=False, kw_only=True)
class ApplicationRelease(DeclaredRelease):
    source: ApplicationSource
    shared_files: frozenset[str] = frozenset()  # the values files that other charts get too
    overriding: Overriding = field(default_factory=Overriding)

    @property
    def subject(self) -> str:
        return self.source.subject

    @property
    def release_name(self) -> str:
        return as_text(self._helm.get("releaseName")) or super().release_name

    @property
    def target_namespace(self) -> str:
        return as_text(self._helm.get("namespace")) or self.source.application.namespace

    @cached_property
    def chart(self) -> ChartSpec:
        source, name = self.source, self.source.chart_name
        if not name:
            return ChartSpec(source.holder, source.prefix, source.real_path, "path", source.tree, version_keys=())
        url = source.url.rstrip("/")
        repository = url.removesuffix(f"/{name}") if url.startswith("oci://") else url
        wanted = ChartQuery(repository if "://" in url else f"oci://{url}", name, source.revision or "*")
        return ChartSpec(source.holder, source.prefix, name, wanted=wanted, version_keys=(("targetRevision",),))

    @cached_property
    def values(self) -> ApplicationValues:
        return values_of(self.source)

    @property
    def values_files(self) -> set[str]:
        return self.values.files | {override.file for override in self.source.overrides}

    def is_affected_by(self, paths: Sequence[str]) -> bool:
        """A glob no longer finds a file that was deleted."""
        is_matched = any(matches_path(glob, path) for glob in self.values.globs for path in paths)
        return is_matched or super().is_affected_by(paths)

    @property
    def _helm(self) -> dict[str, Any]:
        return map_at(self.source.fields, "helm")

    @property
    def _skips_schemas(self) -> bool:
        return self._helm.get("skipSchemaValidation") is True

    def _package(self) -> PackagedChart:
        if not self.source.chart_name:
            self.source.files()
            if not self.chart.local_path:  # that it is missing says more than that its values files are
                return self.chart.package(self.tools.resolver, self.files)
        if self.values.error:
            raise ReleaseBuildError(self.values.error)
        self._check_name()
        if self._helm.get("kubeVersion") or self._helm.get("apiVersions"):
            raise CannotRenderError("it is rendered for a kubeVersion or apiVersions of its own")
        return self._with_packaged_values(super()._package())

    def _check_name(self) -> None:
        name = self.release_name
        if name and not (RELEASE_NAME.fullmatch(name) or is_unknown(name) or has_placeholder(name)):
            key = ("helm", "releaseName") if self._helm.get("releaseName") else ()
            span = self.source.span(key) if key else self.source_object.span(("metadata", "name"))
            message = f"Helm rejects the release name {name}; it must be a DNS name of at most 53 characters"
            raise ReleaseBuildError(BuildError(BuildErrorKind.BUILD, message, (span.location,)))

    def _with_packaged_values(self, packaged: PackagedChart) -> PackagedChart:
        """The values files within a remote chart come first, so they can take the place of its values.yaml."""
        chart, names = packaged.chart, ["values.yaml"]
        for key, name in self.values.packaged:
            if name in chart.files:
                names.append(name)
            elif self._helm.get("ignoreMissingValueFiles") is not True:
                hint = "a file of your own needs a second source with a `ref`"
                message = f"its values file {name} is not in {chart.name} {chart.version}; {hint}"
                raise self.chart.missing(message, key, Absence())
        if set(names) == {"values.yaml"}:
            return packaged
        layers = tuple(layer for name in names for layer in layers_in(chart.source(name)))
        defaults = json.dumps(merged(*(layer.data for layer in layers)), ensure_ascii=False)
        return replace(packaged, chart=chart.with_files({"values.yaml": defaults.encode()}), layers=layers)

    def _request(self, packaged: PackagedChart) -> RenderRequest:
        return replace(super()._request(packaged), sets=tuple(self.values.integers))

    def _post_renderer(self) -> PostRenderer:
        return _LeftOut(self._helm.get("skipCrds") is True, self.overriding)

    def _is_shared(self, origin: ValuesOrigin, path: KeyPath) -> bool:
        if origin.file:
            return origin.file in self.shared_files or origin.file == join(self.chart.local_path or "", "values.yaml")
        return self.source_object.is_shared((*self.source.prefix, "helm"))


@dataclass(frozen=True)
class _LeftOut(PostRenderer):
    skips_crds: bool
    overriding: Overriding

    def run(self, rendered: tuple[Resource, ...]) -> tuple[tuple[Resource, ...], list[BuildError]]:
        kept = (resource for resource in rendered if not (self.skips_crds and resource.role is ResourceClass.CRD))
        return tuple(resource for resource in kept if not self.overriding.replaces(resource)), []
