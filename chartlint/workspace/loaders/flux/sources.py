"""Which of Flux's sources are this repository, and what they hold of it."""

from dataclasses import dataclass
from typing import NamedTuple

from chartlint.flux.references import BOOTSTRAP_NAME, Reference, references_in
from chartlint.flux.urls import repository_of
from chartlint.kustomize.tree import FileTree, GitCheckout, join
from chartlint.model.cluster import Answer
from chartlint.model.data import as_text, dig, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown, unknowns_in
from chartlint.workspace.files import Files
from chartlint.workspace.git import USUAL_DEFAULT_BRANCHES, is_same_name
from chartlint.workspace.loaders.flux.artifact import Artifacts
from chartlint.workspace.loaders.objects import ObjectIndex

_BOOTSTRAPPED = Reference("GitRepository", BOOTSTRAP_NAME, BOOTSTRAP_NAME)
_REF_FIELDS = ("commit", "digest", "name", "semver", "tag", "branch")  # in Flux's order of precedence
_REF_PREFIXES = {"refs/heads/": "branch", "refs/tags/": "tag"}


class Ref(NamedTuple):
    """The Git or OCI reference that a source follows."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{'ref' if self.kind == 'name' else self.kind} {self.name}"


def ref_of(source: Resource | None) -> Ref | None:
    refs = (Ref(kind, as_text(dig(source.body, "spec", "ref", kind))) for kind in _REF_FIELDS) if source else ()
    ref = next((ref for ref in refs if ref.name), None)
    for prefix, kind in _REF_PREFIXES.items():
        if ref and ref.name.startswith(prefix):
            return Ref(kind, ref.name.removeprefix(prefix))
    return ref


@dataclass(frozen=True)
class RootSource:
    """The source of a cluster's root Kustomization, which is this repository whatever its URL says."""

    source: Reference
    prefix: str = "."  # an OCI artifact is often built from a subdirectory


@dataclass(frozen=True)
class Sources:
    artifacts: Artifacts
    index: ObjectIndex
    root_source: RootSource | None = None

    @property
    def files(self) -> Files:
        return self.artifacts.files

    def tree(self, reference: Reference, path: str) -> FileTree | None:
        """The files of the source that should contain `path`. None if the source is another repository."""
        if not reference.is_known:
            return None
        if reference.kind == "ExternalArtifact":
            return self._generated(reference)
        source = self.index.resource(reference)
        if self.root_source and reference == self.root_source.source:
            return self._own(source)
        return self.at(text_at(source.body, "spec", "url") if source else "", path, source)

    def at(self, url: str, path: str, source: Resource | None = None) -> FileTree | None:
        repository, own = repository_of(url), self.own_urls(source)
        if repository in own and (tree := self._own(source)):
            return tree
        spec = map_at(source.body, "spec") if source else {}
        if repository in own or repository in self.files.checkouts:
            ignore, is_complete = text_at(spec, "ignore"), not spec.get("include")
            return self.artifacts.of_checkout(repository, ignore, is_complete=is_complete, git=_git_checkout(source))
        has_same_name = any(is_same_name(repository, other) for other in own)
        if own and repository and not has_same_name and not is_unknown(url):
            return None
        tree, wanted = self._own(source), in_source(path)
        return tree if tree and wanted != "." and (tree.is_directory(wanted) or wanted in tree.files) else None

    def other_ref(self, reference: Reference) -> Ref | None:
        """What a source with this repository's URL follows, if that is not the work tree."""
        source = self.index.resource(reference)
        is_own = source and repository_of(text_at(source.body, "spec", "url")) in self.own_urls(source)
        return ref_of(source) if is_own and not self._own(source) else None

    @property
    def pending_ref(self) -> Ref | None:
        """The ref that the root's source follows, if the work tree is not known to be merged into it."""
        root, work_tree = self._root, self.artifacts.work_tree
        ref = ref_of(root)
        if not (root and ref) or root.kind != "GitRepository" or is_unknown(ref.name) or "${" in ref.name:
            return None
        # A range takes each new release, and releases are cut from the default branch.
        if ref.kind == "semver" or not work_tree.has_same_name(text_at(root.body, "spec", "url")):
            return None
        is_here = ref.kind == "branch" and (
            not work_tree.target_branch or ref.name in (work_tree.target_branch, work_tree.current_branch)
        )
        return None if is_here else ref

    @property
    def _root(self) -> Resource | None:
        """The root's source. With no entry point, that is the one with the name that bootstrap gives."""
        return self.index.resource(self.root_source.source if self.root_source else _BOOTSTRAPPED)

    def own_urls(self, source: Resource | None = None) -> set[str]:
        """The URL of the root's source, and the repository's remotes where they can apply to `source`."""
        root = self._root if self.root_source else None
        of_root = {repository_of(text_at(root.body, "spec", "url"))} - {""} if root else set()
        is_git = of_root or not source or source.kind == "GitRepository"
        return of_root | (self.artifacts.work_tree.urls if is_git else set())

    def _own(self, source: Resource | None) -> FileTree | None:
        """The files of a source with this repository's URL. None if it follows another branch, a tag or a commit."""
        ref, root_ref = ref_of(source), ref_of(self._root)
        if not source or ref in (None, root_ref):
            is_complete = not self.pending_ref
        elif (answer := self._is_work_tree(source, ref, root_ref)) is Answer.NO:
            return None
        else:
            is_complete = answer is Answer.YES
        spec = map_at(source.body, "spec") if source else {}
        is_like_root = self.root_source and (not source or source.kind == self.root_source.source.kind)
        prefix = self.root_source.prefix if self.root_source and is_like_root else "."
        is_complete = is_complete and not spec.get("include")
        return self.artifacts.of(prefix, text_at(spec, "ignore"), is_complete=is_complete, git=_git_checkout(source))

    def _is_work_tree(self, source: Resource, ref: Ref | None, root_ref: Ref | None) -> Answer:
        """For a source that does not follow what the root's source does."""
        if not ref or source.kind != "GitRepository" or is_unknown(ref.name):
            return Answer.UNKNOWN
        work_tree = self.artifacts.work_tree
        target = work_tree.target_branch or (root_ref.name if root_ref and root_ref.kind == "branch" else "")
        branches = [work_tree.current_branch, *([target] if target else USUAL_DEFAULT_BRANCHES)]
        if ref.kind == "branch" and ref.name in branches:
            return Answer.YES
        return Answer.UNKNOWN if ref.kind == "branch" and not target else Answer.NO

    def _generated(self, reference: Reference) -> FileTree | None:
        for generator in reversed(self.index.of_kind("ArtifactGenerator")):
            artifacts = list_at(generator.body, "spec", "artifacts")
            artifact = next((entry for entry in artifacts if dig(entry, "name") == reference.name), None)
            if artifact and generator.namespace in ("", reference.namespace):
                sources = {
                    text_at(generator.body, *entry.path, "alias"): self._copied(entry)
                    for entry in references_in(generator, "spec", "sources")
                }
                return self.artifacts.generated(artifact, sources)
        return None

    def _copied(self, reference: Reference) -> FileTree | None:
        """A source that no file defines and that has the bootstrap name is assumed to be this repository."""
        if reference.name == BOOTSTRAP_NAME and not self.index.find(reference):
            return self._own(None)
        return None if reference.kind == "ExternalArtifact" else self.tree(reference, ".")


def _git_checkout(source: Resource | None) -> GitCheckout | None:
    if not source or source.kind != "GitRepository":
        return None
    sparse = list_at(source.body, "spec", "sparseCheckout")
    paths = () if unknowns_in(sparse) else tuple(in_source(as_text(path)) for path in sparse)
    return GitCheckout(() if "." in paths else paths)


def path_of(kustomization: Resource) -> str:
    return in_source(text_at(kustomization.body, "spec", "path"))


def in_source(path: str) -> str:
    """Flux joins paths so that `/` and `..` cannot leave the source."""
    return join("/", path.lstrip("/")).lstrip("/") or "."
