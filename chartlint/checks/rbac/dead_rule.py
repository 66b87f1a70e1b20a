"""Entries of a role that no request can ever match."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from chartlint.analysis.rbac.wording import flow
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
from chartlint.model.wording import some

# Admission and other components check these verbs within a namespace, even for a cluster-scoped resource.
_SPECIAL_VERBS = {"use", "bind", "escalate", "impersonate", "approve", "sign", "attest", "proxy"}
_VERBS = {"*", "get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"} | _SPECIAL_VERBS
_VERBS |= {"request-serviceaccounts-token-audience", "unsafe-delete-ignore-read-errors"}
# system:basic-user gives these to every account, so no permission is missing.
_OPEN_TO_ALL = ("selfsubjectaccessreviews", "selfsubjectreviews", "selfsubjectrulesreviews")


@dataclass(frozen=True)
class _Served:
    plural: str
    groups: frozenset[str]
    namespaced: bool


@rule("rbac/dead-rule")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    roles = (role for key, role in rbac_objects_of(release) if key.kind in ROLE_KINDS)
    rules = [entry for role in roles for entry in rules_of(role)]
    cluster_wide = [entry for entry in rules if entry.role.kind == "ClusterRole"]
    for entry in rules:
        # The resources and verbs of a third party's group are unknown.
        if not entry.groups or any(map(_is_third_party, entry.groups)):
            continue
        served = _served(cluster.target.minor)
        known = {name: served[base] for name in entry.resources if (base := name.partition("/")[0].lower()) in served}
        unmatched = {name: api for name, api in known.items() if not _is_granted(api, rules)}
        yield from _misspelled(entry, unmatched)
        yield from _in_wrong_group(entry, unmatched, cluster)
        yield from _out_of_scope(entry, known, cluster_wide)
        yield from _unknown_verbs(entry)


def _misspelled(entry: PolicyRule, unmatched: dict[str, _Served]) -> Iterator[Problem]:
    if wrong := {name: api.plural for name, api in unmatched.items() if name.partition("/")[0] != api.plural}:
        why = "a rule must name a resource by its plural, in lower case"
        at = ("resources", entry.resources.index(next(iter(wrong))))
        yield _problem(entry, at, wrong, f"on {some(wrong)}: {why}", f"write {some(wrong.values())}")


def _in_wrong_group(entry: PolicyRule, unmatched: dict[str, _Served], cluster: Cluster) -> Iterator[Problem]:
    wrong = [api for name, api in unmatched.items() if name.partition("/")[0] == api.plural]
    # PodSecurityPolicy admission always accepted `use` in the old group too.
    if wrong and not ("extensions" in entry.groups and entry.resources == ("podsecuritypolicies",)):
        groups, plurals = sorted({group for api in wrong for group in api.groups}), [api.plural for api in wrong]
        why = f"on {cluster.target} the API group is {some(group or 'the core group' for group in groups)}"
        yield _problem(entry, ("apiGroups",), plurals, f"on {some(plurals)}: {why}", f"add {flow(groups)} to apiGroups")


def _out_of_scope(entry: PolicyRule, known: dict[str, _Served], cluster_wide: list[PolicyRule]) -> Iterator[Problem]:
    if entry.role.kind != "Role" or _SPECIAL_VERBS.issuperset(entry.verbs):
        return
    exempt = {"namespaces", *_OPEN_TO_ALL}  # a request for one Namespace by name is authorized within it
    if {"*", *_SPECIAL_VERBS}.intersection(entry.verbs):
        exempt |= {"clusterroles", "podsecuritypolicies"}
    outside = {name: api for name, api in known.items() if not api.namespaced and api.plural not in exempt}
    wrong = [name for name, api in outside.items() if _is_granted(api, [entry]) and not _is_granted(api, cluster_wide)]
    if wrong:
        at, why = ("resources", entry.resources.index(wrong[0])), "a Role does not apply to cluster-scoped resources"
        yield _problem(entry, at, wrong, f"on {some(wrong)}: {why}", "use a ClusterRole with a ClusterRoleBinding")


def _unknown_verbs(entry: PolicyRule) -> Iterator[Problem]:
    # Features such as constrained impersonation define verbs of the form `what:how`.
    wrong = [verb for verb in entry.verbs if verb not in _VERBS and ":" not in verb and not is_open(verb)]
    if wrong and "*" not in entry.verbs:
        meant = [verb.lower() for verb in wrong if verb.lower() in _VERBS]
        advice = f"write {some(meant)}" if meant else "use get, list, watch, create, update, patch or delete"
        at = ("verbs", entry.verbs.index(wrong[0]))
        yield _problem(entry, at, wrong, f"with {flow(wrong)}: no request has such a verb", advice)


def _problem(entry: PolicyRule, path: KeyPath, words: Iterable[str], detail: str, advice: str) -> Problem:
    message, at = f"{entry.role} grants no permission {detail}", Field(entry.role, ("rules", entry.index, *path))
    return Problem(Level.WARNING, message, at, "matches no request", help=advice, key=f"{path[0]} {' '.join(words)}")


def _is_third_party(group: str) -> bool:
    """A group with a version, such as apps/v1, is a mistake and not a third party's group."""
    return is_open(group) or ("/" not in group and is_third_party(f"{group}/v1"))


def _is_granted(served: _Served, rules: list[PolicyRule]) -> bool:
    return any(
        entry.concerns(Access("", group, name))
        for entry in rules
        for name in entry.resources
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
