"""Where each rule runs, by the evidence that each way in can give."""

from chartlint.checks import RULES
from chartlint.model.release import Evidence

_EVIDENCE = {
    "charts": set(Evidence) - {Evidence.LIVE},
    "manifests": set(),
    "webhook": {Evidence.CHART, Evidence.PREVIOUS},
    "cluster": {Evidence.CHART, Evidence.LIVE},
}
# What these find is in files, or stops Helm, Flux or the API server before a webhook is called or a record is stored.
_OF_FILES = (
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


def doors_of(rule: str) -> list[str]:
    needs = next((each.needs for each in RULES if each.id == rule), frozenset())
    doors = [door for door, evidence in _EVIDENCE.items() if needs <= evidence]
    return [each for each in doors if each in ("charts", "manifests") or not rule.startswith(_OF_FILES)]
