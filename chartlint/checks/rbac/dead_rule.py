"""Entries of a role that no request can ever match."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from chartlint.analysis.rbac.wording import flow, some
from chartlint.kube import apis
from chartlint.kube.rbac.index import ROLE_KINDS, rbac_objects_of
from chartlint.kube.rbac.rules import PolicyRule, is_open, rules_of
from chartlint.kube.serving import is_third_party
from chartlint.model.access import Access
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import group_of
from chartlint.model.rule import Problem, rule

# Asked by admission and other components, about a namespace even where the resource has none.
_SPECIAL_VERBS = {"use", "bind", "escalate", "impersonate", "approve", "sign", "attest", "proxy"}
_VERBS = {"*", "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"} | _SPECIAL_VERBS
_VERBS |= {"request-serviceaccounts-token-audience", "unsafe-delete-ignore-read-errors"}
# system:basic-user gives these to every account, so nothing is lacking.
_OPEN_TO_ALL = ("selfsubjectaccessreviews", "selfsubjectreviews", "selfsubjectrulesreviews")


@dataclass(frozen=True)
class _Served:
    plural: str
    groups: frozenset[str]
    namespaced: bool


@rule("rbac/dead-rule")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    rules = [
        policy_rule
        for key, role in rbac_objects_of(release)
        if key.kind in ROLE_KINDS
        for policy_rule in rules_of(role)
    ]
    for policy_rule in rules:
        # What a third party's group serves, and which verbs it asks about, is unknown.
        if not policy_rule.groups or any(map(_is_foreign, policy_rule.groups)):
            continue
        served = _served(cluster.target.minor)
        known = {
            name: served[base] for name in policy_rule.resources if (base := name.partition("/")[0].lower()) in served
        }
        unmatched = {name: its for name, its in known.items() if not _is_granted(its, rules)}
        yield from _misspelt(policy_rule, unmatched)
        yield from _in_wrong_group(policy_rule, unmatched, cluster)
        yield from _out_of_scope(policy_rule, known, [each for each in rules if each.role.kind == "ClusterRole"])
        yield from _unknown_verbs(policy_rule)


def _misspelt(policy_rule: PolicyRule, unmatched: dict[str, _Served]) -> Iterator[Problem]:
    if wrong := {name: its.plural for name, its in unmatched.items() if name.partition("/")[0] != its.plural}:
        why = "a rule must name a resource by its plural, in lower case"
        at = ("resources", policy_rule.resources.index(next(iter(wrong))))
        yield _problem(policy_rule, at, wrong, f"nothing on {some(wrong)}: {why}", f"write {some(wrong.values())}")


def _in_wrong_group(policy_rule: PolicyRule, unmatched: dict[str, _Served], cluster: Cluster) -> Iterator[Problem]:
    wrong = [its for name, its in unmatched.items() if name.partition("/")[0] == its.plural]
    # To its end, the admission of PodSecurityPolicies asked for `use` in their old group too.
    if wrong and not ("extensions" in policy_rule.groups and policy_rule.resources == ("podsecuritypolicies",)):
        homes = sorted({group for its in wrong for group in its.groups})
        why = f"on {cluster.target} the API group is {some(group or 'the core one' for group in homes)}"
        advice = f"add {flow(homes)} to apiGroups"
        plurals = [its.plural for its in wrong]
        yield _problem(policy_rule, ("apiGroups",), plurals, f"nothing on {some(plurals)}: {why}", advice)


def _out_of_scope(
    policy_rule: PolicyRule, known: dict[str, _Served], cluster_wide: list[PolicyRule]
) -> Iterator[Problem]:
    if policy_rule.role.kind != "Role" or _SPECIAL_VERBS.issuperset(policy_rule.verbs):
        return
    # A request for one Namespace by name is authorized within it, and `*` includes the special verbs.
    spared = {"namespaces", *_OPEN_TO_ALL} | (
        {"clusterroles", "podsecuritypolicies"} if {"*", *_SPECIAL_VERBS} & set(policy_rule.verbs) else set()
    )
    wrong = [
        name
        for name, its in known.items()
        if not its.namespaced
        and its.plural not in spared
        and _is_granted(its, [policy_rule])
        and not _is_granted(its, cluster_wide)
    ]
    if wrong:
        at = ("resources", policy_rule.resources.index(wrong[0]))
        advice = "move that to a ClusterRole with a ClusterRoleBinding"
        yield _problem(policy_rule, at, wrong, f"nothing on {some(wrong)}: a Role cannot reach cluster scope", advice)


def _unknown_verbs(policy_rule: PolicyRule) -> Iterator[Problem]:
    # Features such as constrained impersonation define verbs of the form `what:how`.
    wrong = [verb for verb in policy_rule.verbs if verb not in _VERBS and ":" not in verb and not is_open(verb)]
    if wrong and "*" not in policy_rule.verbs:
        meant = [verb.lower() for verb in wrong if verb.lower() in _VERBS]
        advice = f"write {some(meant)}" if meant else "use get, list, watch, create, update, patch or delete"
        at = ("verbs", policy_rule.verbs.index(wrong[0]))
        yield _problem(policy_rule, at, wrong, f"nothing by {flow(wrong)}: no request has such a verb", advice)


def _problem(policy_rule: PolicyRule, path: KeyPath, entries: Iterable[str], what: str, advice: str) -> Problem:
    at = Field(policy_rule.role, ("rules", policy_rule.index, *path))
    key = f"{path[0]} {' '.join(entries)}"
    return Problem(Level.WARNING, f"{policy_rule.role} grants {what}", at, "matches no request", help=advice, key=key)


def _is_foreign(group: str) -> bool:
    """A group that is written with a version is nobody's."""
    return is_open(group) or ("/" not in group and is_third_party(f"{group}/v1"))


def _is_granted(served: _Served, rules: list[PolicyRule]) -> bool:
    return any(
        policy_rule.concerns(Access("", group, name))
        for policy_rule in rules
        for name in policy_rule.resources
        if name.partition("/")[0] in (served.plural, "*")
        for group in served.groups
    )


@cache
def _served(minor: int) -> dict[str, _Served]:
    """By plural and by kind in lower case."""
    groups: dict[str, set[str]] = {}
    for api in apis.served(minor):
        groups.setdefault(api.plural, set()).add(group_of(api.api_version))
    return {
        name: _Served(api.plural, frozenset(groups[api.plural]), api.namespaced)
        for api in apis.served(minor)
        for name in (api.kind.lower(), api.plural)
    }
