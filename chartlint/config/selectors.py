"""Naming rules: by id, as `keep/moving-name`, or by family, as `keep`."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


def normal(selector: str) -> str:
    """`keep/` and `keep/*` are the family too."""
    return selector.removesuffix("/*").removesuffix("/")


def family_of(rule: str) -> str:
    return rule.partition("/")[0]


def selects(selector: str, rule: str) -> bool:
    return selector in (rule, family_of(rule))


def selectors_of(rules: Iterable[str]) -> list[str]:
    return sorted({selector for rule in rules for selector in (rule, family_of(rule))})


def selector_error(selector: str, rules: Collection[str]) -> str:
    """An error message, or nothing if the selector names a rule."""
    if selector in (selectors := selectors_of(rules)):
        return ""
    by_name = {rule.partition("/")[2]: rule for rule in rules}
    written, name = selector.lower(), selector.lower().rpartition("/")[2]
    near = [by_name[name]] if name in by_name else get_close_matches(written, selectors, 1, 0.7)
    near = near or [by_name[similar] for similar in get_close_matches(name, by_name, 1, 0.8)]
    return f"there is no rule {selector}; " + (f"did you mean {near[0]}?" if near else "`chartlint rules` lists them")
