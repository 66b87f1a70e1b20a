"""A Flux object is rejected by the API server, or has a value that its controller cannot use."""

import re
from collections.abc import Iterator
from dataclasses import replace

from chartlint.analysis.flux.installation import flux_of
from chartlint.analysis.flux.validation import is_checked, rejections_of, violation_problem
from chartlint.deployers.features import flux_has
from chartlint.flux.durations import as_duration
from chartlint.flux.references import SOURCE_GROUP, is_helm_release
from chartlint.kube.structural import Violation, ViolationKind
from chartlint.model.cluster import Cluster
from chartlint.model.data import KeyPath, dig, dotted, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.resource import Resource, title_of
from chartlint.model.rule import Problem, object_rule
from chartlint.model.semver import parse_range

_DURATION_UNITS = re.compile(r"\((ms\|s\|m(?:\|h)?)\)")
_ONE_DURATION = re.compile(r"([0-9]{1,9}) ?([a-z]*)", re.I)
_SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hr": 3600, "d": 86400, "w": 604800}
_SCP_URL = re.compile(r"[\w.-]+@[\w.-]+:[\w./~-]+")
_LABELS = {
    ViolationKind.UNKNOWN_FIELD: "unknown field",
    ViolationKind.TYPE: "wrong type",
    ViolationKind.NULL: "no value",
    ViolationKind.REQUIRED: "",
}
_RELEASE_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_MAX_NAME = 53
_CHART_NAME = re.compile(r"([-a-z0-9]++/?\.?)+")


@object_rule("release/invalid-spec")
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if not resource.is_validated:
        found = rejections_of(resource, cluster)
        yield from (_rejected(resource, violation, cluster) for violation, accepted_by in found if not accepted_by)
    if is_helm_release(resource):
        yield from _release_name(resource, cluster)
        yield from _chart_name(resource, cluster)
        yield from _values(resource, cluster)
    if (path := _range_in(resource)) and is_checked(resource, cluster, *path):
        yield from _range(resource, path)


def _rejected(resource: Resource, violation: Violation, cluster: Cluster) -> Problem:
    message, hint, value = violation.message, violation.hint, dig(resource.body, *violation.path)
    units = _DURATION_UNITS.search(violation.outcome) if violation.kind is ViolationKind.PATTERN else None
    if units:
        *others, last = units[1].split("|")
        message = f'{dotted(violation.path)} "{value}" is not a duration in {", ".join(others)} or {last}'
        hint = _duration_for(value, has_hours=last == "h")
    elif violation.kind is ViolationKind.TYPE and re.search("(interval|timeout)$", dotted(violation.path), re.I):
        hint = _duration_for(value, has_hours=False) or "write a duration, such as 5m"
    elif violation.kind is ViolationKind.PATTERN and "|ssh)" in violation.outcome and _SCP_URL.fullmatch(value):
        hint = "start it with ssh://, and put a slash in place of the colon"
    label = _LABELS.get(violation.kind, "not allowed")
    return replace(violation_problem(resource, violation, cluster, message), label=label, help=hint)


def _duration_for(value: object, *, has_hours: bool) -> str:
    found = _ONE_DURATION.fullmatch(str(value))
    if not found or found[2].lower() not in _SECONDS:
        return ""
    seconds = int(found[1]) * _SECONDS[found[2].lower()]
    return f"write {seconds // 3600}h" if has_hours and seconds % 3600 == 0 else f"write {as_duration(seconds)}"


def _release_name(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    path, flux = ("spec", "releaseName"), flux_of(cluster)
    name, target = text_at(resource.body, *path), text_at(resource.body, "spec", "targetNamespace")
    fails = f"{title_of(resource)} cannot be installed"
    if 0 < len(name) <= _MAX_NAME and is_checked(resource, cluster, *path) and not _RELEASE_NAME.fullmatch(name):
        message = f'{fails}: Helm rejects the release name "{name}"'
        remedy = "use lower-case letters, digits, - and ., with a letter or digit at each end"
        yield Problem(Level.ERROR, message, Field(resource, path), outcome="invalid release name", help=remedy)
    default = f"{target}-{resource.name}" if target else resource.name
    is_known = all(is_checked(resource, cluster, *part) for part in (("metadata", "name"), ("spec", "targetNamespace")))
    is_too_long = not name and is_known and len(default) > _MAX_NAME
    if is_too_long and flux and not flux_has("shortens-release-name", flux):
        message = f"{fails} on Flux 2.{flux.minor}: its release name {default} is longer than {_MAX_NAME} characters"
        at = Field(resource, ("metadata", "name"))
        yield Problem(Level.ERROR, message, at, outcome="invalid release name", help="set a shorter spec.releaseName")


def _chart_name(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    path = ("spec", "chart", "spec", "chart")
    name, kind = text_at(resource.body, *path), text_at(resource.body, *path[:-1], "sourceRef", "kind")
    if name and kind == "HelmRepository" and is_checked(resource, cluster, *path) and not _CHART_NAME.fullmatch(name):
        message = f'{title_of(resource)} gets no chart: "{name}" is not a valid chart name in a HelmRepository'
        remedy = "write the chart's name in lower case; a path needs a GitRepository or a Bucket"
        yield Problem(Level.ERROR, message, Field(resource, path), outcome="invalid chart reference", help=remedy)


def _values(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    values = dig(resource.body, "spec", "values")
    if values and not isinstance(values, dict) and is_checked(resource, cluster, "spec", "values"):
        message = f"{title_of(resource)} is installed without its values: spec.values is not a map, so Flux drops it"
        remedy = "write the values as YAML keys, with no | before them and no - before each"
        yield Problem(Level.WARNING, message, Field(resource, ("spec", "values")), "ignored", help=remedy)


def _range_in(resource: Resource) -> KeyPath:
    """The field that Flux reads as a range of versions, if it reads one."""
    is_source = resource.group == SOURCE_GROUP
    if is_helm_release(resource) or (is_source and resource.kind == "HelmChart"):
        spec = ("spec",) if is_source else ("spec", "chart", "spec")
        # A chart from Git or a Bucket has one version, whatever the field says.
        return (*spec, "version") if text_at(resource.body, *spec, "sourceRef", "kind") == "HelmRepository" else ()
    is_pinned = any(dig(resource.body, "spec", "ref", stronger) for stronger in ("digest", "commit", "name"))
    return ("spec", "ref", "semver") if is_source and not is_pinned else ()


def _range(resource: Resource, path: KeyPath) -> Iterator[Problem]:
    text = text_at(resource.body, *path)
    if text and parse_range(text) is None:
        message = f'{title_of(resource)} never becomes ready: {dotted(path)} "{text}" is not a version or a range'
        remedy = 'write "*" for the newest' if text == "latest" else 'write one such as 1.2.3, 1.x or ">=1.2.0 <2.0.0"'
        yield Problem(Level.ERROR, message, Field(resource, path), outcome="improper constraint", help=remedy)
