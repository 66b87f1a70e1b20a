"""Accounts and rights that are missing when they are needed."""

from chartlint.checks.rbac import hook_account
from chartlint.model.rule import ReleaseRule, Rule

RULES: tuple[Rule, ...] = (ReleaseRule("rbac/hook-account", hook_account.check),)
