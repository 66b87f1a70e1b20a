"""Objects that make Pods, and the account that those run as."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from chartlint.kube.rbac.bindings import Key, key_of
from chartlint.kube.rbac.users import account_user
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource

_TEMPLATE = ("spec", "template")
_TEMPLATES: dict[str, KeyPath] = {
    "Pod": (),
    "CronJob": ("spec", "jobTemplate", *_TEMPLATE),
    **dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"), _TEMPLATE
    ),
}
_GROUPS = ("", "apps", "batch", "extensions")


@dataclass(frozen=True)
class Container:
    resource: Resource
    path: KeyPath

    @property
    def body(self) -> dict[str, Any]:
        return map_at(self.resource.body, *self.path)

    @property
    def image(self) -> tuple[str, str]:
        """The last part of the repository, and the tag."""
        name, _, tag = text_at(self.body, "image").partition("@")[0].rpartition("/")[2].partition(":")
        return name, tag

    def field(self, *path: str | int) -> Field:
        return Field(self.resource, (*self.path, *path))

    def words(self) -> list[tuple[str, Field]]:
        """Its command, then its arguments."""
        return [
            (as_text(word), self.field(key, index))
            for key in ("command", "args")
            for index, word in enumerate(list_at(self.body, key))
        ]

    def flag(self, name: str) -> tuple[str, Field] | None:
        """The last `--name=value` or `--name value`. A flag with no value gives "true"."""
        words = self.words()
        for index, (word, at) in reversed(list(enumerate(words))):
            if word.startswith(f"{name}="):
                return word.partition("=")[2], at
            if word == name:
                following = words[index + 1][0] if index + 1 < len(words) else "-"
                return "true" if following.startswith("-") else following, at
        return None

    def variable(self, name: str) -> tuple[str, Field] | None:
        """An environment variable whose value is written out."""
        for index, entry in reversed(list(enumerate(list_at(self.body, "env")))):
            if text_at(entry, "name") == name:
                return (
                    None if dig(entry, "valueFrom") else (as_text(entry.get("value")), self.field("env", index, "name"))
                )
        return None


@dataclass(frozen=True)
class Workload:
    resource: Resource
    namespace: str

    @property
    def labels(self) -> dict[str, Any]:
        return map_at(self.resource.body, *_TEMPLATES[self.resource.kind], "metadata", "labels")

    @property
    def account(self) -> Key:
        return Key("ServiceAccount", self.namespace, as_text(dig(self.resource.body, *self._account_path)) or "default")

    @property
    def account_field(self) -> Field:
        return Field(self.resource, self._account_path if dig(self.resource.body, *self._account_path) else ("kind",))

    @property
    def user(self) -> str:
        return account_user(self.namespace, self.account.name)

    def containers(self) -> Iterator[Container]:
        for key in ("initContainers", "containers"):
            for index in range(len(list_at(self.resource.body, *self._pod_spec, key))):
                yield Container(self.resource, (*self._pod_spec, key, index))

    @property
    def _pod_spec(self) -> KeyPath:
        return (*_TEMPLATES[self.resource.kind], "spec")

    @property
    def _account_path(self) -> KeyPath:
        is_current = dig(self.resource.body, *self._pod_spec, "serviceAccountName")
        return (*self._pod_spec, "serviceAccountName" if is_current else "serviceAccount")


def workloads_in(resources: Iterable[Resource], namespace: str = "") -> list[Workload]:
    return [
        Workload(each, key_of(each, namespace).namespace)
        for each in resources
        if each.kind in _TEMPLATES and each.group in _GROUPS
    ]


def workloads_of(release: Release) -> list[Workload]:
    return workloads_in(release.resources, release.namespace if release.rendered else "")
