"""The least rules that let an installer do all that a release needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from chartlint.analysis.rbac.missing_permissions import Ask, unheld
from chartlint.analysis.rbac.required_permissions import RequiredPermission, required_permissions
from chartlint.analysis.rbac.role_grants import RoleGrant, role_grants_of
from chartlint.analysis.rbac.wording import in_order
from chartlint.deployers import behaviors_of
from chartlint.deployers.interface import Flags
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.release import Release
from chartlint.model.resource import ResourceClass

Permissions = dict[Access, list[str]]  # each with what it is for
_NO_CRD = " (no CRD at hand: check the spelling and scope)"


@dataclass(frozen=True)
class LeastRule:
    namespace: str  # empty for the ClusterRole
    group: str
    resources: tuple[str, ...]
    names: tuple[str, ...]
    urls: tuple[str, ...]
    verbs: tuple[str, ...]
    purposes: tuple[str, ...]


def least_permissions(release: Release, cluster: Cluster, flags: Flags, held: Ask | None = None) -> Permissions:
    """For every Helm that may deploy. With `held`, only what is not known to be allowed already."""
    own_namespaces = {
        resource.name
        for resource in release.resources
        if resource.kind == "Namespace" and resource.role is not ResourceClass.CRD
    }
    permissions: Permissions = {}
    for behavior in behaviors_of(release, cluster, flags):
        wanted = [
            (_lasting(need), need.purpose + (_NO_CRD if need.is_guess else ""))
            for need in required_permissions(release, cluster, behavior)
            if not held or not (need.is_optional or held(need.access).allowed)
        ]
        wanted += [each for grant in role_grants_of(release, cluster, behavior) for each in _for(grant, held)]
        for access, purpose in wanted:
            # No Role can wait in a namespace that the release has yet to create, and none can hold a URL.
            if access.namespace in own_namespaces or access.url:
                access = replace(access, namespace="")
            permissions.setdefault(access, []).append(purpose)
    return permissions


def least_rules(permissions: Permissions) -> list[LeastRule]:
    """Without the rights that wider ones imply, and with those that differ in one part alone as one rule."""
    by_target: dict[Access, tuple[list[str], list[str]]] = {}
    for access, purposes in permissions.items():
        widest = next(wider for wider in _from_widest(access) if wider in permissions)
        verbs, reasons = by_target.setdefault(replace(widest, verb=""), ([], []))
        verbs.append(widest.verb)
        reasons += purposes
    rules: dict[object, LeastRule] = {}
    for target, (verbs, purposes) in by_target.items():
        parts = ((part,) if part else () for part in (target.resource, target.name, target.url))
        resources, names, urls = parts
        resources = resources if urls else (target.resource,)
        rule = LeastRule(
            target.namespace,
            target.group,
            resources,
            names,
            urls,
            tuple(in_order(verbs)),
            tuple(dict.fromkeys(purposes)),
        )
        key = replace(rule, resources=(), urls=()), bool(urls)
        if same := rules.get(key):
            rule = replace(same, resources=same.resources + resources, urls=same.urls + urls)
        rules[key] = rule
    return list(rules.values())


def _lasting(need: RequiredPermission) -> Access:
    """Objects get renamed and added, so only a lookup or a Namespace is worth pinning to its name."""
    return need.access if need.is_lookup or need.access.resource == "namespaces" else replace(need.access, name="")


def _for(grant: RoleGrant, held: Ask | None) -> Iterator[tuple[Access, str]]:
    """Holding a role's rights is less than `escalate`, and `bind` on one name outlasts changes to a foreign role."""
    role = f"{grant.role.kind} {grant.role.name}"
    lacking = unheld(grant, held) if held else None
    if grant.is_spelt_out:
        yield from ((right, f"grant {role}") for right in (grant.permissions or {} if lacking is None else lacking))
    elif lacking is None or lacking:
        yield grant.exemption, f"bind {role}" if grant.is_binding else f"write the aggregated {role}"


def _from_widest(access: Access) -> Iterator[Access]:
    """The rights that imply this one, ending with itself."""
    for namespace in ("", access.namespace):
        for group in (access.group,) if access.url else ("*", access.group):
            for resource in (access.resource,) if access.url else ("*", access.resource):
                for verb in ("*", access.verb):
                    for name in ("", access.name):
                        yield Access(verb, group, resource, namespace, name, access.url)
