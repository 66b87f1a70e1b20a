"""Finds the clusters of a repository, and follows each to all that it applies."""

from collections.abc import Iterable
from dataclasses import replace

from chartlint.kustomize.tree import directory_of, lies_in
from chartlint.workspace.loaders.flux.entries import (
    Candidate,
    EntryPoint,
    candidates,
    entry_point,
    written_kustomizations,
)
from chartlint.workspace.loaders.flux.inferred import inferred_clusters, is_unlisted
from chartlint.workspace.loaders.flux.manifest_set import ManifestSet
from chartlint.workspace.loaders.flux.operator import instances
from chartlint.workspace.loaders.flux.rootless import clusters_without_entry_points
from chartlint.workspace.loaders.flux.seeds import flux_seeds, kustomizations_in, seed_files
from chartlint.workspace.loaders.flux.walk import Assembly, FoundCluster, KustomizationNode, Walker

_Walked = dict[EntryPoint, Assembly]


def find_clusters(walker: Walker) -> list[FoundCluster]:
    declared = _with_entry_points(walker) if walker.trees.files.use_flux else []
    return declared or list(clusters_without_entry_points(walker))


def _with_entry_points(walker: Walker) -> list[FoundCluster]:
    """The clusters that have an entry point. Empty if there is no valid entry point."""
    files = walker.trees.files
    operated = filter(None, (instance.entry_point(files, walker.builds) for instance in instances(files)))
    entries = {entry.directory: entry for entry in operated}
    written = candidates(
        ((source_object.file, source_object) for source_object in written_kustomizations(files)), walker.trees
    )

    # Given the directories of some clusters and nothing else, it builds those alone.
    evident = {*entries, *(directory for directory, candidate in written.items() if candidate.is_bootstrapped)} - {"."}
    if set(files.selected) <= evident:
        entries = {directory: entry for directory, entry in entries.items() if files.selects(directory)}
        written = {directory: candidate for directory, candidate in written.items() if files.selects(directory)}
        walked = _walked([*entries.values(), *_entry_points(written, entries, walker)], walker)
        return [_declared(entry, assembly) for entry, assembly in _outermost(walked).items()]

    walked = _walked([*entries.values(), *_entry_points(written, entries, walker)], walker)
    left_over = seed_files(files, lambda file: not files.is_sample(directory_of(file)), _reached(walked))
    seeds = flux_seeds(left_over, walker.builds)
    # A cluster may build a shared root, and give it its path by a patch or a variable.
    built = (
        (file, source_object)
        for file, manifest_set in seeds.items()
        for source_object in kustomizations_in(manifest_set)
    )
    patched = _entry_points(candidates(built, walker.trees), {entry.directory for entry in walked}, walker)
    walked = _outermost(_without_bases(walked | _walked(patched, walker)))

    reached = _reached(walked)
    seeds = {file: manifest_set for file, manifest_set in seeds.items() if file not in reached}
    walked = _without_children(walked, seeds, walker)
    if not walked:
        return []
    inferred = inferred_clusters(seeds, walked, walker)
    clusters = [
        _declared(entry, assembly)
        for entry, assembly in walked.items()
        if entry.is_evident or not any(other.applies(entry.root) for other in inferred.values())
    ]
    clusters += [
        FoundCluster(directory, (directory,), assembly, condition=_if_a_cluster(directory))
        for directory, assembly in inferred.items()
    ]
    return sorted(clusters, key=lambda cluster: cluster.name)


def _entry_points(found: dict[str, Candidate], taken: Iterable[str], walker: Walker) -> list[EntryPoint]:
    new = sorted(set(found) - set(taken))
    return list(filter(None, (entry_point(found[directory], walker.trees, walker.builds) for directory in new)))


def _walked(entries: Iterable[EntryPoint], walker: Walker) -> _Walked:
    return {
        entry: walker.walk([KustomizationNode(entry.implied)] if entry.implied else [], [entry.root], entry.home)
        for entry in entries
    }


def _reached(walked: _Walked) -> set[str]:
    """A root that does not build may be a shared one, whose path takes in the clusters that patch it."""
    nodes = (node for assembly in walked.values() for node in assembly.nodes)
    return {file for node in nodes if node.parent or node.manifest_set.is_whole for file in node.manifest_set.files}


def _without_bases(walked: _Walked) -> _Walked:
    """Drops a root that other clusters use as a base with another path, unless it applies more than they do."""
    kept = {}
    for entry, assembly in walked.items():
        file = entry.root.resource.origin.file
        users = {
            other: its
            for other, its in walked.items()
            if other is not entry and other.root.resource.origin.file == file and not lies_in(file, other.directory)
        }
        used = {file for its in users.values() for file in its.files}
        if not users or not lies_in(file, entry.directory):
            kept[entry] = assembly
        elif not (assembly.files <= used or any(lies_in(other.directory, entry.directory) for other in users)):
            has_own_files = any(lies_in(file, entry.directory) for file in assembly.files - used)
            kept[entry if has_own_files else replace(entry, condition=_if_a_cluster(entry.directory))] = assembly
    return kept


def _outermost(walked: _Walked) -> _Walked:
    """Without the roots that another cluster applies."""
    outer = {
        entry: assembly
        for entry, assembly in walked.items()
        if not any(other is not entry and its.applies(entry.root) for other, its in walked.items())
    }
    return outer or dict(list(walked.items())[:1])


def _without_children(walked: _Walked, seeds: dict[str, ManifestSet], walker: Walker) -> _Walked:
    """What looks like a root may be an ordinary Kustomization that lies in its own directory."""
    if all(entry.is_evident for entry in walked):
        return walked
    outside = [walker.walk([KustomizationNode(manifest_set)]) for manifest_set in seeds.values()]
    kept = {
        entry: assembly
        for entry, assembly in walked.items()
        if entry.is_evident
        or not any(
            other.applies(entry.root) or is_unlisted(entry.root.resource.origin.file, other)
            for other in (*walked.values(), *outside)
        )
    }
    if any(entry.is_evident for entry in kept):
        return {
            entry
            if entry.is_evident or entry.has_source
            else replace(entry, condition=_if_a_cluster(entry.directory)): its
            for entry, its in kept.items()
        }
    # The real root is outside the files, if these do not lead to most of what Kustomizations apply.
    inside = _applied_directories(kept.values())
    return kept if len(inside) > len(_applied_directories(outside) - inside) else {}


def _applied_directories(assemblies: Iterable[Assembly]) -> set[str]:
    return {node.manifest_set.directory for assembly in assemblies for node in assembly.nodes if node.kustomization} - {
        ""
    }


def _declared(entry: EntryPoint, assembly: Assembly) -> FoundCluster:
    implied = frozenset(node for node in assembly.nodes if node.manifest_set is entry.implied)
    return FoundCluster(entry.directory, (entry.directory,), assembly, implied, entry.condition, entry.root, entry.flux)


def _if_a_cluster(directory: str) -> str:
    return f"if a cluster starts at {directory}/"
