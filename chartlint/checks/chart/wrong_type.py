"""A field holds a value that the API server cannot decode into its type."""

import re
from collections.abc import Iterator
from typing import Any

from chartlint.analysis.applying import ANNOTATIONS, LABELS, is_server_side, readings
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.deployers import applier_of, deployer_of
from chartlint.deployers.features import kubernetes_has
from chartlint.kube.decoding import DecodeError
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dotted, leaves
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule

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


@rule("chart/wrong-type", traits=Trait.WRONG_TYPE)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        for decode_error in reading.mistyped:
            if lenient := _without_a_rejection(resource, decode_error, release, cluster):
                yield lenient
                continue
            wanted = _wanted(decode_error)
            if isinstance(decode_error.value, str) and decode_error.type in _BADLY_WRITTEN:
                complaint, (outcome, advice) = f"is not {wanted}", _BADLY_WRITTEN[decode_error.type]
            else:
                complaint = f"must be {wanted}, not {_sort_of(decode_error.value)}"
                outcome, advice = _decoding_error(resource, decode_error, release, cluster), _advice(decode_error)
            level = rejection_level(resource, release)
            if _may_be_a_word(resource, decode_error, release):
                level, complaint = Level.WARNING, f"{complaint}, unless it is a yes, no, on or off, which Flux quotes"
            yield Problem(
                level,
                f"{cannot_be_created(resource)}: {dotted(decode_error.path)} {complaint}",
                Field(resource, decode_error.path),
                outcome=outcome,
                help=advice,
                key=_key(decode_error),
            )


def _without_a_rejection(
    resource: Resource, decode_error: DecodeError, release: Release, cluster: Cluster
) -> Problem | None:
    """To add its own labels or annotations, kustomize-controller reads the map as strings, and on a fault as empty."""
    if release.rendered or decode_error.path[:2] not in (LABELS, ANNOTATIONS):
        return None
    applier, part = applier_of(resource, release, cluster), decode_error.path[1]
    if part in applier.rewrites_metadata:
        harm = f"loses all its own {part}, which {applier.name} drops in silence"
    elif decode_error.path[:2] == LABELS:
        harm = "is rejected by kubectl, or loses all its own labels under a deployer that adds some"
    elif not applier.is_final:
        harm = "cannot be installed, unless kustomize builds it first"  # which makes each annotation a string
    else:
        return None
    complaint = f"must be {_wanted(decode_error)}, not {_sort_of(decode_error.value)}"
    is_scalar = decode_error.type == "string" and not isinstance(decode_error.value, dict | list)
    advice = "quote it" if is_scalar else _advice(decode_error)
    if is_scalar and applier.is_final:
        advice += "; around a Flux variable, quotes are gone before it is filled in"
    message = f"{resource} {harm}: {dotted(decode_error.path)} {complaint}"
    return Problem(Level.WARNING, message, Field(resource, decode_error.path), help=advice, key=_key(decode_error))


def _key(decode_error: DecodeError) -> str:
    return f"{decode_error.type} {type(decode_error.value).__name__}"


def _wanted(decode_error: DecodeError) -> str:
    return _WANTED.get(decode_error.type) or ("a list" if decode_error.type.startswith("[]") else "a map")


def _may_be_a_word(resource: Resource, decode_error: DecodeError, release: Release) -> bool:
    """To kustomize these words are strings, and it writes them back in quotes before Helm reads them as booleans."""
    if not (
        decode_error.type == "string" and isinstance(decode_error.value, bool) and deployer_of(release).uses_kustomize
    ):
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


def _decoding_error(resource: Resource, decode_error: DecodeError, release: Release, cluster: Cluster) -> str:
    """Helm itself decodes the metadata. Before 1.25 the wording depends on which of three decoders objects first."""
    if decode_error.path[0] == "metadata" and release.rendered:
        return _CANNOT_UNMARSHAL
    if not kubernetes_has("server-side-field-validation", cluster.target):
        return ""
    if is_server_side(resource, release, cluster) is Answer.YES:
        return (
            f"{decode_error.path[-1]}: expected string, got"
            if decode_error.type == "string" and isinstance(decode_error.path[-1], str)
            else ""
        )
    return _CANNOT_UNMARSHAL


def _advice(decode_error: DecodeError) -> str:
    if decode_error.type == "string" and not isinstance(decode_error.value, dict | list):
        return "quote it; in a template use `| quote`, since the quotes of values.yaml are gone by then"
    if decode_error.type in ("int32", "int64", "boolean") and isinstance(decode_error.value, str):
        return "write it without quotes"
    if decode_error.value in ({}, [], ""):
        empty = "[]" if decode_error.type.startswith("[]") else "{}"
        return "" if decode_error.type in _WANTED else f"leave it out, or write {empty}"
    return "check its indentation and dashes; a template prints a map or list with `toYaml`"
