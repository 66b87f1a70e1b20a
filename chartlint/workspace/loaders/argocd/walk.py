"""Follows some Applications and ApplicationSets to all that they deploy."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from chartlint.argocd.application import SECRET_TYPE, is_application, is_application_set, is_project, secret_type
from chartlint.kustomize.tree import join
from chartlint.model.data import dig
from chartlint.model.resource import title_of
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.argocd.application_set import expand
from chartlint.workspace.loaders.argocd.generators import Generators
from chartlint.workspace.loaders.argocd.manifests import manifests_of
from chartlint.workspace.loaders.argocd.nested import may_render_applications, may_render_secrets, rendered_by
from chartlint.workspace.loaders.argocd.plugins import Plugins
from chartlint.workspace.loaders.argocd.release import ApplicationRelease
from chartlint.workspace.loaders.argocd.repositories import Repositories
from chartlint.workspace.loaders.argocd.source import ApplicationSource, Tool, sources_of
from chartlint.workspace.loaders.argocd.templates import Templates
from chartlint.workspace.loaders.argocd.values import referenced_paths
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.top_level import read_loose
from chartlint.workspace.loaders.objects import ManifestSet, SourceObject
from chartlint.workspace.tools import Tools

_MOST_APPLICATIONS = 10_000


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
    secrets: list[SourceObject] = field(default_factory=list)  # that register a cluster or a repository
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

    def walk(self, roots: Sequence[SourceObject], condition: str) -> Contents:
        """The clusters that it registers on the way count for its ApplicationSets, so it may walk twice."""
        contents = self._walk(roots, condition, self.secrets)
        built = {secret.resource.name: secret for secret in contents.secrets}
        secrets = [*(secret for secret in self.secrets if secret.resource.name not in built), *built.values()]
        if contents.gaps and _clusters_in(secrets) != _clusters_in(self.secrets):
            return self._walk(roots, condition, secrets)
        return contents

    def _walk(self, roots: Sequence[SourceObject], condition: str, secrets: Sequence[SourceObject]) -> Contents:
        contents, waiting = Contents(), list[_Waiting]((root, None) for root in roots)
        with ThreadPoolExecutor(self.tools.settings.jobs) as pool:
            while waiting:
                applications = list(self._new_applications(waiting, contents, secrets))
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
        return [obj for manifests in deployed for obj in manifests.objects if secret_type(obj.resource)]

    def _new_applications(
        self, waiting: Sequence[_Waiting], contents: Contents, secrets: Sequence[SourceObject]
    ) -> Iterator[_Waiting]:
        for obj, parent in waiting:
            resource, title = obj.resource, title_of(obj.resource)
            if is_project(resource):
                (contents.projects if parent else contents.loose_projects).append(obj)
            if secret_type(resource):
                contents.secrets.append(obj)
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
            generated, unchecked = expand(obj, self._generators(obj, secrets))
            if unchecked:
                contents.gaps.append(_gap(title, obj, unchecked))
            yield from self._new_applications([(application, parent) for application in generated], contents, secrets)

    def _generators(self, application_set: SourceObject, secrets: Sequence[SourceObject]) -> Generators:
        templates = Templates(dig(application_set.resource.body, "spec", "goTemplate") is True, self.tools)
        clusters = [secret for secret in secrets if secret_type(secret.resource) == "cluster"]
        return Generators(templates, self.repositories, clusters)

    def _node(self, source: ApplicationSource, parent: Node | None, condition: str) -> Node:
        content = self.release_of(source) if source.tool is Tool.HELM else manifests_of(source, self.builds)
        if isinstance(content, ManifestSet):
            inputs = list(content.files)
        else:
            inputs = [join(chart, "values.yaml") for chart in content.chart_directories]
        return Node(source, content, parent, condition, self._plugins.condition_for(source, inputs))

    def _objects_of(self, node: Node, contents: Contents) -> Sequence[SourceObject]:
        if isinstance(node.content, ManifestSet):
            return node.content.objects
        has_applications = may_render_applications(node.content)
        objects = rendered_by(node.content) if has_applications or may_render_secrets(node.content) else []
        if objects is None and has_applications:
            contents.gaps.append(_gap(f"the Applications of {node.content.subject}", node.source.holder, []))
        return objects or []

    @cached_property
    def _plugins(self) -> Plugins:
        return Plugins(self.files)


def _clusters_in(secrets: Iterable[SourceObject]) -> set[str]:
    return {repr(secret.resource.body) for secret in secrets if secret_type(secret.resource) == "cluster"}


def _gap(subject: str, cause: SourceObject, unchecked: list[Unchecked]) -> ManifestSet:
    return ManifestSet(subject, unchecked=tuple(unchecked), files=frozenset(cause.files), is_complete=False)
