"""The rules. The page `rules/FAMILY/RULE.md` declares one, and `check` in `checks/FAMILY/RULE.py` implements it."""

from functools import cache
from importlib import import_module

from chartlint.model.catalog import rule_ids
from chartlint.model.rule import Rule, SuppressionRule


@cache
def all_rules() -> tuple[Rule | SuppressionRule, ...]:
    modules = (rule_id.replace("/", ".").replace("-", "_") for rule_id in rule_ids())
    return tuple(import_module(f"{__name__}.{module}").check for module in modules)


def built_in_rules() -> tuple[Rule, ...]:
    """The rules that check objects and releases."""
    return tuple(rule for rule in all_rules() if not isinstance(rule, SuppressionRule))
