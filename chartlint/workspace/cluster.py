"""A cluster as a repository's files describe it. Only a snapshot shows what else the real cluster has."""

import os
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from chartlint.flux import versions
from chartlint.kube.crds import CustomApi, custom_apis
from chartlint.kube.rbac.authorizer import Authorizer
from chartlint.kube.rbac.index import other_releases_index, plain_objects_index
from chartlint.kube.serving import served_by_default
from chartlint.model.access import Access, AccessDecision
from chartlint.model.cluster import ANY_KIND, Answer, Cluster, LookupResult, Scope
from chartlint.model.facts import NO_EXTRA_FACTS, ExtraFacts
from chartlint.model.release import Release
from chartlint.model.resource import Resource, group_of
from chartlint.model.target import Target
from chartlint.snapshot.file import read
from chartlint.workspace.input import BuildResult, Declared, History, Input, Manifests

if TYPE_CHECKING:
    from chartlint.workspace.overlay import Overlay

_Index = dict[str | None, list[Resource]]  # the objects of one kind by name, and all of them under None


@dataclass(eq=False)
class FileCluster:
    """Builds its objects on demand, so that a run on one chart stays fast in a large repository."""

    is_live = False

    target: Target
    name: str = ""
    manifests: Sequence[Manifests] = ()
    unlisted: Sequence[Manifests] = ()
    declared_releases: Sequence[Input] = ()  # the charts that its deployers install
    standalone_charts: Sequence[Input] = ()  # those of the run, if it has a snapshot
    is_closed: bool = False
    has_entry_point: bool = False
    is_destination: bool = False  # Applications name it, or a helmfile deploys to it
    uses_flux: bool = False
    apis: frozenset[CustomApi] = frozenset()  # the custom APIs that the config declares
    facts: ExtraFacts = NO_EXTRA_FACTS
    directories: tuple[str, ...] = ()  # the paths by which the config can refer to this cluster
    history: History | None = None
    applied_by: Mapping[Resource, Resource] = field(default_factory=dict)  # each object's Kustomization or Application
    _indexes: dict[tuple[str, Scope], _Index] = field(default_factory=dict)
    _built: dict[int, BuildResult] = field(default_factory=dict)
    _last_policy: tuple[str, Authorizer] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the caches for a spawned worker: they hold functions, and their keys are memory addresses."""
        given = {key.name: getattr(self, key.name) for key in fields(self) if not key.name.startswith("_")}
        return vars(FileCluster(**given))

    @property
    def source(self) -> str:
        return "the cluster" if self.target.snapshot else "the repository"

    @cached_property
    def custom(self) -> frozenset[CustomApi]:
        """The custom APIs. Flux's own APIs come from the target's Flux version, not from the CRDs in the files."""
        written, flux = custom_apis(self.list("CustomResourceDefinition")) | self.apis, self.target.flux
        written |= self._overlay.other_apis(written) if self._overlay else set()
        if not flux:
            return written
        own = (CustomApi(api.api_version, api.kind, api.plural) for api in versions.apis() if api.is_served(flux.minor))
        return frozenset([*own, *(api for api in written if not versions.is_flux_group(group_of(api.api_version)))])

    def serves(self, api_version: str, kind: str = "") -> Answer:
        if any(api.api_version == api_version and kind in ("", api.kind) for api in self.custom):
            return Answer.YES
        flux = self.target.flux
        if flux and flux.minor <= versions.newest_minor() and versions.is_flux_group(group_of(api_version)):
            return Answer.NO
        if self._overlay and (answer := self._overlay.serves(api_version, kind)) is not Answer.UNKNOWN:
            return answer
        return served_by_default(api_version, kind, self.target.minor)

    def find(self, kind: str, namespace: str, name: str) -> LookupResult:
        for resource in self.list(kind, name):
            if resource.namespace in ("", namespace):
                return LookupResult(Answer.YES, resource)
        return LookupResult(self._overlay.exists(kind, namespace, name) if self._overlay else Answer.UNKNOWN)

    def current(self, kind: str, namespace: str, name: str) -> LookupResult:
        return self._overlay.snapshot.find(kind, namespace, name) if self._overlay else LookupResult(Answer.UNKNOWN)

    def list(self, kind: str, name: str | None = None, scope: Scope = Scope.PLAIN) -> Sequence[Resource]:
        if (kind, scope) not in self._indexes:
            index: _Index = {}
            for resource in self._of_kind(kind, scope):
                index.setdefault(None, []).append(resource)
                index.setdefault(resource.name, []).append(resource)
            self._indexes[kind, scope] = index
        return self._indexes[kind, scope].get(name, ())

    def release_of(self, resource: Resource) -> Release | None:
        return self._rendered_by.get(resource)

    def allows(self, user: str, access: Access, release: Release) -> AccessDecision:
        decision = self._decision(user, access, release)
        return self._overlay.settled(user, decision) if self._overlay else decision

    def _decision(self, user: str, access: Access, release: Release) -> AccessDecision:
        # RBAC only adds permissions. If the plain manifests allow the access, no other release has to be rendered.
        if (decision := self._plain_policy.allows(user, access)).allowed or not self.declared_releases:
            return decision
        if not self._last_policy or self._last_policy[0] != release.label:  # releases are checked one at a time
            layers = [plain_objects_index(self), other_releases_index(self, release)]
            self._last_policy = (release.label, Authorizer(layers, self.target.minor))
        return self._last_policy[1].allows(user, access)

    def before(self) -> Cluster | None:
        return self.history.before(self) if self.history else None

    def declaration_of(self, resource: Resource) -> Resource | None:
        return self.applied_by.get(resource)

    def declarations(self) -> Sequence[Resource]:
        return self._declarations

    def releases(self) -> Sequence[Release]:
        return self._releases

    def compare_with(self, history: History) -> None:
        """Drops the builds that were made without their previous revision. Their objects stay the same."""
        self.history = history
        self._built = {key: built for key, built in self._built.items() if not built.release.declaration}

    def build(self, item: Input) -> BuildResult:
        """Builds each of the cluster's own inputs only once, so that rules can compare objects by identity."""
        return self._once(item) if id(item) in self._members else self._with_history(item)

    def owner_of(self, resource: Resource) -> BuildResult | None:
        if self._overlay and (recorded := self._overlay.owner_of(resource)):
            return recorded
        owner = next((built for built in self._built.values() if resource in built.release.resources), None)
        return owner or (self.history.owner_of(resource) if self.history else None)

    def _of_kind(self, kind: str, scope: Scope) -> Iterator[Resource]:
        for own_scope, inputs in ((Scope.PLAIN, self.manifests), (Scope.UNLISTED, self.unlisted)):
            for manifests in inputs if own_scope in scope else ():
                if manifests.may_hold(kind):
                    resources = self._once(manifests).release.resources
                    yield from (resource for resource in resources if kind in (ANY_KIND, resource.kind))
        if Scope.EXISTING in scope and self._overlay:
            yield from self._overlay.remaining(kind)
        if Scope.RENDERED in scope:
            yield from (resource for resource in self._rendered_by if kind in (ANY_KIND, resource.kind))

    def _once(self, item: Input) -> BuildResult:
        if id(item) not in self._built:
            self._built[id(item)] = self._with_history(item)
        return self._built[id(item)]

    def _with_history(self, item: Input) -> BuildResult:
        if self.history:
            return self.history.attach(item, item.build())
        return self._overlay.attach(item, item.build()) if self._overlay else item.build()

    @cached_property
    def _overlay(self) -> "Overlay | None":
        if not self.target.snapshot:
            return None
        from chartlint.workspace.overlay import Overlay  # imported late, for a faster start

        return Overlay(read(*self.target.snapshot), self)

    @cached_property
    def _declarations(self) -> Sequence[Resource]:
        inputs = (item for item in (*self.manifests, *self.declared_releases) if isinstance(item, Declared))
        return list(dict.fromkeys(item.declaration.resource for item in inputs if item.declaration))

    @cached_property
    def _releases(self) -> Sequence[Release]:
        """Each worker renders in a different order, so that it finds the other workers' renders in the cache."""
        for item in random.Random(os.getpid()).sample(self.declared_releases, len(self.declared_releases)):
            self._once(item)
        return [self._once(item).release for item in self.declared_releases]

    @cached_property
    def _rendered_by(self) -> dict[Resource, Release]:
        return {resource: release for release in self._releases for resource in release.resources}

    @cached_property
    def _plain_policy(self) -> Authorizer:
        return Authorizer([plain_objects_index(self)], self.target.minor)

    @cached_property
    def _members(self) -> set[int]:
        return set(map(id, (*self.manifests, *self.declared_releases)))


class Task(NamedTuple):
    cluster: FileCluster
    input: Input
    condition: str = ""  # why the input may not be deployed as it is; if set, no finding in it is an error


@dataclass
class ClusterSet:
    """The clusters of one repository, and the tasks that a run has to check in them."""

    clusters: list[FileCluster] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    installed: set[str] = field(default_factory=set)  # the charts that a deployer installs
    read: set[str] = field(default_factory=set)  # a deployer's own files, which are not manifests
    installer: str = ""  # the kind of object that installs charts here, if the files show all that is deployed
