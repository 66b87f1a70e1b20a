"""What Helm asks of the API server over the life of a release, whoever it is that asks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from chartlint.analysis.change import delete_policies
from chartlint.analysis.resource_policy import is_kept, survives_uninstall
from chartlint.deployers import deployer_of
from chartlint.deployers.interface import Behavior, Waiter, life_order, operation_of
from chartlint.flux import versions
from chartlint.kube import apis
from chartlint.kube.crds import CustomApi, custom_apis, plural_of
from chartlint.model.access import Access
from chartlint.model.cluster import Answer, Cluster, Scope, once_a_cluster
from chartlint.model.data import dig
from chartlint.model.pointer import ChartField, ChartLine, Field, Pointer
from chartlint.model.release import Lookup, Operation, Release, RenderOverrides
from chartlint.model.resource import Resource, ResourceClass, group_of

_CRD = "CustomResourceDefinition"
# What a wait lists in order to judge a workload.
_CHILDREN = {"Deployment": ("apps", "replicasets"), "ReplicaSet": ("", "pods")}
_LEGACY_CHILDREN = _CHILDREN | {"ReplicationController": ("", "pods")}
_STATUS_CHILDREN = _CHILDREN | {"StatefulSet": ("", "pods")}
_IN_PROGRESS = "another operation (install/upgrade/rollback) is in progress"
_BY_POLLER = "if Flux's poller reads it as Helm's watcher does"


@dataclass(frozen=True)
class RequiredPermission:
    access: Access
    step: Operation  # the first that fails without it
    purpose: str  # completes "to …"
    at: Pointer | None = None
    condition: str = ""  # when it is needed, if not always
    harm: str = ""  # if it is other than that the step fails
    outcome: str = ""  # if Helm does not pass on the refusal
    way_around: str = ""  # how to do without the right
    is_optional: bool = False  # Helm asks, logs the refusal and gets by
    is_lookup: bool = False
    is_guess: bool = False  # no CRD is at hand, so the resource is spelt by convention


def required_permissions(release: Release, cluster: Cluster, behavior: Behavior) -> list[RequiredPermission]:
    """Within a step, in the order in which Helm asks."""
    needs = list(_Needs(release, cluster, behavior).all())
    needs += _of_upgrades(release, cluster, behavior, {need.access for need in needs})
    return sorted(needs, key=lambda need: life_order(need.step))


def _of_upgrades(
    release: Release, cluster: Cluster, behavior: Behavior, known: set[Access]
) -> Iterator[RequiredPermission]:
    """Templates may keep an object or a lookup for `.Release.IsUpgrade`."""
    later = release.variant(RenderOverrides(revision=2)) if release.rendered else None
    if not later:
        return
    events = frozenset(event for event in behavior.events if not event.endswith("install"))
    covered = {replace(access, name="") for access in known}
    for need in _Needs(later, cluster, replace(behavior, events=events, creates_namespace=None)).all():
        if need.access not in known and (need.is_lookup or replace(need.access, name="") not in covered):
            at = ChartLine(need.at.resource.origin.file) if isinstance(need.at, Field) else need.at
            yield replace(need, step=max(need.step, Operation.UPGRADE, key=life_order), at=at)


def written_by(release: Release, behavior: Behavior) -> list[Resource]:
    """The objects that Helm sends at some time."""
    return [
        resource
        for resource in (release.resources if release.rendered else ())
        if resource.kind
        and resource.api_version
        and (resource.role is not ResourceClass.HOOK or behavior.events.intersection(resource.hook_events))
        and (resource.role is not ResourceClass.CRD or behavior.first_to_send_crds)
    ]


def step_of(resource: Resource, behavior: Behavior) -> Operation:
    """The first that creates it."""
    if resource.role is ResourceClass.HOOK:
        return min(map(operation_of, behavior.events.intersection(resource.hook_events)), key=life_order)
    sends_crds = behavior.first_to_send_crds if resource.role is ResourceClass.CRD else None
    return sends_crds or Operation.INSTALL


class _Endpoint(NamedTuple):
    """What requests call the objects of a kind."""

    plural: str
    namespaced: bool
    is_guess: bool = False


class _Needs:
    def __init__(self, release: Release, cluster: Cluster, behavior: Behavior) -> None:
        self._release, self._cluster, self._behavior = release, cluster, behavior
        self._verbs_to_create = ("patch", "create") if behavior.server_side else ("create",)
        self._endpoints: dict[tuple[str, str], apis.BuiltinApi | CustomApi | None] = {}
        self._written = written_by(release, behavior)
        self._ordinary = [resource for resource in self._written if resource.role is ResourceClass.ORDINARY]

    def all(self) -> Iterator[RequiredPermission]:
        yield from self._records()
        yield from self._lookups()
        skip = deployer_of(self._release).skip_crds_advice
        for crd in (other for other in self._written if other.role is ResourceClass.CRD):
            yield from (replace(need, way_around=f"apply the CRDs apart and {skip}") for need in self._crd(crd))
        for resource in self._ordinary:
            yield from self._object(resource)
        yield from (
            replace(need, way_around="apply the Namespace apart and drop createNamespace") for need in self._namespace()
        )
        for hook in (other for other in self._written if other.role is ResourceClass.HOOK):
            yield from self._hook(hook)
        if step := self._behavior.waits:
            for resource in self._ordinary:
                yield from self._wait(resource, step)
        yield from self._dropped()

    def _records(self) -> Iterator[RequiredPermission]:
        def need(verb: str, step: Operation) -> RequiredPermission:
            return RequiredPermission(
                Access(verb, "", "secrets", self._behavior.storage_namespace), step, "keep the release's records"
            )

        # A bare `helm install` overlooks a refused list.
        yield from (
            need("list", Operation.INSTALL if self._behavior.reads_history_first else Operation.UPGRADE),
            need("create", Operation.INSTALL),
        )
        yield replace(need("update", Operation.INSTALL), harm="the release stays pending-install", outcome=_IN_PROGRESS)
        yield need("get", Operation.INSTALL if self._behavior.reads_history_first else Operation.ROLLBACK)
        yield need("delete", Operation.UNINSTALL)

    def _lookups(self) -> Iterator[RequiredPermission]:
        for index, lookup in enumerate(self._release.lookups):
            access = _on(
                "get" if lookup.name else "list",
                group_of(lookup.api_version),
                lookup.plural,
                lookup.namespace,
                lookup.name,
            )
            # The render saw an empty cluster. What a real one answers to one lookup may skip the next.
            condition = "unless an earlier lookup makes the chart skip it" if index else ""
            yield RequiredPermission(
                access, Operation.INSTALL, "answer a lookup", _site_of(lookup, self._release), condition, is_lookup=True
            )

    def _crd(self, crd: Resource) -> Iterator[RequiredPermission]:
        behavior, step, purpose = self._behavior, step_of(crd, self._behavior), "install crds/"
        yield self._need("patch" if behavior.server_side else "create", crd, step, purpose)
        if behavior.replaces_crds:
            for verb in ("get",) if behavior.server_side else ("get", "update"):
                yield self._need(verb, crd, step, "replace crds/")
        if self._cluster.find(crd.kind, "", crd.name).exists is Answer.YES:
            return
        verbs = ["create"] if behavior.server_side else []
        if behavior.waiter is not Waiter.WATCHER:
            verbs.append("get")
        elif behavior.waits:
            verbs += ["list", "watch"]
        for verb in verbs:
            need = replace(self._need(verb, crd, step, purpose), condition="unless the cluster has them already")
            yield self._listing(verb, need, [crd]) if verb in ("list", "watch") else need

    def _object(self, resource: Resource) -> Iterator[RequiredPermission]:
        behavior, purpose = self._behavior, f"manage {resource}"
        yield self._need("get", resource, Operation.INSTALL, purpose)
        if behavior.server_side:
            yield self._need("patch", resource, Operation.INSTALL, purpose)
        is_there = (
            self._cluster.find(resource.kind, self._release.namespace_of(resource), resource.name).exists is Answer.YES
        )
        create = self._need("create", resource, Operation.INSTALL, purpose)
        yield replace(create, condition="unless it exists") if is_there else create
        if behavior.replaces_objects:
            yield self._need("update", resource, Operation.UPGRADE, purpose)
        if behavior.patches_objects and not behavior.server_side:
            yield self._need("patch", resource, Operation.UPGRADE, purpose)
        if not survives_uninstall(resource):
            yield replace(
                self._need("delete", resource, Operation.UNINSTALL, purpose), outcome="failed to delete release"
            )

    def _hook(self, hook: Resource) -> Iterator[RequiredPermission]:
        behavior, policies = self._behavior, delete_policies(hook)

        def need(verb: str) -> RequiredPermission:
            return self._need(verb, hook, step_of(hook, behavior), f"run the hook {hook}")

        if hook.kind != _CRD and policies & {"before-hook-creation", "hook-succeeded", "hook-failed"}:
            condition = "" if policies & {"before-hook-creation", "hook-succeeded"} else "if the hook fails"
            yield replace(need("delete"), condition=condition)
            if behavior.waiter is not Waiter.WATCHER and behavior.has("waits-for-hook-deletion"):
                yield replace(need("get"), condition=condition)
        yield from map(need, self._verbs_to_create)
        runs = hook.kind in ("Job", "Pod")
        if behavior.waiter is Waiter.POLLER:
            yield need("get")
        elif behavior.waiter is Waiter.WATCHER:
            yield self._listing("list", need("list"), [hook])
            racy = "" if runs else "unless the list answers first"
            yield replace(self._listing("watch", need("watch"), [hook]), condition=racy)
        elif runs:
            yield need("list")
            yield replace(need("watch"), is_optional=True)
        if runs and "helm.sh/hook-output-log-policy" in hook.annotations and behavior.has("prints-hook-logs"):
            namespace = self._release.namespace_of(hook)
            for access in (Access("list", "", "pods", namespace), Access("get", "", "pods/log", namespace)):
                purpose = f"print the log of the hook {hook}"
                yield RequiredPermission(
                    access, step_of(hook, behavior), purpose, Field(hook), "if its log policy applies"
                )

    def _namespace(self) -> Iterator[RequiredPermission]:
        at, name = self._behavior.creates_namespace, self._release.namespace
        if not at:
            return
        purpose = f"create the namespace {name}"
        if not self._behavior.server_side:
            yield RequiredPermission(
                Access("create", "", "namespaces"), Operation.INSTALL, f"{purpose}, even if it exists", at
            )
            return
        yield RequiredPermission(
            _on("patch", "", "namespaces", "", name), Operation.INSTALL, f"{purpose}, even if it exists", at
        )
        if self._cluster.find("Namespace", "", name).exists is not Answer.YES:
            yield RequiredPermission(
                _on("create", "", "namespaces", "", name), Operation.INSTALL, purpose, at, "unless it exists"
            )

    def _wait(self, resource: Resource, step: Operation) -> Iterator[RequiredPermission]:
        waiter, purpose = self._behavior.waiter, f"wait for {resource}"
        if waiter is Waiter.WATCHER:
            for verb in ("list", "watch"):
                yield self._listing(verb, self._need(verb, resource, step, purpose), self._ordinary)
        children = (_LEGACY_CHILDREN if waiter is Waiter.LEGACY else _STATUS_CHILDREN).get(resource.kind)
        is_paused = waiter is Waiter.LEGACY and dig(resource.body, "spec", "paused") is True
        if children and apis.is_builtin_group(resource.group) and not is_paused:
            access = Access("list", *children, self._release.namespace_of(resource))
            yield RequiredPermission(
                access, step, purpose, Field(resource), _BY_POLLER if waiter is Waiter.POLLER else ""
            )

    def _dropped(self) -> Iterator[RequiredPermission]:
        previous = self._release.previous() if self._release.rendered else None
        if not previous or not previous.rendered:
            return
        current = {self._access("get", resource) for resource in self._release.resources}
        for old in written_by(previous, self._behavior):
            if old.role is ResourceClass.ORDINARY and not is_kept(old) and self._access("get", old) not in current:
                for verb in ("get", "delete"):
                    need = self._need(verb, old, Operation.UPGRADE, f"remove {old}, which this change drops")
                    is_loud = verb == "delete" and self._behavior.server_side
                    yield need if is_loud else replace(need, harm=f"the upgrade leaves {old} behind")
                for verb in self._verbs_to_create:
                    need = self._need(verb, old, Operation.ROLLBACK, f"bring back {old}, which this change drops")
                    yield replace(need, condition="if the change is rolled back")

    def _need(self, verb: str, resource: Resource, step: Operation, purpose: str) -> RequiredPermission:
        is_guess = self._endpoint(resource).is_guess
        return RequiredPermission(self._access(verb, resource), step, purpose, Field(resource), is_guess=is_guess)

    def _access(self, verb: str, resource: Resource) -> Access:
        endpoint = self._endpoint(resource)
        namespace = self._release.namespace_of(resource) if endpoint.namespaced else ""
        name = "" if verb == "create" and not self._behavior.server_side else resource.name
        return _on(verb, resource.group, endpoint.plural, namespace, name)

    def _endpoint(self, resource: Resource) -> _Endpoint:
        key = resource.group, resource.kind
        if key not in self._endpoints:
            apis_of_kind = _apis_of(resource.kind, self._release, self._cluster)
            self._endpoints[key] = next((api for api in apis_of_kind if group_of(api.api_version) == key[0]), None)
        if api := self._endpoints[key]:
            return _Endpoint(api.plural, api.namespaced)
        namespaced = bool(resource.namespace) or not re.match("Cluster[A-Z]", resource.kind)
        return _Endpoint(plural_of(resource.kind), namespaced, is_guess=True)

    def _listing(self, verb: str, need: RequiredPermission, awaited: list[Resource]) -> RequiredPermission:
        """The watcher asks by no name, and before Helm 4.0.5 in no namespace once it waits in more than one."""
        access = replace(need.access, name="")
        is_early = not self._behavior.has("watches-each-namespace")
        if access.resource == "namespaces" or (
            is_early and len({self._access(verb, resource).namespace for resource in awaited}) > 1
        ):
            access = replace(access, namespace="")
        return replace(need, access=access)


def _apis_of(kind: str, release: Release, cluster: Cluster) -> Iterator[apis.BuiltinApi | CustomApi]:
    """The cheapest first: the last of them renders the other releases."""
    yield from apis.of_kind(kind)
    yield from (CustomApi(api.api_version, kind, api.plural) for api in versions.apis() if api.kind == kind)
    yield from (api for api in sorted(custom_apis(release.resources)) if api.kind == kind)
    yield from (api for api in _plain_apis(cluster) if api.kind == kind)
    yield from (api for api in _rendered_apis(cluster) if api.kind == kind)


@once_a_cluster
def _plain_apis(cluster: Cluster) -> list[CustomApi]:
    return sorted(custom_apis(cluster.list(_CRD)))


@once_a_cluster
def _rendered_apis(cluster: Cluster) -> list[CustomApi]:
    return sorted(custom_apis(cluster.list(_CRD, scope=Scope.RENDERED)))


def _on(verb: str, group: str, plural: str, namespace: str, name: str) -> Access:
    """A request for one Namespace by name is authorized within that namespace."""
    return Access(verb, group, plural, name if (group, plural) == ("", "namespaces") else namespace, name)


def _site_of(lookup: Lookup, release: Release) -> Pointer:
    """The call, if one of the chart's own templates, or a subchart's with output, spells it out."""
    kinds = [api.kind for api in apis.of_api_version(lookup.api_version) if api.plural == lookup.plural]
    call = re.compile(rf'\blookup\s+"{re.escape(lookup.api_version)}"\s+"{kinds[0] if kinds else ""}')
    own = (file for file in release.files if file.startswith("templates/"))
    files = dict.fromkeys([*(resource.origin.file for resource in release.resources), *own])
    lines = (
        (file, number, line) for file in files for number, line in enumerate(release.template(file).split("\n"), 1)
    )
    sites = [(lookup.name not in line, ChartLine(file, number)) for file, number, line in lines if call.search(line)]
    return min(sites, key=lambda site: site[0])[1] if sites else ChartField(("name",))
