"""What a rule may ask about the program that deploys a release."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from chartlint.deployers.features import helm_has
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.pointer import Field
from chartlint.model.release import Operation
from chartlint.model.resource import Resource
from chartlint.model.semver import Version


class Waiter(Enum):
    """How a deployer waits for objects to become ready."""

    LEGACY = auto()  # Helm 3's
    WATCHER = auto()  # Helm 4's
    POLLER = auto()  # Flux's own


@dataclass(frozen=True)
class Flags:
    """The options of a `helm` command that need more permissions."""

    wait: bool = False
    test: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Behavior:
    """What a deployer does with one version of Helm. The defaults are those of the `helm` command.

    An operation that a mapping leaves out has the answer no. An answer is unknown where it depends on a value or on a
    version of the deployer that the files do not give.
    """

    helm: Version
    storage_namespace: str
    events: frozenset[str]  # the hook events that run
    server_side: bool  # a first install uses server-side apply
    may_upgrade_server_side: bool  # a release keeps the method that installed it, so files can only rule this out
    waiter: Waiter
    waits: Operation | None = None  # the first operation that waits
    creates_crds: Mapping[Operation, Answer] = field(default_factory=lambda: {Operation.INSTALL: Answer.YES})
    upgrades_crds: Answer = Answer.NO  # an upgrade applies changes to the CRDs in `crds/`
    replaces_crds: bool = False  # it reads each CRD in `crds/`, and then replaces it
    takes_ownership: Mapping[Operation, Answer] = field(default_factory=dict)  # of objects that are already there
    replaces_objects: bool = False  # an upgrade sends whole objects
    patches_objects: bool = True
    reads_history_first: bool = False  # even an install needs to read the release's records
    creates_namespace: Field | None = None  # the field that asks for it

    @property
    def first_to_send_crds(self) -> Operation | None:
        return next((operation for operation, answer in self.creates_crds.items() if answer is not Answer.NO), None)

    def has(self, helm_feature: str) -> bool:
        return helm_has(helm_feature, self.helm)


class Deployer(ABC):
    """Its attributes and other methods are the settings that mean the same in every version."""

    skip_crds_advice = "pass --skip-crds"
    uses_kustomize = False  # it passes the rendered objects through kustomize's libraries
    is_forced = False  # an upgrade replaces objects and does not patch them
    remediation = ""  # what it does after a failed upgrade: `rollback`, `uninstall` or nothing

    @abstractmethod
    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        """One for each version of Helm that may deploy."""

    def skips_hooks(self, operation: Operation) -> bool:
        return False

    def requires_test(self, hook: Resource) -> bool:
        """Whether it runs this test hook, and fails the release if the test fails."""
        return False


def possible_helms(known: Version | None) -> list[Version]:
    """An unknown Helm is taken to be the newest of either major version."""
    return [known] if known else [Version(3, 19), Version(4, 2)]


def hook_events(operations: Iterable[Operation]) -> frozenset[str]:
    return frozenset(event for operation in operations for event in operation.hook_events)


def agreed(answers: Iterable[Answer | bool]) -> Answer:
    """Unknown unless all are the same."""
    distinct = {Answer.YES if answer is True else Answer.NO if answer is False else answer for answer in answers}
    return distinct.pop() if len(distinct) == 1 else Answer.UNKNOWN
