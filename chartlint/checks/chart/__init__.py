"""Charts that do not load or render, and objects that the API server refuses."""

from chartlint.checks.chart import (
    dependencies,
    duplicates,
    faults,
    fields,
    namespace,
    no_longer_renders,
    objects,
    record,
)
from chartlint.model.release import Evidence
from chartlint.model.rule import ReleaseRule, Rule

RULES: tuple[Rule, ...] = (
    ReleaseRule("chart/broken-dependency", dependencies.check, frozenset({Evidence.CHART})),
    ReleaseRule("chart/duplicate-entry", fields.duplicate_entry),
    ReleaseRule("chart/duplicate-object", duplicates.check),
    ReleaseRule("chart/invalid-chart", faults.invalid_chart, frozenset({Evidence.CHART})),
    ReleaseRule("chart/invalid-field", fields.invalid_field),
    ReleaseRule("chart/invalid-manifest", objects.invalid_manifest),
    ReleaseRule("chart/missing-namespace", namespace.check, frozenset({Evidence.RENDER})),
    ReleaseRule("chart/no-longer-renders", no_longer_renders.check, frozenset({Evidence.RENDER, Evidence.PREVIOUS})),
    ReleaseRule("chart/release-too-large", record.check, frozenset({Evidence.CHART, Evidence.RENDER})),
    ReleaseRule("chart/template-error", faults.template_error, frozenset({Evidence.RENDER})),
    ReleaseRule("chart/values-refused", faults.values_refused, frozenset({Evidence.RENDER})),
    ReleaseRule("chart/values-schema", faults.values_schema, frozenset({Evidence.RENDER})),
    ReleaseRule("chart/wrong-type", fields.wrong_type),
)
