"""The minimal rules that give an installer all the permissions that a release needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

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

Permissions = dict[Access, list[str]]  # each with its purposes
_NO_CRD = " (its CRD is not available: check the plural and the scope)"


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
    templated = (resource for resource in release.resources if resource.role is not ResourceClass.CRD)
    own_namespaces = {resource.name for resource in templated if resource.kind == "Namespace"}
    permissions: Permissions = {}
    for behavior in behaviors_of(release, cluster, flags):
        wanted = [
            (_without_needless_name(need), need.purpose + (_NO_CRD if need.is_guess else ""))
            for need in required_permissions(release, cluster, behavior)
            if not held or not (need.is_optional or held(need.access).allowed)
        ]
        wanted += [entry for grant in role_grants_of(release, cluster, behavior) for entry in _to_grant(grant, held)]
        for access, purpose in wanted:
            # A Role cannot exist before the release creates its namespace, and cannot grant a URL.
            if access.namespace in own_namespaces or access.url:
                access = replace(access, namespace="")
            permissions.setdefault(access, []).append(purpose)
    return permissions


def least_rules(permissions: Permissions) -> list[LeastRule]:
    """Leaves out the permissions that wider ones include, and merges those that differ in only one part."""
    by_target: dict[Access, tuple[list[str], list[str]]] = {}
    for access, purposes in permissions.items():
        widest = next(wider for wider in _from_widest(access) if wider in permissions)
        verbs, reasons = by_target.setdefault(replace(widest, verb=""), ([], []))
        verbs.append(widest.verb)
        reasons += purposes
    rules: dict[tuple[LeastRule, bool], LeastRule] = {}
    for target, (verbs, purposes) in by_target.items():
        resources, urls = ((), (target.url,)) if target.url else ((target.resource,), ())
        names, unique_purposes = (target.name,) if target.name else (), tuple(dict.fromkeys(purposes))
        shared = LeastRule(target.namespace, target.group, (), names, (), tuple(in_order(verbs)), unique_purposes)
        rule = rules.get((shared, bool(urls)), shared)
        rules[shared, bool(urls)] = replace(rule, resources=rule.resources + resources, urls=rule.urls + urls)
    return list(rules.values())


def _without_needless_name(need: RequiredPermission) -> Access:
    """Objects are renamed and added, so only a lookup or a Namespace is limited to its name."""
    return need.access if need.is_lookup or need.access.resource == "namespaces" else replace(need.access, name="")


def _to_grant(grant: RoleGrant, held: Ask | None) -> Iterator[tuple[Access, str]]:
    """Prefers the role's own permissions to `escalate`. For a role from elsewhere, `bind` works even if it changes."""
    role = f"{grant.role.kind} {grant.role.name}"
    lacking = unheld(grant, held) if held else None
    if grant.is_listed:
        yield from ((access, f"grant {role}") for access in (grant.permissions or {} if lacking is None else lacking))
    elif lacking is None or lacking:
        yield grant.exemption, f"bind {role}" if grant.is_binding else f"write the aggregated {role}"


def _from_widest(access: Access) -> Iterator[Access]:
    """The permissions that include this one, ending with itself."""
    groups, resources = ([part] if access.url else ["*", part] for part in (access.group, access.resource))
    parts = product(("", access.namespace), groups, resources, ("*", access.verb), ("", access.name))
    for namespace, group, resource, verb, name in parts:
        yield Access(verb, group, resource, namespace, name, access.url)
