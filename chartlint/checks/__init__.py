"""The rules. Each is a pure function of its subject and a cluster, and has a page in the catalogue."""

from chartlint.checks import chart, cluster, keep, rbac, release, skew, upgrade
from chartlint.checks.skew import flux
from chartlint.model.rule import Rule

_FAMILIES = (chart.RULES, cluster.RULES, keep.RULES, rbac.RULES, release.RULES, skew.RULES, flux.RULES, upgrade.RULES)

RULES: tuple[Rule, ...] = tuple(sorted((rule for family in _FAMILIES for rule in family), key=lambda rule: rule.id))
