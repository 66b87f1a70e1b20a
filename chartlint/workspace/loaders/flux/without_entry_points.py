"""Finds the clusters of a repository in which no file says where a cluster starts.

The top-level files are then the roots, and those with Flux Kustomizations come first. They all form one cluster,
unless two of them define the same object.
"""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from chartlint.flux.references import BOOTSTRAP_NAME, SOURCE_GROUP, is_kustomization, reference_at
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.tree import FileTree, directory_of, join, lies_in
from chartlint.model.data import map_at
from chartlint.model.resource import title_of
from chartlint.workspace.loaders.branches import branches_of, label_of
from chartlint.workspace.loaders.flux.artifact import Artifacts
from chartlint.workspace.loaders.flux.entry_points import (
    UNFINISHED,
    directories_above,
    files_read_by,
    prefix_for,
    starting_at,
    written_kustomizations,
    written_objects,
)
from chartlint.workspace.loaders.flux.sources import RootSource, path_of
from chartlint.workspace.loaders.flux.top_level import build_flux_files, build_top_level, top_level_files
from chartlint.workspace.loaders.flux.walk import ClusterContents, FoundCluster, KustomizationNode, Walker
from chartlint.workspace.loaders.objects import ManifestSet, ObjectIndex
from chartlint.workspace.loaders.releases import declarations_in

_UNAPPLIED = "if it is deployed: no Flux Kustomization here applies it"


def clusters_without_entry_points(walker: Walker) -> list[FoundCluster]:
    """Files that may not be deployed form separate clusters, unless Kustomizations show what is deployed."""
    files = walker.files
    deployed = top_level_files(files, lambda file: files.status_of(file).is_deployed)
    clusters = list(_clusters(deployed, walker))
    if any(_applies_any(cluster.contents) for cluster in clusters):
        return clusters
    reached = {read for reads in deployed.values() for read in reads}
    uncertain = top_level_files(files, lambda file: files.status_of(file).is_checked, reached)
    conditional = [file for file in uncertain if files.status_of(file).condition]
    if not conditional:
        return clusters
    common = posixpath.commonpath(list(map(directory_of, conditional))) or "."
    return clusters + [
        replace(cluster, name=_name_of_sample(common, cluster.name), is_sample=True)
        for cluster in _clusters(uncertain, walker)
    ]


def _name_of_sample(directory: str, name: str) -> str:
    return "files that may not be deployed" if join(directory, name) == "." else join(directory, name)


def _clusters(reads_by_file: dict[str, set[str]], walker: Walker) -> Iterator[FoundCluster]:
    files = walker.files
    sources = ManifestSet("", tuple(written_objects(files, SOURCE_GROUP, "GitRepository")))
    expected = _expected_in_builds(set().union(*reads_by_file.values()), sources, walker.artifacts)
    unexpected = {file: reads for file, reads in reads_by_file.items() if file not in expected}
    flux_files = build_flux_files(unexpected, walker.builds)
    candidates = {file: built for file, built in flux_files.items() if built.kustomizations or built.has_failed}
    leading = _without_children(candidates, sources, walker)
    trials = [_trial_walk(top_level.values(), sources, walker) for _, top_level in _split(leading)]
    covered = set(candidates).union(*(contents.files for contents in trials))
    applies_any = any(map(_applies_any, trials))
    rest = {file: build_top_level(file, walker.builds) for file in reads_by_file if file not in covered}
    # Sources, CRDs and roles beside the Kustomizations are often applied by hand. Releases there are not in use.
    others = (built for built in rest.values() if not any(map(built.may_hold, ("HelmRelease", "Kustomization"))))
    beside = list(others) if applies_any else []
    left_over = [KustomizationNode(manifest_set, condition=_UNAPPLIED) for manifest_set in beside]
    # Whatever a failed build would have applied is now treated as a root.
    failed = (node for contents in trials for node in contents.nodes if node.manifest_set.has_failed)
    unfinished = UNFINISHED if any(not (node.kustomization and applies_any) for node in failed) else ""
    checked: set[ManifestSet] = set()
    for name, top_level in _split(leading if applies_any else leading | rest):
        nodes = [
            KustomizationNode(built, condition=files.status_of(file).condition) for file, built in top_level.items()
        ]
        contents = _walk(nodes, left_over, walker)
        directories = _directories_named(name, top_level.keys() & leading.keys()) or _directories_named(name, top_level)
        background = frozenset(node for node in contents.nodes if node.manifest_set in checked)
        condition = starting_at(contents.root_source.prefix) if contents.root_source else unfinished
        yield FoundCluster(name, directories, contents, background, condition)
        checked.update(top_level.values(), beside)


def _applies_any(contents: ClusterContents) -> bool:
    return any(node.kustomization and node.manifest_set.files for node in contents.nodes)


def _trial_walk(top_level: Iterable[ManifestSet], sources: ManifestSet, walker: Walker) -> ClusterContents:
    return _walk([KustomizationNode(manifest_set) for manifest_set in top_level], [KustomizationNode(sources)], walker)


def _walk(top_level: list[KustomizationNode], left_over: list[KustomizationNode], walker: Walker) -> ClusterContents:
    """A top-level file that its own Kustomization applies is in the cluster once, as that Kustomization builds it."""
    root_source = _root_source(top_level, left_over, walker.files.tree)
    contents = walker.walk([*left_over, *top_level], root_source=root_source)
    roots = {
        node.parent: node.kustomization
        for node in contents.nodes
        if node.kustomization and node.parent in top_level and not node.condition and node.manifest_set.is_complete
        if node.parent.manifest_set.files <= node.manifest_set.files
    }
    if not roots:
        return contents
    others = [node for node in top_level if node not in roots]
    return walker.walk([*left_over, *others], list(roots.values()), root_source)


def _root_source(
    top_level: list[KustomizationNode], left_over: list[KustomizationNode], tree: FileTree
) -> RootSource | None:
    """The source that holds a directory below the repository's root, if most paths exist only from there."""
    index = ObjectIndex()
    index.add(obj for node in (*left_over, *top_level) for obj in node.manifest_set.objects)
    votes: Counter[RootSource] = Counter()
    for resource in (obj.resource for node in top_level for obj in node.manifest_set.kustomizations):
        source, path = reference_at(resource, "spec", "sourceRef"), path_of(resource)
        # A Git repository starts at its root, and an ArtifactGenerator says what it copies.
        is_fixed = source.kind == "ExternalArtifact" or (source.kind == "GitRepository" and index.find(source))
        if path != ".":
            prefixes = ["."] if is_fixed else directories_above(resource.origin.file)
            votes.update(RootSource(source, prefix) for prefix in prefixes if tree.is_directory(join(prefix, path)))
    best = max(votes, key=lambda root_source: (votes[root_source], -len(root_source.prefix)), default=None)
    return best if best and best.prefix != "." else None


def _expected_in_builds(reads: set[str], sources: ManifestSet, artifacts: Artifacts) -> set[str]:
    """The files that the Flux Kustomizations in `reads` are expected to build. Avoids building them twice."""
    expected, known = set(), ClusterContents(artifacts, None)
    known.add(KustomizationNode(sources))
    for written in written_kustomizations(artifacts.files):
        path = path_of(written.resource)
        prefix = prefix_for(artifacts.files.tree, path, directories_above(written.file))
        source = reference_at(written.resource, "spec", "sourceRef")
        if written.file in reads and path != "." and prefix and (prefix != "." or known.sources("").tree(source, path)):
            built = files_read_by(artifacts.of(prefix), path, Edits.of(map_at(written.resource.body, "spec")))
            if written.file not in built:
                expected |= built
    return expected


def _without_children(
    top_level: dict[str, ManifestSet], sources: ManifestSet, walker: Walker
) -> dict[str, ManifestSet]:
    """Drops a top-level file if another one leads to it, or to a directory that contains it."""
    roots = dict(top_level)
    for file, manifest_set in top_level.items():
        if file not in roots:
            continue
        nodes = _trial_walk([manifest_set], sources, walker).nodes
        children = [node.manifest_set for node in nodes if node.kustomization]
        applied = {read for child in children for read in child.files}
        # Other roots may lie beside this one in its own directory, unless it is the one that bootstrap writes.
        is_sole_root = any(obj.resource.name == BOOTSTRAP_NAME for obj in manifest_set.kustomizations)
        directories = {child.directory for child in children if is_sole_root or not lies_in(file, child.directory)}
        for other in roots.keys() - {file}:
            if other in applied or any(lies_in(other, directory) for directory in directories - {"", "."}):
                del roots[other]
    return roots


def _directories_named(cluster: str, files: Iterable[str]) -> tuple[str, ...]:
    name = f"/{cluster.rpartition('/')[2]}/"
    return tuple(sorted({file[: at + len(name) - 2] for file in files if (at := f"/{file}".rfind(name)) >= 0}))


def _split(top_level: dict[str, ManifestSet]) -> list[tuple[str, dict[str, ManifestSet]]]:
    """Files that define the same object belong to different clusters, named after where their paths differ."""
    branches = branches_of({file: _titles_in(manifest_set) for file, manifest_set in top_level.items()})
    # A directory beside those is one more cluster if it has its own source, whatever its Kustomizations are called.
    parents = set(map(directory_of, branches)) - {"."}
    for file, manifest_set in top_level.items():
        if manifest_set.kustomizations and any(obj.resource.kind == "GitRepository" for obj in manifest_set.objects):
            branches.update(directory for directory in directories_above(file) if directory_of(directory) in parents)
    labels = {file: label_of(file, branches) for file in top_level}
    inner = {label[:depth] for label in labels.values() for depth in range(len(label))}
    leaves = set(labels.values()) - inner
    return [
        ("/".join(leaf), {file: top_level[file] for file, label in labels.items() if label == leaf[: len(label)]})
        for leaf in sorted(leaves) or [()]
    ]


def _titles_in(manifest_set: ManifestSet) -> list[str]:
    kustomizations = (obj for obj in manifest_set.objects if is_kustomization(obj.resource))
    return [
        title_of(obj.resource) for obj in (*kustomizations, *manifest_set.helm_releases, *declarations_in(manifest_set))
    ]
