"""The rules. The page `rules/FAMILY/RULE.md` declares one, and `check` in `checks/FAMILY/RULE.py` implements it."""

from functools import cache
from importlib import import_module

from chartlint.model.catalog import rule_ids
from chartlint.model.rule import Rule


@cache
def built_in_rules() -> tuple[Rule, ...]:
    modules = (rule_id.replace("/", ".").replace("-", "_") for rule_id in rule_ids())
    return tuple(import_module(f"{__name__}.{module}").check for module in modules if "suppression." not in module)
