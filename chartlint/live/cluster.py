"""The `Cluster` that rules see, backed by an API server."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import Reference, is_helm_release
from chartlint.kube.policy.admission_policies import BINDING, POLICY
from chartlint.kube.rbac.bindings import account_of
from chartlint.kube.serving import is_third_party, served_by_default
from chartlint.live.informer import Informer, InformerState
from chartlint.live.inventory import CRD_VERSION, RBAC_GROUP
from chartlint.live.named import named_objects
from chartlint.live.relevant import NAMESPACE_POLICIES, RelevantObjects
from chartlint.live.session import Session
from chartlint.model.access import Access, AccessDecision, UnknownReason
from chartlint.model.cluster import Answer, LookupResult, Scope
from chartlint.model.facts import ExtraFacts
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.target import Target
from chartlint.workspace.input import BuildResult, Input

CRD = "CustomResourceDefinition"
# Kinds whose absence decides a finding, so the absence is confirmed with a request.
_LOOKED_UP = {"ServiceAccount": "v1", "Namespace": "v1", CRD: CRD_VERSION}
_LOOKED_UP |= dict.fromkeys(("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"), f"{RBAC_GROUP}/v1")
# Kinds that any requester may learn about. They belong to no tenant, and the API server's own errors name them.
_CLUSTER_WIDE = (
    *(CRD, "ClusterRole", "ClusterRoleBinding", "StorageClass"),
    *("MutatingWebhookConfiguration", POLICY, BINDING),
)


@dataclass(frozen=True, eq=False)
class LiveCluster:
    """The cluster as one release sees it.

    It has only the objects that are relevant to the release. Outside the release's namespace, it has only what the
    requester may read. Rules call it for nearly every object, so its methods also check the review's deadline.
    """

    source = "the cluster"
    is_live = True
    name = ""
    is_closed = False
    has_entry_point = True
    history = None

    session: Session
    versions: Target
    subject: Release
    is_settled: bool = False  # True if no install that may still add APIs is in progress
    assumed_permissions: frozenset[Access] = frozenset()  # treated as granted, without a SubjectAccessReview

    @property
    def target(self) -> Target:
        self.session.check_deadline()
        return self.versions

    @property
    def facts(self) -> ExtraFacts:
        return self.session.inventory.facts

    def serves(self, api_version: str, kind: str = "") -> Answer:
        is_custom, minor = is_third_party(api_version), self.target.minor
        if not is_custom and minor != self.session.inventory.target.minor:
            return served_by_default(api_version, kind, minor)
        endpoint = self.session.endpoint(api_version, kind)
        if not isinstance(endpoint, Answer):
            return Answer.YES
        if is_custom:
            return endpoint if self.is_settled else Answer.UNKNOWN
        if endpoint is Answer.UNKNOWN and served_by_default(api_version, kind, minor) is Answer.YES:
            return Answer.YES
        return endpoint

    def find(self, kind: str, namespace: str, name: str) -> LookupResult:
        self.session.check_deadline()
        namespace = "" if kind in (*_CLUSTER_WIDE, "Namespace") else namespace
        informer = self.session.inventory.informers.get(kind)
        is_watched = informer is not None and informer.is_complete
        is_looked_up = kind in _LOOKED_UP or Reference(kind, namespace, name) in self._values_sources
        if not (is_watched or is_looked_up):
            if (kind, namespace, name) in self._deployed:
                return LookupResult(Answer.YES)
            if (kind, name) in self._own or not (api_version := self._named.get((kind, name))):
                return LookupResult(Answer.UNKNOWN)
            return self.session.find_for_requester(api_version, kind, namespace, name)
        is_own = (kind, name) in self._own
        if not _is_visible(self.session, kind, namespace, name):
            # An installer that may not read its own object fails, whether or not that exists.
            if not is_own:
                self.session.hidden_lookups += 1
            return LookupResult(Answer.UNKNOWN)
        if informer and is_watched and (resource := informer.get(namespace, name)):
            return LookupResult(Answer.YES, resource)
        # A request for every object of a release would take too long.
        if is_watched and (is_own or not is_looked_up):
            return LookupResult(Answer.NO)
        return self.session.find(_LOOKED_UP.get(kind, "v1"), kind, namespace, name)

    def current(self, kind: str, namespace: str, name: str) -> LookupResult:
        """Unknown, because the webhook compares a finding with the live object only if the requester may read it."""
        return LookupResult(Answer.UNKNOWN)

    def allows(self, user: str, access: Access, release: Release) -> AccessDecision:
        self.session.check_deadline()
        account = account_of(user)
        if account and user != self.session.user and not _is_visible(self.session, "ServiceAccount", *account):
            self.session.hidden_lookups += 1
            return AccessDecision(False, UnknownReason.STRANGER)
        allowed = access in self.assumed_permissions or self.session.may(user, access)
        return AccessDecision(False, UnknownReason.STRANGER) if allowed is None else AccessDecision(allowed)

    def before(self) -> None:
        return None

    def list(self, kind: str, name: str | None = None, scope: Scope = Scope.PLAIN) -> Sequence[Resource]:
        self.session.check_deadline()
        if Scope.PLAIN not in scope:
            return ()
        if informer := self._informer(kind):
            relevant = self._relevant.objects(informer) if name is None else self._relevant.named(informer, name)
            return self._without_own_objects(self._readable(relevant) if kind in NAMESPACE_POLICIES else relevant)
        if kind == CRD:
            names = self._crd_names if name is None else [name]
            return tuple(filter(None, (self.session.find(CRD_VERSION, CRD, "", crd).resource for crd in names)))
        sources = (source for source in self._values_sources if source.kind == kind)
        found = (self.session.find("v1", kind, source.namespace, source.name).resource for source in sources)
        return [resource for resource in found if resource and name in (None, resource.name)]

    def release_of(self, resource: Resource) -> None:
        return None

    def declaration_of(self, resource: Resource) -> None:
        return None

    def declarations(self) -> Sequence[Resource]:
        return ()

    def releases(self) -> Sequence[Release]:
        """Empty, because `list` already has the objects of other releases."""
        return ()

    def build(self, item: Input) -> BuildResult:
        return item.build()

    def owner_of(self, resource: Resource) -> None:
        return None

    @cached_property
    def _relevant(self) -> RelevantObjects:
        return RelevantObjects(self.session.inventory.informers, self.subject, partial(_is_visible, self.session))

    @cached_property
    def _named(self) -> dict[tuple[str, str], str]:
        return named_objects(self.subject, self.session.inventory)

    @cached_property
    def _own(self) -> set[tuple[str, str]]:
        return {(resource.kind, resource.name) for resource in self.subject.resources}

    @cached_property
    def _deployed(self) -> set[tuple[str, str, str]]:
        old = self.subject.previous() or Release("")
        ordinary = (resource for resource in old.resources if not resource.hook_events)
        return {(resource.kind, old.namespace_of(resource), resource.name) for resource in ordinary}

    def _informer(self, kind: str) -> Informer | None:
        informer = self.session.inventory.informers.get(kind)
        if informer and informer.state in (InformerState.STARTING, InformerState.STALE):
            self.session.outage = self.session.outage or f"the watch on {informer.kind.plural} is down"
        elif informer and informer.state is InformerState.FORBIDDEN:
            self.session.forbidden_reads += 1
        return informer

    def _readable(self, resources: Sequence[Resource]) -> Sequence[Resource]:
        """A finding quotes these objects, so the requester must be able to read them even in its own namespace."""
        may_read = self.session.may_read
        readable = [
            found for found in resources if may_read(found.api_version, found.kind, found.namespace, found.name)
        ]
        self.session.hidden_lookups += len(resources) - len(readable)
        return readable

    def _without_own_objects(self, resources: Sequence[Resource]) -> Sequence[Resource]:
        """Leave out the release's own objects, which are about to be replaced."""
        if not self.subject.rendered:
            return resources
        own = {"meta.helm.sh/release-name": self.subject.name, "meta.helm.sh/release-namespace": self.subject.namespace}
        return [resource for resource in resources if not own.items() <= resource.annotations.items()]

    @cached_property
    def _crd_names(self) -> Sequence[str]:
        names = set()
        for api_version, kind in {(resource.api_version, resource.kind) for resource in self.subject.resources}:
            if is_third_party(api_version) and isinstance(entry := self.session.endpoint(api_version, kind), dict):
                names.add(f"{entry['name']}.{api_version.partition('/')[0]}")
        return sorted(names)

    @cached_property
    def _values_sources(self) -> Sequence[Reference]:
        if self.subject.rendered:
            return ()
        owners = filter(is_helm_release, self.subject.resources)
        return [reference.holder for owner in owners for reference in HelmRelease(owner).values_from]


def _is_visible(session: Session, kind: str, namespace: str, name: str) -> bool:
    """Whether the response to the requester may reveal anything about this object."""
    if kind in _CLUSTER_WIDE or (name if kind == "Namespace" else namespace) == session.namespace:
        return True
    informer = session.inventory.informers.get(kind)
    return session.may_read(informer.api_version if informer else "v1", kind, namespace, name)
