"""Which versions of Helm, Flux and Kubernetes have a feature. The table is `rules/facts/deployer-features.json`."""

from functools import cache
from typing import Any

from chartlint.flux.versions import helm_inside
from chartlint.model.catalog import read_facts
from chartlint.model.semver import Range, Version, parse_range, parse_version
from chartlint.model.target import Target


def helm_has(feature: str, version: Version) -> bool:
    return _versions("helm", feature).admits(Version(*version.numbers))


def flux_has(feature: str, version: Version) -> bool:
    return _versions("flux", feature).admits(Version(*version.numbers))


def kubernetes_has(feature: str, target: Target) -> bool:
    return _versions("kubernetes", feature).admits(Version(*target.kubernetes.numbers))


def fixing_patch(helm_bug: str, target: Target) -> str:
    """A version such as 4.0 may mean any of its patches. Returns the patch that fixes the bug, if there is one."""
    own_flux = target.flux if target.flux and target.helm == helm_inside(target.flux) else None
    for program, version in (("helm", target.helm), ("flux", own_flux)):
        for minor, patch in _table()["helm"][helm_bug]["fixed_in"][program].items():
            if version == parse_version(minor):
                return str(patch)
    return ""


@cache
def _table() -> Any:
    return read_facts("deployer-features.json")


@cache
def _versions(program: str, feature: str) -> Range:
    versions = parse_range(_table()[program][feature]["versions"])
    assert versions, f"the table has no valid range for {feature}"
    return versions
