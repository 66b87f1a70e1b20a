"""The rules. Each is a pure function of its subject and a cluster, and has a page in the catalogue."""

from chartlint.checks.chart import faults, objects
from chartlint.checks.keep import moving_name
from chartlint.checks.rbac import hook_account
from chartlint.checks.skew import apis, kube_version, lookups
from chartlint.model.release import Evidence
from chartlint.model.rule import ObjectRule, ReleaseRule, Rule

_CHART = frozenset({Evidence.CHART})
_RENDER = frozenset({Evidence.RENDER})
_VARIANTS = frozenset({Evidence.CHART, Evidence.VARIANTS})

RULES: tuple[Rule, ...] = (
    ReleaseRule("chart/invalid-chart", faults.invalid_chart, _CHART),
    ReleaseRule("chart/invalid-manifest", objects.invalid_manifest),
    ReleaseRule("chart/template-error", faults.template_error, _RENDER),
    ReleaseRule("chart/values-refused", faults.values_refused, _RENDER),
    ReleaseRule("chart/values-schema", faults.values_schema, _RENDER),
    ReleaseRule("keep/moving-name", moving_name.check, _VARIANTS),
    ReleaseRule("rbac/hook-account", hook_account.check),
    ReleaseRule("skew/kube-version", kube_version.check, _CHART),
    ObjectRule("skew/removed-api", apis.removed_api),
    ReleaseRule("skew/unserved-api", apis.unserved_api),
    ReleaseRule("skew/unserved-lookup", lookups.check, _RENDER),
)
