"""HelmReleases, their sources and Kustomizations, and the wiring between them."""

from chartlint.checks.release import unread_value
from chartlint.model.release import Evidence
from chartlint.model.rule import ReleaseRule, Rule

RULES: tuple[Rule, ...] = (ReleaseRule("release/unread-value", unread_value.check, frozenset({Evidence.CHART})),)
