"""The requests that a deployer sends to the API server over the life of a release."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from chartlint.analysis.change import delete_policies
from chartlint.analysis.pruning import pruned_from
from chartlint.analysis.resource_policy import is_kept, survives_uninstall
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import Behavior, Waiter, life_order, operation_of
from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.kube.crds import CustomApi, custom_apis, plural_of
from chartlint.model.access import Access
from chartlint.model.cluster import Answer, Cluster, Scope, once_a_cluster
from chartlint.model.data import dig, map_at
from chartlint.model.pointer import ChartField, ChartLine, Field, Pointer
from chartlint.model.release import Lookup, Operation, Release, RenderOverrides
from chartlint.model.resource import Resource, ResourceClass, group_of
from chartlint.model.unknown import unknowns_in
from chartlint.template.syntax import parse

_CRD = "CustomResourceDefinition"
_APPLIED_FIRST = (_CRD, "Namespace")  # Flux waits for these before it applies the rest
# What Helm lists to check whether a workload is ready.
_CHILDREN = {"Deployment": ("apps", "replicasets"), "ReplicaSet": ("", "pods")}
_LEGACY_CHILDREN = _CHILDREN | {"ReplicationController": ("", "pods")}
_STATUS_CHILDREN = _CHILDREN | {"StatefulSet": ("", "pods")}
_IN_PROGRESS = "another operation (install/upgrade/rollback) is in progress"


@dataclass(frozen=True)
class RequiredPermission:
    access: Access
    step: Operation  # the first operation that fails without it
    purpose: str  # completes "to …"
    at: Pointer | None = None
    condition: str = ""  # when it is needed, if not always
    harm: str = ""  # what happens without it, if the operation does not simply fail
    outcome: str = ""  # Helm's error, if Helm does not pass on the API server's
    workaround: str = ""  # how to avoid the need for it
    is_optional: bool = False  # Helm logs the rejection and continues
    is_lookup: bool = False
    is_guess: bool = False  # no CRD is available, so the plural and the scope follow the conventions


def required_permissions(release: Release, cluster: Cluster, behavior: Behavior) -> list[RequiredPermission]:
    """Sorted by operation, and then in the order of Helm's requests."""
    needs = list(_Requests(release, cluster, behavior).all())
    known = {need.access for need in needs}
    known_unnamed = {replace(access, name="") for access in known}
    # A template may render an object or call `lookup` only if `.Release.IsUpgrade`.
    if release.rendered and (upgrade := release.variant(RenderOverrides(revision=2))):
        events = frozenset(event for event in behavior.events if not event.endswith("install"))
        for need in _Requests(upgrade, cluster, replace(behavior, events=events, creates_namespace=None)).all():
            if need.access not in known and (need.is_lookup or replace(need.access, name="") not in known_unnamed):
                at = ChartLine(need.at.resource.origin.file) if isinstance(need.at, Field) else need.at
                needs.append(replace(need, step=max(need.step, Operation.UPGRADE, key=life_order), at=at))
    return sorted(needs, key=lambda need: life_order(need.step))


def written_by(release: Release, behavior: Behavior) -> list[Resource]:
    """The objects that Helm sends in any operation."""
    return [
        resource
        for resource in release.resources
        if ((release.rendered or not behavior.helm) and resource.kind and resource.api_version)
        and (resource.role is not ResourceClass.HOOK or behavior.events.intersection(resource.hook_events))
        and (resource.role is not ResourceClass.CRD or behavior.first_to_send_crds)
        and not deployer_of(release).skips(resource)
    ]


def step_of(resource: Resource, behavior: Behavior) -> Operation:
    """The first operation that creates the object."""
    if resource.role is ResourceClass.HOOK:
        return min(map(operation_of, behavior.events.intersection(resource.hook_events)), key=life_order)
    sends_crds = behavior.first_to_send_crds if resource.role is ResourceClass.CRD else None
    return sends_crds or Operation.INSTALL


class _Requests:
    def __init__(self, release: Release, cluster: Cluster, behavior: Behavior) -> None:
        self._release, self._cluster, self._behavior = release, cluster, behavior
        self._verbs_to_create = ("patch", "create") if behavior.server_side else ("create",)
        self._api_of = cache(partial(_api_of, release, cluster))
        self._written = written_by(release, behavior)
        self._ordinary = [resource for resource in self._written if resource.role is ResourceClass.ORDINARY]

    def all(self) -> Iterator[RequiredPermission]:
        if not self._behavior.helm:
            yield from self._without_helm()
            return
        yield from self._records()
        yield from self._lookups()
        workaround = f"apply the CRDs separately and {deployer_of(self._release).skip_crds_advice}"
        for crd in (resource for resource in self._written if resource.role is ResourceClass.CRD):
            yield from (replace(need, workaround=workaround) for need in self._crd(crd))
        for resource in self._ordinary:
            yield from self._object(resource)
        yield from self._namespace()
        for hook in (resource for resource in self._written if resource.role is ResourceClass.HOOK):
            yield from self._hook(hook)
        if step := self._behavior.waits:
            for resource in self._ordinary:
                yield from self._wait(resource, step)
        yield from self._dropped()

    def _without_helm(self) -> Iterator[RequiredPermission]:
        """Server-side apply of each object, as kustomize-controller does it."""
        deployer, behavior = deployer_of(self._release), self._behavior
        for resource in self._ordinary:
            need = partial(self._need, resource=resource, step=Operation.INSTALL, purpose=f"manage {resource}")
            yield need("patch")
            yield replace(need("create"), condition="" if self._is_new(resource) else "unless it exists")
            # If it may not read an object, it applies that anyway. It must read what it waits for.
            yield replace(need("get"), is_optional=not (behavior.waits or resource.kind in _APPLIED_FIRST))
            if behavior.prunes or deployer.recreates(resource):
                yield replace(need("delete"), is_optional=True)
            if behavior.waits:
                yield from self._wait(resource, Operation.INSTALL)
        for at in behavior.awaited:
            entry = map_at(at.resource.body, *at.path)
            awaited = Resource(entry | {"metadata": entry}, at.resource.origin)
            if awaited.kind and awaited.namespace and not unknowns_in(entry):
                needs = [self._need("get", awaited, Operation.INSTALL, f"wait for {awaited}")]
                yield from (replace(need, at=at) for need in (*needs, *self._wait(awaited, Operation.INSTALL)))
        for pruned in pruned_from(self._release, self._cluster):
            for verb in () if pruned.heir or pruned.conditions else ("get", "delete"):
                need_to_prune = self._need(verb, pruned.old, Operation.UPGRADE, f"remove {pruned.old}")
                yield replace(need_to_prune, harm=f"{pruned.old} is not pruned")

    def _is_new(self, resource: Resource) -> bool:
        before = self._cluster.before()
        return before is not None and not before.list(resource.kind, resource.name)

    def _records(self) -> Iterator[RequiredPermission]:
        def need(verb: str, step: Operation) -> RequiredPermission:
            access = Access(verb, "", "secrets", deployer_of(self._release).storage_namespace)
            return RequiredPermission(access, step, "keep the release's records")

        # A plain `helm install` continues if it may not list them.
        yield need("list", Operation.INSTALL if self._behavior.reads_history_first else Operation.UPGRADE)
        yield need("create", Operation.INSTALL)
        yield replace(need("update", Operation.INSTALL), harm="the release stays pending-install", outcome=_IN_PROGRESS)
        yield need("get", Operation.INSTALL if self._behavior.reads_history_first else Operation.ROLLBACK)
        yield need("delete", Operation.UNINSTALL)

    def _lookups(self) -> Iterator[RequiredPermission]:
        for index, lookup in enumerate(self._release.lookups):
            verb, at = "get" if lookup.name else "list", _site_of(lookup, self._release)
            access = _request(verb, group_of(lookup.api_version), lookup.plural, lookup.namespace, lookup.name)
            # The chart was rendered against an empty cluster. With a real answer to one lookup, it may skip the next.
            condition = "unless an earlier lookup makes the chart skip it" if index else ""
            yield RequiredPermission(access, Operation.INSTALL, "run a lookup", at, condition, is_lookup=True)

    def _crd(self, crd: Resource) -> Iterator[RequiredPermission]:
        behavior, step, purpose = self._behavior, step_of(crd, self._behavior), "install crds/"
        yield self._need("patch" if behavior.server_side else "create", crd, step, purpose)
        if behavior.replaces_crds:
            for verb in ("get",) if behavior.server_side else ("get", "update"):
                yield self._need(verb, crd, step, "replace crds/")
        if self._exists(crd.kind, "", crd.name):
            return
        verbs = ["create"] if behavior.server_side else []
        if behavior.waiter is not Waiter.WATCHER:
            verbs.append("get")
        elif behavior.waits:
            verbs += ["list", "watch"]
        for verb in verbs:
            need = replace(self._need(verb, crd, step, purpose), condition="unless the cluster has the CRDs already")
            yield self._by_watcher(need, [crd]) if verb in ("list", "watch") else need

    def _object(self, resource: Resource) -> Iterator[RequiredPermission]:
        behavior, need = self._behavior, partial(self._need, resource=resource, purpose=f"manage {resource}")
        yield need("get", step=Operation.INSTALL)
        if behavior.server_side:
            yield need("patch", step=Operation.INSTALL)
        exists = self._exists(resource.kind, self._release.namespace_of(resource), resource.name)
        yield replace(need("create", step=Operation.INSTALL), condition="unless it exists" if exists else "")
        if behavior.replaces_objects:
            yield need("update", step=Operation.UPGRADE)
        if behavior.patches_objects and not behavior.server_side:
            yield need("patch", step=Operation.UPGRADE)
        if not survives_uninstall(resource):
            yield replace(need("delete", step=Operation.UNINSTALL), outcome="failed to delete release")

    def _hook(self, hook: Resource) -> Iterator[RequiredPermission]:
        behavior, policies, step = self._behavior, delete_policies(hook), step_of(hook, self._behavior)
        need = partial(self._need, resource=hook, step=step, purpose=f"run the hook {hook}")
        if hook.kind != _CRD and policies & {"before-hook-creation", "hook-succeeded", "hook-failed"}:
            condition = "" if policies & {"before-hook-creation", "hook-succeeded"} else "if the hook fails"
            yield replace(need("delete"), condition=condition)
            if behavior.waiter is not Waiter.WATCHER and behavior.has("waits-for-hook-deletion"):
                yield replace(need("get"), condition=condition)
        yield from map(need, self._verbs_to_create)
        runs_pods = hook.kind in ("Job", "Pod")
        if behavior.waiter is Waiter.POLLER:
            yield need("get")
        elif behavior.waiter is Waiter.WATCHER:
            yield self._by_watcher(need("list"), [hook])
            condition = "" if runs_pods else "unless Helm's list request is answered first"
            yield replace(self._by_watcher(need("watch"), [hook]), condition=condition)
        elif runs_pods:
            yield need("list")
            yield replace(need("watch"), is_optional=True)
        if runs_pods and "helm.sh/hook-output-log-policy" in hook.annotations and behavior.has("prints-hook-logs"):
            namespace, purpose = self._release.namespace_of(hook), f"print the log of the hook {hook}"
            for access in (Access("list", "", "pods", namespace), Access("get", "", "pods/log", namespace)):
                yield RequiredPermission(access, step, purpose, Field(hook), "if the hook's log policy applies")

    def _namespace(self) -> Iterator[RequiredPermission]:
        at, name = self._behavior.creates_namespace, self._release.namespace
        if not at:
            return
        purpose, workaround = f"create the namespace {name}", "apply the Namespace separately and drop createNamespace"
        need = partial(RequiredPermission, step=Operation.INSTALL, at=at, workaround=workaround)
        create, patch = (_request(verb, "", "namespaces", "", name) for verb in ("create", "patch"))
        first = patch if self._behavior.server_side else Access("create", "", "namespaces")
        yield need(first, purpose=f"{purpose}, even if it exists")
        if self._behavior.server_side and not self._exists("Namespace", "", name):
            yield need(create, purpose=purpose, condition="unless it exists")

    def _wait(self, resource: Resource, step: Operation) -> Iterator[RequiredPermission]:
        waiter, purpose = self._behavior.waiter, f"wait for {resource}"
        if waiter is Waiter.WATCHER:
            for verb in ("list", "watch"):
                yield self._by_watcher(self._need(verb, resource, step, purpose), self._ordinary)
        children = (_LEGACY_CHILDREN if waiter is Waiter.LEGACY else _STATUS_CHILDREN).get(resource.kind)
        is_paused = waiter is Waiter.LEGACY and dig(resource.body, "spec", "paused") is True
        if children and apis.is_builtin_group(resource.group) and not is_paused:
            access = Access("list", *children, self._release.namespace_of(resource))
            is_unsure = waiter is Waiter.POLLER and self._behavior.helm
            condition = "if Flux waits for it in the same way as Helm 4" if is_unsure else ""
            yield RequiredPermission(access, step, purpose, Field(resource), condition)

    def _dropped(self) -> Iterator[RequiredPermission]:
        previous = self._release.previous() if self._release.rendered else None
        if not previous or not previous.rendered:
            return
        current = {self._access("get", resource) for resource in self._release.resources}
        for old in written_by(previous, self._behavior):
            if old.role is ResourceClass.ORDINARY and not is_kept(old) and self._access("get", old) not in current:
                for verb in ("get", "delete"):
                    need = self._need(verb, old, Operation.UPGRADE, f"remove {old}, which this change drops")
                    fails = verb == "delete" and self._behavior.server_side
                    yield need if fails else replace(need, harm=f"the upgrade leaves {old} behind")
                for verb in self._verbs_to_create:
                    need = self._need(verb, old, Operation.ROLLBACK, f"restore {old}, which this change drops")
                    yield replace(need, condition="if the change is rolled back")

    def _exists(self, kind: str, namespace: str, name: str) -> bool:
        return self._cluster.find(kind, namespace, name).exists is Answer.YES

    def _need(self, verb: str, resource: Resource, step: Operation, purpose: str) -> RequiredPermission:
        is_guess = not self._api_of(resource.group, resource.kind)
        return RequiredPermission(self._access(verb, resource), step, purpose, Field(resource), is_guess=is_guess)

    def _access(self, verb: str, resource: Resource) -> Access:
        api = self._api_of(resource.group, resource.kind)
        is_namespaced = api.namespaced if api else resource.namespace or not re.match("Cluster[A-Z]", resource.kind)
        namespace = self._release.namespace_of(resource) if is_namespaced else ""
        name = "" if verb == "create" and not self._behavior.server_side else resource.name
        return _request(verb, resource.group, api.plural if api else plural_of(resource.kind), namespace, name)

    def _by_watcher(self, need: RequiredPermission, awaited: list[Resource]) -> RequiredPermission:
        """Helm 4's watcher names no object. Before 4.0.5, it waits in several namespaces by asking at cluster scope."""
        access = replace(need.access, name="")
        is_early = not self._behavior.has("watches-each-namespace")
        is_spread = is_early and len({self._access(access.verb, resource).namespace for resource in awaited}) > 1
        if is_spread or access.resource == "namespaces":
            access = replace(access, namespace="")
        return replace(need, access=access)


def _api_of(release: Release, cluster: Cluster, group: str, kind: str) -> apis.BuiltinApi | CustomApi | None:
    def candidates() -> Iterator[apis.BuiltinApi | CustomApi]:
        """The cheapest source comes first. The last one renders the other releases."""
        yield from apis.of_kind(kind)
        yield from (CustomApi(api.api_version, api.kind, api.plural) for api in versions.apis())
        yield from sorted(custom_apis(release.resources))
        yield from _plain_apis(cluster)
        yield from _rendered_apis(cluster)

    return next((api for api in candidates() if api.kind == kind and group_of(api.api_version) == group), None)


@once_a_cluster
def _plain_apis(cluster: Cluster) -> list[CustomApi]:
    return sorted(custom_apis(cluster.list(_CRD, scope=Scope.GIVEN)))


@once_a_cluster
def _rendered_apis(cluster: Cluster) -> list[CustomApi]:
    return sorted(custom_apis(cluster.list(_CRD, scope=Scope.RENDERED)))


def _request(verb: str, group: str, plural: str, namespace: str, name: str) -> Access:
    """A request for one Namespace by name is authorized within that namespace."""
    return Access(verb, group, plural, name if (group, plural) == ("", "namespaces") else namespace, name)


def _site_of(lookup: Lookup, release: Release) -> Pointer:
    """The line of a call that names the API and the kind. Of a subchart, only templates with output are read."""
    kinds = [api.kind for api in apis.of_api_version(lookup.api_version) if api.plural == lookup.plural]
    own = (file for file in release.files if file.startswith("templates/"))
    files = dict.fromkeys([*(resource.origin.file for resource in release.resources), *own])
    actions = (action for file in files for action in parse(release.template(file), file).actions)
    literals = {lookup.api_version, *kinds[:1]}
    calls = [action for action in actions if action.calls("lookup") and literals.issubset(action.strings)]
    if not (call := min(calls, key=lambda action: lookup.name not in action.code, default=None)):
        return ChartField(("name",))
    return ChartLine(call.template.name, call.template.text.count("\n", 0, call.start) + 1)
