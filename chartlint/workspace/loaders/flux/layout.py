"""Finds the clusters of a repository, and follows each to all that it applies."""

from collections.abc import Iterable
from dataclasses import replace

from chartlint.kustomize.tree import folder_of, lies_in
from chartlint.workspace.loaders.flux.entries import (
    Candidate,
    EntryPoint,
    candidates,
    entry_point,
    written_kustomizations,
)
from chartlint.workspace.loaders.flux.inferred import inferred_clusters, is_unlisted
from chartlint.workspace.loaders.flux.manifest_set import Batch
from chartlint.workspace.loaders.flux.operator import instances
from chartlint.workspace.loaders.flux.rootless import clusters_without_entry_points
from chartlint.workspace.loaders.flux.seeds import flux_seeds, kustomizations_in, seed_files
from chartlint.workspace.loaders.flux.walk import Assembly, FoundCluster, Node, Walker

_Walked = dict[EntryPoint, Assembly]


def find_clusters(walker: Walker) -> list[FoundCluster]:
    declared = _with_entry_points(walker) if walker.trees.files.use_flux else []
    return declared or list(clusters_without_entry_points(walker))


def _with_entry_points(walker: Walker) -> list[FoundCluster]:
    """Empty if no entry point holds up."""
    files = walker.trees.files
    operated = filter(None, (instance.entry_point(files, walker.builds) for instance in instances(files)))
    entries = {entry.folder: entry for entry in operated}
    written = candidates(((placed.file, placed) for placed in written_kustomizations(files)), walker.trees)

    # Given the directories of some clusters and nothing else, it builds those alone.
    evident = {*entries, *(folder for folder, candidate in written.items() if candidate.is_bootstrapped)} - {"."}
    if set(files.selected) <= evident:
        entries = {folder: entry for folder, entry in entries.items() if files.selects(folder)}
        written = {folder: candidate for folder, candidate in written.items() if files.selects(folder)}
        walked = _walked([*entries.values(), *_entry_points(written, entries, walker)], walker)
        return [_declared(entry, assembly) for entry, assembly in _outermost(walked).items()]

    walked = _walked([*entries.values(), *_entry_points(written, entries, walker)], walker)
    left_over = seed_files(files, lambda file: not files.is_sample(folder_of(file)), _reached(walked))
    seeds = flux_seeds(left_over, walker.builds)
    # A cluster may build a shared root, and give it its path by a patch or a variable.
    built = ((file, placed) for file, batch in seeds.items() for placed in kustomizations_in(batch))
    patched = _entry_points(candidates(built, walker.trees), {entry.folder for entry in walked}, walker)
    walked = _outermost(_without_bases(walked | _walked(patched, walker)))

    reached = _reached(walked)
    seeds = {file: batch for file, batch in seeds.items() if file not in reached}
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
        FoundCluster(folder, (folder,), assembly, doubt=_if_a_cluster(folder)) for folder, assembly in inferred.items()
    ]
    return sorted(clusters, key=lambda cluster: cluster.name)


def _entry_points(found: dict[str, Candidate], taken: Iterable[str], walker: Walker) -> list[EntryPoint]:
    new = sorted(set(found) - set(taken))
    return list(filter(None, (entry_point(found[folder], walker.trees, walker.builds) for folder in new)))


def _walked(entries: Iterable[EntryPoint], walker: Walker) -> _Walked:
    return {
        entry: walker.walk([Node(entry.implied)] if entry.implied else [], [entry.root], entry.home)
        for entry in entries
    }


def _reached(walked: _Walked) -> set[str]:
    """A root that does not build may be a shared one, whose path takes in the clusters that patch it."""
    nodes = (node for assembly in walked.values() for node in assembly.nodes)
    return {file for node in nodes if node.parent or node.batch.is_whole for file in node.batch.files}


def _without_bases(walked: _Walked) -> _Walked:
    """A root that other clusters build with another path is written for them, unless it applies more than they do."""
    kept = {}
    for entry, assembly in walked.items():
        file = entry.root.resource.origin.file
        users = {
            other: its
            for other, its in walked.items()
            if other is not entry and other.root.resource.origin.file == file and not lies_in(file, other.folder)
        }
        used = {file for its in users.values() for file in its.files}
        if not users or not lies_in(file, entry.folder):
            kept[entry] = assembly
        elif not (assembly.files <= used or any(lies_in(other.folder, entry.folder) for other in users)):
            has_own_files = any(lies_in(file, entry.folder) for file in assembly.files - used)
            kept[entry if has_own_files else replace(entry, doubt=_if_a_cluster(entry.folder))] = assembly
    return kept


def _outermost(walked: _Walked) -> _Walked:
    """Without the roots that another cluster applies."""
    outer = {
        entry: assembly
        for entry, assembly in walked.items()
        if not any(other is not entry and its.applies(entry.root) for other, its in walked.items())
    }
    return outer or dict(list(walked.items())[:1])


def _without_children(walked: _Walked, seeds: dict[str, Batch], walker: Walker) -> _Walked:
    """What looks like a root may be an ordinary Kustomization that lies in its own directory."""
    if all(entry.is_evident for entry in walked):
        return walked
    outside = [walker.walk([Node(batch)]) for batch in seeds.values()]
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
            entry if entry.is_evident or entry.has_source else replace(entry, doubt=_if_a_cluster(entry.folder)): its
            for entry, its in kept.items()
        }
    # The real root is outside the files, if these do not lead to most of what Kustomizations apply.
    inside = _applied_folders(kept.values())
    return kept if len(inside) > len(_applied_folders(outside) - inside) else {}


def _applied_folders(assemblies: Iterable[Assembly]) -> set[str]:
    return {node.batch.folder for assembly in assemblies for node in assembly.nodes if node.kustomization} - {""}


def _declared(entry: EntryPoint, assembly: Assembly) -> FoundCluster:
    implied = frozenset(node for node in assembly.nodes if node.batch is entry.implied)
    return FoundCluster(entry.folder, (entry.folder,), assembly, implied, entry.doubt, entry.root, entry.flux)


def _if_a_cluster(folder: str) -> str:
    return f"if a cluster starts at {folder}/"
