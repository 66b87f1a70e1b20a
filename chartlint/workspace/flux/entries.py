"""Where each cluster starts to read the repository."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from chartlint.flux.references import BOOTSTRAP_NAME, KUSTOMIZE_GROUP, is_kustomization, reference_at
from chartlint.flux.urls import repository_of
from chartlint.kube.objects import objects_in
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.planner import plan
from chartlint.kustomize.tree import Tree, folder_of, join
from chartlint.model.data import text_at
from chartlint.model.resource import Origin, Resource
from chartlint.model.semver import Version
from chartlint.model.unknown import is_unknown
from chartlint.workspace.flux.batch import Batch, guarded
from chartlint.workspace.flux.builds import Builds
from chartlint.workspace.flux.files import Files
from chartlint.workspace.flux.objects import Index, LooseObject, Placed
from chartlint.workspace.flux.sources import Home, Trees, in_source

_AS_FLUX = Edits({})
_OF_THE_GROUP = re.compile(f"{re.escape(KUSTOMIZE_GROUP)}/v")


@dataclass(frozen=True)
class EntryPoint:
    folder: str  # in the repository
    root: Placed  # the Kustomization that is in the cluster from the start
    home: Home
    implied: Batch | None = None  # objects that are there from the start too, and in no file
    flux: Version | None = None


def written_kustomizations(files: Files) -> Iterator[LooseObject]:
    """As the files have them, so patches and incomplete bases too."""
    for file, fragment in files.documents_with(_OF_THE_GROUP):
        for prefix, body in objects_in(fragment.value):
            if is_kustomization(resource := Resource(body, Origin(file, prefix=prefix))):
                yield LooseObject(resource, file, fragment)


def bootstrapped(trees: Trees) -> dict[str, tuple[LooseObject, str]]:
    """Each folder whose build holds a Kustomization for that very folder, with it and the source's prefix."""
    found: dict[str, tuple[LooseObject, str]] = {}
    closures: dict[tuple[str, str], set[str]] = {}
    for written in written_kustomizations(trees.files):
        resource = written.resource
        path = in_source(text_at(resource.body, "spec", "path"))
        source = reference_at(resource, "spec", "sourceRef")
        prefix = prefix_for(trees.files.tree, path, near=written.file, is_git=source.kind in ("", "GitRepository"))
        # Any Kustomization for the whole of some source, or for a folder named like its own, would pass otherwise.
        is_guess = path == "." or prefix != "."
        if prefix is None or source.kind == "ExternalArtifact" or (is_guess and resource.name != BOOTSTRAP_NAME):
            continue
        if (prefix, path) not in closures:
            closures[prefix, path] = closure(trees.artifact(prefix), path)
        if written.file in closures[prefix, path]:
            found.setdefault(join(prefix, path), (written, prefix))
    return found


def entry_point(folder: str, written: LooseObject, prefix: str, trees: Trees, builds: Builds) -> EntryPoint | None:
    """The root as it is built, since a patch may complete it. None if it turns out to read another repository."""
    path = in_source(text_at(written.resource.body, "spec", "path"))
    batch = guarded(folder, lambda: builds.plain(trees.artifact(prefix), path, _AS_FLUX, keep_variables=True))
    kustomizations = [each for each in batch.objects if is_kustomization(each.resource)]
    roots = [each for each in kustomizations if in_source(text_at(each.resource.body, "spec", "path")) == path]
    # Where the folder does not build, the written root still leads to the report of that.
    root = min(roots, key=lambda each: each.resource.name != written.resource.name, default=written)
    if not roots and batch.is_whole:
        return None
    source = reference_at(root.resource, "spec", "sourceRef")
    index = Index()
    index.add(batch.objects)
    found = index.resource(source)
    url = text_at(found.body, "spec", "url") if found and found.kind == "GitRepository" else ""
    is_other = trees.files.urls and url and not is_unknown(url) and not _is_namesake(url, trees.files)
    if is_other and root.resource.name != BOOTSTRAP_NAME:
        return None
    return EntryPoint(folder, root, Home(source, prefix))


def prefix_for(tree: Tree, path: str, *, near: str, is_git: bool) -> str | None:
    """The folder at which a source starts, given one of its paths. Only an artifact can start below the root."""
    above = [folder_of(near)]
    while above[-1] != ".":
        above.append(folder_of(above[-1]))
    candidates = ["."] if is_git else [*reversed(above), *tree.children(".")]
    return next((prefix for prefix in candidates if tree.is_folder(join(prefix, path))), None)


def closure(tree: Tree, folder: str, edits: Edits | None = _AS_FLUX) -> set[str]:
    """The repository's files that a build of the folder reads."""
    return {tree.files[path] for path in plan(tree, folder, edits).files if path in tree.files}


def _is_namesake(url: str, files: Files) -> bool:
    return any(own.rpartition("/")[2] == repository_of(url).rpartition("/")[2] for own in files.urls)
