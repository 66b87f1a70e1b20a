"""An object refers to a group or version that the target does not serve. It installs, and then does nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from chartlint.analysis.flux.installation import Api, is_removed, server_of, successor_of
from chartlint.flux import versions
from chartlint.flux.references import is_kustomization
from chartlint.kube import apis
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, group_of
from chartlint.model.rule import Problem, Trait, object_rule


@object_rule("skew/dead-reference", traits=Trait.LATER)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    yield from _owners(resource, cluster)
    if (resource.group, resource.kind) == ("autoscaling", "HorizontalPodAutoscaler"):
        yield from _scale_target(resource, cluster)
    elif is_kustomization(resource):
        yield from _health_checks(resource, cluster)
    elif resource.group == "admissionregistration.k8s.io":
        yield from _admission_rules(resource, cluster)


def _owners(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    for index, owner in enumerate(list_at(resource.body, "metadata", "ownerReferences")):
        api_version, kind = text_at(owner, "apiVersion"), text_at(owner, "kind")
        api = apis.find(api_version, kind) or versions.find(api_version, kind)
        if api and _none_served([api], cluster):
            effect = f"is never garbage-collected: {server_of(api_version, cluster)} has no {kind} in {api_version}"
            yield _problem(resource, ("metadata", "ownerReferences", index), Level.WARNING, effect, cluster)


def _scale_target(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    path = ("spec", "scaleTargetRef")
    if reason := _why_unserved(dig(resource.body, *path), cluster):
        group, kind = group_of(text_at(resource.body, *path, "apiVersion")), text_at(resource.body, *path, "kind")
        problem = _problem(resource, path, Level.WARNING, f"never scales: {reason}", cluster)
        yield replace(problem, outcome=f'FailedGetScale: no matches for kind "{kind}" in group "{group}"')


def _health_checks(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if dig(resource.body, "spec", "wait") not in (None, False):
        return  # Flux then ignores the list
    for index, reference in enumerate(list_at(resource.body, "spec", "healthChecks")):
        # Flux has a default for a missing apiVersion.
        if text_at(reference, "apiVersion") and (reason := _why_unserved(reference, cluster)):
            path = ("spec", "healthChecks", index)
            yield _problem(resource, path, Level.ERROR, f"never becomes ready: {reason}", cluster)


def _problem(resource: Resource, path: KeyPath, level: Level, effect: str, cluster: Cluster) -> Problem:
    """`path` leads to a reference that has an apiVersion and a kind."""
    api_version, kind = text_at(resource.body, *path, "apiVersion"), text_at(resource.body, *path, "kind")
    at = Field(resource, (*path, "apiVersion") if api_version else path)
    new = successor_of(api_version, kind, cluster)
    return Problem(level, f"{resource} {effect}", at, help=f"use {new.api_version}" if new else "remove it", key=kind)


def _why_unserved(reference: Any, cluster: Cluster) -> str:
    """For references that are resolved by group and kind, whatever their version."""
    group, kind = group_of(text_at(reference, "apiVersion")), text_at(reference, "kind")
    known, is_known_group = _of_kind(kind), apis.is_builtin_group(group) or versions.is_flux_group(group)
    in_group = [api for api in known if group_of(api.api_version) == group]
    if known and is_known_group and _none_served(in_group, cluster):
        return f"{server_of(known[0].api_version, cluster)} has no {kind} in the {group or 'core'} group"
    return ""


def _admission_rules(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    """The webhooks of one configuration count together, because there is often one for each version."""
    lists: list[KeyPath] = [("spec", "matchConstraints", "resourceRules")]
    lists += [("webhooks", index, "rules") for index in range(len(list_at(resource.body, "webhooks")))]
    rules = {(*path, index): rule for path in lists for index, rule in enumerate(list_at(resource.body, *path))}
    for path, rule in rules.items():
        for old in (api for api in _named_by(rule, cluster) if is_removed(api, cluster)):
            matched = [api for api in _of_kind(old.kind) if any(_matches(other, api) for other in rules.values())]
            if _none_served(matched, cluster) and (new := successor_of(old.api_version, old.kind, cluster)):
                message = (
                    f"{resource} never matches {old.plural}, so it admits all of them: "
                    f"{server_of(old.api_version, cluster)} does not serve them at {old.api_version}"
                )
                field = "apiVersions" if group_of(old.api_version) == group_of(new.api_version) else "apiGroups"
                at, key = Field(resource, (*path, field)), " ".join(_plurals(rule))
                yield Problem(Level.WARNING, message, at, help=f"add a rule for {new.api_version}", key=key)
                break


def _named_by(rule: Any, cluster: Cluster) -> list[Api]:
    """A rule with `*` for its resources counts only if it lists its versions and none of them is served."""
    plurals = _plurals(rule)
    if "*" not in plurals:
        return [api for plural in plurals for api in _of_plural(plural) if _matches(rule, api)]
    if "*" in _texts(rule, "apiVersions"):
        return []
    wanted = [f"{group}/{version}" for group in _texts(rule, "apiGroups") for version in _texts(rule, "apiVersions")]
    named: list[Api] = [api for api_version in wanted for api in apis.of_api_version(api_version)]
    named += [api for api in versions.apis() if api.api_version in wanted]
    return named if all(cluster.serves(api_version.lstrip("/")) is Answer.NO for api_version in wanted) else []


def _matches(rule: Any, api: Api) -> bool:
    group, _, version = api.api_version.rpartition("/")
    pairs = ((group, _texts(rule, "apiGroups")), (version, _texts(rule, "apiVersions")), (api.plural, _plurals(rule)))
    return all(wanted in listed or "*" in listed for wanted, listed in pairs)


def _plurals(rule: Any) -> list[str]:
    return [text.partition("/")[0] for text in _texts(rule, "resources")]


def _of_kind(kind: str) -> Sequence[Api]:
    return apis.of_kind(kind) or [api for api in versions.apis() if api.kind == kind]


def _of_plural(plural: str) -> Sequence[Api]:
    return apis.of_plural(plural) or [api for api in versions.apis() if api.plural == plural]


def _none_served(candidates: Iterable[Api], cluster: Cluster) -> bool:
    return all(cluster.serves(api.api_version, api.kind) is Answer.NO for api in candidates)


def _texts(rule: Any, key: str) -> list[str]:
    return [text or "" for text in list_at(rule, key) if isinstance(text, str | None)]
