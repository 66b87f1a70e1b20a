"""How a report names its targets, and those on which a finding holds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from chartlint.model.finding import Finding, Level, Report
from chartlint.model.semver import Version
from chartlint.model.target import Target

_MOST_CLUSTERS = 6


def of_run(report: Report) -> str:
    targets = report.targets or (report.target,)
    kubernetes = f"Kubernetes {_listed(map(_kubernetes, targets))}"
    kubernetes += " (the newest known; set --kube-version)" if all(target.assumed for target in targets) else ""
    flux = [_flux(target.flux) for target in targets if target.flux]
    return kubernetes + (f" with Flux {_listed(flux)}" if flux else "")


def of_clusters(report: Report) -> Iterator[str]:
    """A line for each version of Flux that the files name."""
    by_version: dict[Version | None, list[str]] = {}
    for name, flux in report.flux_of_clusters:
        by_version.setdefault(flux, []).append("this repository" if name in ("", ".") else name)
    for flux, names in by_version.items():
        more = [f"{len(names) - _MOST_CLUSTERS} more"] if len(names) > _MOST_CLUSTERS else []
        clusters = _listed([*names[:_MOST_CLUSTERS], *more])
        yield f"Flux {flux} in {clusters}" if flux else f"Flux version unknown in {clusters}; set --flux-version"


def of_finding(finding: Finding, report: Report) -> str:
    """Empty in a run on one target."""
    by_level = {level: [target for target, found in finding.targets if found is level] for level in Level}
    return "; ".join(
        ("" if level is finding.level else f"as a {level} on ") + _some_of(targets, report.targets)
        for level, targets in by_level.items()
        if targets
    )


def as_data(target: Target) -> dict[str, Any]:
    return {"kube_version": _kubernetes(target), "flux_version": _flux(target.flux) or None}


def of_finding_as_data(finding: Finding, report: Report) -> list[dict[str, Any]]:
    targets = finding.targets or ((report.target, finding.level),)
    return [as_data(target) | {"level": level} for target, level in targets]


def clusters_as_data(report: Report) -> list[dict[str, Any]]:
    return [{"name": name, "flux_version": flux and str(flux)} for name, flux in report.flux_of_clusters]


def _some_of(some: Sequence[Target], every: Sequence[Target]) -> str:
    """A version that makes no difference is left out."""
    if len(some) == len(every):
        return "every target"
    kubernetes, flux = [_kubernetes(target) for target in some], [_flux(target.flux) for target in some]
    if len(some) == sum(_kubernetes(target) in kubernetes for target in every):
        return f"Kubernetes {_listed(kubernetes)}"
    if all(flux) and len(some) == sum(_flux(target.flux) in flux for target in every):
        return f"Flux {_listed(flux)}"
    return ", ".join(
        f"Kubernetes {one}" + (other and f" with Flux {other}") for one, other in zip(kubernetes, flux, strict=True)
    )


def _kubernetes(target: Target) -> str:
    return str(target.kubernetes) if target.patch_known else f"1.{target.minor}"


def _flux(version: Version | None) -> str:
    return str(version).removesuffix(".0") if version else ""


def _listed(names: Iterable[str]) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last
