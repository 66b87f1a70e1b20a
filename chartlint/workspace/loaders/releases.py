"""The charts that a cluster's manifests declare, whichever deployer applies those manifests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from chartlint.helm.deploying_helm import without_flux
from chartlint.model.resource import title_of
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.loaders.k3s import K3sRelease, config_of, configured, is_config, is_helm_chart
from chartlint.workspace.loaders.kustomize.release import KustomizeRelease, entry_of
from chartlint.workspace.loaders.objects import ManifestSet, ObjectIndex, SourceObject
from chartlint.workspace.tools import Tools


def releases_in(
    manifest_sets: Sequence[ManifestSet], cluster: FileCluster, files: Files, tools: Tools
) -> Iterator[tuple[ManifestSet, DeclaredRelease]]:
    """Each entry of `helmCharts` and each HelmChart of k3s, with the one of `manifest_sets` that has it."""
    context: dict[str, Any] = {"files": files, "tools": tools, "custom": cluster.custom}
    context["target"] = without_flux(cluster.target)
    for manifests in manifest_sets:
        yield from ((manifests, release) for release in _of_kustomization(manifests, context))
    # One that two builds apply counts once.
    charts = {
        title_of(obj.resource): (manifests, obj)
        for manifests in manifest_sets
        if manifests.may_hold("HelmChart") or manifests.may_hold("HelmChartConfig")
        for obj in manifests.objects
        if is_helm_chart(obj.resource) or is_config(obj.resource)
    }
    index = ObjectIndex()
    index.add(obj for manifests in manifest_sets if charts for obj in manifests.objects)
    configs = {obj: config_of(obj, index) for _, obj in charts.values() if is_helm_chart(obj.resource)}
    for manifests, obj in charts.values():
        if obj in configs:
            config = configs[obj]
            yield manifests, K3sRelease(source_object=configured(obj, config), config=config, index=index, **context)
        elif obj not in configs.values():  # it configures a chart that k3s brings
            yield manifests, K3sRelease(source_object=obj, config=None, index=index, **context)


def declarations_in(manifests: ManifestSet) -> list[SourceObject]:
    """The objects and entries that give those releases their names."""
    rest = manifests.provenance
    entries = [entry_of(chart, rest) for chart in rest.build.plan.charts] if rest else []
    return [*entries, *(obj for obj in manifests.objects if is_helm_chart(obj.resource))]


def _of_kustomization(manifests: ManifestSet, context: dict[str, Any]) -> Iterator[KustomizeRelease]:
    rest, seen = manifests.provenance, Counter[str]()
    for chart in rest.build.plan.charts if rest else ():
        assert rest
        entry = entry_of(chart, rest)
        title = title_of(entry.resource)
        if manifests.declaration:
            title = f"{manifests.subject} (chart {entry.resource.name})"
        seen[title] += 1
        yield KustomizeRelease(
            source_object=manifests.declaration or entry,
            project=manifests.project,
            entry=entry,
            planned=chart,
            rest=rest,
            title=title if seen[title] == 1 else f"{title} #{seen[title]}",
            **context,
        )
