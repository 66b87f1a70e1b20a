"""A field holds a value that the API server cannot decode into its type."""

import re
from collections.abc import Iterator
from typing import Any

from chartlint.analysis.applied import readings
from chartlint.analysis.applying import is_server_side, is_through_kustomize
from chartlint.analysis.hooks import cannot_be_made, level_of_refusing
from chartlint.analysis.invalid_fields import ANNOTATIONS, LABELS
from chartlint.kube.decoding import Misfit
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dotted, leaves, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, rule

_BOOLEAN_WORD = re.compile(r"""(?:\A|[:,-] +|[\["])(?:y|n|yes|no|on|off)(?: *(?:[,}\]"#]|\r?$))""", re.I | re.M)
_CANNOT_UNMARSHAL = "cannot unmarshal … into Go … of type"
_WANTED = {
    "string": "a string",
    "boolean": "a boolean",
    "int32": "a 32-bit integer",
    "int64": "a 64-bit integer",
    "int-or-string": "a 32-bit integer or a string",
    "quantity": "a quantity",
    "bytes": "base64",
    "time": "an RFC 3339 time",
}
# The server's words and the remedy, for a string that is not written as its field wants.
_BADLY_WRITTEN = {
    "quantity": ("quantities must match the regular expression", "write it like 500m, 2 or 512Mi; there is no B"),
    "bytes": ("illegal base64 data", "pass it through `b64enc`; a Secret takes plain text in stringData"),
    "time": ('parsing time "…" as', "write it like 2006-01-02T15:04:05Z"),
}


@rule("chart/wrong-type")
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        for misfit in reading.mistyped:
            if lenient := _without_a_refusal(resource, misfit, release, cluster):
                yield lenient
                continue
            wanted = _wanted(misfit)
            if isinstance(misfit.value, str) and misfit.type in _BADLY_WRITTEN:
                complaint, (outcome, advice) = f"is not {wanted}", _BADLY_WRITTEN[misfit.type]
            else:
                complaint = f"must be {wanted}, not {_sort_of(misfit.value)}"
                outcome, advice = _decoding_error(resource, misfit, release, cluster), _advice(misfit)
            level = level_of_refusing(resource, release)
            if _may_be_a_word(resource, misfit, release):
                level, complaint = Level.WARNING, f"{complaint}, unless it is a yes, no, on or off, which Flux quotes"
            yield Problem(
                level,
                f"{cannot_be_made(resource)}: {dotted(misfit.path)} {complaint}",
                Field(resource, misfit.path),
                outcome=outcome,
                help=advice,
                gist=complaint,
            )


def _without_a_refusal(resource: Resource, misfit: Misfit, release: Release, cluster: Cluster) -> Problem | None:
    """To add its own labels or annotations, kustomize-controller reads the map as strings, and on a fault as empty."""
    if release.rendered or misfit.path[:2] not in (LABELS, ANNOTATIONS):
        return None
    kustomization = cluster.kustomization_of(resource)
    if misfit.path[:2] == LABELS and kustomization:
        harm = "loses all its own labels, which Flux drops in silence"
    elif misfit.path[:2] == LABELS:
        harm = "is rejected by kubectl, or loses all its own labels under a deployer that adds some"
    elif not kustomization:
        harm = "cannot be installed, unless kustomize builds it first"  # which makes each annotation a string
    elif map_at(kustomization.body, "spec", "commonMetadata", "annotations"):
        harm = "loses all its own annotations, which Flux drops in silence"
    else:
        return None
    complaint = f"must be {_wanted(misfit)}, not {_sort_of(misfit.value)}"
    is_scalar = misfit.type == "string" and not isinstance(misfit.value, dict | list)
    advice = "quote it" if is_scalar else _advice(misfit)
    if is_scalar and kustomization:
        advice += "; around a Flux variable, quotes are gone before it is filled in"
    message = f"{resource} {harm}: {dotted(misfit.path)} {complaint}"
    return Problem(Level.WARNING, message, Field(resource, misfit.path), help=advice, gist=complaint)


def _wanted(misfit: Misfit) -> str:
    return _WANTED.get(misfit.type) or ("a list" if misfit.type.startswith("[]") else "a map")


def _may_be_a_word(resource: Resource, misfit: Misfit, release: Release) -> bool:
    """To kustomize these words are strings, and it writes them back in quotes before Helm reads them as booleans."""
    if not (misfit.type == "string" and isinstance(misfit.value, bool) and is_through_kustomize(release)):
        return False
    texts = (
        release.template(resource.origin.file),
        *release.helpers().values(),
        *(value for _, value in leaves(release.values)),
    )
    return any(isinstance(text, str) and _BOOLEAN_WORD.search(text) for text in texts)


def _sort_of(value: Any) -> str:
    sorts = {bool: "a boolean", str: "a string", list: "a list", dict: "a map", float: "a fraction"}
    return sorts.get(type(value), "a number")


def _decoding_error(resource: Resource, misfit: Misfit, release: Release, cluster: Cluster) -> str:
    """Helm itself decodes the metadata. Before 1.25 the wording depends on which of three decoders objects first."""
    if misfit.path[0] == "metadata" and release.rendered:
        return _CANNOT_UNMARSHAL
    if cluster.target.minor < 25:
        return ""
    if is_server_side(resource, release, cluster) is Answer.YES:
        return (
            f"{misfit.path[-1]}: expected string, got"
            if misfit.type == "string" and isinstance(misfit.path[-1], str)
            else ""
        )
    return _CANNOT_UNMARSHAL


def _advice(misfit: Misfit) -> str:
    if misfit.type == "string" and not isinstance(misfit.value, dict | list):
        return "quote it; in a template use `| quote`, since the quotes of values.yaml are gone by then"
    if misfit.type in ("int32", "int64", "boolean") and isinstance(misfit.value, str):
        return "write it without quotes"
    if misfit.value in ({}, [], ""):
        return f"leave it out, or write {'[]' if misfit.type.startswith('[]') else '{}'}" * (misfit.type not in _WANTED)
    return "check its indentation and dashes; a template prints a map or list with `toYaml`"
