"""Which versions of Helm and Flux have a feature. The table is `rules/facts/deployer-features.json`."""

from functools import cache

from chartlint.model.catalog import read_facts
from chartlint.model.semver import Range, Version, parse_range


def helm_has(feature: str, version: Version) -> bool:
    return _versions("helm", feature).admits(Version(*version.numbers))


def flux_has(feature: str, version: Version) -> bool:
    return _versions("flux", feature).admits(Version(*version.numbers))


@cache
def _versions(program: str, feature: str) -> Range:
    versions = parse_range(read_facts("deployer-features.json")[program][feature]["versions"])
    assert versions, f"the table has no valid range for {feature}"
    return versions
