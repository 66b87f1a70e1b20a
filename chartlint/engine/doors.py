"""Where each rule runs, by the evidence that each way in can give."""

from chartlint.checks import RULES
from chartlint.model.release import Evidence

_EVIDENCE = {
    "charts": set(Evidence) - {Evidence.LIVE},
    "manifests": set(),
    "webhook": {Evidence.CHART, Evidence.PREVIOUS},
    "cluster": {Evidence.CHART, Evidence.LIVE},
}
# What these find is in files, or stops Helm or Flux before they send anything.
_OF_FILES = (
    "chart/broken-dependency",
    "chart/invalid-chart",
    "chart/invalid-manifest",
    "release/bad-substitution",
    "release/build-fails",
    "release/chart-not-bumped",
    "release/missing-path",
    "release/no-matching-version",
    "release/no-namespace",
    "release/stale-patch",
    "release/undefined-variable",
    "release/unread-value",
    "suppression/",
)
# They tell of an install into an empty cluster. By the time that a record is written, it is past.
_OF_THE_FIRST_INSTALL = ("skew/crd-not-ordered", "skew/crd-too-late", "skew/crd-twice")
# Helm has tested these before it writes the record, or the API server before it calls a webhook.
_TESTED_ALREADY = (
    "skew/crd-not-upgraded",
    "skew/flux-field",
    "skew/kube-version",
    "skew/stored-api",
    "upgrade/chart-refuses",
    "upgrade/not-adopted",
)
# They need more than one request shows: two releases, a deletion, a HelmRelease with its objects, Flux's own manifests.
_BEYOND_ONE_REQUEST = (
    "release/timeout-too-short",
    "skew/flux-controller",
    "skew/flux-kubernetes",
    "skew/flux-stored-version",
    "upgrade/object-moved",
    "upgrade/release-removed",
)
_CLOSED = {
    "webhook": (*_OF_FILES, *_OF_THE_FIRST_INSTALL, *_TESTED_ALREADY, *_BEYOND_ONE_REQUEST),
    "cluster": (*_OF_FILES, *_OF_THE_FIRST_INSTALL),
}


def doors_of(rule: str) -> list[str]:
    needs = next((each.needs for each in RULES if each.id == rule), frozenset())
    return [door for door, evidence in _EVIDENCE.items() if needs <= evidence and not is_closed(door, rule)]


def is_closed(door: str, rule: str) -> bool:
    """Whatever the evidence."""
    return rule.startswith(_CLOSED.get(door, ()))
