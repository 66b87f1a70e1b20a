"""A cluster's files, laid over its snapshot: what the cluster has once the files are applied."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache, cached_property
from typing import TYPE_CHECKING, cast

from chartlint.analysis.resource_policy import is_kept
from chartlint.argocd.application import is_application
from chartlint.argocd.sync import tracked_by, tracking_names
from chartlint.deployers import deployer_of
from chartlint.flux.references import HELM_GROUP, KUSTOMIZE_GROUP, is_kustomization
from chartlint.flux.variables import is_copied
from chartlint.kube.crds import CustomApi
from chartlint.kube.rbac.bindings import account_of
from chartlint.kube.rbac.index import BINDING_KINDS, ROLE_KINDS
from chartlint.kube.serving import is_third_party, is_unserved
from chartlint.model.access import AccessDecision, UnknownReason
from chartlint.model.cluster import Answer, Scope
from chartlint.model.data import dig, map_at, text_at
from chartlint.model.location import Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource, group_of
from chartlint.model.semver import parse_version
from chartlint.model.unchecked import Unchecked
from chartlint.model.unknown import unknowns_in
from chartlint.snapshot.file import SnapshotFile
from chartlint.snapshot.snapshot import Snapshot
from chartlint.workspace.input import BuildResult, Declared, Found, Input, InputKind, Recheck, as_previous
from chartlint.workspace.side_effects import CRD, SideEffects

if TYPE_CHECKING:
    from chartlint.workspace.cluster import FileCluster
    from chartlint.workspace.loaders.declared.release import DeclaredRelease

_FROM_OUTSIDE_THE_FILES = (UnknownReason.STRANGER, UnknownReason.UNBOUND, UnknownReason.AGGREGATION)
_NOT_PRUNED_WITH = (f"{KUSTOMIZE_GROUP}/prune", f"{KUSTOMIZE_GROUP}/reconcile")
_OWNERS = {"HelmRelease": HELM_GROUP, "Kustomization": KUSTOMIZE_GROUP}  # by the group of their labels


class _Fate(Enum):
    """What applying the files does to an object of the snapshot."""

    STAYS = auto()
    REPLACED = auto()  # the files have their own copy, which rules see in its place
    PRUNED = auto()
    UNKNOWN = auto()


_EXISTS = {_Fate.STAYS: Answer.YES, _Fate.REPLACED: Answer.YES, _Fate.PRUNED: Answer.NO, _Fate.UNKNOWN: Answer.UNKNOWN}


@dataclass(eq=False)
class Overlay:
    """Renders a release only to learn about one of its objects, or before it says that something is absent."""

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
        wanted = cast("DeclaredRelease", item)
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
        may_come = answer is Answer.NO and (
            self._may_be_copied(kind, namespace, name) or self._side_effects.may_create(kind, namespace, name)
        )
        return Answer.UNKNOWN if may_come else answer

    def serves(self, api_version: str, kind: str) -> Answer:
        answer = self.snapshot.serves(api_version, kind) if self._knows(api_version) else Answer.UNKNOWN
        if answer is Answer.YES and is_third_party(api_version):
            return Answer.UNKNOWN  # it is not among `other_apis`, so a CRD in the files replaces this one
        if (
            answer is Answer.NO
            and is_third_party(api_version)
            and self._side_effects.may_add_api(group_of(api_version))
        ):
            return Answer.UNKNOWN
        return answer

    def settled(self, user: str, decision: AccessDecision) -> AccessDecision:
        """With all of RBAC known, a ServiceAccount has no other permissions. A person's groups are still unknown."""
        if decision.condition not in _FROM_OUTSIDE_THE_FILES or not (account_of(user) and self._has_all_rbac):
            return decision
        return decision if self._side_effects.may_add_anything else replace(decision, condition=None)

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
            self._fates[resource] = _Fate.STAYS  # Flux's root Kustomization is its own owner
            self._fates[resource] = self._fate_of(resource)
        return self._fates[resource]

    def _fate_of(self, resource: Resource) -> _Fate:
        if _has_copy(self.files.list(resource.kind, resource.name), resource):
            return _Fate.REPLACED
        if dig(resource.body, "metadata", "ownerReferences") or is_copied(resource):
            return _Fate.STAYS  # a controller may have copied the marks of Helm and Flux from another object
        if sources := self._by_tracking_id.get(tracked_by(resource)):
            return self._fate_in_sync(resource, [self.files.build(source).release for source in sources])
        if owner := self._helm_release_of(resource):
            return self._fate_in_release(resource, owner)
        if applier := self._builds.get(_labelled(resource, KUSTOMIZE_GROUP)):
            return self._fate_in_build(resource, applier)
        return _Fate.UNKNOWN if self._may_change(resource) else _Fate.STAYS

    def _may_change(self, resource: Resource) -> bool:
        """For an object whose owner is not in the files. The change may remove it with that owner."""
        before = self.files.before()
        if before and _has_copy(before.list(resource.kind, resource.name), resource):
            return True
        if tracked_by(resource) and any(tracked_by(resource) in tracking_names(old) for old in self._declared_before):
            return True
        owners = (self.snapshot.find(kind, *_labelled(resource, group)).resource for kind, group in _OWNERS.items())
        if any(owner and self._fate(owner) in (_Fate.PRUNED, _Fate.UNKNOWN) for owner in owners):
            return True
        # An operator may upgrade its own CRDs.
        return resource.kind == CRD and (
            self._side_effects.adds_an_operator(CRD) or self._side_effects.may_add_anything
        )

    def _fate_in_build(self, resource: Resource, applier: Release) -> _Fate:
        if not (applier.is_complete and applier.declaration):
            is_known = applier.declaration not in self._side_effects.unknown_builds and not applier.errors
            return _Fate.STAYS if is_known else _Fate.UNKNOWN
        spec = map_at(applier.declaration.body, "spec")
        marks = (
            dig(resource.body, "metadata", at, key) for at in ("labels", "annotations") for key in _NOT_PRUNED_WITH
        )
        if spec.get("prune") is not True or spec.get("suspend") is True or "disabled" in marks:
            return _Fate.STAYS
        # The files may have it in a build that they do not show, or under a name with a variable.
        names = [[other.namespace, other.name] for other in self.files.list(resource.kind)]
        return _Fate.PRUNED if self.files.is_closed and not unknowns_in(names) else _Fate.UNKNOWN

    def _fate_in_release(self, resource: Resource, owner: "DeclaredRelease") -> _Fate:
        release = self.files.build(owner).release
        if not release.rendered:
            return _Fate.UNKNOWN if self._side_effects.is_pending(owner) else _Fate.STAYS
        if _has_copy([own for own in release.resources if own.name == resource.name], resource, release.namespace):
            return _Fate.REPLACED
        is_in_manifest = resource.owning_release and "helm.sh/hook" not in resource.annotations
        if is_kept(resource) or not is_in_manifest or deployer_of(release).is_suspended:
            return _Fate.STAYS
        # With the real values, or with `lookup`, the chart may still render it.
        is_certain = not (release.hidden_values or release.lookups or unknowns_in(release.values))
        return _Fate.PRUNED if is_certain else _Fate.UNKNOWN

    def _fate_in_sync(self, resource: Resource, sources: list[Release]) -> _Fate:
        """For an object of an Application. Nothing records which revision of its sources the cluster has."""
        for release in sources:
            if _has_copy([own for own in release.resources if own.name == resource.name], resource, release.namespace):
                return _Fate.REPLACED
        deployer = deployer_of(sources[0])
        if not (read := deployer.read(resource)) or deployer.keeps(read):
            return _Fate.STAYS
        is_whole = all(release.is_complete or release.rendered for release in sources)
        is_known = not any(release.hidden_values or unknowns_in(release.values) for release in sources)
        is_certain = is_whole and is_known and not deployer.pruning_condition(read)
        if not is_certain or self._side_effects.may_add_anything:
            return _Fate.UNKNOWN
        # Another Application may take it over.
        return _Fate.UNKNOWN if self.files.list(resource.kind, resource.name, Scope.RENDERED) else _Fate.PRUNED

    def _helm_release_of(self, resource: Resource) -> "DeclaredRelease | None":
        """Helm annotates the objects of its manifest. Flux also labels hooks and the CRDs in `crds/`."""
        return self._by_release.get(resource.owning_release) or self._by_declaration.get(
            _labelled(resource, HELM_GROUP)
        )

    def _may_be_copied(self, kind: str, namespace: str, name: str) -> bool:
        """Controllers copy pull secrets and certificates into each new namespace."""
        namesakes = self.snapshot.list(kind, name) if kind in ("Secret", "ConfigMap") else ()
        is_new = self.snapshot.find("Namespace", "", namespace).exists is not Answer.YES
        return any(map(is_copied, namesakes)) or (is_new and len(namesakes) > 1)

    @cached_property
    def _side_effects(self) -> SideEffects:
        return SideEffects(self.snapshot, self.files)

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

    @cached_property
    def _by_tracking_id(self) -> dict[str, list[Input]]:
        """The sources of each Application, by the names under which its objects are tracked."""
        sources: dict[str, list[Input]] = {}
        for item in (*self.files.manifests, *self.files.declared_releases):
            if isinstance(item, Declared) and item.declaration:
                for name in tracking_names(item.declaration.resource):
                    sources.setdefault(name, []).append(item)
        return sources

    @property
    def _declared_before(self) -> Sequence[Resource]:
        return before.declarations() if (before := self.files.before()) else ()

    @cached_property
    def _by_release(self) -> dict[tuple[str, str] | None, "DeclaredRelease"]:
        by_helm = (
            item for item in self._side_effects.declared_releases if not is_application(item.declaration.resource)
        )
        return {(item.target_namespace, item.release_name): item for item in by_helm}

    @cached_property
    def _by_declaration(self) -> dict[tuple[str, str], "DeclaredRelease"]:
        return {
            (item.source_object.resource.namespace, item.source_object.resource.name): item
            for item in self._side_effects.declared_releases
        }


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
