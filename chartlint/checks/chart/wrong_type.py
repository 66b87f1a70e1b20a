"""A field holds a value that the API server cannot decode into its type."""

import re
from collections.abc import Iterator

from chartlint.analysis.applying import ANNOTATIONS, LABELS, is_server_side, readings
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.analysis.templates import template_of
from chartlint.deployers import applier_of, deployer_of
from chartlint.deployers.features import kubernetes_has
from chartlint.deployers.interface import Deployer
from chartlint.kube.decoding import DecodeError
from chartlint.model.cluster import Answer, Cluster
from chartlint.model.data import dotted, leaves
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Trait, rule
from chartlint.template.syntax import parse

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
_FOUND = {bool: "a boolean", str: "a string", list: "a list", dict: "a map", float: "a fraction"}
# The server's error and the fix, for a string in the wrong format.
_WRONG_FORMAT = {
    "quantity": (
        "quantities must match the regular expression",
        "write it like 500m, 2 or 512Mi; MB and GB are not valid units",
    ),
    "bytes": ("illegal base64 data", "pass it through `b64enc`; a Secret takes plain text in stringData"),
    "time": ('parsing time "…" as', "write it like 2006-01-02T15:04:05Z"),
}


@rule("chart/wrong-type", traits=Trait.WRONG_TYPE)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        for error in reading.mistyped:
            yield _problem(resource, error, release, cluster)


def _problem(resource: Resource, error: DecodeError, release: Release, cluster: Cluster) -> Problem:
    wanted = _WANTED.get(error.type) or ("a list" if error.type.startswith("[]") else "a map")
    complaint = f"{dotted(error.path)} must be {wanted}, not {_FOUND.get(type(error.value), 'a number')}"
    at, key = Field(resource, error.path), f"{error.type} {type(error.value).__name__}"
    applier = applier_of(resource, release, cluster)
    if not release.rendered and (harm := _harm_to_metadata(error, applier)):
        advice = "quote it" if _needs_quotes(error) else _advice(error)
        if _needs_quotes(error) and applier.rewrites_metadata:
            advice += "; the quotes around a Flux variable are removed before it is filled in"
        return Problem(Level.WARNING, f"{resource} {harm}: {complaint}", at, help=advice, key=key)
    if isinstance(error.value, str) and error.type in _WRONG_FORMAT:
        complaint, (outcome, advice) = f"{dotted(error.path)} is not {wanted}", _WRONG_FORMAT[error.type]
    else:
        outcome, advice = _decoding_error(resource, error, release, cluster), _advice(error)
    quoted = f"unless it is a yes, no, on or off, which {deployer_of(release).name} quotes"
    conditions = (quoted,) if _may_be_a_word(resource, error, release) else ()
    level, message = rejection_level(resource, release), f"{cannot_be_created(resource)}: {complaint}"
    return Problem(level, message, at, outcome=outcome, help=advice, key=key, conditions=conditions)


def _harm_to_metadata(error: DecodeError, applier: Deployer) -> str:
    """To add labels or annotations, kustomize-controller reads the map as strings. If that fails, it drops the map."""
    if error.path[:2] not in (LABELS, ANNOTATIONS):
        return ""
    if error.path[1] in applier.rewrites_metadata:
        return f"loses all its own {error.path[1]}, which {applier.name} drops without an error"
    if error.path[:2] == LABELS:
        return "is rejected by kubectl, or loses all its own labels under a deployer that adds some"
    # kustomize turns each annotation into a string.
    return "" if applier.is_final else "cannot be installed, unless kustomize builds it first"


def _needs_quotes(error: DecodeError) -> bool:
    return error.type == "string" and not isinstance(error.value, dict | list)


def _may_be_a_word(resource: Resource, error: DecodeError, release: Release) -> bool:
    """To kustomize these words are strings, and it writes them back in quotes before Helm reads them as booleans."""
    if not (error.type == "string" and isinstance(error.value, bool) and deployer_of(release).uses_kustomize):
        return False
    texts = [value for _, value in leaves(release.values) if isinstance(value, str)]
    for template in (template_of(release, resource), *map(parse, release.helpers().values())):
        texts += (template.text[start:end] for start, end, _ in template.texts())
        texts += (text for action in template.actions for text in action.strings)
    return any(map(_BOOLEAN_WORD.search, texts))


def _decoding_error(resource: Resource, error: DecodeError, release: Release, cluster: Cluster) -> str:
    """Helm itself decodes the metadata. Before 1.25 the wording depends on which of three decoders fails first."""
    if error.path[0] == "metadata" and release.rendered:
        return _CANNOT_UNMARSHAL
    if not kubernetes_has("server-side-field-validation", cluster.target):
        return ""
    if is_server_side(resource, release, cluster) is Answer.YES:
        is_string_field = error.type == "string" and isinstance(error.path[-1], str)
        return f"{error.path[-1]}: expected string, got" if is_string_field else ""
    return _CANNOT_UNMARSHAL


def _advice(error: DecodeError) -> str:
    if _needs_quotes(error):
        return "quote it; in a template use `| quote`, since the quotes of values.yaml are gone by then"
    if error.type in ("int32", "int64", "boolean") and isinstance(error.value, str):
        return "write it without quotes"
    if error.value in ({}, [], ""):
        empty = "[]" if error.type.startswith("[]") else "{}"
        return "" if error.type in _WANTED else f"leave it out, or write {empty}"
    return "check its indentation and dashes; a template prints a map or list with `toYaml`"
