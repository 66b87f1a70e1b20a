"""A chart in Git that changes under the same version, which Flux does not package again."""

from collections.abc import Iterator
from typing import Any

from chartlint.analysis.flux.references import named_by
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Cluster
from chartlint.model.data import as_text, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartField
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import FILES_ONLY, Problem, rule


@rule("release/chart-not-bumped", needs={Requirement.PREVIOUS}, modes=FILES_ONLY)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    old = release.previous() if release.package else None
    if not old or old.package in ("", release.package):
        return
    name, version = (as_text(release.metadata.get(key)) for key in ("name", "version"))
    if (name, version) != tuple(as_text(old.metadata.get(key)) for key in ("name", "version")):
        return
    spec = _chart_spec(release, cluster)
    if not spec or spec.get("reconcileStrategy") == "Revision" or spec != _chart_spec(old, cluster.before() or cluster):
        return
    changed = sorted(file for file in {*release.files, *old.files} if release.files.get(file) != old.files.get(file))
    # Ignore a change that does not affect this release.
    is_only_docs = changed and all(file.endswith(".md") for file in changed)
    if is_only_docs or [resource.body for resource in release.resources] == [
        resource.body for resource in old.resources
    ]:
        return
    what = changed[0] if changed else "a subchart"
    if changed == ["values.yaml"] and (spec.get("valuesFiles") or spec.get("valuesFile")):
        what = "its valuesFiles"
    yield Problem(
        Level.WARNING,
        f"the chart {name} changes ({what}) but stays at version {version}, so Flux keeps deploying the old package",
        ChartField(("version",)),
        "the same as in the base",
        help="raise the version, or set `reconcileStrategy: Revision` beside the HelmRelease's sourceRef",
        key=name,
    )


def _chart_spec(release: Release, cluster: Cluster) -> dict[str, Any]:
    """The spec of the HelmChart, or an empty one. Flux packages the chart again whenever this spec changes."""
    if not release.helm_release:
        return {}
    helm_release = HelmRelease(release.helm_release)
    source = helm_release.source
    if source.kind == "HelmChart" and (charts := named_by(source, cluster)):
        return map_at(charts[0].body, "spec")
    return map_at(helm_release.spec, "chart", "spec")
