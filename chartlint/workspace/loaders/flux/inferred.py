"""Clusters that no file declares, inferred from the seeds that no declared cluster applies."""

from collections.abc import Iterator

from chartlint.flux.references import BOOTSTRAP_NAME, reference_at, title_of
from chartlint.kustomize.tree import directory_of, join, lies_in
from chartlint.workspace.loaders.flux.entries import AS_FLUX, EntryPoint, above
from chartlint.workspace.loaders.flux.manifest_set import ManifestSet, guarded
from chartlint.workspace.loaders.flux.objects import SourceObject
from chartlint.workspace.loaders.flux.seeds import kustomizations_in
from chartlint.workspace.loaders.flux.sources import Home, path_of
from chartlint.workspace.loaders.flux.walk import Assembly, KustomizationNode, Walker


def inferred_clusters(
    seeds: dict[str, ManifestSet], declared: dict[EntryPoint, Assembly], walker: Walker
) -> dict[str, Assembly]:
    """By directory. First those whose root is in a file that nothing lists, then those that have none in any file."""
    reached = {file for assembly in declared.values() for file in assembly.files}
    found: dict[str, Assembly] = {}

    def is_free(directory: str) -> bool:
        return not any(lies_in(file, directory) for file in reached) and not any(
            lies_in(directory, taken) for taken in found
        )

    for manifest_set in seeds.values():
        for root, home in _unlisted_roots(manifest_set, declared):
            directory = join(home.prefix, path_of(root.resource))
            if walker.trees.files.tree.is_directory(directory) and is_free(directory):
                found[directory] = walker.walk([KustomizationNode(manifest_set)], [root], home)
    for file, manifest_set in seeds.items():
        for directory, neighbour in _directories_beside_clusters(file, manifest_set, declared):
            if is_free(directory) and not any(file in assembly.files for assembly in found.values()):
                found[directory] = walker.walk([KustomizationNode(_build(directory, walker))], home=neighbour.home)
    return found


def is_unlisted(file: str, assembly: Assembly) -> bool:
    """Whether a file lies in a directory that a Kustomization below the root applies, and is not applied."""
    directories = (node.manifest_set.directory for node in assembly.nodes if node.parent)
    return (
        any(directory not in ("", ".") and lies_in(file, directory) for directory in directories)
        and file not in assembly.files
    )


def _unlisted_roots(
    manifest_set: ManifestSet, declared: dict[EntryPoint, Assembly]
) -> Iterator[tuple[SourceObject, Home]]:
    """Kustomizations that are named like a root."""
    for source_object in kustomizations_in(manifest_set):
        source = reference_at(source_object.resource, "spec", "sourceRef")
        for entry in declared:
            if source_object.resource.name in (BOOTSTRAP_NAME, entry.root.resource.name):
                yield source_object, Home(source, entry.home.prefix if source.kind == entry.home.source.kind else ".")


def _directories_beside_clusters(
    file: str, manifest_set: ManifestSet, declared: dict[EntryPoint, Assembly]
) -> Iterator[tuple[str, EntryPoint]]:
    """Those above a seed whose path differs from a cluster's in one name, and whose content is like a cluster's."""
    own = kustomizations_in(manifest_set)
    titles = {title_of(source_object.resource) for source_object in own}
    sources = {reference_at(source_object.resource, "spec", "sourceRef") for source_object in own}
    for entry, assembly in declared.items():
        theirs = (node.kustomization for node in assembly.nodes if node.parent and not node.parent.parent)
        has_counterpart = any(source_object and title_of(source_object.resource) in titles for source_object in theirs)
        # A directory that does not build still shows which root it reads.
        has_counterpart |= not manifest_set.objects and entry.root.resource.origin.file in manifest_set.files
        for directory in above(file)[1:]:
            # At the repository root, being next to a cluster's directory is not evidence.
            is_alike = has_counterpart or (
                "/" in directory and directory == directory_of(file) and entry.home.source in sources
            )
            if is_alike and _differ_in_one_name(directory, entry.directory) and not is_unlisted(file, assembly):
                yield directory, entry


def _differ_in_one_name(directory: str, other: str) -> bool:
    names, others = directory.split("/"), other.split("/")
    return other != "." and len(names) == len(others) and sum(map(str.__ne__, names, others)) == 1


def _build(directory: str, walker: Walker) -> ManifestSet:
    return guarded(directory, lambda: walker.builds.plain(walker.trees.artifact(), directory, AS_FLUX))
