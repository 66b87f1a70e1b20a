"""The files that a build may read."""

import json
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Any, Protocol

from chartlint.documents.source import Source

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
SCANNED = (".yaml", ".yml")  # the files that Flux reads from a directory that has no kustomization


@dataclass(frozen=True)
class Absence:
    reason: str = "does not exist"
    is_certain: bool = True  # False where the real source may have what the files here lack
    is_link: bool = False


@dataclass(frozen=True)
class GitCheckout:
    """How source-controller checks a repository out. It keeps no symbolic link."""

    sparse: tuple[str, ...] = ()

    def has(self, path: str) -> bool:
        """go-git compares the start of the path as text."""
        return not self.sparse or any(path.startswith(entry) or lies_in(entry, path) for entry in self.sparse)


class FileStore(Protocol):
    def read(self, file: str) -> bytes: ...

    def source(self, file: str) -> Source: ...

    def absence(self, file: str) -> Absence: ...


@dataclass(frozen=True, eq=False)
class FileTree:
    """A part of a repository, perhaps rearranged. Paths are normalised, with "." for the root."""

    store: FileStore
    files: Mapping[str, str]  # from each path in the tree to the repository's file
    prefix: str | None = "."  # the repository directory that it mirrors, if any
    is_complete: bool = True  # False if the real source has more, or other, files
    git: GitCheckout | None = None  # for the artifact of a GitRepository

    def read(self, path: str) -> bytes:
        return self.store.read(self.files[path])

    def source(self, path: str) -> Source:
        return self.store.source(self.files[path])

    def is_directory(self, path: str) -> bool:
        return path in self._directories

    @property
    def directories(self) -> Iterable[str]:
        return self._directories.keys()

    def children(self, directory: str) -> list[str]:
        return sorted(self._directories.get(directory, ()))

    def kustomization_in(self, directory: str) -> str | None:
        return next((path for name in KUSTOMIZATION_NAMES if (path := join(directory, name)) in self.files), None)

    def absence(self, path: str) -> Absence:
        """Why `path` is not in the tree."""
        if path == ".." or path.startswith(("../", "/")):
            return Absence("lies outside the source", self.is_complete and self.prefix == ".")
        absence = self.store.absence(join(self.prefix, path)) if self.prefix else Absence()
        if self.git and not self.git.has(path):
            absence = Absence("is left out of the source by its sparseCheckout")
        return Absence(absence.reason, (absence.is_certain or bool(self.git and absence.is_link)) and self.is_complete)

    @cached_property
    def _directories(self) -> dict[str, set[str]]:
        directories: dict[str, set[str]] = {".": set()}
        for path in self.files:
            while path != "." and path not in (siblings := directories.setdefault(directory_of(path), set())):
                siblings.add(path)
                path = directory_of(path)
        return directories


@cache
def join(directory: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(directory, path))


def matching(tree: FileTree, pattern: str) -> list[str]:
    """The files that a path names, in order."""
    if not set(pattern) & set("*?["):
        return [pattern] if pattern in tree.files else []
    return sorted(path for path in tree.files if matches_by_name(pattern, path))


def matches_by_name(pattern: str, path: str) -> bool:
    """As Go's `path.Match`: a wildcard matches no slash, and there are no braces."""
    return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern.replace("[^", "[!"))


def directory_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def lies_in(path: str, directory: str) -> bool:
    return directory in (".", path) or path.startswith(f"{directory}/")


@dataclass(frozen=True)
class _Memory:
    texts: Mapping[str, str]

    def read(self, file: str) -> bytes:
        return self.texts[file].encode(errors="replace")

    def source(self, file: str) -> Source:
        return Source(file, self.texts[file])

    def absence(self, _file: str) -> Absence:
        return Absence()


def tree_of_objects(bodies: Sequence[Any]) -> FileTree:
    """A tree of objects, such as Helm's output. Each file is named after its index: see `index_of`."""
    texts = _files_for(bodies, ".")
    return FileTree(_Memory(texts), {name: name for name in texts}, prefix=None)


@dataclass(frozen=True)
class _Extended:
    store: FileStore
    added: _Memory

    def read(self, file: str) -> bytes:
        return self._store_of(file).read(file)

    def source(self, file: str) -> Source:
        return self._store_of(file).source(file)

    def absence(self, file: str) -> Absence:
        return self.store.absence(file)

    def _store_of(self, file: str) -> FileStore:
        return self.added if file in self.added.texts else self.store


def with_objects(tree: FileTree, kept: Iterable[str], directory: str, bodies: Sequence[Any]) -> FileTree:
    """Some files of a tree, and a file for each object in `directory`."""
    texts = _files_for(bodies, directory)
    files = {path: tree.files[path] for path in kept if path in tree.files} | {name: name for name in texts}
    return replace(tree, store=_Extended(tree.store, _Memory(texts)), files=files)


def _files_for(bodies: Sequence[Any], directory: str) -> dict[str, str]:
    return {join(directory, f"{index}.yaml"): json.dumps(body, ensure_ascii=False) for index, body in enumerate(bodies)}


def index_of(file: str) -> int:
    return int(posixpath.basename(file).removesuffix(".yaml"))
