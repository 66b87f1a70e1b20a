"""HelmReleases, their sources and Kustomizations, and the wiring between them."""

from chartlint.checks.release import (
    cycle,
    faults,
    identity,
    invalid_spec,
    namespace,
    not_bumped,
    sources,
    timeout,
    unread_value,
    values_from,
    variables,
    wiring,
)
from chartlint.model.release import Evidence
from chartlint.model.rule import ObjectRule, ReleaseRule, Rule

RULES: tuple[Rule, ...] = (
    ReleaseRule("release/bad-substitution", variables.bad_substitution),
    ReleaseRule("release/build-fails", faults.build_fails),
    ReleaseRule("release/chart-not-bumped", not_bumped.check, frozenset({Evidence.PREVIOUS})),
    ObjectRule("release/cross-namespace", wiring.cross_namespace, plain_only=True),
    ObjectRule("release/dependency-cycle", cycle.check, plain_only=True),
    ObjectRule("release/duplicate-release", identity.check, plain_only=True),
    ObjectRule("release/invalid-spec", invalid_spec.check),
    ObjectRule("release/legacy-git-chart", sources.legacy_git_chart),
    ObjectRule("release/missing-dependency", wiring.missing_dependency, plain_only=True),
    ObjectRule("release/missing-namespace", namespace.check, plain_only=True),
    ReleaseRule("release/missing-path", faults.missing_path),
    ObjectRule("release/missing-source", wiring.missing_source, plain_only=True),
    ObjectRule("release/missing-values", values_from.check, plain_only=True),
    ReleaseRule("release/no-matching-version", faults.no_matching_version),
    ReleaseRule("release/no-namespace", faults.no_namespace),
    ObjectRule("release/retired-repository", sources.retired_repository),
    ObjectRule("release/source-url", sources.source_url),
    ReleaseRule("release/stale-patch", faults.stale_patch),
    ReleaseRule("release/timeout-too-short", timeout.check),
    ReleaseRule("release/undefined-variable", variables.undefined_variable),
    ReleaseRule("release/unread-value", unread_value.check, frozenset({Evidence.CHART})),
)
