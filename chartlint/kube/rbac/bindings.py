"""Users and their groups, and the RoleBindings and ClusterRoleBindings that name them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from chartlint.kube.rbac.rules import is_open
from chartlint.model.data import as_text, dig, list_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import UNKNOWN

_EVERYONE = ("system:authenticated", "system:serviceaccounts")
_ACCOUNT = "system:serviceaccount:"


class Key(NamedTuple):
    """The identity of an object."""

    kind: str
    namespace: str
    name: str


def key_of(resource: Resource, default_namespace: str) -> Key:
    """With no default, an object that names no namespace is in whichever one it gets applied to."""
    namespace = "" if resource.kind.startswith("Cluster") else resource.namespace or default_namespace or UNKNOWN
    return Key(resource.kind, namespace, resource.name)


@dataclass(frozen=True)
class Binding:
    resource: Resource
    namespace: str  # empty for a ClusterRoleBinding

    @cached_property
    def role(self) -> Key:
        kind, name = text_at(self.resource.body, "roleRef", "kind"), as_text(dig(self.resource.body, "roleRef", "name"))
        return Key(kind, self.namespace if kind == "Role" else "", name)

    @cached_property
    def subjects(self) -> list[Key]:
        return list(self._subjects())

    @property
    def users(self) -> set[str]:
        """The empty name stands for a subject that may be anybody."""
        return set(map(_user_of, self.subjects))

    def names(self, user: str) -> bool:
        return any(_is(subject, user) for subject in self.subjects)

    def singles_out(self, user: str) -> bool:
        """Whether it names the user specifically, not through a group of all users or all ServiceAccounts."""
        return any(_is(subject, user) and subject.name not in _EVERYONE for subject in self.subjects)

    def may_name(self, user: str) -> bool:
        return any(_is(subject, user) or _may_be(subject, user) for subject in self.subjects)

    def reaches(self, namespace: str) -> bool:
        return self.namespace in ("", namespace) and not is_open(self.namespace)

    def may_reach(self, namespace: str) -> bool:
        return self.reaches(namespace) or (bool(namespace) and (is_open(self.namespace) or is_open(namespace)))

    def _subjects(self) -> Iterator[Key]:
        for subject in list_at(self.resource.body, "subjects"):
            kind, namespace, name = (as_text(dig(subject, key)) for key in Key._fields)
            yield Key(kind, (namespace or self.namespace) if kind == "ServiceAccount" else "", name)


def _user_of(subject: Key) -> str:
    if subject.kind == "User" and not is_open(subject.name):
        return subject.name
    is_exact = subject.kind == "ServiceAccount" and subject.namespace and not any(map(is_open, subject))
    return account_user(subject.namespace, subject.name) if is_exact else ""


def _is(subject: Key, user: str) -> bool:
    match subject.kind:
        case "ServiceAccount":
            return account_user(subject.namespace, subject.name) == user
        case "User":
            return subject.name == user
        case _:
            return subject.kind == "Group" and subject.name in groups_of(user)


def _may_be(subject: Key, user: str) -> bool:
    account = account_of(user)
    if subject.kind == "ServiceAccount":
        # Kustomize fills in a namespace that a ClusterRoleBinding leaves out.
        parts = zip((subject.namespace or UNKNOWN, subject.name), account or (), strict=False)
        return bool(account) and all(written == real or is_open(written) for written, real in parts)
    is_persons_group = subject.kind == "Group" and not account and not subject.name.startswith("system:")
    return is_persons_group or any(map(is_open, subject))


def account_user(namespace: str, name: str) -> str:
    return f"{_ACCOUNT}{namespace}:{name}"


def account_of(user: str) -> tuple[str, str] | None:
    """The namespace and name, if the user is a ServiceAccount."""
    namespace, _, name = user.removeprefix(_ACCOUNT).partition(":")
    return (namespace, name) if user.startswith(_ACCOUNT) and namespace and name else None


def groups_of(user: str) -> tuple[str, ...]:
    """The groups that the API server adds. A person may be in more."""
    account = account_of(user)
    of_accounts = ("system:serviceaccounts", f"system:serviceaccounts:{account[0]}") if account else ()
    return (*of_accounts, "system:authenticated")


def title_of_user(user: str) -> str:
    account = account_of(user)
    return f"ServiceAccount {account[0]}/{account[1]}" if account else f"user {user}"
