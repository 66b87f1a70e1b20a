"""Objects that create Pods: their containers, command lines and ServiceAccounts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from chartlint.kube.objects import split_image
from chartlint.kube.rbac.bindings import Key, account_user, key_of
from chartlint.kube.shell import LONGEST_VALUE, ShellCall, calls_in
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.unknown import UNKNOWN

_TEMPLATE = ("spec", "template")
_TEMPLATES: dict[str, KeyPath] = {
    "Pod": (),
    "CronJob": ("spec", "jobTemplate", *_TEMPLATE),
    **dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"), _TEMPLATE
    ),
}
TEMPLATE_KINDS = tuple(_TEMPLATES)
_GROUPS = ("", "apps", "batch", "extensions")
_SHELLS = ("sh", "bash", "ash", "dash", "zsh")
_NAMESPACE_FILE = "/run/secrets/kubernetes.io/serviceaccount/namespace"
_REFERENCE = re.compile(r"\$\((\w+)\)")
Word = tuple[str, Field]  # with the place where it is written
_TRUE = ("1", "t", "true")


@dataclass(frozen=True)
class CommandLine:
    """The flags that a program is given, as Go reads them."""

    words: Sequence[Word]

    def values(self, flag: str) -> list[Word]:
        """The value of each `--flag=value` and `--flag value`. Unless the flag takes a list, the last one counts."""
        return [(following if value is None else value, at) for value, following, at in self._uses(flag)]

    def switch(self, flag: str) -> tuple[bool, Field] | None:
        """Whether the last use of the flag turns it on."""
        if not (uses := list(self._uses(flag))):
            return None
        value, following, at = uses[-1]
        return following != "false" if value is None else is_true(value), at

    def _uses(self, flag: str) -> Iterator[tuple[str | None, str, Field]]:
        for index, (word, at) in enumerate(self.words, 1):
            name, equals, value = word.partition("=")
            if name in (f"--{flag}", f"-{flag}"):
                yield value if equals else None, self.words[index][0] if index < len(self.words) else "", at


def is_true(text: str) -> bool:
    return text.strip().lower() in _TRUE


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
        return split_image(text_at(self.body, "image"))[1:]

    def field(self, *path: str | int) -> Field:
        return Field(self.resource, (*self.path, *path))

    def words(self) -> list[Word]:
        """Its command, then its arguments."""
        return [
            (as_text(word), self.field(key, index))
            for key in ("command", "args")
            for index, word in enumerate(list_at(self.body, key))
        ]

    def command_line(self) -> CommandLine:
        """The program's command line. For a shell, the words of all commands in its script."""
        if not self._script:
            return CommandLine(self.words())
        return CommandLine([(word, at) for call, at in self.calls(UNKNOWN) for word in call.words])

    def calls(self, namespace: str) -> list[tuple[ShellCall, Field]]:
        """What it runs in a Pod of that namespace."""
        known = self.environment(namespace)

        def expanded(word: str) -> str:
            """Replace `$(NAME)`, as the kubelet does."""
            return _REFERENCE.sub(lambda found: known.get(found[1], found[0]), word)

        if script := self._script:
            files = dict.fromkeys((_NAMESPACE_FILE, f"/var{_NAMESPACE_FILE}"), namespace)
            return [(call, script[1]) for call in calls_in(expanded(script[0]), known | files)]
        words = self.words()
        return [(ShellCall([expanded(word) for word, _ in words]), words[0][1])] if words else []

    def environment(self, namespace: str) -> dict[str, str]:
        def value(entry: Any) -> str:
            if dig(entry, "valueFrom", "fieldRef", "fieldPath") == "metadata.namespace":
                return namespace
            text = as_text(dig(entry, "value"))
            return UNKNOWN if dig(entry, "valueFrom") or len(text) > LONGEST_VALUE else text

        return {text_at(entry, "name"): value(entry) for entry in list_at(self.body, "env")}

    def variable(self, name: str) -> Word | None:
        """An environment variable whose value is written out."""
        for index, entry in reversed(list(enumerate(list_at(self.body, "env")))):
            if text_at(entry, "name") == name:
                word = as_text(entry.get("value")), self.field("env", index, "name")
                return None if dig(entry, "valueFrom") else word
        return None

    @property
    def _script(self) -> Word | None:
        """What follows `sh -c`."""
        words = self.words()
        if not words or PurePosixPath(words[0][0]).name not in _SHELLS:
            return None
        flags = (index for index, (word, _) in enumerate(words) if re.fullmatch("-[abd-z]*c[a-z]*", word))
        return next((word for word in words[next(flags, len(words)) :] if not word[0].startswith("-")), None)


@dataclass(frozen=True)
class Workload:
    resource: Resource
    namespace: str

    @property
    def template(self) -> KeyPath:
        """The path of the Pod's `metadata` and `spec`."""
        return _TEMPLATES[self.resource.kind]

    @property
    def labels(self) -> dict[str, Any]:
        return map_at(self.resource.body, *self.template, "metadata", "labels")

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
        return (*self.template, "spec")

    @property
    def _account_path(self) -> KeyPath:
        is_current = dig(self.resource.body, *self._pod_spec, "serviceAccountName")
        return (*self._pod_spec, "serviceAccountName" if is_current else "serviceAccount")


def workloads_in(resources: Iterable[Resource], namespace: str = "") -> list[Workload]:
    return [
        Workload(resource, key_of(resource, namespace).namespace)
        for resource in resources
        if resource.kind in _TEMPLATES and resource.group in _GROUPS
    ]


def workloads_of(release: Release) -> list[Workload]:
    return workloads_in(release.resources, release.namespace if release.rendered else "")
