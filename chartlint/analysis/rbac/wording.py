"""Permissions as text."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace

from chartlint.model.access import Access
from chartlint.model.wording import some

BOUND_ELSEWHERE = "unless the account is bound elsewhere"
_VERBS = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
_PLAIN = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][a-z0-9./-]*")


def in_order(verbs: Iterable[str]) -> list[str]:
    return sorted(set(verbs), key=lambda verb: (_VERBS.index(verb) if verb in _VERBS else len(_VERBS), verb))


def _by_target(permissions: Iterable[Access]) -> dict[Access, list[str]]:
    """The verbs for each resource in each scope, whatever the names."""
    verbs: dict[Access, list[str]] = {}
    for access in permissions:
        verbs.setdefault(replace(access, verb="", name=""), []).append(access.verb)
    return {target: in_order(unsorted) for target, unsorted in verbs.items()}


def doing(permissions: Iterable[Access], link: str = " ") -> str:
    """`get or list pods; get secrets`, to follow "may not". Resources with the same verbs share them."""
    targets: dict[str, list[str]] = {}
    for target, verbs in _by_target(permissions).items():
        targets.setdefault(some(verbs, 8, "or"), []).append(target.target)
    phrases = [f"{verbs}{link}{some(names, 4, 'or')}" for verbs, names in targets.items()]
    return "; ".join(phrases[:3]) + ("; and more" if len(phrases) > 3 else "")


def key_of_permissions(permissions: Iterable[Access]) -> str:
    """For `Problem.key`."""
    return " ".join(sorted({f"{access.verb}:{access.namespace}/{access.target}" for access in permissions}))


def scalar(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    # JSON would write surrogate pairs, which YAML rejects.
    return re.sub(r"[^ -~]", lambda char: f"\\U{ord(char[0]):08x}", json.dumps(text, ensure_ascii=False))


def flow(items: Iterable[str]) -> str:
    return f"[{', '.join(map(scalar, items))}]"


def rule_to_add(
    permissions: Iterable[Access], otherwise: str = "`chartlint rbac --missing` prints the rules to add"
) -> str:
    (target, verbs), *others = _by_target(permissions).items()
    if others:
        return otherwise
    where = f"a Role in {target.namespace}" if target.namespace else "a ClusterRole that is bound cluster-wide"
    resources = f"apiGroups: {flow([target.group])}, resources: {flow([target.resource])}"
    subject = f"nonResourceURLs: {flow([target.url])}" if target.url else resources
    return f"add to {where}: {{{subject}, verbs: {flow(verbs)}}}"


def rejection(user: str, access: Access) -> str:
    """The API server's error."""
    scope = f'in the namespace "{access.namespace}"' if access.namespace else "at the cluster scope"
    return f'User "{user}" cannot {access.verb} resource "{access.resource}" in API group "{access.group}" {scope}'


def any_rejection(user: str) -> str:
    """The API server's error for a request that is not known."""
    return f'is forbidden: User "{user}" cannot … resource'
