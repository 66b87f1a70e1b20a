"""Custom resources and their CRDs that are out of step."""

from chartlint.checks.skew.crds import order, resources, same_release, upgrades
from chartlint.model.release import Evidence
from chartlint.model.rule import ReleaseRule, Rule

_CHART = frozenset({Evidence.CHART})
_PREVIOUS = frozenset({Evidence.PREVIOUS})

RULES: tuple[Rule, ...] = (
    ReleaseRule("skew/crd-not-ordered", order.check),
    ReleaseRule("skew/crd-not-upgraded", upgrades.not_upgraded, _PREVIOUS),
    ReleaseRule("skew/crd-stored-version", upgrades.stored_version),
    ReleaseRule("skew/crd-too-late", same_release.too_late, _CHART),
    ReleaseRule("skew/crd-twice", same_release.twice, _CHART),
    ReleaseRule("skew/custom-resource", resources.check),
)
