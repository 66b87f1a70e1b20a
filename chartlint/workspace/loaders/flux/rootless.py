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
from chartlint.kustomize.tree import folder_of, join, lies_in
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
from chartlint.workspace.loaders.flux.manifest_set import Batch
from chartlint.workspace.loaders.flux.objects import Index
from chartlint.workspace.loaders.flux.seeds import flux_seeds, kustomizations_in, seed, seed_files
from chartlint.workspace.loaders.flux.sources import Home, Trees, path_of
from chartlint.workspace.loaders.flux.walk import Assembly, FoundCluster, Node, Walker

_UNAPPLIED = "if it is deployed: no Flux Kustomization here applies it"


def clusters_without_entry_points(walker: Walker) -> list[FoundCluster]:
    """What may not be deployed forms clusters of its own, unless Kustomizations show what is."""
    files = walker.trees.files
    deployed = seed_files(files, lambda file: files.verdict(file).is_deployed)
    clusters = list(_clusters(deployed, walker))
    if any(_applies_any(cluster.assembly) for cluster in clusters):
        return clusters
    reached = {read for reads in deployed.values() for read in reads}
    doubted = seed_files(files, lambda file: files.verdict(file).is_checked, reached)
    if not any(files.verdict(file).doubt for file in doubted):
        return clusters
    common = posixpath.commonpath([folder_of(file) for file in doubted if files.verdict(file).doubt]) or "."
    return clusters + [
        replace(cluster, name=join(common, cluster.name), is_sample=True) for cluster in _clusters(doubted, walker)
    ]


def _clusters(tops: dict[str, set[str]], walker: Walker) -> Iterator[FoundCluster]:
    files = walker.trees.files
    sources = Batch("", tuple(written_objects(files, SOURCE_GROUP, "GitRepository")))
    claimed = _claimed({read for reads in tops.values() for read in reads}, sources, walker.trees)
    unclaimed = flux_seeds({file: reads for file, reads in tops.items() if file not in claimed}, walker.builds)
    candidates = {file: batch for file, batch in unclaimed.items() if kustomizations_in(batch) or batch.has_failed}
    leading = _without_children(candidates, sources, walker)
    trials = [_walk([Node(batch) for batch in seeds], [Node(sources)], walker) for _, seeds in _split(leading)]
    applied = {file for assembly in trials for file in assembly.files}
    applies_any = any(map(_applies_any, trials))
    rest = {file: seed(file, walker.builds) for file in tops if file not in applied and file not in candidates}
    # Sources, CRDs and roles beside the Kustomizations are often applied by hand. Releases there are retired ones.
    beside = [
        batch
        for batch in rest.values()
        if applies_any and not batch.may_hold("HelmRelease") and not batch.may_hold("Kustomization")
    ]
    left_over = [Node(batch, doubt=_UNAPPLIED) for batch in beside]
    file_of = {batch: file for file, batch in (leading | rest).items()}
    # What a failed build would have applied is now taken for a root.
    failed = (node for assembly in trials for node in assembly.nodes if node.batch.has_failed)
    unfinished = UNFINISHED if any(not (node.kustomization and applies_any) for node in failed) else ""
    checked: set[Batch] = set()
    for name, seeds in _split(leading if applies_any else leading | rest):
        own = [file_of[batch] for batch in seeds]
        assembly = _walk([Node(batch, doubt=files.verdict(file_of[batch]).doubt) for batch in seeds], left_over, walker)
        folders = _folders_named(name, [file for file in own if file in leading]) or _folders_named(name, own)
        background = frozenset(node for node in assembly.nodes if node.batch in checked)
        doubt = starting_at(assembly.home.prefix) if assembly.home else unfinished
        yield FoundCluster(name, folders, assembly, background, doubt)
        checked.update(seeds, beside)


def _applies_any(assembly: Assembly) -> bool:
    return any(node.kustomization and node.batch.files for node in assembly.nodes)


def _walk(seeds: list[Node], left_over: list[Node], walker: Walker) -> Assembly:
    """A seed that its own Kustomization applies is in the cluster once, as that Kustomization builds it."""
    home = _home(seeds, left_over, walker.trees)
    assembly = walker.walk([*left_over, *seeds], home=home)
    roots = {
        node.parent: node.kustomization
        for node in assembly.nodes
        if node.kustomization and node.parent in seeds and not node.doubt and node.batch.is_whole
        if node.parent.batch.files <= node.batch.files
    }
    if not roots:
        return assembly
    return walker.walk([*left_over, *(node for node in seeds if node not in roots)], list(roots.values()), home)


def _home(seeds: list[Node], left_over: list[Node], trees: Trees) -> Home | None:
    """The source that holds a directory below the repository's root, if most paths exist only from there."""
    index = Index()
    index.add(placed for node in (*left_over, *seeds) for placed in node.batch.objects)
    votes: Counter[Home] = Counter()
    for resource in (placed.resource for node in seeds for placed in kustomizations_in(node.batch)):
        source, path = reference_at(resource, "spec", "sourceRef"), path_of(resource)
        # A Git repository starts at its root, and an ArtifactGenerator says what it copies.
        is_fixed = source.kind == "ExternalArtifact" or (source.kind == "GitRepository" and index.find(source))
        prefixes = [] if path == "." else ["."] if is_fixed else above(resource.origin.file)
        votes.update(Home(source, prefix) for prefix in prefixes if prefix_for(trees.files.tree, path, [prefix]))
    best = max(votes, key=lambda home: (votes[home], -len(home.prefix)), default=None)
    return best if best and best.prefix != "." else None


def _claimed(reads: set[str], sources: Batch, trees: Trees) -> set[str]:
    """What the Flux Kustomizations in `reads` would build, as far as they tell. It spares building that twice."""
    claimed, known = set(), Assembly(trees, None)
    known.add(Node(sources))
    for written in written_kustomizations(trees.files):
        path = path_of(written.resource)
        prefix = prefix_for(trees.files.tree, path, above(written.file))
        source = reference_at(written.resource, "spec", "sourceRef")
        if written.file in reads and path != "." and prefix and (prefix != "." or known.sources("").tree(source, path)):
            built = closure(trees.artifact(prefix), path, Edits.of(map_at(written.resource.body, "spec")))
            claimed |= set() if written.file in built else built
    return claimed


def _without_children(seeds: dict[str, Batch], sources: Batch, walker: Walker) -> dict[str, Batch]:
    """A seed is no root if another leads to it, or to the directory in which it lies unlisted."""
    roots = dict(seeds)
    for file, batch in seeds.items():
        if file not in roots:
            continue
        batches = [node.batch for node in _walk([Node(batch)], [Node(sources)], walker).nodes if node.kustomization]
        applied = {read for child in batches for read in child.files}
        # Other roots may lie beside this one in its own directory, unless it is the one that bootstrap writes.
        is_sole_root = any(placed.resource.name == BOOTSTRAP_NAME for placed in kustomizations_in(batch))
        folders = {child.folder for child in batches if is_sole_root or not lies_in(file, child.folder)} - {"", "."}
        roots = {
            other: its
            for other, its in roots.items()
            if other == file or not (other in applied or any(lies_in(other, folder) for folder in folders))
        }
    return roots


def _folders_named(zone: str, files: Sequence[str]) -> tuple[str, ...]:
    name = f"/{zone.rpartition('/')[2]}/"
    return tuple(sorted({file[: at + len(name) - 2] for file in files if (at := f"/{file}".rfind(name)) >= 0}))


def _split(seeds: dict[str, Batch]) -> list[tuple[str, list[Batch]]]:
    """Seeds that define one thing twice are for different clusters, named by where their paths part."""
    definers: dict[str, list[str]] = {}
    for file, batch in seeds.items():
        for resource in (placed.resource for placed in batch.objects):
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
    for file in files if len(files) > 1 else ():
        groups.setdefault("/".join(file.split("/")[:depth]), []).append(file)
    for branch, group in groups.items():
        yield from [branch] if len(groups) > 1 else []
        yield from _branches(group, depth + 1)
