"""One source of an Application."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

from chartlint.argocd.application import Application
from chartlint.documents.fragment import SourceSpan, fragments_of
from chartlint.helm.errors import CannotRenderError
from chartlint.kustomize.tree import FileTree, join
from chartlint.model.data import KeyPath, as_text, has, map_at, text_at
from chartlint.model.resource import title_of
from chartlint.model.unchecked import UncheckedKind
from chartlint.model.unknown import UNKNOWN, has_placeholder, is_unknown
from chartlint.model.values import merged_without_nulls
from chartlint.workspace.loaders.argocd.repositories import Repositories, from_root
from chartlint.workspace.loaders.objects import LooseObject, SourceObject

_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|(\w+|\$))")


class Tool(Enum):
    HELM = auto()
    KUSTOMIZE = auto()
    DIRECTORY = auto()
    PLUGIN = auto()


@dataclass(frozen=True, eq=False)
class ApplicationSource:
    holder: SourceObject  # the Application
    prefix: KeyPath
    repositories: Repositories
    given_tree: FileTree | None = None  # for an Application that chartlint assumes, which has no repoURL

    @property
    def application(self) -> Application:
        return Application(self.holder.resource)

    @property
    def written(self) -> dict[str, Any]:
        return map_at(self.holder.resource.body, *self.prefix)

    @property
    def url(self) -> str:
        return text_at(self.written, "repoURL")

    @property
    def revision(self) -> str:
        return as_text(self.written.get("targetRevision"))

    @property
    def path(self) -> str:
        return from_root(as_text(self.written.get("path")))

    @cached_property
    def real_path(self) -> str:
        """A chart or a kustomization may lie behind a link. The search for plain manifests follows none."""
        if not (tree := self.tree):
            return self.path
        real = self.repositories.real(tree, self.path)
        return real if join(real, "Chart.yaml") in tree.files or tree.kustomization_in(real) else self.path

    @property
    def chart_name(self) -> str:
        """Empty unless it is a chart in a Helm repository or a registry."""
        is_artifact = self.url.startswith("oci://") and "helm" in self.written
        return text_at(self.written, "chart") or (self.url.rstrip("/").rpartition("/")[2] if is_artifact else "")

    @property
    def has_objects(self) -> bool:
        """One of several sources may only lend its files to the others."""
        return bool(self.chart_name or self.written.get("path") or self.prefix[-1] == "source")

    @cached_property
    def siblings(self) -> list["ApplicationSource"]:
        return sources_of(self.holder, self.repositories)

    @cached_property
    def subject(self) -> str:
        """It names the source only where the Application has several."""
        title, others = title_of(self.holder.resource), [other for other in self.siblings if other.has_objects]
        if len(others) == 1:
            return title
        alike = [other.prefix for other in others if other._name == self._name]
        return f"{title} ({self._name}{f' {alike.index(self.prefix) + 1}' if alike[1:] else ''})"

    def files(self) -> FileTree:
        """Raises `CannotRenderError` if they are not here."""
        if is_unknown(self.path) or has_placeholder(self.path):
            raise CannotRenderError("its path is unknown", kind=UncheckedKind.UNKNOWN)
        return self.given_tree or self.repositories.tree(self.url, self.revision)

    @cached_property
    def tree(self) -> FileTree | None:
        try:
            return None if self.chart_name else self.files()
        except CannotRenderError:
            return None

    @cached_property
    def overrides(self) -> list[LooseObject]:
        """The files in its directory that change its settings. Argo CD Image Updater writes them."""
        if not (tree := self.tree):
            return []
        resource = self.holder.resource
        paths = (join(self.real_path, f".argocd-source{suffix}.yaml") for suffix in ("", f"-{resource.name}"))
        found = ((tree.files[path], fragments_of(tree.source(path))) for path in paths if path in tree.files)
        return [LooseObject(resource, file, fragments[0]) for file, fragments in found if fragments]

    @cached_property
    def fields(self) -> dict[str, Any]:
        fields = self.written
        for override in self.overrides:
            fields = merged_without_nulls(fields, map_at(override.fragment.value))
        return fields

    def field_of(self, path: KeyPath) -> tuple[SourceObject, KeyPath]:
        """The object that sets one of its `fields`, and the field's path there."""
        override = next((other for other in reversed(self.overrides) if has(other.fragment.value, path)), None)
        return (override, path) if override else (self.holder, (*self.prefix, *path))

    def span(self, path: KeyPath) -> SourceSpan:
        holder, field = self.field_of(path)
        return holder.span(field)

    @property
    def named_tool(self) -> Tool | None:
        """Argo CD drops a tool's settings if all of them are empty."""
        if self.chart_name:
            return Tool.PLUGIN if self.fields.get("plugin") else Tool.HELM
        if self.fields.get("plugin") is not None:
            return Tool.PLUGIN
        return next((tool for tool in Tool if any(map_at(self.fields, tool.name.lower()).values())), None)

    @property
    def tool(self) -> Tool:
        if self.named_tool or not self.tree:
            return self.named_tool or Tool.DIRECTORY
        if join(self.real_path, "Chart.yaml") in self.tree.files:
            return Tool.HELM
        return Tool.KUSTOMIZE if self.tree.kustomization_in(self.real_path) else Tool.DIRECTORY

    def expanded(self, text: str) -> str:
        """With the variables of the build environment filled in. Any other variable is empty."""
        known = {
            "$": "$",
            "ARGOCD_APP_NAME": self.holder.resource.name,
            "ARGOCD_APP_NAMESPACE": self.application.namespace,
            "ARGOCD_APP_PROJECT_NAME": self.application.project,
            "ARGOCD_APP_SOURCE_REPO_URL": self.url,
            "ARGOCD_APP_SOURCE_PATH": as_text(self.written.get("path")),
            "ARGOCD_APP_SOURCE_TARGET_REVISION": self.revision,
        }

        def value(use: re.Match[str]) -> str:
            name = use[1] or use[2] or ""
            return known.get(name, UNKNOWN if name.startswith(("ARGOCD_APP_REVISION", "KUBE_")) else "")

        return _VARIABLE.sub(value, text)

    @property
    def _name(self) -> str:
        return self.chart_name or self.path


def sources_of(application: SourceObject, repositories: Repositories) -> list[ApplicationSource]:
    paths = Application(application.resource).source_paths
    return [ApplicationSource(application, path, repositories) for path in paths]
