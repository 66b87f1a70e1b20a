"""Harm that a change does to a live release."""

from chartlint.model.rule import Rule

RULES: tuple[Rule, ...] = ()
