"""Which of Flux's sources are this repository, and what they hold of it."""

from dataclasses import dataclass, field
from typing import Any

from chartlint.flux.references import BOOTSTRAP_NAME, Reference, references_in
from chartlint.flux.urls import repository_of
from chartlint.kustomize.tree import FileTree, join
from chartlint.model.cluster import Answer
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.flux.artifact import artifact_of, generated_artifact
from chartlint.workspace.loaders.flux.objects import ObjectIndex
from chartlint.workspace.loaders.flux.work_tree import USUAL_DEFAULT_BRANCHES, Ref, WorkTree, is_same_name, ref_of

_BOOTSTRAPPED = Reference("GitRepository", BOOTSTRAP_NAME, BOOTSTRAP_NAME)


@dataclass(frozen=True)
class Home:
    """The source of a cluster's root Kustomization, which is this repository whatever its URL says."""

    source: Reference
    prefix: str = "."  # an OCI artifact is often built from a subdirectory


@dataclass(eq=False)
class Trees:
    """Creates each file tree once, so that builds can be cached by tree."""

    files: Files
    work_tree: WorkTree
    _made: dict[Any, FileTree | None] = field(default_factory=dict)

    def artifact(self, prefix: str = ".", ignore: str = "", *, is_whole: bool = True) -> FileTree:
        key = (prefix, ignore, is_whole)
        tree = self._made.get(key) or artifact_of(self.files.tree, prefix, ignore, is_whole=is_whole)
        self._made[key] = tree
        return tree

    def generated(self, artifact: Any, sources: dict[str, FileTree | None]) -> FileTree | None:
        key = (repr(artifact), *sources.items())
        if key not in self._made:
            self._made[key] = generated_artifact(self.files.tree, artifact, sources)
        return self._made[key]


@dataclass(frozen=True)
class Sources:
    trees: Trees
    index: ObjectIndex
    home: Home | None = None

    def tree(self, reference: Reference, path: str) -> FileTree | None:
        """The files of the source that should contain `path`. None if the source is another repository."""
        if not reference.is_known:
            return None
        if reference.kind == "ExternalArtifact":
            return self._generated(reference)
        source = self.index.resource(reference)
        if self.home and reference == self.home.source:
            return self._own(source)
        return self.at(text_at(source.body, "spec", "url") if source else "", path, source)

    def at(self, url: str, path: str, source: Resource | None = None) -> FileTree | None:
        repository, own = repository_of(url), self._own_urls(source)
        if repository in own:
            return self._own(source)
        is_namesake = any(is_same_name(repository, other) for other in own)
        if own and repository and not is_namesake and not is_unknown(url):
            return None
        tree, wanted = self._own(source), in_source(path)
        return tree if tree and wanted != "." and (tree.is_directory(wanted) or wanted in tree.files) else None

    def other_ref(self, reference: Reference) -> Ref | None:
        """What a source with this repository's URL follows, if that is not the work tree."""
        source = self.index.resource(reference)
        is_own = source and repository_of(text_at(source.body, "spec", "url")) in self._own_urls(source)
        return ref_of(source) if is_own and not self._own(source) else None

    @property
    def pending_ref(self) -> Ref | None:
        """The ref that the root's source follows, if the work tree is not known to be merged into it."""
        root, work_tree = self._root, self.trees.work_tree
        ref = ref_of(root)
        if not (root and ref) or root.kind != "GitRepository" or is_unknown(ref.name) or "${" in ref.name:
            return None
        # A range takes each new release, and releases are cut from the default branch.
        if ref.kind == "semver" or not work_tree.is_namesake(text_at(root.body, "spec", "url")):
            return None
        is_here = ref.kind == "branch" and (
            not work_tree.target_branch or ref.name in (work_tree.target_branch, work_tree.current_branch)
        )
        return None if is_here else ref

    @property
    def _root(self) -> Resource | None:
        """The root's source. With no entry point, that is the one with the name that bootstrap gives."""
        return self.index.resource(self.home.source if self.home else _BOOTSTRAPPED)

    def _own_urls(self, source: Resource | None) -> set[str]:
        root = self._root if self.home else None
        of_root = {repository_of(text_at(root.body, "spec", "url"))} - {""} if root else set()
        is_git = of_root or not source or source.kind == "GitRepository"
        return of_root | (self.trees.work_tree.urls if is_git else set())

    def _own(self, source: Resource | None) -> FileTree | None:
        """The files of a source with this repository's URL. None if it follows another branch, a tag or a commit."""
        ref, root_ref = ref_of(source), ref_of(self._root)
        if not source or ref in (None, root_ref):
            is_whole = not self.pending_ref
        elif (answer := self._is_work_tree(source, ref, root_ref)) is Answer.NO:
            return None
        else:
            is_whole = answer is Answer.YES
        spec = map_at(source.body, "spec") if source else {}
        is_like_root = self.home and (not source or source.kind == self.home.source.kind)
        prefix = self.home.prefix if self.home and is_like_root else "."
        return self.trees.artifact(prefix, text_at(spec, "ignore"), is_whole=is_whole and not spec.get("include"))

    def _is_work_tree(self, source: Resource, ref: Ref | None, root_ref: Ref | None) -> Answer:
        """For a source that does not follow what the root's source does."""
        if not ref or source.kind != "GitRepository" or is_unknown(ref.name):
            return Answer.UNKNOWN
        work_tree = self.trees.work_tree
        target = work_tree.target_branch or (root_ref.name if root_ref and root_ref.kind == "branch" else "")
        branches = [work_tree.current_branch, *([target] if target else USUAL_DEFAULT_BRANCHES)]
        if ref.kind == "branch" and ref.name in branches:
            return Answer.YES
        return Answer.UNKNOWN if ref.kind == "branch" and not target else Answer.NO

    def _generated(self, reference: Reference) -> FileTree | None:
        for source_object in reversed(self.index.of_kind("ArtifactGenerator")):
            generator = source_object.resource
            artifacts = list_at(generator.body, "spec", "artifacts")
            artifact = next((entry for entry in artifacts if dig(entry, "name") == reference.name), None)
            if artifact and generator.namespace in ("", reference.namespace):
                sources = {
                    text_at(generator.body, *entry.path, "alias"): self._copied(entry)
                    for entry in references_in(generator, "spec", "sources")
                }
                return self.trees.generated(artifact, sources)
        return None

    def _copied(self, reference: Reference) -> FileTree | None:
        """A source that no file defines and that has the bootstrap name is assumed to be this repository."""
        if reference.name == BOOTSTRAP_NAME and not self.index.find(reference):
            return self._own(None)
        return None if reference.kind == "ExternalArtifact" else self.tree(reference, ".")


def path_of(kustomization: Resource) -> str:
    return in_source(text_at(kustomization.body, "spec", "path"))


def in_source(path: str) -> str:
    """Flux joins paths so that `/` and `..` cannot leave the source."""
    return join("/", path.lstrip("/")).lstrip("/") or "."
