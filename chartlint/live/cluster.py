"""The `Cluster` that rules see, made of an API server."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import Reference, is_helm_release
from chartlint.kube.serving import is_third_party, served_by_default
from chartlint.live.inventory import CRD_VERSION, RBAC_GROUP
from chartlint.live.mirror import Mirror, State
from chartlint.live.session import Session
from chartlint.model.access import Access, Doubt, Ruling
from chartlint.model.cluster import Answer
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.target import Target
from chartlint.workspace.unit import Built, History, Unit

CRD = "CustomResourceDefinition"
# Those whose presence decides a rule. To ask for every object of a release would take too long.
_LOOKED_UP = {"ServiceAccount": "v1", "Namespace": "v1", CRD: CRD_VERSION}
_LOOKED_UP |= dict.fromkeys(("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"), f"{RBAC_GROUP}/v1")


@dataclass(frozen=True, eq=False)
class LiveCluster:
    """A view for one release. Of the kinds that are too large to mirror, it reads what that release names."""

    session: Session
    target: Target
    subject: Release
    is_settled: bool = False  # no install is under way that may still add APIs
    excused: frozenset[Access] = frozenset()  # rights to take for granted
    name: str = ""
    is_closed: bool = False
    history: History | None = None

    def serves(self, api_version: str, kind: str = "") -> Answer:
        is_custom = is_third_party(api_version)
        if not is_custom and self.target.minor != self.session.inventory.target.minor:
            return served_by_default(api_version, kind, self.target.minor)
        endpoint = self.session.endpoint(api_version, kind)
        if not isinstance(endpoint, Answer):
            return Answer.YES
        if is_custom:
            return endpoint if self.is_settled else Answer.UNKNOWN
        if endpoint is Answer.UNKNOWN and served_by_default(api_version, kind, self.target.minor) is Answer.YES:
            return Answer.YES
        return endpoint

    def holds(self, kind: str, namespace: str, name: str) -> Answer:
        if kind in _LOOKED_UP:
            return self.session.find(_LOOKED_UP[kind], kind, namespace, name).exists
        if any((each.kind, each.namespace, each.name) == (kind, namespace, name) for each in self._wanted_holders()):
            return self.session.find("v1", kind, namespace, name).exists
        if (mirror := self.session.inventory.mirrors.get(kind)) and mirror.knows_all:
            return Answer.YES if any(each.namespace in ("", namespace) for each in mirror.named(name)) else Answer.NO
        old = self.subject.previous() or Release("")
        made = (each for each in old.resources if each.kind == kind and each.name == name and not each.hook_events)
        return Answer.YES if any(old.namespace_of(each) == namespace for each in made) else Answer.UNKNOWN

    def allows(self, user: str, access: Access, release: Release) -> Ruling:
        # A right on all objects of a kind answers for each of them, which spares most reviews.
        allowed = (
            access in self.excused or self.session.may(user, replace(access, name="")) or self.session.may(user, access)
        )
        return Ruling(False, Doubt.STRANGER) if allowed is None else Ruling(allowed)

    def before(self) -> None:
        return None

    def objects(self, kind: str) -> Sequence[Resource]:
        if mirror := self._mirror(kind):
            return self._of_others(mirror.objects())
        return list(self._definitions() if kind == CRD else self._holders_of_values(kind))

    def named(self, kind: str, name: str) -> Sequence[Resource]:
        if mirror := self._mirror(kind):
            return self._of_others(mirror.named(name))
        if kind == CRD:
            return list(filter(None, [self.session.find(CRD_VERSION, CRD, "", name).resource]))
        return [each for each in self.objects(kind) if each.name == name]

    def kustomization_of(self, resource: Resource) -> None:
        return None

    def releases(self) -> Sequence[Release]:
        """What other releases have made is among `objects`."""
        return ()

    def build(self, unit: Unit) -> Built:
        return unit.build()

    def owner_of(self, resource: Resource) -> None:
        return None

    def _mirror(self, kind: str) -> Mirror | None:
        mirror = self.session.inventory.mirrors.get(kind)
        if mirror and mirror.state in (State.STARTING, State.STALE):
            self.session.outage = self.session.outage or f"the watch on {mirror.kind.plural} is down"
        elif mirror and mirror.state is State.FORBIDDEN:
            self.session.blind_spots += 1
        return mirror

    def _of_others(self, resources: list[Resource]) -> list[Resource]:
        """The release's own objects are about to be replaced."""
        if not self.subject.rendered:
            return resources
        own = {"meta.helm.sh/release-name": self.subject.name, "meta.helm.sh/release-namespace": self.subject.namespace}
        return [each for each in resources if not own.items() <= each.annotations.items()]

    def _definitions(self) -> Iterator[Resource]:
        names = set()
        for api_version, kind in {(each.api_version, each.kind) for each in self.subject.resources}:
            if is_third_party(api_version) and isinstance(entry := self.session.endpoint(api_version, kind), dict):
                names.add(f"{entry['name']}.{api_version.partition('/')[0]}")
        return filter(None, (self.session.find(CRD_VERSION, CRD, "", name).resource for name in sorted(names)))

    def _wanted_holders(self) -> Iterator[Reference]:
        owners = () if self.subject.rendered else filter(is_helm_release, self.subject.resources)
        return (reference.holder for each in owners for reference in HelmRelease(each).values_from)

    def _holders_of_values(self, kind: str) -> Iterator[Resource]:
        for wanted in self._wanted_holders():
            if wanted.kind == kind and (found := self.session.find("v1", kind, wanted.namespace, wanted.name).resource):
                yield found
