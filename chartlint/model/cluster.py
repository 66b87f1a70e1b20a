"""What a rule may ask about the cluster that a release goes to."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import wraps
from typing import Protocol, TypeVar
from weakref import WeakKeyDictionary

from chartlint.model.access import Access, AccessDecision
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.target import Target

Result = TypeVar("Result")


class Answer(Enum):
    """Unknown never gives an error."""

    YES = auto()
    NO = auto()
    UNKNOWN = auto()


class Cluster(Protocol):
    @property
    def target(self) -> Target: ...

    @property
    def is_closed(self) -> bool:
        """Whether `objects` is all that Flux applies. People can still have made more by hand."""

    def serves(self, api_version: str, kind: str = "") -> Answer:
        """Whether it serves the kind at that version, or with no kind, anything at that version."""

    def holds(self, kind: str, namespace: str, name: str) -> Answer:
        """Whether the object is there before the release is installed."""

    def allows(self, user: str, access: Access, release: Release) -> AccessDecision:
        """Whether the user may do that, by rights that do not come from the release itself."""

    def before(self) -> "Cluster | None":
        """The same cluster at the base revision. None with no base, or if the change adds the cluster."""

    def objects(self, kind: str) -> Sequence[Resource]:
        """The plain objects of a kind, in any group: those that no Helm release makes."""

    def named(self, kind: str, name: str) -> Sequence[Resource]:
        """Those of `objects` with that name, in any namespace."""

    def kustomization_of(self, resource: Resource) -> Resource | None:
        """The Flux Kustomization that applies one of `objects`, if that is known."""

    def releases(self) -> Sequence[Release]:
        """Those of all its HelmReleases, the one being judged among them. This renders them, so ask it last."""


def once_a_cluster(work: Callable[[Cluster], Result]) -> Callable[[Cluster], Result]:
    """Weakly, since a server makes a cluster for each request."""
    results: WeakKeyDictionary[Cluster, Result] = WeakKeyDictionary()

    @wraps(work)
    def remembered(cluster: Cluster) -> Result:
        if cluster not in results:
            results[cluster] = work(cluster)
        return results[cluster]

    return remembered
