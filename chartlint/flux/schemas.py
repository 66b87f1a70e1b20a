"""The schemas of Flux's CRDs in every release, and what the API server rejects under them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from chartlint.flux import versions
from chartlint.flux.constraints import cel_violations
from chartlint.kube.structural import Schema, Violation, ViolationKind, validate, with_defaults
from chartlint.model.catalog import read_facts
from chartlint.model.data import text_at
from chartlint.model.semver import Version, parse_version
from chartlint.model.values import merged_without_nulls


@dataclass(frozen=True)
class Revision:
    """The schema of one version of a kind, from one Flux release until it next changed."""

    api_version: str
    since: Version
    schema: Schema


@cache
def revisions(kind: str) -> tuple[Revision, ...]:
    """Version by version, each from old to new."""
    found: list[Revision] = []
    for row in _rows():
        if row["kind"] == kind:
            schema = merged_without_nulls(found[-1].schema if found else {}, row["patch"])
            found.append(Revision(row["api_version"], parse_version(row["since"]) or Version(2), schema))
    return tuple(found)


def in_force(api_version: str, kind: str, flux: Version | None) -> list[Revision]:
    """The schemas that this Flux may have, oldest first. Version x.y.0 means its whole minor, and None any Flux."""
    own = [revision for revision in revisions(kind) if revision.api_version == api_version]
    if flux is None:
        return own
    if (api_version, kind) not in versions.served(flux.minor):
        return []
    later = [
        revision for revision in own if not flux.patch and revision.since.minor == flux.minor and revision.since.patch
    ]
    return [revision for revision in own if revision.since.numbers <= flux.numbers][-1:] + later


def rejections(body: dict[str, Any], flux: Version | None, *, server_side: bool = True) -> list[Violation]:
    """The violations that all possible schemas agree on. Empty for a version that is not served."""
    candidates = in_force(text_at(body, "apiVersion"), text_at(body, "kind"), flux)
    rejected = violations(candidates.pop().schema, body, server_side=server_side) if candidates else []
    while rejected and candidates:
        others = violations(candidates.pop().schema, body, server_side=server_side)
        rejected = [violation for violation in rejected if _is_covered(violation, others)]
    return rejected


def violations(schema: Schema, body: dict[str, Any], *, server_side: bool = True) -> list[Violation]:
    # SOPS adds this key, and kustomize-controller removes it when it decrypts.
    body = {key: value for key, value in body.items() if key != "sops"}
    found = list(validate(schema, body, server_side=server_side))
    if all(violation.is_pruned for violation in found):
        found += cel_violations(schema, with_defaults(schema, body))
    return found


def first_to_accept(body: dict[str, Any], violation: Violation, flux: Version | None) -> Revision | None:
    """A later Flux that accepts the field or, for an unknown field, another apiVersion that declares it."""
    api_version, kind = text_at(body, "apiVersion"), text_at(body, "kind")
    if flux:
        for revision in in_force(api_version, kind, None):
            if revision.since > flux and accepts(revision.schema, body, violation):
                return revision
    others = (other for other in revisions(kind) if other.api_version != api_version)
    is_unknown_field = violation.kind is ViolationKind.UNKNOWN_FIELD
    return next((other for other in others if is_unknown_field and accepts(other.schema, body, violation)), None)


def accepts(schema: Schema, body: dict[str, Any], violation: Violation) -> bool:
    found = violations(schema, body)
    if violation.kind in (ViolationKind.COMBINATION, ViolationKind.REQUIRED):
        return not found  # any other violation would keep the CEL rules from running
    return not _is_covered(violation, found)


def _is_covered(violation: Violation, others: list[Violation]) -> bool:
    """A violation on a map also covers every field in that map."""
    return any(violation.path[: len(other.path)] == other.path for other in others)


@cache
def _rows() -> Any:
    return read_facts("flux-schemas.json")["schemas"]
