"""Hazards of `helm.sh/resource-policy: keep`."""

from chartlint.checks.keep import dropped, ineffective, lost_password, moving_name, on_hook, with_parent
from chartlint.model.release import Evidence
from chartlint.model.rule import ReleaseRule, Rule

_VARIANTS = frozenset({Evidence.CHART, Evidence.VARIANTS})
_CHANGE = frozenset({Evidence.PREVIOUS})

RULES: tuple[Rule, ...] = (
    ReleaseRule("keep/added-too-late", dropped.added_too_late, _CHANGE),
    ReleaseRule("keep/deleted-with-parent", with_parent.check),
    ReleaseRule("keep/dropped-object", dropped.breaks_rollback, _CHANGE),
    ReleaseRule("keep/ineffective", ineffective.check),
    ReleaseRule("keep/lost-password", lost_password.check, _VARIANTS),
    ReleaseRule("keep/moving-name", moving_name.check, _VARIANTS),
    ReleaseRule("keep/on-hook", on_hook.check),
)
