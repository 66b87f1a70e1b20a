"""Charts that are out of step with the target's APIs or version."""

from chartlint.checks.skew import apis, crds, dormant, fields, kube_version, lookups, references, stored
from chartlint.model.release import Evidence
from chartlint.model.rule import ObjectRule, ReleaseRule, Rule

RULES: tuple[Rule, ...] = (
    *crds.RULES,
    ObjectRule("skew/dead-reference", references.check),
    ReleaseRule("skew/dormant-api", dormant.check, frozenset({Evidence.CHART, Evidence.VARIANTS})),
    ReleaseRule("skew/kube-version", kube_version.check, frozenset({Evidence.CHART})),
    ReleaseRule("skew/removed-api", apis.removed_api),
    ReleaseRule("skew/stored-api", stored.check, frozenset({Evidence.PREVIOUS})),
    ReleaseRule("skew/unknown-field", fields.check),
    ReleaseRule("skew/unserved-api", apis.unserved_api),
    ReleaseRule("skew/unserved-lookup", lookups.check, frozenset({Evidence.RENDER})),
)
