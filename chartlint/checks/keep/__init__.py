"""Hazards of `helm.sh/resource-policy: keep`."""

from chartlint.checks.keep import moving_name
from chartlint.model.release import Evidence
from chartlint.model.rule import ReleaseRule, Rule

RULES: tuple[Rule, ...] = (
    ReleaseRule("keep/moving-name", moving_name.check, frozenset({Evidence.CHART, Evidence.VARIANTS})),
)
