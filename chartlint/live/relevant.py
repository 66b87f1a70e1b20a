"""Selects the cached objects that are relevant to one release. Rules would be slow on all objects of a cluster."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import SOURCE_GROUP, Reference, dependencies_of, is_helm_release, reference_at
from chartlint.kube.rbac.bindings import Binding, Key, account_user, groups_of
from chartlint.kube.rbac.index import BINDING_KINDS, rbac_objects_of
from chartlint.kube.workloads import workloads_of
from chartlint.live.informer import Informer
from chartlint.model.data import dig
from chartlint.model.release import Release
from chartlint.model.resource import Resource

# How many objects of the same name to try. Each may need a SubjectAccessReview, and one is enough for a hint.
_MAX_SAME_NAME = 8
NAMESPACE_POLICIES = ("ResourceQuota", "LimitRange")


def index_keys(resource: Resource) -> Iterator[Hashable]:
    """The keys by which `RelevantObjects` looks up a cached object."""
    if resource.kind in BINDING_KINDS:
        yield from (_binding_key(subject, resource.namespace) for subject in _binding(resource).subjects)
        return
    yield "name", resource.name
    yield "namespace", resource.namespace
    if is_helm_release(resource):
        spec = HelmRelease(resource)
        yield "release", spec.storage_namespace, spec.release_name
        if dig(spec.spec, "install", "createNamespace"):
            yield "creates", spec.target_namespace


@dataclass(frozen=True)
class RelevantObjects:
    informers: Mapping[str, Informer]
    release: Release
    is_visible: Callable[[str, str, str], bool]  # by kind, namespace and name

    def objects(self, informer: Informer) -> list[Resource]:
        kind = informer.kind.name
        if kind in BINDING_KINDS:
            return self._bindings(informer)
        if kind in ("Role", "ServiceAccount"):
            keys = self._roles() if kind == "Role" else self._accounts
            return [found for key in keys if (found := informer.get(key.namespace, key.name))]
        if kind == "HelmRelease":
            return list(dict.fromkeys([*self._related_releases(informer), *self._suggestions_for_missing(informer)]))
        if informer.kind.group == SOURCE_GROUP:
            return list(self._suggestions_for_missing(informer))
        if kind in NAMESPACE_POLICIES:
            return [found for namespace in self._namespaces for found in informer.indexed(("namespace", namespace))]
        return informer.objects()

    def named(self, informer: Informer, name: str) -> list[Resource]:
        """Objects with this name in the release's namespaces. If there are none, a few from other namespaces."""
        found = filter(None, (informer.get(namespace, name) for namespace in self._namespaces))
        visible = list(filter(self._may_show, found))
        return visible or list(filter(self._may_show, informer.indexed(("name", name), _MAX_SAME_NAME)))

    def _may_show(self, resource: Resource) -> bool:
        return self.is_visible(resource.kind, resource.namespace, resource.name)

    @cached_property
    def _namespaces(self) -> list[str]:
        names = {self.release.namespace_of(resource) for resource in self.release.resources}
        return sorted(names.union(reference.namespace for reference in self._references))

    @cached_property
    def _flux_objects(self) -> tuple[Resource, ...]:
        return () if self.release.rendered else self.release.resources

    @cached_property
    def _references(self) -> list[Reference]:
        references = []
        for resource in self._flux_objects:
            if is_helm_release(resource):
                references += [HelmRelease(resource).source, *dependencies_of(resource)]
            elif resource.kind == "HelmChart":
                references.append(reference_at(resource, "spec", "sourceRef"))
        return references

    def _suggestions_for_missing(self, informer: Informer) -> Iterator[Resource]:
        """The candidates for "did you mean"."""
        kind = informer.kind.name
        wanted = (reference for reference in self._references if reference.kind == kind)
        for namespace in sorted({ref.namespace for ref in wanted if not informer.get(ref.namespace, ref.name)}):
            if self.is_visible(kind, namespace, ""):
                yield from informer.indexed(("namespace", namespace))

    def _related_releases(self, informer: Informer) -> Iterator[Resource]:
        """Includes those that the requester may not read: two HelmReleases for one Helm release always conflict."""
        for spec in map(HelmRelease, filter(is_helm_release, self._flux_objects)):
            yield from informer.indexed(("release", spec.storage_namespace, spec.release_name))
            for namespace in (spec.target_namespace, spec.storage_namespace):
                yield from informer.indexed(("creates", namespace), 1)

    @cached_property
    def _own_bindings(self) -> list[Binding]:
        created = rbac_objects_of(self.release)
        return [Binding(resource, key.namespace) for key, resource in created if key.kind in BINDING_KINDS]

    @cached_property
    def _accounts(self) -> list[Key]:
        keys = {workload.account for workload in workloads_of(self.release)}
        keys |= {key._replace(name="default") for key in keys}
        keys |= {key for binding in self._own_bindings for key in binding.subjects if key.kind == "ServiceAccount"}
        return [key for key in sorted(keys) if self.is_visible(*key)]

    def _bindings(self, informer: Informer) -> list[Resource]:
        keys: list[Hashable] = []
        for account in self._accounts:
            user = account_user(account.namespace, account.name)
            subjects = (account, Key("User", "", user), *(Key("Group", "", group) for group in groups_of(user)))
            keys += (_binding_key(subject, scope) for subject in subjects for scope in ("", account.namespace))
        return list(dict.fromkeys(binding for key in dict.fromkeys(keys) for binding in informer.indexed(key)))

    def _roles(self) -> list[Key]:
        bindings = (*self._own_bindings, *map(_binding, self._bindings(self.informers["RoleBinding"])))
        roles = {binding.role for binding in bindings if binding.role.kind == "Role"}
        return [role for role in sorted(roles) if self.is_visible(*role)]


def _binding(resource: Resource) -> Binding:
    return Binding(resource, resource.namespace)


def _binding_key(subject: Key, namespace: str) -> Hashable:
    """A group is indexed by namespace, because every namespace may bind `system:authenticated`."""
    return subject, namespace if subject.kind == "Group" else ""
