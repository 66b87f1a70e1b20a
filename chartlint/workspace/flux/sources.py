"""Which of Flux's sources are this repository, and what they hold of it."""

from dataclasses import dataclass, field
from typing import Any

from chartlint.flux.references import BOOTSTRAP_NAME, Reference, references_in
from chartlint.flux.urls import repository_of
from chartlint.kustomize.tree import Tree, join
from chartlint.model.data import dig, list_at, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import is_unknown
from chartlint.workspace.flux.artifact import artifact_of, generated_artifact
from chartlint.workspace.flux.files import Files
from chartlint.workspace.flux.objects import Index


@dataclass(frozen=True)
class Home:
    """The source of a cluster's root Kustomization, which is this repository whatever its URL says."""

    source: Reference
    prefix: str = "."  # an OCI artifact is often made of a sub-folder


@dataclass(eq=False)
class Trees:
    """Each is made once, so that builds can be remembered by their tree."""

    files: Files
    _made: dict[Any, Tree | None] = field(default_factory=dict)

    def artifact(self, prefix: str = ".", ignore: str = "", *, is_whole: bool = True) -> Tree:
        key = (prefix, ignore, is_whole)
        tree = self._made.get(key) or artifact_of(self.files.tree, prefix, ignore, is_whole=is_whole)
        self._made[key] = tree
        return tree

    def generated(self, artifact: Any, sources: dict[str, Tree | None]) -> Tree | None:
        key = (repr(artifact), *sources.items())
        if key not in self._made:
            self._made[key] = generated_artifact(self.files.tree, artifact, sources)
        return self._made[key]


@dataclass(frozen=True)
class Sources:
    trees: Trees
    index: Index
    home: Home | None = None

    def tree(self, reference: Reference, path: str) -> Tree | None:
        """The files of a source in which `path` is wanted. None if the source is foreign."""
        if not reference.is_known:
            return None
        if reference.kind == "ExternalArtifact":
            return self._generated(reference)
        source = self.index.resource(reference)
        if self.home and reference == self.home.source:
            return self._own(source)
        return self.at(text_at(source.body, "spec", "url") if source else "", path, source)

    def at(self, url: str, path: str, source: Resource | None = None) -> Tree | None:
        repository, own = repository_of(url), self._own_urls(source)
        if repository in own:
            return self._own(source)
        # A fork, or a mirror on another host, keeps the name.
        is_namesake = any(each.rpartition("/")[2] == repository.rpartition("/")[2] for each in own)
        if own and repository and not is_namesake and not is_unknown(url):
            return None
        tree = self._own(source)
        is_here = tree.is_folder(in_source(path)) or in_source(path) in tree.files
        return tree if is_here and in_source(path) != "." else None

    def _own_urls(self, source: Resource | None) -> set[str]:
        root = self.index.resource(self.home.source) if self.home else None
        of_root = {repository_of(text_at(root.body, "spec", "url"))} - {""} if root else set()
        return of_root | (self.trees.files.urls if of_root or not source or source.kind == "GitRepository" else set())

    def _own(self, source: Resource | None) -> Tree:
        """A source that follows another branch or a tag may have files that the work tree lacks."""
        root = self.index.resource(self.home.source) if self.home else None
        spec, root_spec = (map_at(each.body, "spec") if each else {} for each in (source, root))
        ref = _ref_in(spec)
        follows_root = ref in ({}, _ref_in(root_spec)) if root else set(ref) <= {"branch"}
        is_whole = (follows_root or not source) and not spec.get("include")
        is_like_root = self.home and (not source or source.kind == self.home.source.kind)
        prefix = self.home.prefix if self.home and is_like_root else "."
        return self.trees.artifact(prefix, text_at(spec, "ignore"), is_whole=is_whole)

    def _generated(self, reference: Reference) -> Tree | None:
        for placed in reversed(self.index.of_kind("ArtifactGenerator")):
            generator = placed.resource
            artifacts = list_at(generator.body, "spec", "artifacts")
            artifact = next((each for each in artifacts if dig(each, "name") == reference.name), None)
            if artifact and generator.namespace in ("", reference.namespace):
                sources = {
                    text_at(generator.body, *each.path, "alias"): self._copied(each)
                    for each in references_in(generator, "spec", "sources")
                }
                return self.trees.generated(artifact, sources)
        return None

    def _copied(self, reference: Reference) -> Tree | None:
        """A source that is in no file and has the name that bootstrap gives is taken for this repository."""
        if reference.name == BOOTSTRAP_NAME and not self.index.find(reference):
            return self._own(None)
        return None if reference.kind == "ExternalArtifact" else self.tree(reference, ".")


def _ref_in(spec: dict[str, Any]) -> dict[str, Any]:
    """With a branch written in one way."""
    name = text_at(spec, "ref", "name")
    return {"branch": name.removeprefix("refs/heads/")} if name.startswith("refs/heads/") else map_at(spec, "ref")


def in_source(path: str) -> str:
    """Flux joins paths so that `/` and `..` cannot leave the source."""
    return join("/", path.lstrip("/")).lstrip("/") or "."
