"""HelmReleases, their sources and Kustomizations, and the wiring between them."""

from chartlint.model.rule import Rule

RULES: tuple[Rule, ...] = ()
