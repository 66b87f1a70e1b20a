"""Charts that do not load or render."""

from chartlint.checks.chart import faults, objects
from chartlint.model.release import Evidence
from chartlint.model.rule import ReleaseRule, Rule

RULES: tuple[Rule, ...] = (
    ReleaseRule("chart/invalid-chart", faults.invalid_chart, frozenset({Evidence.CHART})),
    ReleaseRule("chart/invalid-manifest", objects.invalid_manifest),
    ReleaseRule("chart/template-error", faults.template_error, frozenset({Evidence.RENDER})),
    ReleaseRule("chart/values-refused", faults.values_refused, frozenset({Evidence.RENDER})),
    ReleaseRule("chart/values-schema", faults.values_schema, frozenset({Evidence.RENDER})),
)
