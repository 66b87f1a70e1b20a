"""Entry points: where a cluster starts to read the repository."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from chartlint.flux.references import BOOTSTRAP_NAME, KUSTOMIZE_GROUP, is_kustomization, reference_at
from chartlint.kube.objects import objects_in
from chartlint.kustomize.edits import Edits
from chartlint.kustomize.planner import plan
from chartlint.kustomize.tree import FileTree, join, lies_in
from chartlint.model.data import has, map_at, text_at
from chartlint.model.resource import Origin, Resource
from chartlint.model.semver import Version
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.workspace.deployed.listing import parents_of
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.artifact import Artifacts
from chartlint.workspace.loaders.flux.builds import Builds
from chartlint.workspace.loaders.flux.post_build import without_variables
from chartlint.workspace.loaders.flux.sources import RootSource, in_source, path_of
from chartlint.workspace.loaders.objects import LooseObject, ManifestSet, ObjectIndex, SourceObject, try_build

AS_FLUX = Edits({})
UNFINISHED = "if the build that failed does not change it"


@dataclass(frozen=True)
class EntryPoint:
    directory: str  # in the repository
    root: SourceObject  # the Kustomization that is in the cluster from the start
    root_source: RootSource
    implied: ManifestSet | None = None  # objects that are there from the start too, and in no file
    flux: Version | None = None
    is_evident: bool = True  # False if it may be an ordinary Kustomization stored in its own directory
    has_source: bool = True  # whether its source is applied with it
    condition: str = ""


@dataclass(frozen=True)
class RootCandidate:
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


def candidates(kustomizations: Iterable[tuple[str, SourceObject]], artifacts: Artifacts) -> dict[str, RootCandidate]:
    """By directory. Each Kustomization comes with the file that writes or builds it."""
    found: dict[str, RootCandidate] = {}
    files_read: dict[tuple[str, str], set[str]] = {}
    for file, kustomization in kustomizations:
        resource = kustomization.resource
        candidate = _located(kustomization, file, artifacts.files.tree)
        if not candidate or reference_at(resource, "spec", "sourceRef").kind == "ExternalArtifact":
            continue
        prefix, path = candidate.prefix, candidate.path
        # Any Kustomization can have the path `.`, or a path that matches by chance, so only a bootstrapped one counts.
        if (path == "." or prefix != ".") and not candidate.is_bootstrapped:
            continue
        if (prefix, path) not in files_read:
            files_read[prefix, path] = files_read_by(artifacts.of(prefix), path)
        is_self_applying = resource.origin.file in files_read[prefix, path]
        if not is_self_applying or is_sample(candidate.directory, file, artifacts.files):
            continue
        if candidate.directory not in found or candidate.is_bootstrapped:
            found[candidate.directory] = candidate
    return found


def is_sample(directory: str, file: str, files: Files) -> bool:
    """Whether the cluster that a file declares is an example or test data. A real one may be named `test`."""
    return files.is_sample(directory if directory != "." and lies_in(file, directory) else file)


def entry_point(candidate: RootCandidate, artifacts: Artifacts, builds: Builds) -> EntryPoint | None:
    """Uses the built root, because a patch may complete it. None if the root reads another repository."""
    directory, prefix, path = candidate.directory, candidate.prefix, candidate.path
    manifest_set = try_build(directory, builds.plain, artifacts.of(prefix), path, AS_FLUX, keep_variables=True)
    index = ObjectIndex()
    index.add(manifest_set.objects)
    kustomizations = (obj for obj in manifest_set.objects if is_kustomization(obj.resource))
    roots = [_with_path(obj, path) for obj in kustomizations if _pattern(obj.resource).fullmatch(path)]
    # If the directory does not build, use the root as written, so that the build error is reported.
    if not roots and not manifest_set.is_complete:
        roots = [_with_path(_with_source(candidate.kustomization, manifest_set, artifacts.files), path)]
    for root in sorted(roots, key=lambda root: root.resource.name != BOOTSTRAP_NAME):
        reference = reference_at(root.resource, "spec", "sourceRef")
        source = index.resource(reference)
        url = text_at(without_variables(source.body), "spec", "url") if source else ""
        is_git = reference.kind in ("", "GitRepository")
        is_own = artifacts.work_tree.has_same_name(url)
        is_foreign = is_git and bool(artifacts.work_tree.urls and url) and not is_unknown(url) and not is_own
        is_bootstrapped = root.resource.name == BOOTSTRAP_NAME
        # Paths in a Git source start at the repository root, so a deeper one must be a copy of another repository.
        is_copy = is_git and prefix != "."
        if (is_foreign and not is_bootstrapped) or (is_copy and is_own):
            continue
        condition = UNFINISHED if manifest_set.has_failed else starting_at(prefix) if is_copy else ""
        entry = EntryPoint(directory, root, RootSource(reference, prefix), condition=condition)
        return replace(entry, is_evident=is_bootstrapped and not is_copy, has_source=bool(source))
    return None


def starting_at(prefix: str) -> str:
    """The condition for findings from a source whose directory in the repository is inferred."""
    return f"if its source holds the directory {prefix}/"


def directories_above(file: str) -> list[str]:
    """The directories that hold a file, from the repository's root down."""
    return list(parents_of(file))[::-1]


def prefix_for(tree: FileTree, path: str, prefixes: Iterable[str]) -> str | None:
    """The first of the directories at which a source that has `path` can start."""
    return next((prefix for prefix in prefixes if tree.is_directory(join(prefix, path))), None)


def files_read_by(tree: FileTree, directory: str, edits: Edits | None = AS_FLUX) -> set[str]:
    """The repository's files that a build of the directory reads."""
    return {tree.files[path] for path in plan(tree, directory, edits).files if path in tree.files}


def _located(kustomization: SourceObject, file: str, tree: FileTree) -> RootCandidate | None:
    path = path_of(kustomization.resource)
    if not is_unknown(path):
        prefix = prefix_for(tree, path, [*directories_above(file), *tree.children(".")])
        return RootCandidate(kustomization, prefix, path) if prefix else None
    # A shared root often has a variable for the cluster's name, and then stands for the directory that builds it.
    directories = filter(_pattern(kustomization.resource).fullmatch, directories_above(file))
    directory = None if path.startswith(UNKNOWN) else next(directories, None)
    return RootCandidate(kustomization, ".", directory) if directory else None


def _pattern(kustomization: Resource) -> re.Pattern[str]:
    """Matches the directories that its path may be, whatever its variables hold."""
    path = in_source(text_at(without_variables(map_at(kustomization.body, "spec")), "path"))
    return re.compile("[^/]+".join(map(re.escape, path.split(UNKNOWN))))


def _with_source(root: SourceObject, manifest_set: ManifestSet, files: Files) -> SourceObject:
    """For a patch, the Kustomization that it completes."""
    written = (obj for obj in written_kustomizations(files) if obj.file in manifest_set.files)
    same_name = (obj for obj in (root, *written) if obj.resource.name == root.resource.name)
    return next((obj for obj in same_name if has(obj.resource.body, ("spec", "sourceRef"))), root)


def _with_path(root: SourceObject, path: str) -> SourceObject:
    if path_of(root.resource) == path:
        return root
    body = root.resource.body | {"spec": map_at(root.resource.body, "spec") | {"path": path}}
    return replace(root, resource=replace(root.resource, body=body))
