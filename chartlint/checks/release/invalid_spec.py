"""Flux objects that the API server refuses, or that it accepts and no controller can act on."""

import re
from collections.abc import Iterator

from chartlint.analysis.flux.validation import FluxValidationError, rejections_of
from chartlint.analysis.invalid_spec import beyond_the_schema
from chartlint.flux.durations import as_duration
from chartlint.kube.structural import ViolationKind
from chartlint.model.cluster import Cluster
from chartlint.model.data import dig, dotted
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, object_rule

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


@object_rule("release/invalid-spec")
def check(resource: Resource, cluster: Cluster) -> Iterator[Problem]:
    if not resource.is_validated:
        rejections = rejections_of(resource, cluster)
        yield from (_rejected(resource, rejection) for rejection in rejections if not rejection.accepted_by)
    yield from beyond_the_schema(resource, cluster)


def _rejected(resource: Resource, rejection: FluxValidationError) -> Problem:
    violation = rejection.violation
    message, hint, value = violation.message, violation.hint, dig(resource.body, *violation.path)
    units = _DURATION_UNITS.search(violation.outcome) if violation.kind is ViolationKind.PATTERN else None
    if units:
        *others, last = units[1].split("|")
        message = f"{message.partition(' does not match')[0]} is not a duration in {', '.join(others)} or {last}"
        hint = _duration_for(value, has_hours=last == "h")
    elif violation.kind is ViolationKind.TYPE and re.search("(interval|timeout)$", dotted(violation.path), re.I):
        hint = _duration_for(value, has_hours=False) or "write a duration, such as 5m"
    elif violation.kind is ViolationKind.PATTERN and "|ssh)" in violation.outcome and _SCP_URL.fullmatch(value):
        hint = "start it with ssh://, and put a slash in place of the colon"
    label = _LABELS.get(violation.kind, "not allowed")
    message = f"{rejection.verdict}: {message}"
    return Problem(
        rejection.level, message, rejection.at, label, outcome=violation.outcome, help=hint, key=violation.message
    )


def _duration_for(value: object, *, has_hours: bool) -> str:
    found = _ONE_DURATION.fullmatch(str(value))
    if not found or found[2].lower() not in _SECONDS:
        return ""
    seconds = int(found[1]) * _SECONDS[found[2].lower()]
    return f"write {seconds // 3600}h" if has_hours and seconds % 3600 == 0 else f"write {as_duration(seconds)}"
