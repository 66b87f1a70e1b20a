"""What an upgrade does to a live release."""

from chartlint.checks.upgrade import (
    applying,
    chart_refuses,
    deleted,
    hook_exists,
    immutable_field,
    install_only,
    moving_field,
    moving_name,
    nameless_entry,
    ownership,
    regenerated,
    uninstalled,
)
from chartlint.model.release import Evidence
from chartlint.model.rule import ReleaseRule, Rule

_VARIANTS = frozenset({Evidence.CHART, Evidence.VARIANTS})
_CHANGE = frozenset({Evidence.PREVIOUS})
_RENDER = frozenset({Evidence.RENDER})

RULES: tuple[Rule, ...] = (
    ReleaseRule("upgrade/api-version-pruned", deleted.new_api_version, _CHANGE),
    ReleaseRule("upgrade/chart-refuses", chart_refuses.check, _CHANGE),
    ReleaseRule("upgrade/data-deleted", deleted.data, _CHANGE),
    ReleaseRule("upgrade/hook-exists", hook_exists.check, _VARIANTS),
    ReleaseRule("upgrade/immutable-field", immutable_field.check, _CHANGE),
    ReleaseRule("upgrade/install-only", install_only.check, _VARIANTS),
    ReleaseRule("upgrade/moving-field", moving_field.check, _VARIANTS),
    ReleaseRule("upgrade/moving-name", moving_name.check, _VARIANTS),
    ReleaseRule("upgrade/nameless-entry", nameless_entry.check, _RENDER),
    ReleaseRule("upgrade/not-adopted", ownership.not_adopted, _CHANGE),
    ReleaseRule("upgrade/object-moved", ownership.moved, _CHANGE),
    ReleaseRule("upgrade/recreate-strategy", applying.recreate, _CHANGE),
    ReleaseRule("upgrade/regenerated-secret", regenerated.check, _VARIANTS),
    ReleaseRule("upgrade/release-removed", uninstalled.removed, _CHANGE),
    ReleaseRule("upgrade/release-replaced", uninstalled.replaced, _CHANGE),
    ReleaseRule("upgrade/replicas-conflict", applying.replicas_conflict),
    ReleaseRule("upgrade/replicas-dropped", applying.replicas_dropped, _CHANGE),
    ReleaseRule("upgrade/still-headless", applying.still_headless, _CHANGE),
    ReleaseRule("upgrade/turned-hook", deleted.turned_hook, _CHANGE),
    ReleaseRule("upgrade/two-owners", ownership.two_owners, _RENDER),
)
