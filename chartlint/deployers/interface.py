"""What a rule may ask about the program that deploys a release."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar

from chartlint.deployers.features import helm_has
from chartlint.kube.decoding import DecodeError
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath
from chartlint.model.pointer import Field
from chartlint.model.release import Operation, Release
from chartlint.model.resource import Origin, Resource, ResourceClass
from chartlint.model.semver import Version
from chartlint.model.target import Target

RESOURCE_POLICY = "helm.sh/resource-policy"
APPLYING = (Operation.INSTALL, Operation.UPGRADE)  # the operations that apply a new render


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

    helm: Version | None  # None for a deployer that does not run Helm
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
    post_renders_hooks: Answer = Answer.NO
    post_renders_together: bool = True  # the hooks and the other objects are one stream
    takes_number_keys: Answer = Answer.UNKNOWN  # in its post-renderer
    prunes: bool = True  # it deletes the objects that it no longer applies
    awaited: tuple[Field, ...] = ()  # entries with a kind, a name and a namespace, of other objects that it waits for

    @property
    def label(self) -> str:
        return f"Helm {self.helm.major}" if self.helm else "server-side apply"

    @property
    def first_to_send_crds(self) -> Operation | None:
        return next((operation for operation, answer in self.creates_crds.items() if answer is not Answer.NO), None)

    def has(self, helm_feature: str) -> bool:
        return self.helm is not None and helm_has(helm_feature, self.helm)


@dataclass(frozen=True)
class Remediation:
    """What a deployer does by itself after a failed upgrade."""

    operation: Operation | None  # a rollback, an uninstall or nothing
    retries: bool
    advice: str = ""  # how to keep it from uninstalling


@dataclass(frozen=True)
class Retarget:
    """A change after which the deployer treats a release as a different one."""

    what: str
    old: str
    new: str
    path: KeyPath  # within the declaration
    uninstalls_first: bool  # otherwise the old release keeps running


@dataclass(frozen=True)
class Account:
    """A ServiceAccount that a deployer acts as."""

    namespace: str
    name: str  # empty for the deployer's own
    at: Field  # in the declaration
    lockdown: Field | None = None  # the controller's setting, if that is what names the account


class Deployer:
    """The settings that mean the same in every version. The defaults are those of the `helm` command."""

    name = "Helm"

    # What it deploys, and where.
    declaration: Resource | None = None  # the object that asks for the release. Without one, its name is a guess
    chart_version: Field | None = None
    post_renderers: Field | None = None
    destination = ""  # names the other cluster that the release goes to
    storage_namespace = ""  # where the release's records are
    namespaces: tuple[str, ...] = ()  # those that exist, or that it creates, before it applies any object
    targets: tuple[str, ...] = ()  # the namespaces that it installs a chart into
    is_suspended = False
    owns_by_declaration = False  # a chart's objects belong to the declaration, and not to the release's name
    deletes_when_deleted = True  # deleting the declaration deletes what it has deployed

    # How it applies objects.
    installs_charts = True
    runs_helm = True  # to install and upgrade: there is a release record, and a rollback
    renders_as_template = False  # with `helm template`, which sees no cluster and no earlier release
    embeds_helm = False  # its own version decides the version of Helm
    is_final = True  # it applies objects as chartlint has built them
    uses_kustomize = False  # it passes the rendered objects through kustomize's libraries
    rewrites_metadata: tuple[str, ...] = ()  # `labels` or `annotations`. It drops such a map if a value is not a string
    is_forced = False  # an upgrade replaces objects and does not patch them
    recreates_objects = False  # a forced upgrade may delete an object and create it again
    forces_conflicts = False  # under server-side apply, it takes fields from other managers
    prunes_everything = True  # by itself, even if no object is left
    prunes_first = False  # it deletes the old objects before it creates the new ones
    rejects_shared_objects = False  # it fails on an object that another of its declarations has
    timeout = 0.0  # the seconds that an install or upgrade may take, if the files say
    migrates_stored_apis = False  # it runs `helm mapkubeapis` before an upgrade
    remediation: Remediation | None = None  # None if only people roll back

    # How a user changes what it does with `crds/`.
    skip_crds_advice = "pass --skip-crds"
    skip_crds_at_install_advice = ""
    upgrade_crds_advice = "apply the CRD by hand before the upgrade"

    reuse_setting = "--reuse-values"

    # Where a user names the namespace and how to have it created, if the declaration is only seen with its release.
    target_key: KeyPath = ()
    create_namespace_advice = ""

    # How a user protects an object, or has it replaced.
    keep_annotation = "helm.sh/resource-policy: keep"
    recreate_advice = ""
    server_side_advice = ""
    ignore_advice = ""  # how to make it leave a field as it is
    post_render_advice = ""  # how to change an object of someone else's chart

    # Its words.
    order_annotation = "helm.sh/hook-weight"
    removal = "an uninstall"

    @property
    def spare_annotation(self) -> str:
        """Protects an object when its declaration is removed, and when it only leaves the release."""
        return self.keep_annotation

    @property
    def syncs_charts(self) -> bool:
        """Whether it applies a chart's output by itself, in the same way at every sync."""
        return self.installs_charts and not self.runs_helm

    @property
    def program(self) -> str:
        """What sends the requests."""
        return "Helm" if self.runs_helm else self.name

    def behaviors(self, cluster: Cluster, flags: Flags) -> list[Behavior]:
        """One for each version of Helm that may deploy."""
        if not self.runs_helm:
            return []
        operations = [operation for operation in Operation if flags.test or operation is not Operation.TEST]
        return [
            Behavior(
                helm=helm,
                events=hook_events(operation for operation in operations if not self.skips_hooks(operation)),
                server_side=helm_has("server-side-apply", helm),
                may_upgrade_server_side=helm_has("server-side-apply", helm),
                waiter=Waiter.WATCHER if helm_has("status-watcher", helm) else Waiter.LEGACY,
                waits=Operation.INSTALL if flags.wait else None,
            )
            for helm in possible_helms(cluster.target.helm)
        ]

    def accounts(self, cluster: Cluster) -> list[Account]:
        """One for each account that it may act as. Empty if it is cluster-admin, or if a person runs it."""
        return []

    def read(self, resource: Resource) -> Resource | None:
        """A rendered or built object with the role, events and order that it has here. None if it is ignored."""
        return resource

    def read_all(self, resources: Iterable[Resource]) -> tuple[Resource, ...]:
        return tuple(filter(None, map(self.read, resources)))

    def is_server_side(self, resource: Resource) -> Answer | None:
        """Whether it applies the object with server-side apply. None if its behaviors say."""
        return None

    def replaces(self, resource: Resource) -> bool:
        """Whether it sends the whole object and no patch."""
        return self.is_forced

    def validates(self, resource: Resource) -> bool:
        """Whether the object gets client-side validation, where the server is too old to validate fields."""
        return True

    def error_for(self, outcome: str) -> str:
        """What it shows where Helm gives this error."""
        return outcome

    def keeps(self, resource: Resource) -> bool:
        """Whether an object stays in the cluster when its chart no longer renders it."""
        return is_kept(resource)

    def pruning_condition(self, resource: Resource) -> str:
        """What it takes for it to delete an object that it does not keep. Empty if the upgrade does."""
        return ""

    def survives_removal(self, resource: Resource) -> bool:
        """Whether an object of a chart stays when the whole release is deleted."""
        return survives_uninstall(resource)

    def prunes(self, resource: Resource, now: Resource | None, is_deleted: Callable[[], Answer]) -> Answer:
        """Whether it deletes an object that it has applied without Helm, and no longer applies.

        `now` is its declaration after the change. If that is gone, `is_deleted` says whether it leaves the cluster too.
        """
        return Answer.UNKNOWN

    def uninstalls(self, cluster: Cluster, is_deleted: Callable[[], Answer]) -> Answer:
        """Whether it uninstalls a Helm release that `cluster` no longer has. `is_deleted` is about its declaration."""
        return Answer.NO if self.is_suspended else is_deleted()

    def skips_hooks(self, operation: Operation) -> bool:
        return False

    def skips_validation(self, operation: Operation) -> bool:
        """Whether Helm's client-side validation is disabled."""
        return False

    def requires_test(self, hook: Resource) -> bool:
        """Whether it runs this test hook, and fails the release if the test fails."""
        return False

    def reuses_value(self, path: KeyPath) -> bool:
        """Whether an upgrade keeps the deployed value at this path."""
        return False

    def depends_on(self, other: "Deployer") -> bool:
        return False

    def retarget(self, old: Release, new: Release, cluster: Cluster) -> Retarget | None:
        return None

    def skips(self, resource: Resource) -> bool:
        """Whether it never applies or deletes the object."""
        return False

    def updates(self, resource: Resource) -> bool:
        """Whether it applies the object when that exists already."""
        return not self.skips(resource)

    def may_ignore_fields(self, resource: Resource) -> bool:
        """Whether it may leave some of the object's fields as others have set them."""
        return False

    def recreates(self, resource: Resource) -> bool:
        """Whether it deletes the object and creates it again when the API server rejects a change."""
        return False

    def may_be_partial(self, resource: Resource) -> bool:
        """Whether the object may be only a few fields, to apply over an object that something else has created."""
        return False

    def may_drop_field(self, resource: Resource, field: DecodeError, target: Target) -> bool:
        """Whether it may remove an unknown field before the API server sees it."""
        return False


class DeclaredDeployer(Deployer):
    """A program that deploys what an object declares. For a tool's own file, the loader builds such an object."""

    groups: ClassVar[Collection[str]]
    kind: ClassVar[str]
    declaration: Resource

    def __init__(self, declaration: Resource) -> None:
        self.declaration = declaration
        self.storage_namespace = declaration.namespace

    @classmethod
    def with_defaults(cls, namespace: str) -> Deployer:
        """For a chart that nothing declares."""
        metadata = {"namespace": namespace}
        deployer: Deployer = cls(Resource({"kind": cls.kind, "metadata": metadata}, Origin("")))
        deployer.declaration = None
        return deployer

    @classmethod
    def accepts(cls, resource: Resource) -> bool:
        return resource.kind == cls.kind and resource.group in cls.groups


def is_kept(resource: Resource) -> bool:
    """Whether Helm leaves it in the cluster when an upgrade drops it. The value must be exactly `keep`."""
    return resource.role is ResourceClass.ORDINARY and resource.annotations.get(RESOURCE_POLICY) == "keep"


def survives_uninstall(resource: Resource) -> bool:
    """Helm's uninstall reads the stored manifest, treats any value as `keep`, and ignores the items of a List."""
    return resource.role is not ResourceClass.ORDINARY or (
        RESOURCE_POLICY in resource.annotations and not resource.origin.prefix
    )


def possible_helms(known: Version | None) -> list[Version]:
    """An unknown Helm is assumed to be the newest of either major version."""
    return [known] if known else [Version(3, 22), Version(4, 3)]


def hook_events(operations: Iterable[Operation]) -> frozenset[str]:
    return frozenset(event for operation in operations for event in operation.hook_events)


def operation_of(hook_event: str) -> Operation:
    """An event that Helm does not have belongs to every sync, and so to the first."""
    return next((operation for operation in Operation if hook_event in operation.hook_events), Operation.INSTALL)


def life_order(operation: Operation) -> int:
    """A sort key: the install comes first."""
    return list(Operation).index(operation)


def agreed(answers: Iterable[Answer | bool]) -> Answer:
    """Unknown unless all are the same."""
    distinct = {Answer.YES if answer is True else Answer.NO if answer is False else answer for answer in answers}
    return distinct.pop() if len(distinct) == 1 else Answer.UNKNOWN
