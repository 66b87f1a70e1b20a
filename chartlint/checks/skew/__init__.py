"""Charts that are out of step with the target's APIs or version."""

from chartlint.checks.skew import apis, crds, kube_version, lookups
from chartlint.model.release import Evidence
from chartlint.model.rule import ObjectRule, ReleaseRule, Rule

RULES: tuple[Rule, ...] = (
    *crds.RULES,
    ReleaseRule("skew/kube-version", kube_version.check, frozenset({Evidence.CHART})),
    ObjectRule("skew/removed-api", apis.removed_api),
    ReleaseRule("skew/unserved-api", apis.unserved_api),
    ReleaseRule("skew/unserved-lookup", lookups.check, frozenset({Evidence.RENDER})),
)
