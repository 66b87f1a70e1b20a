"""A cluster's files, laid over its snapshot: what the cluster has once the files are applied."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache, cached_property
from typing import TYPE_CHECKING, cast

from chartlint.analysis.resource_policy import is_kept
from chartlint.flux.references import HELM_GROUP, KUSTOMIZE_GROUP, is_kustomization
from chartlint.flux.variables import is_copied
from chartlint.kube.crds import CustomApi, custom_apis
from chartlint.kube.rbac.bindings import account_of
from chartlint.kube.rbac.index import BINDING_KINDS, ROLE_KINDS
from chartlint.kube.rbac.rules import rules_of
from chartlint.kube.serving import is_third_party, is_unserved
from chartlint.model.access import Access, AccessDecision, UnknownReason
from chartlint.model.cluster import Answer, Scope
from chartlint.model.data import dig, text_at
from chartlint.model.location import Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, group_of
from chartlint.model.semver import parse_version
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import unknowns_in
from chartlint.snapshot.file import SnapshotFile
from chartlint.snapshot.snapshot import Snapshot
from chartlint.workspace.input import BuildResult, Found, Input, InputKind, Recheck, as_previous

if TYPE_CHECKING:
    from chartlint.workspace.cluster import FileCluster
    from chartlint.workspace.loaders.flux.release import FluxRelease

_CRD = "CustomResourceDefinition"
_CREATE_CRD = Access("create", "apiextensions.k8s.io", "customresourcedefinitions")
_FROM_OUTSIDE_THE_FILES = (UnknownReason.STRANGER, UnknownReason.UNBOUND, UnknownReason.AGGREGATION)
_PRUNE = f"{KUSTOMIZE_GROUP}/prune"


class _Fate(Enum):
    """What applying the files does to an object of the snapshot."""

    STAYS = auto()
    REPLACED = auto()  # the files have their own copy, which rules see in its place
    PRUNED = auto()
    UNKNOWN = auto()


_EXISTS = {_Fate.STAYS: Answer.YES, _Fate.REPLACED: Answer.YES, _Fate.PRUNED: Answer.NO, _Fate.UNKNOWN: Answer.UNKNOWN}


@dataclass(eq=False)
class Overlay:
    """Renders a HelmRelease only to learn about one of its objects, or before it says that an API is absent."""

    file: SnapshotFile
    files: "FileCluster"
    _fates: dict[Resource, _Fate] = field(default_factory=dict)

    @property
    def snapshot(self) -> Snapshot:
        return self.file.snapshot

    def other_apis(self, written: Set[CustomApi]) -> set[CustomApi]:
        """The APIs that the cluster serves beyond the default ones, of the kinds that the files do not define."""
        defined = {(group_of(api.api_version), api.kind) for api in written}
        return {
            api
            for api in self.snapshot.apis
            if self._knows(api.api_version) and is_unserved(api.api_version, api.kind, self.files.target.minor)
            if (group_of(api.api_version), api.kind) not in defined
        }

    def attach(self, item: Input, built: BuildResult) -> BuildResult:
        """Gives a release whose version range has moved on the deployed version as its previous revision."""
        if not (built.release.rendered and built.release.helm_release):
            return built
        wanted = cast("FluxRelease", item)
        deployed = wanted.as_deployed()
        if deployed is wanted or deployed.fingerprint() == wanted.fingerprint():
            return built
        previous = cache(lambda: as_previous(deployed.build()))

        def with_previous(release: Release) -> Release:
            available = release.available | {Requirement.PREVIOUS}
            return replace(release, available=available, previous=lambda: previous().release)

        def confirm(release: Release, found: list[Found], recheck: Recheck) -> tuple[list[Found], list[Unchecked]]:
            return built.confirm(release, found, lambda rule, other: recheck(rule, with_previous(other)))

        return replace(built, release=with_previous(built.release), previous=previous, confirm=confirm)

    def owner_of(self, resource: Resource) -> BuildResult | None:
        """Traces an object of the snapshot to its line."""
        if resource not in self.snapshot.list(resource.kind, resource.name):
            return None
        return self._as_build

    def remaining(self, kind: str) -> list[Resource]:
        """The objects that the files neither replace nor remove."""
        # Some of an account's bindings would look like all of them.
        if kind in (*BINDING_KINDS, "ServiceAccount") and not self._has_all_rbac:
            return []
        return [resource for resource in self.snapshot.list(kind) if self._fate(resource) is _Fate.STAYS]

    def exists(self, kind: str, namespace: str, name: str) -> Answer:
        """For an object that is in no plain manifest."""
        found = self.snapshot.find(kind, namespace, name)
        answer = _EXISTS[self._fate(found.resource)] if found.resource else found.exists
        may_come = answer is Answer.NO and (self._has_unseen_builds or self._may_be_copied(kind, namespace, name))
        return Answer.UNKNOWN if may_come else answer

    def serves(self, api_version: str, kind: str) -> Answer:
        answer = self.snapshot.serves(api_version, kind) if self._knows(api_version) else Answer.UNKNOWN
        if answer is Answer.YES and is_third_party(api_version):
            return Answer.UNKNOWN  # it is not among `other_apis`, so a CRD in the files replaces this one
        if answer is Answer.NO and is_third_party(api_version) and self._may_gain(group_of(api_version)):
            return Answer.UNKNOWN
        return answer

    def settled(self, user: str, decision: AccessDecision) -> AccessDecision:
        """With all of RBAC known, a ServiceAccount has no other permissions. A person's groups are still unknown."""
        if decision.condition not in _FROM_OUTSIDE_THE_FILES or not (account_of(user) and self._has_all_rbac):
            return decision
        return decision if self._has_unseen_builds or self._has_unseen_releases else replace(decision, condition=None)

    def _knows(self, api_version: str) -> bool:
        """The snapshot does not show the built-in APIs of another version of Kubernetes."""
        version = parse_version(self.snapshot.kubernetes)
        return is_third_party(api_version) or (version is not None and version.minor == self.files.target.minor)

    @cached_property
    def _as_build(self) -> BuildResult:
        def locate(pointers: Sequence[Pointer]) -> list[Trace]:
            paths = (pointer.resource.origin.prefix if isinstance(pointer, Field) else () for pointer in pointers)
            return [Trace(self.file.location(path)) for path in paths]

        return BuildResult(InputKind.NOTHING, Release(self.file.name), locate)

    def _fate(self, resource: Resource) -> _Fate:
        if resource not in self._fates:
            self._fates[resource] = self._fate_of(resource)
        return self._fates[resource]

    def _fate_of(self, resource: Resource) -> _Fate:
        if _has_copy(self.files.list(resource.kind, resource.name), resource):
            return _Fate.REPLACED
        if dig(resource.body, "metadata", "ownerReferences") or is_copied(resource):
            return _Fate.STAYS  # a controller may have copied the marks of Helm and Flux from another object
        if owner := self._helm_release_of(resource):
            return self._fate_in_release(resource, owner)
        applier = self._builds.get(_labelled(resource, KUSTOMIZE_GROUP))
        if applier and applier.is_complete and applier.declaration:
            marks = (dig(resource.body, "metadata", key, _PRUNE) for key in ("labels", "annotations"))
            if dig(applier.declaration.body, "spec", "prune") is not True or "disabled" in marks:
                return _Fate.STAYS
            # The files may have it in a build that they do not show, or under a name with a variable.
            names = [(other.namespace, other.name) for other in self.files.list(resource.kind)]
            return _Fate.PRUNED if self.files.is_closed and not unknowns_in(list(map(list, names))) else _Fate.UNKNOWN
        before = self.files.before()
        return (
            _Fate.UNKNOWN if before and _has_copy(before.list(resource.kind, resource.name), resource) else _Fate.STAYS
        )

    def _fate_in_release(self, resource: Resource, owner: "FluxRelease") -> _Fate:
        release = self.files.build(owner).release
        if not release.rendered:
            return _Fate.STAYS if self._is_deployed(owner) else _Fate.UNKNOWN
        if _has_copy([own for own in release.resources if own.name == resource.name], resource, release.namespace):
            return _Fate.REPLACED
        if is_kept(resource) or not resource.owning_release or "helm.sh/hook" in resource.annotations:
            return _Fate.STAYS
        # With the real values, or with `lookup`, the chart may still render it.
        is_certain = not (release.hidden_values or release.lookups or unknowns_in(release.values))
        return _Fate.PRUNED if is_certain else _Fate.UNKNOWN

    def _helm_release_of(self, resource: Resource) -> "FluxRelease | None":
        """Helm annotates the objects of its manifest. Flux also labels hooks and the CRDs in `crds/`."""
        return self._by_release.get(resource.owning_release) or self._by_declaration.get(
            _labelled(resource, HELM_GROUP)
        )

    def _is_deployed(self, item: "FluxRelease") -> bool:
        """Whether the cluster runs a version of its chart that the files allow."""
        stored = self.snapshot.release(item.spec.storage_namespace, item.spec.release_name)
        return bool(stored and stored.version and item.chart.allows(stored.version))

    def _may_be_copied(self, kind: str, namespace: str, name: str) -> bool:
        """Controllers copy pull secrets and certificates into each new namespace."""
        namesakes = self.snapshot.list(kind, name) if kind in ("Secret", "ConfigMap") else ()
        is_new = self.snapshot.find("Namespace", "", namespace).exists is not Answer.YES
        return any(map(is_copied, namesakes)) or (is_new and len(namesakes) > 1)

    def _may_gain(self, group: str) -> bool:
        """Whether applying the files may add an API: a chart has its CRD, or starts an operator that may create one."""
        defined = custom_apis(self.files.list(_CRD, scope=Scope.RENDERED))
        is_defined = any(group_of(api.api_version) == group for api in defined)
        return is_defined or self._has_unseen_builds or self._has_unseen_releases or self._adds_an_operator

    @cached_property
    def _adds_an_operator(self) -> bool:
        pending = (self.files.build(item).release for item in self._helm_releases if not self._is_deployed(item))
        roles = [resource for release in pending for resource in release.resources if resource.kind == "ClusterRole"]
        roles += (role for role in self.files.list("ClusterRole") if not self.snapshot.list(role.kind, role.name))
        return any(rule.may_match(_CREATE_CRD) for role in roles for rule in rules_of(role))

    @cached_property
    def _has_unseen_releases(self) -> bool:
        """Whether a chart that is not deployed yet could not be rendered."""
        pending = (item for item in self._helm_releases if not self._is_deployed(item))
        return any(not self.files.build(item).release.rendered for item in pending)

    @cached_property
    def _has_unseen_builds(self) -> bool:
        """Whether a Kustomization that is not in the cluster yet applies objects that the files do not show."""
        incomplete = (key for key, build in self._builds.items() if not build.is_complete)
        return any(self.snapshot.find("Kustomization", *key).exists is not Answer.YES for key in incomplete)

    @cached_property
    def _has_all_rbac(self) -> bool:
        return all(map(self.snapshot.has_all, (*ROLE_KINDS, *BINDING_KINDS)))

    @cached_property
    def _builds(self) -> dict[tuple[str, str], Release]:
        """What each Flux Kustomization applies, by its namespace and name."""
        builds = (self.files.build(item).release for item in self.files.manifests if self.files.uses_flux)
        return {
            (build.declaration.namespace, build.declaration.name): build
            for build in builds
            if build.declaration and is_kustomization(build.declaration)
        }

    @property
    def _helm_releases(self) -> Sequence["FluxRelease"]:
        return cast("Sequence[FluxRelease]", self.files.helm_releases)

    @cached_property
    def _by_release(self) -> dict[tuple[str, str] | None, "FluxRelease"]:
        return {(item.spec.target_namespace, item.spec.release_name): item for item in self._helm_releases}

    @cached_property
    def _by_declaration(self) -> dict[tuple[str, str], "FluxRelease"]:
        return {(item.spec.resource.namespace, item.spec.resource.name): item for item in self._helm_releases}


def _labelled(resource: Resource, group: str) -> tuple[str, str]:
    """The namespace and name of the Flux object that has labelled it."""
    namespace, name = (text_at(resource.body, "metadata", "labels", f"{group}/{key}") for key in ("namespace", "name"))
    return namespace, name


def _has_copy(namesakes: Sequence[Resource], resource: Resource, default_namespace: str = "") -> bool:
    """Charts and kustomize also write a namespace into cluster-scoped objects."""
    return any(
        not resource.namespace or (other.namespace or default_namespace) in ("", resource.namespace)
        for other in namesakes
        if (other.group, other.kind) == (resource.group, resource.kind)
    )
