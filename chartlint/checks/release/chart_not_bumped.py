"""A chart that changes under the same version. Flux does not package it again, and a repository may not take it."""

import re
from collections.abc import Iterator
from typing import Any

from chartlint.analysis.chart_files import file_of
from chartlint.analysis.flux.references import named_by
from chartlint.flux.helm_release import HelmRelease
from chartlint.model.cluster import Cluster
from chartlint.model.data import as_text, map_at
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartField
from chartlint.model.release import Release, Requirement
from chartlint.model.rule import FILES_ONLY, Problem, Trait, rule

# Documents, tests and the values of an environment are not a part of what a release is rendered from.
_NOT_RENDERED = re.compile(
    r"(?!templates/).*\.md(\.gotmpl)?|(ci|tests|unittests)/.*|\.[^/]*|OWNERS"
    r"|(values[-._](?!schema)[^/]+|[^/]+[-._]values|(values|envs?|environments?|overrides|stages)/.+)\.ya?ml"
)


@rule(
    "release/chart-not-bumped",
    needs={Requirement.PREVIOUS},
    modes=FILES_ONLY,
    traits=Trait.AS_WRITTEN | Trait.FIXED_BEFORE_MERGE,
)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    return _under_flux(release, cluster) if release.declaration else _standalone(release)


def _standalone(release: Release) -> Iterator[Problem]:
    if not (new := release.source()) or not (previous := release.previous()) or not (old := previous.source()):
        return
    name, version = (as_text(new.metadata.get(key)) for key in ("name", "version"))
    if (name, version) != tuple(as_text(old.metadata.get(key)) for key in ("name", "version")):
        return
    if version.removeprefix("v").startswith("0.0.0"):
        return  # a placeholder, which the pipeline replaces
    files = sorted(file for file in {*new.files, *old.files} if new.files.get(file) != old.files.get(file))
    changed = [file for file in files if not _NOT_RENDERED.fullmatch(file)]
    if changed or new.subcharts != old.subcharts:
        yield Problem(
            Level.NOTE,
            f"the chart {name} changes ({changed[0] if changed else 'a subchart'}) but stays at version {version}",
            file_of(new, "Chart.yaml").field(("version",)),
            "the same as in the base",
            help="raise the version if the chart is published: those who have this version do not get the change",
            key=name,
        )


def _under_flux(release: Release, cluster: Cluster) -> Iterator[Problem]:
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
