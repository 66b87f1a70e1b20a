"""Flux objects at a version that the target's Flux does not serve, or that a later Flux drops."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from chartlint.analysis.crds.definitions import CRD, no_matches
from chartlint.analysis.flux.installation import flux_of
from chartlint.analysis.flux.validation import is_checked, migration_of
from chartlint.analysis.hooks import rejection_level
from chartlint.flux import migration, versions
from chartlint.flux.versions import FluxApi
from chartlint.kube.crds import custom_apis
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, Trait, object_rule
from chartlint.model.unchecked import Unchecked, UncheckedKind


@object_rule("skew/flux-api", traits=Trait.UNSERVED_API)
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem | Unchecked]:
    if not versions.is_flux_group(resource.group) or not resource.kind:
        return
    flux = flux_of(cluster)
    if flux and flux.minor > versions.newest_minor():
        reason = f"chartlint knows Flux up to 2.{versions.newest_minor()}, and checks the objects against that version"
        yield Unchecked(f"Flux 2.{flux.minor}", reason, "upgrade chartlint", kind=UncheckedKind.UNSUPPORTED)
    if api := versions.find(resource.api_version, resource.kind):
        for problem in _known_api(resource, api, flux.minor if flux else None):
            yield replace(problem, fix=migration_of(resource, cluster, Field(resource, ("apiVersion",))))
    elif is_checked(resource, cluster, "apiVersion") and is_checked(resource, cluster, "kind"):
        yield from _unknown_api(resource, cluster, flux.minor if flux else None)


def _known_api(resource: Resource, api: FluxApi, minor: int | None) -> Iterator[Problem]:
    title = title_of(resource)
    if minor is not None and not api.is_served(minor):
        rejected = f"{title} cannot be applied on Flux 2.{minor}"
        if minor < api.introduced:
            message = f"{rejected}: {api.api_version} does not have that kind yet"
            remedy = " or ".join(
                filter(None, [f"upgrade Flux to 2.{api.introduced}", _migration_help(resource, minor)])
            )
            yield _problem(resource, rejection_level(resource), message, f"new in Flux 2.{api.introduced}", remedy)
        else:
            message, label = f"{rejected}: {api.api_version} was removed", f"not served since Flux 2.{api.removed}"
            yield _problem(resource, rejection_level(resource), message, label, _migration_help(resource, minor))
    # On an old Flux the beta may be the only version.
    elif api.removed is not None and minor not in api.stored:
        message = f"{title} uses {api.api_version}, which Flux 2.{api.removed} no longer serves"
        remedy = _migration_help(resource, versions.newest_minor() if minor is None else minor)
        yield _problem(resource, Level.NOTE, message, f"served until Flux 2.{api.removed - 1}", remedy)


def _unknown_api(resource: Resource, cluster: Cluster, minor: int | None) -> Iterator[Problem]:
    defined = custom_apis(cluster.list(CRD))
    pair = (resource.api_version, resource.kind)
    if cluster.serves(*pair) is Answer.YES or any((api.api_version, api.kind) == pair for api in defined):
        return
    newest = versions.newest_minor()
    is_known = minor is not None and minor <= newest
    level, flux = (rejection_level(resource), f"2.{minor}") if is_known else (Level.WARNING, f"2.0 to 2.{newest}")
    missing = f"no {resource.kind} in {resource.api_version}"
    message = f"{title_of(resource)} cannot be applied on Flux {flux}: there is {missing}"
    kinds = {api.kind.lower(): api.kind for api in versions.apis()}
    near = [kinds[name] for name in get_close_matches(resource.kind.lower(), kinds, 1, 0.8)]
    if near and near != [resource.kind]:
        yield _problem(resource, level, message, "not served", f"did you mean {near[0]}?", field="kind")
    else:
        yield _problem(
            resource, level, message, "not served", _migration_help(resource, newest if minor is None else minor)
        )


def _migration_help(resource: Resource, minor: int) -> str:
    if not (stored := versions.stored(resource.kind, minor)):
        return ""
    changes = [
        f"move {path[-1]} into {retired.successor}" if retired.successor else f"remove {path[-1]}"
        for retired, path in migration.retired_in(resource.body, minor)
    ]
    return ", and ".join(dict.fromkeys([f"use {stored.api_version}", *changes]))


def _problem(
    resource: Resource, level: Level, message: str, label: str, remedy: str, field: str = "apiVersion"
) -> Problem:
    at, key = Field(resource, (field,)), f"{resource.api_version} {resource.kind}"
    return Problem(level, message, at, label, outcome=no_matches(resource), help=remedy, key=key)
