"""The files that Flux puts into a source's artifact."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from chartlint.kustomize.tree import FileTree, GitCheckout, directory_of, join, lies_in
from chartlint.model.data import as_text, list_at, text_at
from chartlint.workspace.files import Files
from chartlint.workspace.git import WorkTree
from chartlint.workspace.repository import patterns

_LEFT_OUT_BY_DEFAULT = re.compile(
    r"(^|/)(\.(github|circleci)/|(\.(sops|flux)\.yaml|(\.travis|\.gitlab-ci|appveyor|\.drone|\.?goreleaser)\.yml"
    r"|cloudbuild\.yaml|codeship-(services|steps)\.yml)$)|\.(jpe?g|gif|png|wmv|flv|tar\.gz|zip)$"
)
_COPY = re.compile(r"@(?P<alias>[^/]+)/?(?P<directory>(?:[^*?\[{/]*/)*)(?P<rest>.*)", re.S)


@dataclass(eq=False)
class Artifacts:
    """Creates each artifact's file tree once, so that builds can be cached by tree."""

    files: Files
    work_tree: WorkTree
    _of_directory: dict[object, FileTree] = field(default_factory=dict)
    _generated: dict[object, FileTree | None] = field(default_factory=dict)

    def of(
        self, prefix: str = ".", ignore: str = "", *, is_complete: bool = True, git: GitCheckout | None = None
    ) -> FileTree:
        """The directory `prefix`, without the files that `.sourceignore` and the source's `ignore` exclude."""
        if (key := (prefix, ignore, is_complete, git)) not in self._of_directory:
            start, repository = 0 if prefix == "." else len(prefix) + 1, self.files.tree
            files = {path[start:]: file for path, file in repository.files.items() if lies_in(path, prefix)}
            tree = FileTree(self.files, files, prefix, is_complete and repository.is_complete, git)
            self._of_directory[key] = _archived(tree, ignore)
        return self._of_directory[key]

    def of_checkout(
        self, repository: str, ignore: str, *, is_complete: bool, git: GitCheckout | None
    ) -> FileTree | None:
        """Another repository, if the user has given a checkout of it."""
        if (key := ("checkout", repository, ignore, is_complete, git)) not in self._of_directory:
            if not (tree := self.files.other_trees.get(repository)):
                return None
            self._of_directory[key] = _archived(replace(tree, is_complete=is_complete, git=git), ignore)
        return self._of_directory[key]

    def generated(self, artifact: Any, sources: Mapping[str, FileTree | None]) -> FileTree | None:
        """One of an ArtifactGenerator's `artifacts`. None if it takes nothing from this repository."""
        if (key := (repr(artifact), *sources.items())) not in self._generated:
            self._generated[key] = _generate(self.files, artifact, sources)
        return self._generated[key]


def _archived(tree: FileTree, ignore: str) -> FileTree:
    files = {path: file for path, file in tree.files.items() if not tree.git or tree.git.has(path)}
    lists = sorted((path for path in files if path.rpartition("/")[2] == ".sourceignore"), key=len)
    texts = [(directory_of(path), tree.source(path).text) for path in lists]
    is_ignored = _matcher([*texts, (".", ignore)]) or _LEFT_OUT_BY_DEFAULT.search
    return replace(tree, files={path: file for path, file in files.items() if not is_ignored(path)})


def _generate(store: Files, artifact: Any, sources: Mapping[str, FileTree | None]) -> FileTree | None:
    files: dict[str, str] = {}
    is_complete = True
    for copy in list_at(artifact, "copy"):
        origin = _COPY.fullmatch(text_at(copy, "from"))
        tree = sources.get(origin["alias"]) if origin else None
        is_complete &= bool(tree and tree.is_complete) and text_at(copy, "strategy") in ("", "Overwrite")
        if origin and tree:
            is_excluded = _matcher([(".", "\n".join(map(as_text, list_at(copy, "exclude"))))])
            target = text_at(copy, "to").removeprefix("@artifact").lstrip("/")
            for path, copied in _copies(tree, origin["directory"], origin["rest"], target):
                if not (is_excluded and is_excluded(path)):
                    files[copied] = tree.files[path]
    return FileTree(store, files, None, is_complete) if files else None


def _copies(tree: FileTree, directory: str, rest: str, target: str) -> Iterator[tuple[str, str]]:
    """Copies like `cp -r`: a glob copies what it matches, and a directory is copied with its name."""
    named = join(directory, rest or ".")
    if named in tree.files:
        yield named, join(target, rest) if not target or target.endswith("/") else target
        return
    if tree.is_directory(named):
        above = "" if directory_of(named) == "." else f"{directory_of(named)}/"
        yield from ((path, join(target, path[len(above) :])) for path in tree.files if lies_in(path, named))
    elif matches := _matcher([(".", f"/{directory}{rest}")]):
        yield from ((path, join(target, path[len(directory) :])) for path in tree.files if matches(path))


def _matcher(texts: list[tuple[str, str]]) -> Callable[[str], bool] | None:
    """Unlike in Git, the last pattern that matches a file or any parent directory wins. None without patterns."""
    rules = [
        ("" if directory == "." else f"{directory}/", pattern)
        for directory, text in texts
        if text.strip()
        for pattern in patterns(text).patterns
        if pattern.include is not None
    ]

    @cache
    def last_match(path: str) -> int:
        above = path.rstrip("/").rpartition("/")[0]
        spellings = [path, path.rstrip("/")]
        own = (
            index
            for index, (directory, pattern) in enumerate(rules)
            if path.startswith(directory) and path != directory
            if any(pattern.match_file(spelling[len(directory) :]) for spelling in spellings)
        )
        return max([last_match(f"{above}/") if above else -1, *own])

    return (lambda path: last_match(path) >= 0 and bool(rules[last_match(path)][1].include)) if rules else None
