"""Finds the Applications that no other deploys, and follows each."""

from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.argocd.application import GROUP, IN_CLUSTER
from chartlint.documents.fragment import fragments_of
from chartlint.kustomize.tree import directory_of, join
from chartlint.model.data import leaves
from chartlint.model.resource import Origin, Resource
from chartlint.model.unknown import UNKNOWN
from chartlint.model.values import with_value
from chartlint.workspace.deployed.listing import parents_of
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.argocd.nested import rendered_by
from chartlint.workspace.loaders.argocd.source import ApplicationSource
from chartlint.workspace.loaders.argocd.walk import Contents, Walker
from chartlint.workspace.loaders.chart.values_files import environment_files
from chartlint.workspace.loaders.flux.entry_points import files_read_by
from chartlint.workspace.loaders.flux.top_level import build_top_level, top_level_files
from chartlint.workspace.loaders.objects import LooseObject, SourceObject

_LEFT_OUT = "if it is deployed: the kustomization beside it does not list it"


@dataclass(frozen=True)
class Root:
    contents: Contents
    condition: str


def find_roots(walker: Walker) -> dict[str, Root]:
    """By their file: a manifest, a kustomization, or the values with which a chart renders Applications."""
    roots = _in_files(walker)
    installed = {chart for root in roots.values() for chart in root.contents.charts}
    return roots | _in_charts(walker, installed)


def _in_files(walker: Walker) -> dict[str, Root]:
    files = walker.files
    reads = top_level_files(files, lambda file: files.status_of(file).is_checked)
    built = {
        file: build_top_level(file, walker.builds)
        for file in reads
        if any(files.holds_argocd_object(read) for read in reads[file])
    }
    walker.recognize(obj for manifests in built.values() for obj in manifests.objects)
    roots: dict[str, Root] = {}
    # Roots lie nearer to the top than what they apply, so this order saves most repeated walks.
    for file in sorted(built, key=lambda file: (file.count("/"), file)):
        if not any(file in root.contents.files for root in roots.values() if not root.condition):
            condition = files.status_of(file).condition or _if_left_out(file, files)
            roots[file] = Root(walker.walk(built[file].objects, condition), condition)
    for file in reversed(list(roots)):
        appliers = (root for other, root in roots.items() if other != file and file in root.contents.files)
        if any(not root.condition or roots[file].condition for root in appliers):
            del roots[file]
    return roots


def _if_left_out(file: str, files: Files) -> str:
    """People switch an Application off by taking it out of the kustomization that lists the others."""
    nearest = next(filter(None, map(files.tree.kustomization_in, parents_of(file))), None)
    if not nearest or nearest == file:
        return ""
    listed = files_read_by(files.tree, directory_of(nearest), None)
    return _LEFT_OUT if any(map(files.holds_argocd_object, listed)) else ""


def _in_charts(walker: Walker, installed: set[str]) -> dict[str, Root]:
    """Nothing says with which values such a chart is installed, so all that follows from it has a condition."""
    files, by_chart = walker.files, dict[str, dict[str, Root]]()
    for path in filter(lambda path: path.is_dir(), files.scan_root.charts):
        chart = files.name_of(path)
        is_candidate = chart not in installed and files.may_render_applications(chart)
        if is_candidate and files.scan_root.evidence.about_chart(path).is_checked:
            by_chart[chart] = dict(_renders_of(chart, walker))
    for chart in list(by_chart):
        others = (root for other, roots in by_chart.items() if other != chart for root in roots.values())
        if any(chart in root.contents.charts for root in others):
            del by_chart[chart]
    return {file: root for roots in by_chart.values() for file, root in roots.items()}


def _renders_of(chart: str, walker: Walker) -> Iterator[tuple[str, Root]]:
    files = walker.files
    for name in environment_files(files.root / chart, files.scan_root) or ["values.yaml"]:
        application = _assumed_application(chart, name, walker)
        source = application and ApplicationSource(application, ("spec", "source"), walker.repositories, files.tree)
        if source and (objects := rendered_by(walker.release_of(source))):
            values = "its default values" if name == "values.yaml" else "one environment file and no other values"
            condition = f"if {files.shown(chart)} is installed with {values}"
            guessed = Root(walker.walk(objects, condition), condition)
            yield join(chart, name), _self_managed(chart, guessed.contents, walker) or guessed


def _self_managed(chart: str, guessed: Contents, walker: Walker) -> Root | None:
    """If the chart renders an Application of itself, that Application says which values it gets."""
    own = (release for release, path in guessed.local_releases.items() if path == chart and not release.values.hidden)
    if not (release := next(own, None)):
        return None
    condition = walker.files.scan_root.evidence.about_chart(walker.files.root / chart).condition
    contents = walker.walk([release.source_object], condition)
    return Root(contents, condition) if contents.nodes[1:] else None


def _assumed_application(chart: str, values_file: str, walker: Walker) -> SourceObject | None:
    """A default that is null is left for whoever installs the chart, so it is unknown."""
    files, file, blanks = walker.files, join(chart, "Chart.yaml"), dict[str, object]()
    defaults = files.source(join(chart, "values.yaml")).documents if values_file == "values.yaml" else ()
    for path, value in leaves(defaults[0].value if defaults else {}):
        if path and value is None and all(isinstance(step, str) for step in path):
            blanks = with_value(blanks, path, UNKNOWN)
    helm = {"valueFiles": [values_file], "valuesObject": blanks, "ignoreMissingValueFiles": True}
    spec = {"source": {"path": chart, "helm": helm}, "destination": {"name": IN_CLUSTER.name, "namespace": "argocd"}}
    metadata = {"name": "root"}
    body = {"apiVersion": f"{GROUP}/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}
    fragments = fragments_of(files.source(file))
    return LooseObject(Resource(body, Origin(file)), file, fragments[0], ("name",)) if fragments else None
