"""A Kubernetes object, and where it came from."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from chartlint.model.data import KeyPath, as_text, dig, map_at, text_at

APPLY = "apply"  # the moment at which the ordinary objects are created. Some deployers can run a hook then
SYNC_FAIL = "sync-fail"  # the event of a hook that runs only after a failure


class ResourceClass(StrEnum):
    ORDINARY = "ordinary"
    HOOK = "hook"
    CRD = "crd"  # from a chart's `crds/`, which Helm installs first and never templates


@dataclass(frozen=True)
class Origin:
    file: str  # relative to the chart for an object of a chart, otherwise to the repository
    document: int = 0
    prefix: KeyPath = ()  # the path of the item, if the document is a List


class WrittenKeys(NamedTuple):
    """The keys of an object's text that YAML parsers disagree about."""

    repeated: tuple[KeyPath, ...] = ()
    not_strings: tuple[KeyPath, ...] = ()  # such as an unquoted `8080` or `true`

    def below(self, prefix: KeyPath) -> "WrittenKeys":
        size = len(prefix)
        return WrittenKeys(*(tuple(path[size:] for path in paths if path[:size] == prefix) for paths in self))


@dataclass(frozen=True, eq=False)
class Resource:
    body: dict[str, Any]
    origin: Origin
    role: ResourceClass = ResourceClass.ORDINARY
    hook_events: tuple[str, ...] = ()
    hook_weight: int = 0
    is_validated: bool = False  # the API server has just accepted it, so it fits the installed schema
    is_encrypted: bool = False  # its file is encrypted with SOPS, so some values are unknown
    written_keys: WrittenKeys = field(default_factory=WrittenKeys)  # only of what a chart renders
    # Set by a deployer that reads hooks and order in its own way.
    wave: int | None = None  # objects of one wave are applied together, and must be healthy before the next
    delete_policies: frozenset[str] = frozenset()  # of a hook, in Helm's words
    event_names: tuple[str, ...] = ()  # the deployer's own word for each of `hook_events`
    read_from: "Resource | None" = None

    @property
    def as_built(self) -> "Resource":
        """The object that was rendered or built, which can be traced to its lines."""
        return self.read_from or self

    @cached_property
    def api_version(self) -> str:
        return text_at(self.body, "apiVersion")

    @cached_property
    def group(self) -> str:
        return group_of(self.api_version)

    @cached_property
    def kind(self) -> str:
        return text_at(self.body, "kind")

    @cached_property
    def name(self) -> str:
        return as_text(dig(self.body, "metadata", "name"))

    @cached_property
    def namespace(self) -> str:
        """As written. It is empty if the deployer chooses it."""
        return as_text(dig(self.body, "metadata", "namespace"))

    @cached_property
    def annotations(self) -> dict[str, Any]:
        return map_at(self.body, "metadata", "annotations")

    @cached_property
    def labels(self) -> dict[str, Any]:
        return map_at(self.body, "metadata", "labels")

    @property
    def owning_release(self) -> tuple[str, str] | None:
        """The namespace and name of the Helm release that owns an object in a cluster."""
        namespace, name = (text_at(self.annotations, f"meta.helm.sh/release-{key}") for key in ("namespace", "name"))
        return (namespace, name) if name else None

    def with_metadata(self, common: dict[str, Any]) -> "Resource":
        """A copy with more `labels` and `annotations`."""
        own = map_at(self.body, "metadata")
        keys = [
            key for key in ("labels", "annotations") if map_at(common, key) and isinstance(own.get(key), dict | None)
        ]
        added = {key: map_at(own, key) | map_at(common, key) for key in keys}
        return replace(self, body=self.body | {"metadata": own | added} if own else self.body)

    def __str__(self) -> str:
        return f"{self.kind} {self.name or text_at(self.body, 'metadata', 'generateName')}".strip()


def group_of(api_version: str) -> str:
    """Empty for the core group."""
    return api_version.rpartition("/")[0]


def qualified(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def title_of(resource: Resource) -> str:
    return f"{resource.kind} {qualified(resource.namespace, resource.name)}"
