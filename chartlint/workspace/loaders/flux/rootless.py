"""A repository in which no file says where a cluster starts.

The roots are then the seeds: first those whose Flux Kustomizations no other one builds. All of them are one cluster,
unless two define the same thing.
"""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chartlint.flux.references import (
    BOOTSTRAP_NAME,
    SOURCE_GROUP,
    is_helm_release,
    is_kustomization,
    is_legacy_release,
    reference_at,
    title_of,
)
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.tree import directory_of, join, lies_in
from chartlint.model.data import map_at
from chartlint.workspace.loaders.flux.entries import (
    UNFINISHED,
    above,
    closure,
    prefix_for,
    starting_at,
    written_kustomizations,
    written_objects,
)
from chartlint.workspace.loaders.flux.manifest_set import ManifestSet
from chartlint.workspace.loaders.flux.objects import ObjectIndex
from chartlint.workspace.loaders.flux.seeds import flux_seeds, kustomizations_in, seed, seed_files
from chartlint.workspace.loaders.flux.sources import Home, Trees, path_of
from chartlint.workspace.loaders.flux.walk import Assembly, FoundCluster, KustomizationNode, Walker

_UNAPPLIED = "if it is deployed: no Flux Kustomization here applies it"


def clusters_without_entry_points(walker: Walker) -> list[FoundCluster]:
    """Seeds that may not be deployed form separate clusters, unless Kustomizations show what is deployed."""
    files = walker.trees.files
    deployed = seed_files(files, lambda file: files.verdict(file).is_deployed)
    clusters = list(_clusters(deployed, walker))
    if any(_applies_any(cluster.assembly) for cluster in clusters):
        return clusters
    reached = {read for reads in deployed.values() for read in reads}
    doubted = seed_files(files, lambda file: files.verdict(file).is_checked, reached)
    if not any(files.verdict(file).condition for file in doubted):
        return clusters
    common = posixpath.commonpath([directory_of(file) for file in doubted if files.verdict(file).condition]) or "."
    return clusters + [
        replace(cluster, name=join(common, cluster.name), is_sample=True) for cluster in _clusters(doubted, walker)
    ]


def _clusters(tops: dict[str, set[str]], walker: Walker) -> Iterator[FoundCluster]:
    files = walker.trees.files
    sources = ManifestSet("", tuple(written_objects(files, SOURCE_GROUP, "GitRepository")))
    claimed = _claimed({read for reads in tops.values() for read in reads}, sources, walker.trees)
    unclaimed = flux_seeds({file: reads for file, reads in tops.items() if file not in claimed}, walker.builds)
    candidates = {
        file: manifest_set
        for file, manifest_set in unclaimed.items()
        if kustomizations_in(manifest_set) or manifest_set.has_failed
    }
    leading = _without_children(candidates, sources, walker)
    trials = [
        _walk([KustomizationNode(manifest_set) for manifest_set in seeds], [KustomizationNode(sources)], walker)
        for _, seeds in _split(leading)
    ]
    applied = {file for assembly in trials for file in assembly.files}
    applies_any = any(map(_applies_any, trials))
    rest = {file: seed(file, walker.builds) for file in tops if file not in applied and file not in candidates}
    # Sources, CRDs and roles beside the Kustomizations are often applied by hand. Releases there are retired ones.
    beside = [
        manifest_set
        for manifest_set in rest.values()
        if applies_any and not manifest_set.may_hold("HelmRelease") and not manifest_set.may_hold("Kustomization")
    ]
    left_over = [KustomizationNode(manifest_set, condition=_UNAPPLIED) for manifest_set in beside]
    file_of = {manifest_set: file for file, manifest_set in (leading | rest).items()}
    # Whatever a failed build would have applied is now treated as a root.
    failed = (node for assembly in trials for node in assembly.nodes if node.manifest_set.has_failed)
    unfinished = UNFINISHED if any(not (node.kustomization and applies_any) for node in failed) else ""
    checked: set[ManifestSet] = set()
    for name, seeds in _split(leading if applies_any else leading | rest):
        own = [file_of[manifest_set] for manifest_set in seeds]
        assembly = _walk(
            [
                KustomizationNode(manifest_set, condition=files.verdict(file_of[manifest_set]).condition)
                for manifest_set in seeds
            ],
            left_over,
            walker,
        )
        directories = _directories_named(name, [file for file in own if file in leading]) or _directories_named(
            name, own
        )
        background = frozenset(node for node in assembly.nodes if node.manifest_set in checked)
        condition = starting_at(assembly.home.prefix) if assembly.home else unfinished
        yield FoundCluster(name, directories, assembly, background, condition)
        checked.update(seeds, beside)


def _applies_any(assembly: Assembly) -> bool:
    return any(node.kustomization and node.manifest_set.files for node in assembly.nodes)


def _walk(seeds: list[KustomizationNode], left_over: list[KustomizationNode], walker: Walker) -> Assembly:
    """A seed that its own Kustomization applies is in the cluster once, as that Kustomization builds it."""
    home = _home(seeds, left_over, walker.trees)
    assembly = walker.walk([*left_over, *seeds], home=home)
    roots = {
        node.parent: node.kustomization
        for node in assembly.nodes
        if node.kustomization and node.parent in seeds and not node.condition and node.manifest_set.is_whole
        if node.parent.manifest_set.files <= node.manifest_set.files
    }
    if not roots:
        return assembly
    return walker.walk([*left_over, *(node for node in seeds if node not in roots)], list(roots.values()), home)


def _home(seeds: list[KustomizationNode], left_over: list[KustomizationNode], trees: Trees) -> Home | None:
    """The source that holds a directory below the repository's root, if most paths exist only from there."""
    index = ObjectIndex()
    index.add(source_object for node in (*left_over, *seeds) for source_object in node.manifest_set.objects)
    votes: Counter[Home] = Counter()
    for resource in (
        source_object.resource for node in seeds for source_object in kustomizations_in(node.manifest_set)
    ):
        source, path = reference_at(resource, "spec", "sourceRef"), path_of(resource)
        # A Git repository starts at its root, and an ArtifactGenerator says what it copies.
        is_fixed = source.kind == "ExternalArtifact" or (source.kind == "GitRepository" and index.find(source))
        prefixes = [] if path == "." else ["."] if is_fixed else above(resource.origin.file)
        votes.update(Home(source, prefix) for prefix in prefixes if prefix_for(trees.files.tree, path, [prefix]))
    best = max(votes, key=lambda home: (votes[home], -len(home.prefix)), default=None)
    return best if best and best.prefix != "." else None


def _claimed(reads: set[str], sources: ManifestSet, trees: Trees) -> set[str]:
    """The files that the Flux Kustomizations in `reads` are expected to build. Avoids building them twice."""
    claimed, known = set(), Assembly(trees, None)
    known.add(KustomizationNode(sources))
    for written in written_kustomizations(trees.files):
        path = path_of(written.resource)
        prefix = prefix_for(trees.files.tree, path, above(written.file))
        source = reference_at(written.resource, "spec", "sourceRef")
        if written.file in reads and path != "." and prefix and (prefix != "." or known.sources("").tree(source, path)):
            built = closure(trees.artifact(prefix), path, Edits.of(map_at(written.resource.body, "spec")))
            claimed |= set() if written.file in built else built
    return claimed


def _without_children(seeds: dict[str, ManifestSet], sources: ManifestSet, walker: Walker) -> dict[str, ManifestSet]:
    """Drops a seed if another seed leads to it, or to the directory that contains it without listing it."""
    roots = dict(seeds)
    for file, manifest_set in seeds.items():
        if file not in roots:
            continue
        manifest_sets = [
            node.manifest_set
            for node in _walk([KustomizationNode(manifest_set)], [KustomizationNode(sources)], walker).nodes
            if node.kustomization
        ]
        applied = {read for child in manifest_sets for read in child.files}
        # Other roots may lie beside this one in its own directory, unless it is the one that bootstrap writes.
        is_sole_root = any(
            source_object.resource.name == BOOTSTRAP_NAME for source_object in kustomizations_in(manifest_set)
        )
        directories = {
            child.directory for child in manifest_sets if is_sole_root or not lies_in(file, child.directory)
        } - {"", "."}
        roots = {
            other: its
            for other, its in roots.items()
            if other == file or not (other in applied or any(lies_in(other, directory) for directory in directories))
        }
    return roots


def _directories_named(zone: str, files: Sequence[str]) -> tuple[str, ...]:
    name = f"/{zone.rpartition('/')[2]}/"
    return tuple(sorted({file[: at + len(name) - 2] for file in files if (at := f"/{file}".rfind(name)) >= 0}))


def _split(seeds: dict[str, ManifestSet]) -> list[tuple[str, list[ManifestSet]]]:
    """Seeds that define the same object belong to different clusters, named after where their paths differ."""
    definers: dict[str, list[str]] = {}
    for file, manifest_set in seeds.items():
        for resource in (source_object.resource for source_object in manifest_set.objects):
            if is_kustomization(resource) or is_helm_release(resource) or is_legacy_release(resource):
                definers.setdefault(title_of(resource), []).append(file)
    branches = {branch for group in definers.values() for branch in _branches(sorted(set(group)))}
    labels = {
        file: tuple(branch.rpartition("/")[2] for branch in sorted(branches, key=len) if lies_in(file, branch))
        for file in seeds
    }
    leaves = [a for a in set(labels.values()) if not any(b != a == b[: len(a)] for b in labels.values())]
    return [
        ("/".join(leaf), [seeds[file] for file, label in labels.items() if label == leaf[: len(label)]])
        for leaf in sorted(leaves) or [()]
    ]


def _branches(files: Sequence[str], depth: int = 1) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    if len(files) <= 1:
        return
    for file in files:
        groups.setdefault("/".join(file.split("/")[:depth]), []).append(file)
    for branch, group in groups.items():
        if len(groups) > 1:
            yield branch
        yield from _branches(group, depth + 1)
