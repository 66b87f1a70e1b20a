"""What a rule may ask about the cluster that a release goes to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, Flag, auto
from functools import wraps
from typing import Protocol, TypeVar
from weakref import WeakKeyDictionary

from chartlint.model.access import Access, AccessDecision
from chartlint.model.facts import ExtraFacts
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.target import Target

Result = TypeVar("Result")
ANY_KIND = ""  # for `Cluster.list`. A live cluster lists nothing for it


class Answer(Enum):
    """Unknown never gives an error."""

    YES = auto()
    NO = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class LookupResult:
    """Whether an object exists. An object that is being deleted counts as absent."""

    exists: Answer
    resource: Resource | None = None  # None if it does not exist, or if its content cannot be read


class Scope(Flag):
    """Which of a cluster's objects to search."""

    PLAIN = auto()  # those in manifests, which exist before any release is installed. In a live cluster, all objects
    RENDERED = auto()  # those of its releases. This renders every release, so search the plain objects first
    EXISTING = auto()  # those that the cluster is known to have, and that the files neither replace nor remove
    UNLISTED = auto()  # those that are never applied, because the kustomization.yaml beside their file leaves it out
    GIVEN = PLAIN | EXISTING
    ALL = GIVEN | RENDERED


class Cluster(Protocol):
    """The same questions for files and for a live cluster."""

    @property
    def source(self) -> str:
        """Where its objects were read, for messages: "the repository" or "the cluster"."""

    @property
    def is_live(self) -> bool:
        """Whether an API server answers. What is unknown then could not be read, and is no sign of a mistake."""

    @property
    def target(self) -> Target: ...

    @property
    def facts(self) -> ExtraFacts: ...

    @property
    def is_closed(self) -> bool:
        """Whether `list` gives all that the deployer applies. People can still have created more by hand."""

    @property
    def has_entry_point(self) -> bool:
        """Whether all its objects are known to go to one cluster."""

    def serves(self, api_version: str, kind: str = "") -> Answer:
        """Whether it serves the kind at that version, or with no kind, anything at that version."""

    def find(self, kind: str, namespace: str, name: str) -> LookupResult:
        """Whether an object exists before a chart is installed.

        Files alone never prove that it does not: someone can create it by hand. A chart may still render it.
        """

    def current(self, kind: str, namespace: str, name: str) -> LookupResult:
        """The object as it was recorded in the cluster, even if the files replace it. Much of it may be unknown."""

    def list(self, kind: str, name: str | None = None, scope: Scope = Scope.PLAIN) -> Sequence[Resource]:
        """The objects of a kind, in any API group and any namespace. With a name, only those that have it."""

    def release_of(self, resource: Resource) -> Release | None:
        """The release that renders one of the objects in `Scope.RENDERED`."""

    def allows(self, user: str, access: Access, release: Release) -> AccessDecision:
        """Whether the user may do that, by permissions that do not come from the release itself."""

    def before(self) -> "Cluster | None":
        """The same cluster at the base revision. None with no base, or if the change adds the cluster."""

    def declaration_of(self, resource: Resource) -> Resource | None:
        """The Kustomization or Application that applies a plain object, if that is known."""

    def declarations(self) -> Sequence[Resource]:
        """The objects that have something deployed to it. They may be in another cluster themselves."""

    def releases(self) -> Sequence[Release]:
        """Those of all its declared releases, the one being checked too. This renders them, so ask it last."""


def is_certainly_absent(cluster: Cluster, kind: str, namespace: str, name: str) -> bool:
    """Unless a chart renders it. A live cluster does not show what is about to be applied, so it is never certain."""
    return not cluster.is_live and cluster.find(kind, namespace, name).exists is Answer.NO


def once_a_cluster(work: Callable[[Cluster], Result]) -> Callable[[Cluster], Result]:
    """Caches the result of `work` for each cluster. The webhook creates one for each request, so keys are weak."""
    results: WeakKeyDictionary[Cluster, Result] = WeakKeyDictionary()

    @wraps(work)
    def remembered(cluster: Cluster) -> Result:
        if cluster not in results:
            results[cluster] = work(cluster)
        return results[cluster]

    return remembered
