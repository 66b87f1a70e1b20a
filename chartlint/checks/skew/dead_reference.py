"""References to a group or version that the target does not serve. They install, and then do nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from chartlint.analysis.flux.installation import is_removed, server_of, successor_of
from chartlint.flux import versions
from chartlint.flux.versions import FluxApi
from chartlint.kube import apis
from chartlint.kube.apis import BuiltinApi
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import KeyPath, dig, list_at, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, group_of
from chartlint.model.rule import Problem, Trait, object_rule

_ADMISSION = "admissionregistration.k8s.io"

_Api = BuiltinApi | FluxApi


@object_rule("skew/dead-reference", traits=Trait.LATER)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    yield from _owners(resource, cluster)
    if references := _REFERENCES.get((resource.group, resource.kind)):
        yield from references(resource, cluster)


def _owners(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    for index, owner in enumerate(list_at(resource.body, "metadata", "ownerReferences")):
        api_version, kind = text_at(owner, "apiVersion"), text_at(owner, "kind")
        api = apis.find(api_version, kind) or versions.find(api_version, kind)
        if api and _are_all_gone([api], cluster):
            server = server_of(api_version, cluster)
            message = f"{resource} is never garbage-collected: {server} has no {kind} in {api_version}"
            path = ("metadata", "ownerReferences", index, "apiVersion")
            yield _problem(resource, path, kind, message, _use(api_version, kind, cluster))


def _scale_target(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    path: KeyPath = ("spec", "scaleTargetRef")
    reference = dig(resource.body, *path)
    if lack := _lack_of_kind(reference, cluster):
        api_version, kind = text_at(reference, "apiVersion"), text_at(reference, "kind")
        outcome = f'FailedGetScale: no matches for kind "{kind}" in group "{group_of(api_version)}"'
        path += ("apiVersion",) if api_version else ()
        message = f"{resource} never scales: {lack}"
        yield _problem(resource, path, kind, message, _use(api_version, kind, cluster), outcome)


def _health_checks(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if dig(resource.body, "spec", "wait") not in (None, False):
        return  # Flux then ignores the list
    for index, reference in enumerate(list_at(resource.body, "spec", "healthChecks")):
        # Flux fills in an apiVersion that is left out.
        if (api_version := text_at(reference, "apiVersion")) and (lack := _lack_of_kind(reference, cluster)):
            path, advice = ("spec", "healthChecks", index, "apiVersion"), _use(api_version, reference["kind"], cluster)
            problem = _problem(resource, path, reference["kind"], f"{resource} never becomes ready: {lack}", advice)
            yield replace(problem, level=Level.ERROR)


def _lack_of_kind(reference: Any, cluster: Cluster) -> str:
    """For references that are resolved by group and kind, whatever their version."""
    group, kind = group_of(text_at(reference, "apiVersion")), text_at(reference, "kind")
    known, is_known_group = _of_kind(kind), apis.is_builtin_group(group) or versions.is_flux_group(group)
    if (
        known
        and is_known_group
        and _are_all_gone([api for api in known if group_of(api.api_version) == group], cluster)
    ):
        return f"{server_of(known[0].api_version, cluster)} has no {kind} in the {group or 'core'} group"
    return ""


def _admission_rules(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    """The webhooks of one configuration count together: there is often one for each version."""
    webhooks = range(len(list_at(resource.body, "webhooks")))
    lists: list[KeyPath] = [
        ("spec", "matchConstraints", "resourceRules"),
        *(("webhooks", index, "rules") for index in webhooks),
    ]
    rules = {(*path, index): rule for path in lists for index, rule in enumerate(list_at(resource.body, *path))}
    for path, old, new in _dead_rules(rules, cluster):
        message = (
            f"{resource} never matches {old.plural}, and so lets them all in: "
            f"{server_of(old.api_version, cluster)} does not serve them at {old.api_version}"
        )
        key = "apiVersions" if group_of(old.api_version) == group_of(new.api_version) else "apiGroups"
        yield _problem(resource, (*path, key), old.kind, message, f"add a rule for {new.api_version}")


def _dead_rules(rules: Mapping[KeyPath, Any], cluster: Cluster) -> Iterator[tuple[KeyPath, _Api, _Api]]:
    """The rules that name a resource only where it was, when no rule names it where it is. With both APIs."""
    for path, rule in rules.items():
        for old in _named_by(rule, cluster):
            if not is_removed(old, cluster):
                continue
            covered = [api for api in _of_kind(old.kind) if any(_names(each, api) for each in rules.values())]
            if _are_all_gone(covered, cluster) and (new := successor_of(old.api_version, old.kind, cluster)):
                yield path, old, new
                break


def _named_by(rule: Any, cluster: Cluster) -> list[_Api]:
    """A `*` for the resources says what was meant only where whole group versions are spelt out, and are gone."""
    plurals = _plurals(rule)
    if "*" not in plurals:
        return [api for plural in plurals for api in _of_plural(plural) if _names(rule, api)]
    if "*" in _texts(rule, "apiVersions"):
        return []
    wanted = [f"{group}/{version}" for group in _texts(rule, "apiGroups") for version in _texts(rule, "apiVersions")]
    named: list[_Api] = [api for each in wanted for api in apis.of_api_version(each)]
    named += [api for api in versions.apis() if api.api_version in wanted]
    return named if all(cluster.serves(each.lstrip("/")) is Answer.NO for each in wanted) else []


def _names(rule: Any, api: _Api) -> bool:
    group, _, version = api.api_version.rpartition("/")
    pairs = ((group, _texts(rule, "apiGroups")), (version, _texts(rule, "apiVersions")), (api.plural, _plurals(rule)))
    return all(wanted in listed or "*" in listed for wanted, listed in pairs)


def _plurals(rule: Any) -> list[str]:
    return [text.partition("/")[0] for text in _texts(rule, "resources")]


def _of_kind(kind: str) -> Sequence[_Api]:
    return apis.of_kind(kind) or [api for api in versions.apis() if api.kind == kind]


def _of_plural(plural: str) -> Sequence[_Api]:
    return apis.of_plural(plural) or [api for api in versions.apis() if api.plural == plural]


def _are_all_gone(candidates: Iterable[_Api], cluster: Cluster) -> bool:
    return all(cluster.serves(api.api_version, api.kind) is Answer.NO for api in candidates)


def _texts(rule: Any, key: str) -> list[str]:
    return [each or "" for each in list_at(rule, key) if isinstance(each, str | None)]


def _use(api_version: str, kind: str, cluster: Cluster) -> str:
    new = successor_of(api_version, kind, cluster)
    return f"use {new.api_version}" if new else "remove it"


def _problem(resource: Resource, path: KeyPath, dead: str, message: str, advice: str, outcome: str = "") -> Problem:
    """`dead` is the kind that the reference does not reach."""
    return Problem(Level.WARNING, message, Field(resource, path), outcome=outcome, help=advice, key=dead)


_REFERENCES = {
    ("autoscaling", "HorizontalPodAutoscaler"): _scale_target,
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): _health_checks,
    (_ADMISSION, "MutatingWebhookConfiguration"): _admission_rules,
    (_ADMISSION, "ValidatingWebhookConfiguration"): _admission_rules,
    (_ADMISSION, "MutatingAdmissionPolicy"): _admission_rules,
    (_ADMISSION, "ValidatingAdmissionPolicy"): _admission_rules,
}
