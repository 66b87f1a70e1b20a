"""Clusters that no file declares, inferred from the seeds that the declared ones leave over."""

from collections.abc import Iterator

from chartlint.flux.references import BOOTSTRAP_NAME, reference_at, title_of
from chartlint.kustomize.tree import folder_of, join, lies_in
from chartlint.workspace.loaders.flux.entries import AS_FLUX, EntryPoint, above
from chartlint.workspace.loaders.flux.manifest_set import Batch, guarded
from chartlint.workspace.loaders.flux.objects import Placed
from chartlint.workspace.loaders.flux.seeds import kustomizations_in
from chartlint.workspace.loaders.flux.sources import Home, path_of
from chartlint.workspace.loaders.flux.walk import Assembly, Node, Walker


def inferred_clusters(
    seeds: dict[str, Batch], declared: dict[EntryPoint, Assembly], walker: Walker
) -> dict[str, Assembly]:
    """By directory. First those whose root is in a file that nothing lists, then those that have none in any file."""
    reached = {file for assembly in declared.values() for file in assembly.files}
    found: dict[str, Assembly] = {}

    def is_free(folder: str) -> bool:
        return not any(lies_in(file, folder) for file in reached) and not any(lies_in(folder, taken) for taken in found)

    for batch in seeds.values():
        for root, home in _unlisted_roots(batch, declared):
            folder = join(home.prefix, path_of(root.resource))
            if walker.trees.files.tree.is_folder(folder) and is_free(folder):
                found[folder] = walker.walk([Node(batch)], [root], home)
    for file, batch in seeds.items():
        for folder, neighbour in _directories_beside_clusters(file, batch, declared):
            if is_free(folder) and not any(file in assembly.files for assembly in found.values()):
                found[folder] = walker.walk([Node(_build(folder, walker))], home=neighbour.home)
    return found


def is_unlisted(file: str, assembly: Assembly) -> bool:
    """Whether a file lies in a directory that a Kustomization below the root applies, and is not applied."""
    folders = (node.batch.folder for node in assembly.nodes if node.parent)
    return any(folder not in ("", ".") and lies_in(file, folder) for folder in folders) and file not in assembly.files


def _unlisted_roots(batch: Batch, declared: dict[EntryPoint, Assembly]) -> Iterator[tuple[Placed, Home]]:
    """Kustomizations that are named like a root."""
    for placed in kustomizations_in(batch):
        source = reference_at(placed.resource, "spec", "sourceRef")
        for entry in declared:
            if placed.resource.name in (BOOTSTRAP_NAME, entry.root.resource.name):
                yield placed, Home(source, entry.home.prefix if source.kind == entry.home.source.kind else ".")


def _directories_beside_clusters(
    file: str, batch: Batch, declared: dict[EntryPoint, Assembly]
) -> Iterator[tuple[str, EntryPoint]]:
    """Those above a seed whose path differs from a cluster's in one name, and whose content is like a cluster's."""
    own = kustomizations_in(batch)
    titles = {title_of(placed.resource) for placed in own}
    sources = {reference_at(placed.resource, "spec", "sourceRef") for placed in own}
    for entry, assembly in declared.items():
        theirs = (node.kustomization for node in assembly.nodes if node.parent and not node.parent.parent)
        has_twin = any(placed and title_of(placed.resource) in titles for placed in theirs)
        # A directory that does not build still shows which root it reads.
        has_twin |= not batch.objects and entry.root.resource.origin.file in batch.files
        for folder in above(file)[1:]:
            # At the repository's root, to lie beside a cluster says nothing.
            is_alike = has_twin or ("/" in folder and folder == folder_of(file) and entry.home.source in sources)
            if is_alike and _differ_in_one_name(folder, entry.folder) and not is_unlisted(file, assembly):
                yield folder, entry


def _differ_in_one_name(folder: str, other: str) -> bool:
    names, others = folder.split("/"), other.split("/")
    return other != "." and len(names) == len(others) and sum(map(str.__ne__, names, others)) == 1


def _build(folder: str, walker: Walker) -> Batch:
    return guarded(folder, lambda: walker.builds.plain(walker.trees.artifact(), folder, AS_FLUX))
