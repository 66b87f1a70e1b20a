"""Entry points: where a cluster starts to read the repository."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from chartlint.flux.references import BOOTSTRAP_NAME, KUSTOMIZE_GROUP, is_kustomization, reference_at
from chartlint.kube.objects import objects_in
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.planner import plan
from chartlint.kustomize.tree import FileTree, join, lies_in
from chartlint.model.data import has, map_at, text_at
from chartlint.model.resource import Origin, Resource
from chartlint.model.semver import Version
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.manifest_set import ManifestSet, guarded
from chartlint.workspace.loaders.flux.objects import BuiltObject, LooseObject, ObjectIndex, SourceObject
from chartlint.workspace.loaders.flux.post_build import without_variables
from chartlint.workspace.loaders.flux.sources import Home, Trees, in_source, path_of

AS_FLUX = Edits({})
UNFINISHED = "if the build that failed does not change it"


@dataclass(frozen=True)
class EntryPoint:
    directory: str  # in the repository
    root: SourceObject  # the Kustomization that is in the cluster from the start
    home: Home
    implied: ManifestSet | None = None  # objects that are there from the start too, and in no file
    flux: Version | None = None
    is_evident: bool = True  # False if it may be an ordinary Kustomization stored in its own directory
    has_source: bool = True  # whether its source is applied with it
    condition: str = ""


@dataclass(frozen=True)
class Candidate:
    """A Kustomization whose path builds the file that holds it."""

    kustomization: SourceObject
    prefix: str  # the directory at which its source starts
    path: str

    @property
    def directory(self) -> str:
        return join(self.prefix, self.path)

    @property
    def is_bootstrapped(self) -> bool:
        return self.kustomization.resource.name == BOOTSTRAP_NAME


def written_kustomizations(files: Files) -> Iterator[LooseObject]:
    return written_objects(files, KUSTOMIZE_GROUP, "Kustomization")


def written_objects(files: Files, group: str, kind: str) -> Iterator[LooseObject]:
    """The objects as written in the files, including patches and incomplete bases."""
    for file, fragment in files.documents_with(re.compile(f"{re.escape(group)}/v")):
        for prefix, body in objects_in(fragment.value):
            resource = Resource(body, Origin(file, prefix=prefix))
            if (resource.group, resource.kind) == (group, kind):
                yield LooseObject(resource, file, fragment)


def candidates(kustomizations: Iterable[tuple[str, SourceObject]], trees: Trees) -> dict[str, Candidate]:
    """By directory. Each Kustomization comes with the file that writes or builds it."""
    found: dict[str, Candidate] = {}
    closures: dict[tuple[str, str], set[str]] = {}
    for file, kustomization in kustomizations:
        resource = kustomization.resource
        candidate = _located(kustomization, file, trees.files.tree)
        if not candidate or reference_at(resource, "spec", "sourceRef").kind == "ExternalArtifact":
            continue
        prefix, path = candidate.prefix, candidate.path
        # Any Kustomization for the whole of some source, or for a directory named like its own, would pass otherwise.
        if (path == "." or prefix != ".") and not candidate.is_bootstrapped:
            continue
        if (prefix, path) not in closures:
            closures[prefix, path] = closure(trees.artifact(prefix), path)
        if resource.origin.file not in closures[prefix, path] or is_sample(candidate.directory, file, trees.files):
            continue
        if candidate.directory not in found or candidate.is_bootstrapped:
            found[candidate.directory] = candidate
    return found


def is_sample(directory: str, file: str, files: Files) -> bool:
    """Whether the cluster that a file declares is an example or test data. A real one may be named `test`."""
    return files.is_sample(directory if directory != "." and lies_in(file, directory) else file)


def entry_point(candidate: Candidate, trees: Trees, builds: Builds) -> EntryPoint | None:
    """Uses the built root, because a patch may complete it. None if the root reads another repository."""
    directory, prefix, path = candidate.directory, candidate.prefix, candidate.path
    manifest_set = guarded(directory, lambda: builds.plain(trees.artifact(prefix), path, AS_FLUX, keep_variables=True))
    index = ObjectIndex()
    index.add(manifest_set.objects)
    roots = [
        _with_path(source_object, path)
        for source_object in manifest_set.objects
        if is_kustomization(source_object.resource) and _pattern(source_object.resource).fullmatch(path)
    ]
    # If the directory does not build, use the root as written, so that the build error is reported.
    if not roots and not manifest_set.is_whole:
        roots = [_with_path(_with_source(candidate.kustomization, manifest_set, trees.files), path)]
    for root in sorted(roots, key=lambda root: root.resource.name != BOOTSTRAP_NAME):
        reference = reference_at(root.resource, "spec", "sourceRef")
        source = index.resource(reference)
        url = text_at(without_variables(source.body), "spec", "url") if source else ""
        is_git = reference.kind in ("", "GitRepository")
        is_own = trees.work_tree.is_namesake(url)
        is_foreign = is_git and bool(trees.work_tree.urls and url) and not is_unknown(url) and not is_own
        is_bootstrapped = root.resource.name == BOOTSTRAP_NAME
        # Paths in a Git source start at the repository root, so a deeper one must be a copy of another repository.
        is_copy = is_git and prefix != "."
        if (is_foreign and not is_bootstrapped) or (is_copy and is_own):
            continue
        condition = UNFINISHED if manifest_set.has_failed else starting_at(prefix) if is_copy else ""
        home, is_evident = Home(reference, prefix), is_bootstrapped and not is_copy
        return EntryPoint(directory, root, home, is_evident=is_evident, has_source=bool(source), condition=condition)
    return None


def starting_at(prefix: str) -> str:
    """The condition for findings from a source whose directory in the repository is inferred."""
    return f"if its source holds the directory {prefix}/"


def above(file: str) -> list[str]:
    """The directories that hold a file, from the repository's root down."""
    return [str(parent) for parent in reversed(PurePosixPath(file).parents)]


def prefix_for(tree: FileTree, path: str, prefixes: Iterable[str]) -> str | None:
    """The first of the directories at which a source that has `path` can start."""
    return next((prefix for prefix in prefixes if tree.is_directory(join(prefix, path))), None)


def closure(tree: FileTree, directory: str, edits: Edits | None = AS_FLUX) -> set[str]:
    """The repository's files that a build of the directory reads."""
    return {tree.files[path] for path in plan(tree, directory, edits).files if path in tree.files}


def _located(kustomization: SourceObject, file: str, tree: FileTree) -> Candidate | None:
    path = path_of(kustomization.resource)
    if not is_unknown(path):
        prefix = prefix_for(tree, path, [*above(file), *tree.children(".")])
        return Candidate(kustomization, prefix, path) if prefix else None
    # A shared root often has a variable for the cluster's name, and then stands for the directory that builds it.
    directories = [] if path.startswith(UNKNOWN) else filter(_pattern(kustomization.resource).fullmatch, above(file))
    return next((Candidate(kustomization, ".", directory) for directory in directories), None)


def _pattern(kustomization: Resource) -> re.Pattern[str]:
    """Matches the directories that its path may be, whatever its variables hold."""
    path = in_source(text_at(without_variables(map_at(kustomization.body, "spec")), "path"))
    return re.compile("[^/]+".join(map(re.escape, path.split(UNKNOWN))))


def _with_source(root: SourceObject, manifest_set: ManifestSet, files: Files) -> SourceObject:
    """For a patch, the Kustomization that it completes."""
    namesakes = (
        source_object
        for source_object in written_kustomizations(files)
        if source_object.file in manifest_set.files and source_object.resource.name == root.resource.name
    )
    return next(
        (
            source_object
            for source_object in (root, *namesakes)
            if has(source_object.resource.body, ("spec", "sourceRef"))
        ),
        root,
    )


def _with_path(root: SourceObject, path: str) -> SourceObject:
    if path_of(root.resource) == path or not isinstance(root, BuiltObject | LooseObject):
        return root
    body = root.resource.body | {"spec": map_at(root.resource.body, "spec") | {"path": path}}
    return replace(root, resource=replace(root.resource, body=body))
