"""What only a live cluster shows: how its releases stand now."""

from chartlint.checks.cluster import orphans, rollback, stuck
from chartlint.model.release import Evidence
from chartlint.model.rule import ObjectRule, ReleaseRule, Rule

_LIVE = frozenset({Evidence.LIVE})

RULES: tuple[Rule, ...] = (
    ReleaseRule("cluster/no-rollback", rollback.check, _LIVE),
    ReleaseRule("cluster/orphan", orphans.check, _LIVE),
    ObjectRule("cluster/stalled", stuck.stalled, _LIVE, plain_only=True),
    ReleaseRule("cluster/stuck", stuck.pending, _LIVE),
)
