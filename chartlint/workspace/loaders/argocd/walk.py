"""Follows some Applications and ApplicationSets to all that they deploy."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from chartlint.argocd.application import is_application, is_application_set, is_project
from chartlint.flux.references import title_of
from chartlint.model.data import dig, text_at
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.argocd.application_set import expand
from chartlint.workspace.loaders.argocd.generators import Generators
from chartlint.workspace.loaders.argocd.manifests import manifests_of
from chartlint.workspace.loaders.argocd.nested import may_render_applications, rendered_by
from chartlint.workspace.loaders.argocd.release import ApplicationRelease
from chartlint.workspace.loaders.argocd.repositories import Repositories
from chartlint.workspace.loaders.argocd.source import ApplicationSource, Tool, sources_of
from chartlint.workspace.loaders.argocd.templates import Templates
from chartlint.workspace.loaders.argocd.values import referenced_paths
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.top_level import read_loose
from chartlint.workspace.loaders.objects import ManifestSet, SourceObject
from chartlint.workspace.tools import Tools

SECRET_TYPE = "argocd.argoproj.io/secret-type"
_MOST_APPLICATIONS = 10_000
_DISCOVERING_PLUGIN = re.compile(r"^\s*discover:", re.M)
_UNLESS_BY_PLUGIN = "unless one of the repository's Argo CD plugins builds it"


@dataclass(frozen=True, eq=False)
class Node:
    """One source of an Application, and what it deploys."""

    source: ApplicationSource
    content: ApplicationRelease | ManifestSet
    parent: "Node | None"
    condition: str  # why it may never be deployed as it is here
    build_condition: str = ""  # why its objects may differ. It does not hold for the Applications among them


@dataclass
class Contents:
    """Everything that some roots deploy."""

    nodes: list[Node] = field(default_factory=list)
    projects: list[SourceObject] = field(default_factory=list)  # that an Application applies
    loose_projects: list[SourceObject] = field(default_factory=list)  # among the roots themselves
    gaps: list[ManifestSet] = field(default_factory=list)  # each stands for Applications that are unknown
    titles: set[str] = field(default_factory=set)  # of its Applications and ApplicationSets

    @cached_property
    def files(self) -> set[str]:
        builds = (node.content for node in self.nodes if isinstance(node.content, ManifestSet))
        return {file for build in builds for file in build.files}

    @property
    def local_releases(self) -> dict[ApplicationRelease, str]:
        """Those of the repository's own charts, each with its chart's path."""
        releases = (node.content for node in self.nodes if isinstance(node.content, ApplicationRelease))
        return {release: path for release in releases if (path := release.chart.local_path)}

    @cached_property
    def charts(self) -> set[str]:
        """The repository's charts that it deploys with values that are all known."""
        return {path for release, path in self.local_releases.items() if not release.values.hidden}


_Waiting = tuple[SourceObject, Node | None]


@dataclass(eq=False)
class Walker:
    files: Files
    tools: Tools
    builds: Builds
    repositories: Repositories

    def walk(self, roots: Iterable[SourceObject], condition: str) -> Contents:
        contents, waiting = Contents(), list[_Waiting]((root, None) for root in roots)
        with ThreadPoolExecutor(self.tools.settings.jobs) as pool:
            while waiting:
                applications = list(self._new_applications(waiting, contents))
                self.recognize(application for application, _ in applications)
                jobs = [
                    (source, parent, parent.condition if parent else condition)
                    for application, parent in applications
                    for source in sources_of(application, self.repositories)
                    if source.has_objects
                ]
                nodes = list(pool.map(lambda job: self._node(*job), jobs))
                contents.nodes += nodes
                waiting = [(obj, node) for node in nodes for obj in self._objects_of(node, contents)]
        return contents

    def recognize(self, objects: Iterable[SourceObject]) -> None:
        """Learns from the Applications among them which URLs name this repository."""
        applications = (obj for obj in objects if is_application(obj.resource))
        for source in (source for obj in applications for source in sources_of(obj, self.repositories)):
            self.repositories.recognize([(source.url, source.path), *referenced_paths(source)])

    def release_of(self, source: ApplicationSource) -> ApplicationRelease:
        return ApplicationRelease(
            source_object=source.holder,
            files=self.files,
            tools=self.tools,
            target=self.tools.settings.target,
            custom=frozenset(),
            source=source,
        )

    @cached_property
    def secrets(self) -> list[SourceObject]:
        """Those that register a cluster or a repository with Argo CD, as their files have them."""
        files = (file for file in self.files.manifests if SECRET_TYPE in self.files.source(file).text)
        deployed = (read_loose(file, self.files) for file in files if self.files.status_of(file).is_deployed)
        return [obj for manifests in deployed for obj in manifests.objects if _secret_type(obj)]

    def _new_applications(self, waiting: Sequence[_Waiting], contents: Contents) -> Iterator[_Waiting]:
        for obj, parent in waiting:
            resource, title = obj.resource, title_of(obj.resource)
            if is_project(resource):
                (contents.projects if parent else contents.loose_projects).append(obj)
            is_declaration = is_application(resource) or is_application_set(resource)
            # An object that gives no namespace is in Argo CD's own.
            name = f"{resource.kind} {resource.name}" if resource.namespace in ("", "argocd") else title
            if not is_declaration or name in contents.titles or len(contents.titles) >= _MOST_APPLICATIONS:
                continue
            contents.titles.add(name)
            if is_application(resource) and dig(resource.body, "spec", "sourceHydrator"):
                entry = Unchecked(title, "the source hydrator builds it", kind=UncheckedKind.UNSUPPORTED)
                contents.gaps.append(_gap(title, obj, [entry]))
                continue
            if is_application(resource):
                yield obj, parent
                continue
            generated, unchecked = expand(obj, self._generators(obj))
            if unchecked:
                contents.gaps.append(_gap(title, obj, unchecked))
            yield from self._new_applications([(application, parent) for application in generated], contents)

    def _generators(self, application_set: SourceObject) -> Generators:
        templates = Templates(dig(application_set.resource.body, "spec", "goTemplate") is True, self.tools)
        clusters = [secret for secret in self.secrets if _secret_type(secret) == "cluster"]
        return Generators(templates, self.repositories, clusters)

    def _node(self, source: ApplicationSource, parent: Node | None, condition: str) -> Node:
        content = self.release_of(source) if source.tool is Tool.HELM else manifests_of(source, self.builds)
        is_found = source.tree and source.tree.is_directory(source.path)
        if is_found and not source.named_tool and self._has_discovering_plugin:
            return Node(source, content, parent, condition, _UNLESS_BY_PLUGIN)
        return Node(source, content, parent, condition)

    def _objects_of(self, node: Node, contents: Contents) -> Sequence[SourceObject]:
        if isinstance(node.content, ManifestSet):
            return node.content.objects
        objects = rendered_by(node.content) if may_render_applications(node.content) else []
        if objects is None:
            contents.gaps.append(_gap(f"the Applications of {node.content.subject}", node.source.holder, []))
        return objects or []

    @cached_property
    def _has_discovering_plugin(self) -> bool:
        """Such a plugin takes over any source that names no tool, if its own test matches the directory."""
        texts = (self.files.source(file).text for file in self.files.manifests)
        return any("ConfigManagementPlugin" in text and _DISCOVERING_PLUGIN.search(text) for text in texts)


def _gap(subject: str, cause: SourceObject, unchecked: list[Unchecked]) -> ManifestSet:
    return ManifestSet(subject, unchecked=tuple(unchecked), files=frozenset(cause.files), is_complete=False)


def _secret_type(obj: SourceObject) -> str:
    return text_at(obj.resource.body, "metadata", "labels", SECRET_TYPE) if obj.resource.kind == "Secret" else ""
