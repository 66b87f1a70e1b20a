"""Finds the clusters of a repository, and follows each to all that it applies."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from chartlint.flux.references import BOOTSTRAP_NAME, reference_at
from chartlint.kustomize.tree import directory_of, join, lies_in
from chartlint.model.resource import title_of
from chartlint.workspace.loaders.flux.entry_points import (
    AS_FLUX,
    EntryPoint,
    RootCandidate,
    candidates,
    directories_above,
    entry_point,
    written_kustomizations,
)
from chartlint.workspace.loaders.flux.operator import instances
from chartlint.workspace.loaders.flux.sources import RootSource, path_of
from chartlint.workspace.loaders.flux.top_level import build_flux_files, top_level_files
from chartlint.workspace.loaders.flux.walk import ClusterContents, FoundCluster, KustomizationNode, Walker
from chartlint.workspace.loaders.flux.without_entry_points import clusters_without_entry_points
from chartlint.workspace.loaders.objects import ManifestSet, SourceObject, try_build

_Walked = dict[EntryPoint, ClusterContents]


def find_clusters(walker: Walker) -> list[FoundCluster]:
    declared = _with_entry_points(walker) if walker.files.use_flux else []
    return declared or clusters_without_entry_points(walker)


def _with_entry_points(walker: Walker) -> list[FoundCluster]:
    """The clusters that have an entry point. Empty if there is no valid entry point."""
    files = walker.files
    operated = filter(None, (instance.entry_point(files, walker.builds) for instance in instances(files)))
    entries = {entry.directory: entry for entry in operated}
    written = candidates(((obj.file, obj) for obj in written_kustomizations(files)), walker.artifacts)

    # If the paths to check are all cluster directories, build only those clusters.
    evident = {*entries, *(directory for directory, candidate in written.items() if candidate.is_bootstrapped)} - {"."}
    if selects_clusters := set(files.selected) <= evident:
        entries = {directory: entry for directory, entry in entries.items() if files.selects(directory)}
        written = {directory: candidate for directory, candidate in written.items() if files.selects(directory)}
    walked = _walk_all([*entries.values(), *_entry_points(written, entries, walker)], walker)
    if selects_clusters:
        return [_declared(entry, contents) for entry, contents in _outermost(walked).items()]

    left_over = top_level_files(files, lambda file: not files.is_sample(directory_of(file)), _reached(walked))
    top_level = build_flux_files(left_over, walker.builds)
    # A cluster may build a shared root, and give it its path by a patch or a variable.
    built = ((file, obj) for file, manifest_set in top_level.items() for obj in manifest_set.kustomizations)
    patched = _entry_points(candidates(built, walker.artifacts), {entry.directory for entry in walked}, walker)
    walked = _outermost(_without_bases(walked | _walk_all(patched, walker)))

    reached = _reached(walked)
    top_level = {file: manifest_set for file, manifest_set in top_level.items() if file not in reached}
    walked = _without_children(walked, top_level, walker)
    if not walked:
        return []
    inferred = _inferred_clusters(top_level, walked, walker)
    clusters = [
        _declared(entry, contents)
        for entry, contents in walked.items()
        if entry.is_evident or not any(other.applies(entry.root) for other in inferred.values())
    ]
    clusters += [
        FoundCluster(directory, (directory,), contents, condition=_if_a_cluster(directory))
        for directory, contents in inferred.items()
    ]
    return sorted(clusters, key=lambda cluster: cluster.name)


def _entry_points(found: dict[str, RootCandidate], taken: Iterable[str], walker: Walker) -> list[EntryPoint]:
    new = sorted(set(found) - set(taken))
    return list(filter(None, (entry_point(found[directory], walker.artifacts, walker.builds) for directory in new)))


def _walk_all(entries: Iterable[EntryPoint], walker: Walker) -> _Walked:
    return {
        entry: walker.walk_if_selected(
            [KustomizationNode(entry.implied)] if entry.implied else [], entry.root, entry.root_source, entry.directory
        )
        for entry in entries
    }


def _reached(walked: _Walked) -> set[str]:
    """The files that the clusters read. A root that does not build is left out: it may be a base of other clusters."""
    nodes = (node for contents in walked.values() for node in contents.nodes)
    return {file for node in nodes if node.parent or node.manifest_set.is_complete for file in node.manifest_set.files}


def _without_bases(walked: _Walked) -> _Walked:
    """Drops a root that other clusters use as a base with another path, unless it applies more than they do."""
    kept = {}
    for entry, contents in walked.items():
        file = entry.root.resource.origin.file
        sharing = (other for other in walked if other is not entry and other.root.resource.origin.file == file)
        users = [other for other in sharing if not lies_in(file, other.directory)]
        used = {read for user in users for read in walked[user].files}
        if not users or not lies_in(file, entry.directory):
            kept[entry] = contents
        elif not (contents.files <= used or any(lies_in(other.directory, entry.directory) for other in users)):
            has_own_files = any(lies_in(file, entry.directory) for file in contents.files - used)
            kept[entry if has_own_files else replace(entry, condition=_if_a_cluster(entry.directory))] = contents
    return kept


def _outermost(walked: _Walked) -> _Walked:
    """Without the roots that another cluster applies."""
    outer = {
        entry: contents
        for entry, contents in walked.items()
        if not any(other is not entry and walked[other].applies(entry.root) for other in walked)
    }
    return outer or dict(list(walked.items())[:1])


def _without_children(walked: _Walked, top_level: dict[str, ManifestSet], walker: Walker) -> _Walked:
    """What looks like a root may be an ordinary Kustomization that lies in its own directory."""
    if all(entry.is_evident for entry in walked):
        return walked
    outside = [walker.walk([KustomizationNode(manifest_set)]) for manifest_set in top_level.values()]
    kept = {
        entry: contents
        for entry, contents in walked.items()
        if entry.is_evident
        or not any(
            other.applies(entry.root) or _is_unlisted(entry.root.resource.origin.file, other)
            for other in (*walked.values(), *outside)
        )
    }
    if any(entry.is_evident for entry in kept):
        return {_with_condition_if_no_source(entry): contents for entry, contents in kept.items()}
    # If these roots do not lead to most of the applied directories, the real root is not in the repository.
    inside = _applied_directories(kept.values())
    return kept if len(inside) > len(_applied_directories(outside) - inside) else {}


def _with_condition_if_no_source(entry: EntryPoint) -> EntryPoint:
    return entry if entry.is_evident or entry.has_source else replace(entry, condition=_if_a_cluster(entry.directory))


def _applied_directories(clusters: Iterable[ClusterContents]) -> set[str]:
    nodes = (node for contents in clusters for node in contents.nodes if node.kustomization)
    return {node.manifest_set.directory for node in nodes} - {""}


def _declared(entry: EntryPoint, contents: ClusterContents) -> FoundCluster:
    implied = frozenset(node for node in contents.nodes if node.manifest_set is entry.implied)
    return FoundCluster(entry.directory, (entry.directory,), contents, implied, entry.condition, entry.root, entry.flux)


def _if_a_cluster(directory: str) -> str:
    return f"if a cluster starts at {directory}/"


def _inferred_clusters(
    top_level: dict[str, ManifestSet], declared: _Walked, walker: Walker
) -> dict[str, ClusterContents]:
    """Clusters that no entry point declares, by directory. Their root is in an unlisted file, or in no file."""
    reached = {file for contents in declared.values() for file in contents.files}
    found: dict[str, ClusterContents] = {}

    def is_free(directory: str) -> bool:
        is_read = any(lies_in(file, directory) for file in reached)
        return not is_read and not any(lies_in(directory, taken) for taken in found)

    for manifest_set in top_level.values():
        for root, root_source in _unlisted_roots(manifest_set, declared):
            directory = join(root_source.prefix, path_of(root.resource))
            if walker.files.tree.is_directory(directory) and is_free(directory):
                found[directory] = walker.walk([KustomizationNode(manifest_set)], [root], root_source)
    for file, manifest_set in top_level.items():
        for directory, neighbour in _directories_beside_clusters(file, manifest_set, declared):
            if is_free(directory) and not any(file in contents.files for contents in found.values()):
                built = try_build(directory, walker.builds.plain, walker.artifacts.of(), directory, AS_FLUX)
                found[directory] = walker.walk([KustomizationNode(built)], root_source=neighbour.root_source)
    return found


def _is_unlisted(file: str, contents: ClusterContents) -> bool:
    """Whether a file lies in a directory that a Kustomization below the root applies, and is not applied."""
    directories = {node.manifest_set.directory for node in contents.nodes if node.parent} - {"", "."}
    return any(lies_in(file, directory) for directory in directories) and file not in contents.files


def _unlisted_roots(manifest_set: ManifestSet, declared: _Walked) -> Iterator[tuple[SourceObject, RootSource]]:
    """Kustomizations that are named like a root."""
    for obj in manifest_set.kustomizations:
        source = reference_at(obj.resource, "spec", "sourceRef")
        for entry in declared:
            if obj.resource.name in (BOOTSTRAP_NAME, entry.root.resource.name):
                prefix = entry.root_source.prefix if source.kind == entry.root_source.source.kind else "."
                yield obj, RootSource(source, prefix)


def _directories_beside_clusters(
    file: str, manifest_set: ManifestSet, declared: _Walked
) -> Iterator[tuple[str, EntryPoint]]:
    """The file's parent directories that have content like a cluster's, and a path that differs in one name."""
    own = manifest_set.kustomizations
    titles = {title_of(obj.resource) for obj in own}
    sources = {reference_at(obj.resource, "spec", "sourceRef") for obj in own}
    for entry, contents in declared.items():
        theirs = (node.kustomization for node in contents.nodes if node.parent and not node.parent.parent)
        has_counterpart = any(obj and title_of(obj.resource) in titles for obj in theirs)
        # A directory that does not build still shows which root it reads.
        has_counterpart |= not manifest_set.objects and entry.root.resource.origin.file in manifest_set.files
        for directory in directories_above(file)[1:]:
            # At the repository root, being next to a cluster's directory is not evidence.
            is_beside = "/" in directory and directory == directory_of(file) and entry.root_source.source in sources
            is_alike = has_counterpart or is_beside
            if is_alike and _differ_in_one_name(directory, entry.directory) and not _is_unlisted(file, contents):
                yield directory, entry


def _differ_in_one_name(directory: str, other: str) -> bool:
    names, others = directory.split("/"), other.split("/")
    return other != "." and len(names) == len(others) and sum(map(str.__ne__, names, others)) == 1
