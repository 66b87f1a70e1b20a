"""What applying a cluster's files may create, besides the objects that they show. A snapshot cannot rule that out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, cast

from chartlint.analysis.flux.references import named_by, source_of
from chartlint.analysis.references.operators import has_custom_resources
from chartlint.kube import apis
from chartlint.kube.crds import custom_apis
from chartlint.kube.rbac.rules import rules_of
from chartlint.model.access import Access
from chartlint.model.cluster import ANY_KIND, Answer, Scope
from chartlint.model.data import text_at
from chartlint.model.release import Release
from chartlint.model.resource import Resource, group_of
from chartlint.snapshot.snapshot import Snapshot
from chartlint.workspace.loaders.objects import ManifestSet

if TYPE_CHECKING:
    from chartlint.workspace.cluster import FileCluster
    from chartlint.workspace.loaders.declared.release import DeclaredRelease

CRD = "CustomResourceDefinition"


@dataclass(eq=False)
class SideEffects:
    """Renders the releases that the change deploys or edits. Only a question about an API renders the others."""

    snapshot: Snapshot
    files: "FileCluster"
    _operators: dict[tuple[str, str], bool] = field(default_factory=dict)

    @property
    def declared_releases(self) -> Sequence["DeclaredRelease"]:
        return cast("Sequence[DeclaredRelease]", self.files.declared_releases)

    def may_create(self, kind: str, namespace: str, name: str) -> bool:
        if any((other.kind, other.name) == (kind, name) for other in self._of_standalone_charts):
            return True
        return self.may_add_anything or self._adds_custom_resources or self.adds_an_operator(kind, namespace)

    def may_add_api(self, group: str) -> bool:
        """A chart may have its CRD. An operator may also create one from a custom resource, as Gatekeeper does."""
        rendered = self.files.list(ANY_KIND, scope=Scope.RENDERED)
        defined = custom_apis((*rendered, *self._of_standalone_charts))
        is_defined = any(group_of(api.api_version) == group for api in defined)
        return is_defined or self.may_create(CRD, "", "") or self._drive_operators(filter(self._is_new, rendered))

    @cached_property
    def may_add_anything(self) -> bool:
        """Whether the change reaches a Kustomization or a chart whose objects the files do not show."""
        charts = (self.files.build(item).release for item in self.declared_releases if self.is_pending(item))
        return bool(self.unknown_builds) or not all(release.rendered for release in charts)

    @cached_property
    def unknown_builds(self) -> list[Resource | None]:
        """The Kustomization of each incomplete build, unless the cluster has applied it as it is."""
        builds = (item for item in self.files.manifests if isinstance(item, ManifestSet) and not item.is_complete)
        return [
            build.declaration.resource if build.declaration else None
            for build in builds
            if build.files or not (build.declaration and self._is_applied(build.declaration.resource))
        ]

    def is_pending(self, item: "DeclaredRelease") -> bool:
        """Whether the change edits it, or the cluster runs no version of its chart that the files allow."""
        stored = self.snapshot.release(item.storage_namespace, item.release_name)
        is_deployed = stored and stored.version and item.chart.allows(stored.version)
        return not is_deployed or any(self._is_edited(source.resource) for source in item.inputs)

    def adds_an_operator(self, kind: str, namespace: str = "") -> bool:
        """Whether the change brings the permission to create such an object."""
        if (kind, namespace) not in self._operators:
            wanted = [Access("create", group_of(api.api_version), api.plural) for api in apis.of_kind(kind)]
            self._operators[kind, namespace] = any(_may_allow(added, wanted, namespace) for added in self._added)
        return self._operators[kind, namespace]

    @cached_property
    def _adds_custom_resources(self) -> bool:
        return self._drive_operators(self._added)

    def _drive_operators(self, resources: Iterable[Resource]) -> bool:
        """Whether the cluster has an operator for one of them, and the fact tables do not say what it creates."""
        served = (other for other in resources if self.snapshot.serves(other.api_version, other.kind) is Answer.YES)
        return has_custom_resources(Release("", resources=tuple(served)))

    @cached_property
    def _added(self) -> list[Resource]:
        """The plain objects that are new or edited, and all objects of the pending releases."""
        plain = (other for other in self.files.list(ANY_KIND) if self._is_new(other) or self._is_edited(other))
        pending = (self.files.build(item).release for item in self.declared_releases if self.is_pending(item))
        return [*plain, *(resource for release in pending for resource in release.resources)]

    @cached_property
    def _of_standalone_charts(self) -> list[Resource]:
        """They may be installed together, in any order."""
        charts = self.files.standalone_charts
        return [resource for item in charts for resource in item.build().release.resources] if charts[1:] else []

    def _is_applied(self, kustomization: Resource) -> bool:
        sources = named_by(source, self.files) if (source := source_of(kustomization)) else []
        return not (self._is_new(kustomization) or any(map(self._is_edited, (kustomization, *sources))))

    def _is_new(self, resource: Resource) -> bool:
        namesakes = self.snapshot.list(resource.kind, resource.name)
        return not any(not resource.namespace or other.namespace in ("", resource.namespace) for other in namesakes)

    def _is_edited(self, resource: Resource) -> bool:
        """Only `--base` shows that, because a snapshot has no specs."""
        before = self.files.before()
        return before is not None and all(
            other.body != resource.body for other in before.list(resource.kind, resource.name)
        )


def _may_allow(resource: Resource, wanted: Sequence[Access], namespace: str) -> bool:
    if resource.kind == "ClusterRoleBinding":
        return text_at(resource.body, "roleRef", "name") == "cluster-admin"
    is_role = resource.kind == "Role" and bool(namespace) and resource.namespace in ("", namespace)
    rules = rules_of(resource) if is_role or resource.kind == "ClusterRole" else ()
    return any(rule.may_match(access) for rule in rules for access in wanted)
